#include "interpreter.hpp"

#include "arithmetic.hpp"
#include "ir/scalars.hpp"
#include "ir/shapes.hpp"
#include "runtime/storage.hpp"

#include <algorithm>
#include <cmath>

namespace fusel::detail::tool {
namespace {

bool is_all_of_its_memory(const region& r) {
    return r.memory == nullptr || (r.memory->shape == r.shape && is_contiguous(r.shape, r.strides));
}

class interpreter {
public:
    interpreter(scope inputs, array_source& arrays, statement_sink& sink)
        : evaluate_(std::move(inputs), arrays, evaluator::reading::expression), arrays_(arrays), sink_(sink) {
    }

    scope run(std::span<const sentence> program) {
        last_ = &program.back();
        for (const sentence& s : program)
            perform(s);
        return evaluate_.names();
    }

private:
    void perform(const sentence& s) {
        count_step(s);
        if (s.is == sentence::form::loop)
            repeat(s);
        else if (s.is == sentence::form::deletion)
            remove(s.value);
        else if (s.calls("swap"))
            swap_names(s.value);
        else if (s.calls("flush"))
            flush(s.value);
        else if (s.calls("set_"))
            evaluate_(s.value);
        else if (s.target)
            blaming(s.sign, [&] { assign_to_targets(s); });
        else
            blaming(s.where, [&] { give_results(s); });
    }

    void count_step(const sentence& s, std::int64_t ahead = 0) {
        if (++steps_ + ahead > most_program_steps)
            throw mistake(s.where,
                          fmt::format("the program takes more than the limit of {} statements and steps",
                                      most_program_steps),
                          "a few hundred steps of a loop show all of its plans");
    }

    void repeat(const sentence& s) {
        const objects given = evaluate_(s.value.parts);
        if (given.empty() || given.size() > 3)
            throw mistake(s.value.where, "the form is range(end) or range(first, end, step=1)");
        const std::int64_t first = given.size() > 1 ? given[0].integer() : 0;
        const std::int64_t end = given[given.size() > 1 ? 1 : 0].integer();
        const std::int64_t step = given.size() > 2 ? given[2].integer() : 1;
        if (step == 0)
            throw mistake(given[2].where, "the step of a range cannot be 0");
        if (array_named(*s.target) != nullptr)
            throw mistake(s.target->where, "this is the name of an array", "give the loop another variable");
        const auto wide = [](std::int64_t n) { return static_cast<long double>(n); };
        const auto count = static_cast<std::int64_t>(
            std::clamp(std::ceil((wide(end) - wide(first)) / wide(step)), 0.0L, wide(most_program_steps)));
        count_step(s, count * (1 + std::ssize(s.body)));
        for (std::int64_t i = 0, value = first; i < count; value += ++i < count ? step : 0) {
            evaluate_.define(s.target->text, {term(try_convert(value, dtype::i32).value_or(value))});
            try {
                count_step(s);
                for (const sentence& each : s.body)
                    perform(each);
            } catch (mistake& m) {
                if (i > 0 && steps_ < most_program_steps)
                    m.hint +=
                        fmt::format("{}{} is {} here", m.hint.empty() ? "" : "; ", s.target->text, value);
                throw;
            }
        }
    }

    [[nodiscard]] const region* array_named(const syntax& s) const {
        const auto found = evaluate_.names().find(s.text);
        return s.is == syntax::form::name && found != evaluate_.names().end() ? found->second.as<region>()
                                                                              : nullptr;
    }

    void require_name(const syntax& s, std::string_view by) {
        if (s.is == syntax::form::name && evaluate_.names().contains(s.text))
            return;
        evaluate_(s); // which has the better message for an unknown name
        throw mistake(s.where, fmt::format("{} takes names, and this is not one", by));
    }

    void remove(const syntax& names) {
        for (const syntax& each :
             names.is == syntax::form::list ? std::span(names.parts) : std::span(&names, 1)) {
            require_name(each, "del");
            evaluate_.forget(each.text);
            views_.erase(each.text);
        }
    }

    void swap_names(const syntax& call) {
        if (call.parts.size() != 2)
            throw mistake(call.head, "the form is swap(a, b)");
        for (const syntax& each : call.parts)
            require_name(each, "swap");
        rename(call.parts, {call.parts[1].text, call.parts[0].text});
    }

    void rename(std::span<const syntax> targets, const std::vector<std::string>& sources) {
        std::vector<std::pair<object, bool>> values;
        values.reserve(sources.size());
        for (const std::string& name : sources)
            values.emplace_back(evaluate_.names().at(name), views_.contains(name));
        for (std::size_t i = 0; i < targets.size(); ++i)
            bind(targets[i].text, values[i].first, values[i].second);
    }

