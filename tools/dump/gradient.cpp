#include "gradient.hpp"

#include "explanation.hpp"
#include "outputs.hpp"

#include <fusel/detail/derivatives.hpp>

#include <algorithm>

namespace fusel::detail::tool {
namespace {

term argument_named(const std::string& name, const scope& inputs) {
    const auto found = inputs.find(name);
    if (found == inputs.end()) {
        std::vector<std::string> names;
        std::ranges::transform(inputs, std::back_inserter(names), &scope::value_type::first);
        throw mistake({}, fmt::format("--grad: {:?} is not an input", name), suggestion(name, names));
    }
    const region* const array = found->second.as<region>();
    if (array == nullptr || !is_inexact(array->type))
        throw mistake({}, fmt::format("--grad: '{}' is not an array of floating or complex elements", name),
                      array == nullptr ? fmt::format("{}=f32[] is one of rank 0", name) : "");
    // The function gets an array of its own, so the other name would silently be a constant.
    for (const auto& [other, value] : inputs)
        if (const region* r = value.as<region>();
            other != name && r != nullptr && r->memory != nullptr && r->memory == array->memory)
            throw mistake({},
                          fmt::format("--grad: the inputs '{}' and '{}' share their elements", name, other),
                          "take the view in the text");
    return *array;
}

std::string name_of_value(const sentence& last) {
    const bool is_expression = !last.target && last.is == sentence::form::plain && !last.calls("swap") &&
                               !last.calls("flush") && !last.calls("set_");
    if (!is_expression &&
        (last.is == sentence::form::loop || !last.target || last.target->is != syntax::form::name))
        throw mistake(last.where, "--grad needs a value, and the last statement has none",
                      "end the text with one such as sum(u * u)");
    return is_expression ? "result" : last.target->text;
}

/// Returns the names of its results, as `interpret` does.
scope store_statement(const std::vector<sentence>& text, const scope& inputs, array_source& arrays,
                      statement_sink& sink) {
    const math_mode_keeper kept;
    std::vector<output> outputs = outputs_of(text, inputs, arrays);
    blaming(text.back().where, [&] { sink.take(text.back(), outputs, inputs); });
    scope results;
    for (const output& each : outputs)
        results[each.name] = {each.target};
    return results;
}

term objective_in(const scope& left, const std::string& name, const sentence& last,
                  const array_source& arrays) {
    const auto found = left.find(name);
    if (found == left.end() || !found->second.is_array())
        throw mistake(last.where, "--grad needs one array as the last statement's value");
    term value = arrays.operand(found->second);
    if (element_count(value.shape()) != 1 || !is_floating(value.type()))
        throw mistake(last.where,
                      fmt::format("--grad needs one floating element, and this is {}",
                                  type_and_shape(value.type(), value.shape())),
                      "sum(w * ...) has the kernels of vjp, with an input w as the cotangent");
    return value;
}

} // namespace

std::string gradient_name(std::string_view name) {
    return fmt::format("d({})", name);
}

scope differentiate(const std::vector<sentence>& text, bool as_program, std::span<const std::string> by,
                    scope inputs, array_source& arrays, statement_sink& sink) {
    const sentence& last = text.back();
    const std::string value_name = name_of_value(last);
    std::vector<term> arguments;
    for (const std::string& name : by) {
        if (std::ranges::count(by, name) > 1)
            throw mistake({}, fmt::format("--grad: {:?} is given twice", name));
        arguments.push_back(argument_named(name, inputs));
    }
    const auto function = [&](std::span<region> own) {
        for (std::size_t i = 0; i < by.size(); ++i)
            inputs[by[i]] = {std::move(own[i])};
        const scope left = as_program ? interpret(text, std::move(inputs), arrays, sink)
                                      : store_statement(text, scope(std::move(inputs)), arrays, sink);
        return std::vector{objective_in(left, value_name, last, arrays)};
    };
    const pulled_back found =
        blaming({}, [&] { return pull_back(function, arguments, {}, false, "--grad"); });
    scope gradients;
    for (std::size_t i = 0; i < by.size(); ++i)
        gradients[gradient_name(by[i])] = {found.gradients[i]};
    return gradients;
}

} // namespace fusel::detail::tool
