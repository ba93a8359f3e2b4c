#include "command.hpp"

#include "inputs.hpp"
#include "machine.hpp"
#include "plan/summary.hpp"
#include "print.hpp"

#include <fusel/device.hpp>
#include <fusel/runtime.hpp>

#include <fmt/core.h>

namespace fusel::detail::tool {
namespace {

/// A statement that is evaluated as cheaply as it can be: on shapes alone, unless that turns out not to do.
class inquiry {
public:
    inquiry(const request& asked, const input_list& defined)
        : asked_(asked), defined_(defined), program_(parse_program(asked.expression, defined.names())) {}
    inquiry(const inquiry&) = delete;
    inquiry& operator=(const inquiry&) = delete;
    ~inquiry() { // the text may have changed them
        set_strict_math(was_strict_);
        set_fast_math(was_fast_);
    }

    report run() {
        if (!asked_.device.empty())
            chosen_.emplace(open_device(asked_.device));
        std::vector<output> outputs = evaluate_statement();
        const bool for_device = asked_.profile.empty();
        report made{for_device ? device_info().name : fmt::format("the {} profile", asked_.profile),
                    {std::move(outputs), inputs_,
                     for_device ? current_profile() : named_profiles().at(asked_.profile)}};
        if (asked_.run)
            made.run = measure([&] { return outputs_of(program_, inputs_, arrays_); });
        return made;
    }

private:
    std::vector<output> evaluate_statement() {
        try {
            inputs_ = defined_.define(arrays_);
            std::vector<output> outputs = outputs_of(program_, inputs_, arrays_);
            if (!asked_.run)
                return outputs;
        } catch (const needs_data&) {
            if (!asked_.profile.empty() && asked_.device.empty())
                throw;
        }
        arrays_ = array_source(smallest_extent(inputs_));
        inputs_ = defined_.define(arrays_);
        return outputs_of(program_, inputs_, arrays_);
    }

    const request& asked_;
    const input_list& defined_;
    std::vector<sentence> program_;
    std::optional<device_scope> chosen_;
    array_source arrays_;
    scope inputs_;
    bool was_strict_ = strict_math();
    bool was_fast_ = fast_math();
};

std::string as_loops(const explanation& about) {
    std::string text;
    for (std::size_t i = 0; i < about.kernels.size(); ++i)
        if (const loops::function& code = about.kernels[i].code; !code.body.empty())
            text +=
                fmt::format("{} in {}", kernel_name(about.steps, about.steps.launches[i]), to_string(code));
    return text;
}

std::string formatted(const report& r, output_format format, const palette& colours) {
    switch (format) {
    case output_format::source: return source_of(r.about.steps);
    case output_format::loops: return as_loops(r.about);
    case output_format::json: return as_json(r);
    case output_format::dot: return as_dot(r);
    default: return as_text(r, colours);
    }
}

std::string hint_line(std::string_view hint, const palette& colours) {
    return hint.empty() ? "" : fmt::format("  {} {}\n", colours.heading("hint:"), hint);
}

} // namespace

std::string complaint(std::string_view message, const palette& colours) {
    return fmt::format("fusel-dump: {} {}\n", colours.alarm("error:"), message);
}

outcome execute(const request& asked, const palette& output_colours, const palette& error_colours) {
    const input_list defined(asked.inputs);
    try {
        return {success, formatted(inquiry(asked, defined).run(), asked.format, output_colours)};
    } catch (const mistake& m) {
        std::string text = complaint(m.what(), error_colours);
        for (const std::string* source : {&asked.expression, &defined.text()})
            if (lies_in(m.where, *source))
                text += excerpt(*source, m.where, error_colours);
        return {misuse, text + hint_line(m.hint, error_colours)};
    } catch (const device_error& e) {
        const char* hint =
            list_devices().empty() ? "--profile gpu or --profile cpu plans without a device" : "";
        return {failure, complaint(e.what(), error_colours) + hint_line(hint, error_colours)};
    } catch (const error& e) {
        return {failure, complaint(e.what(), error_colours)};
    }
}

} // namespace fusel::detail::tool
