#include "command.hpp"

#include "gradient.hpp"
#include "inputs.hpp"
#include "linalg/target.hpp"
#include "machine.hpp"
#include "plan/summary.hpp"
#include "print.hpp"

#include <fusel/device.hpp>
#include <fusel/runtime.hpp>

#include <fmt/core.h>

namespace fusel::detail::tool {
namespace {

std::string as_loops(const plan& steps, const std::vector<kernel_graph>& kernels) {
    std::string text;
    for (std::size_t i = 0; i < kernels.size(); ++i)
        if (const loops::function& code = kernels[i].code; !code.body.empty())
            text += fmt::format("{} in {}", kernel_name(steps, steps.launches[i]), to_string(code));
    return text;
}

std::string formatted(const report& r, output_format format, const palette& colours) {
    switch (format) {
    case output_format::source: return source_of(r.about.steps);
    case output_format::loops: return as_loops(r.about.steps, r.about.kernels);
    case output_format::json: return as_json(r);
    case output_format::dot: return as_dot(r);
    default: return as_text(r, colours);
    }
}

/// The code of each passage under a comment, for every plan that has code of its own.
std::string listing(const account& whole, const std::function<std::string(const planned&)>& code_of) {
    std::string text;
    for (const section& s : whole.sections)
        for (const passage& p : s.passages) {
            text += fmt::format("{}// {}: {}\n", text.empty() ? "" : "\n", to_string(p.lines),
                                summarize_passage(p));
            std::set<std::string> shown;
            for (const passage::variant& each : p.variants)
                if (shown.insert(program_key(each.what->steps)).second)
                    text += code_of(*each.what);
        }
    return text;
}

std::string formatted(const program_report& r, output_format format, const palette& colours) {
    const auto loops_of = [&](const planned& p) {
        std::vector<kernel_graph> kernels;
        const plan steps = compile(p.key, r.about.profile, &kernels);
        return as_loops(steps, kernels);
    };
    switch (format) {
    case output_format::source:
        return listing(r.about.whole, [](const planned& p) { return source_of(p.steps); });
    case output_format::loops: return listing(r.about.whole, loops_of);
    case output_format::json: return as_json(r);
    default: return as_text(r, colours);
    }
}

/// A text that is evaluated as cheaply as it can be: on shapes alone, unless that turns out not to do.
class inquiry {
public:
    inquiry(const request& asked, const input_list& defined)
        : asked_(asked), defined_(defined), program_(parse_program(asked.expression, defined.names())) {}

    std::string run(const palette& colours) {
        if (!asked_.device.empty())
            chosen_.emplace(open_device(asked_.device));
        std::optional<algebra::assumed_profile> assumed;
        if (!asked_.profile.empty())
            assumed.emplace(profile());
        return reads_as_program() || !asked_.gradient_by.empty()
                   ? formatted(of_program(), asked_.format, colours)
                   : formatted(of_statement(), asked_.format, colours);
    }

private:
    [[nodiscard]] bool reads_as_program() const {
        return asked_.as_program || is_program(program_, defined_.defined_names());
    }
    [[nodiscard]] std::string planned_for() const {
        return asked_.profile.empty() ? device_info().name : fmt::format("the {} profile", asked_.profile);
    }
    [[nodiscard]] device_profile profile() const {
        return asked_.profile.empty() ? current_profile() : named_profiles().at(asked_.profile);
    }

    program_report of_program() {
        if (asked_.format == output_format::dot)
            throw mistake({}, "--dot draws one statement, and this is a program",
                          "--json has all of its plans");
        const procedure whole = [&, as_program = reads_as_program()](scope inputs, statement_sink& sink) {
            return asked_.gradient_by.empty() ? interpret(program_, std::move(inputs), arrays_, sink)
                                              : differentiate(program_, as_program, asked_.gradient_by,
                                                              std::move(inputs), arrays_, sink);
        };
        try {
            scope inputs = defined_.define(arrays_);
            const std::int64_t integer_bound = smallest_extent(inputs);
            program_report made{planned_for(), rehearse(asked_.expression, program_.back(), whole,
                                                        std::move(inputs), profile())};
            const auto with_data = [&] {
                arrays_ = array_source(integer_bound);
                return defined_.define(arrays_);
            };
            if (asked_.run)
                made.run = measure(whole, with_data);
            return made;
        } catch (const needs_data& m) {
            throw mistake(m.where, "a program is planned from shapes alone, and this needs the elements",
                          "define its result as an input, and write flush() here");
        }
    }

    report of_statement() {
        const math_mode_keeper kept;
        std::vector<output> outputs = evaluate_statement();
        report made{planned_for(), {std::move(outputs), inputs_, profile()}};
        if (asked_.run)
            made.run = measure([&] { return outputs_of(program_, inputs_, arrays_); });
        return made;
    }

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
};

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
        return {success, inquiry(asked, defined).run(output_colours)};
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
