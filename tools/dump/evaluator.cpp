#include "evaluator.hpp"

#include "arithmetic.hpp"
#include "functions.hpp"
#include "ir/scalars.hpp"
#include "numpy_calls.hpp"
#include "operators.hpp"
#include "spellings.hpp"
#include "subscripts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numbers>

namespace fusel::detail::tool {
namespace {

const scope& constants() {
    using limits = std::numeric_limits<double>;
    static const scope all{{"True", {term(true)}},
                           {"true", {term(true)}},
                           {"False", {term(false)}},
                           {"false", {term(false)}},
                           {"None", {none{}}},
                           {"newaxis", {none{}}},
                           {"...", {ellipsis}},
                           {"ellipsis", {ellipsis}},
                           {"pi", {term(std::numbers::pi)}},
                           {"inf", {term(limits::infinity())}},
                           {"nan", {term(limits::quiet_NaN())}}};
    return all;
}

bool is_word(const std::string& name) {
    return find_type(name) || std::ranges::count(option_words(), name) != 0;
}

/// `float` and `int` have 32 bits in C++, and 64 in Python. Any other word is itself.
std::string unambiguous_word(const syntax& s) {
    if ((s.text != "float" && s.text != "int") || s.module == "fl" || s.written_in == language::cpp)
        return s.text;
    if (s.written_in != language::python)
        throw mistake(s.head, fmt::format("'{}' has 32 bits in C++, and 64 in NumPy", s.text),
                      fmt::format("write {0}32 or {0}64", s.text[0]));
    return s.text + "64";
}

void place(object& o, std::string_view where) {
    o.where = where;
    if (auto* list = std::get_if<objects>(&o.is))
        for (object& item : *list)
            if (!lies_in(item.where, where))
                place(item, where);
}

} // namespace

object evaluator::operator()(const syntax& s) {
    object result = blaming(s.is == syntax::form::call ? s.head : s.where, [&] { return build(s); });
    place(result, s.where);
    return result;
}

objects evaluator::operator()(std::span<const syntax> list) {
    objects results;
    for (const syntax& s : list)
        results.push_back((*this)(s));
    return results;
}

objects evaluator::subscripts(std::span<const syntax> list) {
    const objects given = (*this)(list);
    return given.size() == 1 && given[0].is_tuple ? *given[0].as<objects>() : given;
}

// Named lists of named lists could double in size at every step, and a named lambda could call itself.
void evaluator::define(const std::string& name, const object& value) {
    for (const object& item : value.items())
        if (item.as<objects>() != nullptr || item.as<user_op>() != nullptr)
            throw mistake(item.where, "a lambda or a nested list cannot be named",
                          "write it where it is used, or make the list an array: array([[1, 2], [3, 4]])");
    names_.insert_or_assign(name, value);
    outdated_.erase(name);
}

object evaluator::build(const syntax& s) {
    using enum syntax::form;
    switch (s.is) {
    case number: return {term(s.number)};
    case string: return {.is = s.text, .is_quoted = true};
    case name: return named(s);
    case list: return {.is = (*this)(s.parts), .is_tuple = s.text == "("};
    case call: return called(s);
    case subscript: {
        const syntax& base = s.parts[0];
        const bool is_type = base.is == name && !names_.contains(base.text) && find_type(base.text);
        return this->subscript(is_type ? object{base.text, base.where} : (*this)(base),
                               std::span(s.parts).subspan(1));
    }
    case chain: return chained(s);
    case prefix: {
        const term operand = arrays_.operand((*this)(s.parts[0]));
        return {calculate(s.operation, operand, operand, s.head)};
    }
    case lambda:
        throw mistake(s.head, "a lambda can only be the op of reduce, fold or scan, or part of a loop");
    default:
        throw mistake(s.where, "name=value can only be an argument of a function", "to compare, write ==");
    }
}

object evaluator::named(const syntax& s) {
    if (outdated_.contains(s.text))
        throw mistake(
            s.head,
            fmt::format("NumPy would have changed '{}' in an update of another name for its elements",
                        s.text),
            "write t = t + 1 for t += 1, or add --program to make the write");
    for (const scope* known : {&std::as_const(names_), &constants()})
        if (const auto found = known->find(s.text); found != known->end())
            return found->second;
    if (!is_word(s.text))
        refuse_unknown(s, false);
    return {unambiguous_word(s)};
}

object evaluator::chained(const syntax& s) {
    object result = (*this)(s.parts[0]);
    for (const syntax& link : std::span(s.parts).subspan(1))
        result = {linked(result, link).is, spanning(s.where, link.where)};
    return result;
}

object evaluator::linked(const object& left, const syntax& link) {
    const object right = (*this)(link.parts[0]);
    const std::string_view function =
        std::ranges::find(infix_operators, link.text, &operator_row::symbol)->function;
    if (!function.empty())
        return blaming(link.head, [&] {
            return invoke(*find_function(function), {{{}, {}, left}, {{}, {}, right}}, link.head);
        });
    if (!left.is_array() && !right.is_array() &&
        (left.as<objects>() != nullptr || right.as<objects>() != nullptr))
        throw mistake(link.head, "Python joins, repeats and compares a list as a whole",
                      "make it an array: array([1, 2])");
    const term a = arrays_.operand(left);
    const term b = arrays_.operand(right);
    if ((link.text == "and" || link.text == "or") && link.written_in != language::cpp &&
        (a.type() != dtype::b8 || b.type() != dtype::b8))
        throw mistake(link.head,
                      fmt::format("'{}' gives a bool in C++, and one of its operands in Python", link.text),
                      fmt::format("write logical_{}(a, b)", link.text));
    return {calculate_infix(link.operation, a, b, link.written_in, link.head)};
}

object evaluator::subscript(const object& base, std::span<const syntax> list) {
    const objects given = subscripts(list);
    if (base.as<std::string>() == nullptr)
        return subscripted(base, given, arrays_);
    if (what_ != reading::definitions)
        base.refuse("an array", "define an input after the expression: 'a + 1' a=f32[1024]");
    return {arrays_.generated(base.type(), (given.size() == 1 ? given[0] : object{given}).integers())};
}

object evaluator::called(const syntax& s) {
    if (const function* callee = callee_of(s)) {
        std::vector<argument> arguments;
        arguments.reserve(s.parts.size());
        for (const syntax& part : s.parts)
            arguments.push_back(argument_from(part));
        type_numbers(s, *callee, arguments);
        return invoke(*callee, std::move(arguments), s.head);
    }
    if (names_.contains(s.text) && !s.is_method) // C++ subscripts with parentheses
        return subscript((*this)(syntax{syntax::form::name, s.head, s.head, s.text}), s.parts);
    return converted(s);
}

/// A call of a type.
object evaluator::converted(const syntax& s) {
    const std::optional<dtype> named = find_type(s.text);
    if (!named)
        refuse_unknown(s, true);
    if (s.parts.size() != 1 && what_ == reading::definitions)
        return subscript({s.text, s.head}, s.parts);
    if (s.parts.size() != 1)
        throw mistake(s.head, "a cast takes one argument");
    const object operand = (*this)(s.parts[0]);
    // As inputs, f32(3) and f32((2, 3)) give shapes, and f32([2, 3]) gives elements.
    if (what_ == reading::definitions && !operand.is_array() && !operand.where.starts_with('['))
        return {arrays_.generated(*named, operand.integers())};
    const bool is_built_in =
        s.module.empty() && (s.text == "float" || s.text == "int" || s.text == "bool" || s.text == "complex");
    if (is_built_in && s.written_in == language::python && !operand.is_number())
        throw mistake(s.head, fmt::format("Python's {}() reads one number to the host", s.text),
                      fmt::format("write a.astype({})", s.text));
    const dtype type = *find_type(unambiguous_word(s));
    if (is_built_in && operand.is_number()) // it stays a plain number, in both languages
        return {term(convert(operand.number(), type))};
    return {cast(arrays_.operand(operand, type), type)};
}

object evaluator::invoke(const function& callee, std::vector<argument> arguments, std::string_view where) {
    return callee.build(call(callee, parameters_of(callee), std::move(arguments), where, arrays_));
}

std::vector<parameter> evaluator::parameters_of(const function& callee) {
    evaluator unshadowed({}, arrays_, reading::expression);
    const syntax usage = parse_program(callee.usage)[0].value;
    std::vector<parameter> parameters;
    for (const syntax& part : usage.parts) {
        if (part.text == "...")
            parameters.back().takes_rest = true;
        else
            parameters.push_back(
                {part.text, part.parts.empty() ? std::nullopt : std::optional(unshadowed(part.parts[0]))});
    }
    return parameters;
}

argument evaluator::argument_from(const syntax& s) {
    using form = syntax::form;
    if (s.is == form::keyword || (s.is == form::call && s.text == "ddof" && s.parts.size() == 1))
        return {s.text, s.head, argument_from(s.parts[0]).value};
    const bool names_function = s.is == form::name && !names_.contains(s.text) && !is_word(s.text) &&
                                find_function(s.text) != nullptr &&
                                find_function(s.text)->usage.ends_with("(a, b)");
    return {{}, {}, s.is == form::lambda || names_function ? object{op_from(s), s.where} : (*this)(s)};
}

user_op evaluator::op_from(const syntax& lambda) {
    if (lambda.is == syntax::form::name)
        return [this, &lambda](const object& state, const object& element) {
            return invoke(*find_function(lambda.text),
                          {{{}, {}, {state.is, lambda.where}}, {{}, {}, {element.is, lambda.where}}},
                          lambda.head);
        };
    return [this, &lambda](const object& state, const object& element) {
        const bool is_of_loop = element.is_none() || element.is_optional;
        const std::size_t taken = lambda.parts.size() - 1;
        if (taken > (element.is_none() ? 1 : 2) || (taken == 1 && !is_of_loop))
            throw mistake(lambda.where,
                          element.is_none() ? "a condition takes one argument: the state"
                          : is_of_loop      ? "a body takes the state, and perhaps the step"
                                            : "an op takes two arguments: the state and an element",
                          "several states or elements come as a list: s[0], s[1]");
        evaluator inner = *this;
        inner.define(lambda.parts[0].text, state);
        if (taken == 2)
            inner.define(lambda.parts[1].text, element);
        return inner(lambda.parts.back());
    };
}

void evaluator::refuse_unknown(const syntax& s, bool is_called) const {
    if (const function* meant = find_function(s.text))
        throw mistake(s.head, fmt::format("'{}' is a function, and no input has that name", s.text),
                      "the form is " + meant->usage);
    std::vector<std::string> candidates;
    for (const scope* known : {&names_, &constants()})
        for (const auto& [name, value] : *known)
            if (!s.is_method)
                candidates.push_back(name);
    for (const auto& more : {is_called ? function_names() : option_words(), type_names()})
        candidates.insert(is_called ? candidates.begin() : candidates.end(), more.begin(), more.end());

    std::string hint(is_called || what_ == reading::definitions ? advice_on(s.text) : "");
    if (hint.empty())
        hint = suggestion(s.text, candidates);
    if (hint.empty())
        hint = what_ == reading::definitions && !is_called
                   ? "the types are f32, f64, i8 to i64, u8 to u64 and bool, and a file's name ends in .npy"
               : is_called ? "fusel-dump --functions lists them all"
                           : fmt::format("define it after the expression: {}=f32[1024]", s.text);
    throw mistake(s.head, fmt::format("unknown {} '{}'", is_called ? "function" : "name", s.text), hint);
}

} // namespace fusel::detail::tool
