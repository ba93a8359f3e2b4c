#include "call.hpp"

#include "spellings.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace fusel::detail::tool {
namespace {

/// Gives a bare option or type the keyword that it stands for, if the function has that parameter.
void name_bare_option(argument& given, const std::vector<std::string>& names) {
    const std::string* word = given.value.as<std::string>();
    if (!given.keyword.empty() || word == nullptr)
        return;
    const auto has = [&](const std::string& name) { return std::ranges::count(names, name) != 0; };
    const bool is_option = std::ranges::count(option_words(), *word) != 0;
    given.keyword_place = given.value.where;
    if (is_option && has(*word)) {
        given.keyword = *word;
        given.value.is = term(true);
    } else if (given.value.named_type() && has("dtype")) {
        given.keyword = "dtype";
    } else {
        for (const char* chosen_by_word : {"mode", "method", "indexing"})
            if (has(chosen_by_word))
                given.keyword = chosen_by_word;
    }
}

} // namespace

const std::vector<std::string>& option_words() {
    static const std::vector<std::string> words{
        "keepdims", "repeat_values", "unique_indices", "raise",    "wrap",  "clip",    "constant", "edge",
        "reflect",  "inclusive",     "exclusive",      "backward", "ortho", "forward", "linear",   "lower",
        "higher",   "midpoint",      "nearest",        "full",     "same",  "valid",   "xy",       "ij",
        "left",     "right"};
    return words;
}

call::call(const function& callee, const std::vector<parameter>& parameters, std::vector<argument> arguments,
           std::string_view where, const array_source& arrays)
    : where(where), arrays(arrays) {
    const std::string usage = "the form is " + callee.usage;
    std::vector<std::string> names;
    std::ranges::transform(parameters, std::back_inserter(names), &parameter::name);

    auto next = parameters.begin();
    objects rest;
    for (argument& given : arguments) {
        name_bare_option(given, names);
        if (given.keyword.empty() && next == parameters.end())
            throw mistake(given.value.where, fmt::format("{} takes no more arguments", callee.name()), usage);
        if (given.keyword.empty() && next->takes_rest) {
            rest.push_back(std::move(given.value));
            continue;
        }
        const std::string name = given.keyword.empty() ? next++->name
                                 : std::ranges::count(names, given.keyword) != 0
                                     ? given.keyword
                                     : std::string(usual_parameter_name(given.keyword));
        if (std::ranges::count(names, name) == 0) {
            const std::string hint = std::string(advice_on(name)) + suggestion(name, names);
            throw mistake(given.keyword_place,
                          fmt::format("{} has no parameter '{}'", callee.name(), given.keyword),
                          hint.empty() ? usage : hint);
        }
        if (!bound_.try_emplace(name, given.value).second)
            throw mistake(given.value.where, fmt::format("'{}' is given twice", name), usage);
    }
    if (!rest.empty()) {
        const object all =
            rest.size() == 1 ? rest[0] : object{rest, spanning(rest[0].where, rest.back().where)};
        if (!bound_.try_emplace(next->name, all).second)
            throw mistake(all.where, fmt::format("'{}' is given twice", next->name), usage);
    }
    for (const parameter& wanted : parameters) {
        if (has(wanted.name))
            continue;
        if (!wanted.fallback)
            throw mistake(where, fmt::format("{} lacks its argument '{}'", callee.name(), wanted.name),
                          usage);
        bound_[wanted.name] = {wanted.fallback->is, where};
    }
}

term call::value_for(const std::string& name, dtype type) const {
    term value = arrays.operand((*this)[name], type);
    require_assignable(value, type, (*this)[name].where);
    return value;
}

std::vector<term> call::operands(const std::string& name) const {
    std::vector<term> all;
    for (const object& item : (*this)[name].items())
        all.push_back(arrays.operand(item));
    if (all.empty())
        throw mistake((*this)[name].where, "the list is empty");
    return all;
}

} // namespace fusel::detail::tool