    /// Python's `u, v = v, u` copies nothing.
    bool permutes_names(const sentence& s) {
        const std::span<const syntax> targets = targets_of(s);
        const auto is_array = [&](const syntax& each) { return array_named(each) != nullptr; };
        if (s.update || s.target->is != syntax::form::list || s.value.is != syntax::form::list ||
            !std::ranges::all_of(targets, is_array) || !std::ranges::all_of(s.value.parts, is_array) ||
            !std::ranges::is_permutation(targets, s.value.parts, {}, &syntax::text, &syntax::text))
            return false;
        std::vector<std::string> sources;
        std::ranges::transform(s.value.parts, std::back_inserter(sources), &syntax::text);
        rename(targets, sources);
        return true;
    }

    void flush(const syntax& call) {
        if (!call.parts.empty())
            throw mistake(call.head, "flush takes no arguments");
        sink_.flush();
    }

    void bind(const std::string& name, const object& value, bool is_view) {
        evaluate_.define(name, value);
        if (is_view)
            views_.insert(name);
        else
            views_.erase(name);
    }

    /// Whether `name = value` gives the name to something else, and leaves its array as it is.
    [[nodiscard]] bool rebinds(const syntax& name, const object& value) const {
        const region* old = array_named(name);
        return old == nullptr || views_.contains(name.text) ||
               (name.written_in == language::python &&
                (!value.is_array() || arrays_.operand(value).type() != old->type));
    }

    void assign_to_targets(const sentence& s) {
        if (permutes_names(s))
            return;
        std::vector<output> outputs;
        std::vector<std::pair<std::string, object>> named;
        auto pairs = targets_and_values(s, evaluate_);
        for (std::size_t i = 0; i < pairs.size(); ++i) {
            auto& [target, value] = pairs[i];
            if (s.update)
                value = {calculate_infix(*s.update, arrays_.operand(evaluate_(*target)),
                                         arrays_.operand(value), target->written_in, s.sign),
                         value.where};
            const syntax& source =
                is_tied(s) && s.value.is == syntax::form::list ? s.value.parts[i] : s.value;
            const bool is_view = value.as<region>() != nullptr && source.is != syntax::form::name;
            const bool names = s.is == sentence::form::naming;
            if (target->is != syntax::form::name ||
                (s.update ? array_named(*target) != nullptr : !names && !rebinds(*target, value))) {
                output& added = outputs.emplace_back(written(*target, value, s, evaluate_, arrays_));
                added.takes_shape &= is_all_of_its_memory(added.target);
            } else if (!value.is_array() || is_view || (names && value.as<region>() == nullptr)) {
                named.emplace_back(target->text, value);
            } else {
                add_results(target->text, value, outputs, arrays_);
            }
        }
        pairs.clear();
        store(s, outputs);
        for (const auto& [name, value] : named)
            bind(name, value, true);
    }

    void give_results(const sentence& s) {
        if (&s != last_)
            throw mistake(s.value.where, "this is not used: only the last statement gives a result",
                          "name it, t = ..., and write flush() where the host reads a value");
        std::vector<output> outputs;
        add_results("result", evaluate_(s.value), outputs, arrays_);
        store(s, outputs);
    }

    void store(const sentence& s, std::vector<output>& outputs) {
        if (outputs.empty())
            return;
        sink_.take(s, outputs, evaluate_.names());
        for (const output& each : outputs)
            if (each.takes_shape)
                bind(each.name, {each.target}, false);
    }

    evaluator evaluate_;
    array_source& arrays_;
    statement_sink& sink_;
    std::set<std::string> views_; ///< names that do not own their elements
    const sentence* last_ = nullptr;
    std::int64_t steps_ = 0;
};

} // namespace

bool is_program(const std::vector<sentence>& sentences, const std::set<std::string>& inputs) {
    const auto is_written = [&](const syntax& target) {
        return target.is != syntax::form::name || inputs.contains(target.text);
    };
    return std::ranges::any_of(sentences, [&](const sentence& s) {
        return s.is == sentence::form::loop || s.is == sentence::form::deletion || s.calls("swap") ||
               s.calls("flush") ||
               (&s != &sentences.back() && s.target && std::ranges::any_of(targets_of(s), is_written));
    });
}

scope interpret(const std::vector<sentence>& program, scope inputs, array_source& arrays,
                statement_sink& sink) {
    const math_mode_keeper kept;
    return interpreter(std::move(inputs), arrays, sink).run(program);
}

} // namespace fusel::detail::tool
