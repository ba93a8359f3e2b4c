#include "targets.hpp"

#include "front/syntax.hpp"
#include "functions.hpp"
#include "lexer.hpp"
#include "subscripts.hpp"

namespace fusel::detail::tool {
namespace {

/// The text without its line breaks, comments and typographic characters.
std::string plainly(std::string_view written) {
    std::string text;
    for (const token& t : tokenize(written))
        text += t.text + (t.text == "," ? " " : "");
    return text;
}

} // namespace

bool is_tied(const sentence& s) {
    return s.target->is == syntax::form::list ||
           (s.target->is == syntax::form::call && s.target->text == "tie");
}

std::span<const syntax> targets_of(const sentence& s) {
    return is_tied(s) ? std::span(s.target->parts) : std::span(&*s.target, 1);
}

std::vector<std::pair<const syntax*, object>> targets_and_values(const sentence& s, evaluator& evaluate) {
    const std::span<const syntax> targets = targets_of(s);
    const object value = evaluate(s.value);
    const std::span<const object> values = is_tied(s) ? value.items() : std::span(&value, 1);
    if (values.size() != targets.size() || targets.empty())
        throw mistake(s.sign, fmt::format("the targets and the values differ in number: {} and {}",
                                          targets.size(), values.size()));
    std::vector<std::pair<const syntax*, object>> pairs;
    for (std::size_t i = 0; i < targets.size(); ++i)
        pairs.emplace_back(&targets[i], values[i]);
    return pairs;
}

output written(const syntax& target, const object& given, const sentence& s, evaluator& evaluate,
               const array_source& arrays) {
    // What `a[i] = v` and `a[mask] = v` assign to is `a`, so the last subscripts are taken apart.
    const bool with_parentheses =
        target.is == syntax::form::call && !target.is_method && find_function(target.text) == nullptr;
    const bool with_brackets = target.is == syntax::form::subscript;
    const objects subscripts =
        with_parentheses || with_brackets
            ? evaluate.subscripts(std::span(target.parts).subspan(with_brackets ? 1 : 0))
            : objects{};
    const bool scatters = choose_by_array(subscripts);
    const object window =
        evaluate(!scatters       ? target
                 : with_brackets ? target.parts[0]
                                 : syntax{syntax::form::name, target.head, target.head, target.text});
    if (window.as<region>() == nullptr)
        throw mistake(window.where, "only a stored array, or a view of one, can be assigned to");

    const region& elements = *window.as<region>();
    term value = arrays.operand(given, elements.type);
    require_assignable(value, elements.type, given.where);
    if (scatters)
        value = with_chosen_replaced(elements, subscripts, value, arrays);
    const bool takes_shape = target.is == syntax::form::name && !s.update && !value.is_weak();
    value = cast(value, elements.type);
    if (!takes_shape)
        broadcast_into(value, elements.shape, "assignment"); // so that a misfit gets its caret
    return {plainly(window.where), elements, value, takes_shape};
}

void add_results(const std::string& name, const object& value, std::vector<output>& outputs,
                 const array_source& arrays) {
    const std::span<const object> items = value.items();
    for (std::size_t i = 0; i < items.size(); ++i) {
        const term result = strong(arrays.operand(items[i]));
        outputs.push_back({items.size() == 1 ? name : fmt::format("{}[{}]", name, i),
                           {nullptr, result.type()},
                           result,
                           true});
    }
}

std::vector<assignment> assignments_to(std::vector<output>& outputs) {
    std::vector<assignment> statement;
    statement.reserve(outputs.size());
    for (output& o : outputs)
        statement.push_back({&o.target, o.value, o.takes_shape});
    return statement;
}

} // namespace fusel::detail::tool
