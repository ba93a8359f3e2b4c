#include "inputs.hpp"

#include "lexer.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <array>

namespace fusel::detail::tool {

namespace {

/// Files of other kinds count too, so that the error is about the file and not about the syntax of its name.
bool is_path(std::string_view text) {
    const auto has_suffix = [&](std::string_view suffix) { return boost::iends_with(text, suffix); };
    return text.starts_with('/') || text.starts_with("./") ||
           std::ranges::any_of(std::array{".npy", ".npz", ".csv", ".txt"}, has_suffix);
}

} // namespace

input_list::input_list(const std::vector<std::string>& words) {
    for (const std::string& word : words) {
        const std::size_t sign = word.find('=');
        if (sign != std::string::npos && is_path(word.substr(sign + 1)))
            files_.emplace_back(word.substr(0, sign), word.substr(sign + 1));
        else
            text_ += (text_.empty() ? "" : " ") + word;
    }
}

std::vector<std::string> input_list::names() const {
    std::vector<std::string> all;
    for (const token& t : tokenize(text_))
        if (t.is == token::form::name)
            all.push_back(t.text);
    for (const auto& [name, path] : files_)
        all.push_back(name);
    return all;
}

std::set<std::string> input_list::defined_names() const {
    std::set<std::string> all;
    for (const syntax& definition : parse_definitions(text_))
        all.insert(definition.text);
    for (const auto& [name, path] : files_)
        all.insert(tokenize(name)[0].text);
    return all;
}

scope input_list::define(array_source& arrays) const {
    scope inputs;
    const auto add = [&](const std::string& name, const object& value, std::string_view where) {
        if (!inputs.try_emplace(name, value).second)
            throw mistake(where, fmt::format("'{}' is defined twice", name));
    };
    for (const auto& [name, path] : files_) {
        const std::vector<token> tokens = tokenize(name);
        if (tokens.size() != 2 || tokens[0].is != token::form::name)
            throw mistake({}, fmt::format("{:?} is not a name", name), "write a=data.npy");
        add(tokens[0].text, {arrays.loaded(path)}, {});
    }
    for (const syntax& definition : parse_definitions(text_)) {
        object value = evaluator(inputs, arrays, evaluator::reading::definitions)(definition.parts[0]);
        if (value.as<std::string>() != nullptr)
            value.refuse("an array or a number", "a type needs a shape: f32[1024], or f32[] for rank 0");
        // Another input, or a view of one, stays an alias of it.
        if (!value.is_number() && value.as<region>() == nullptr)
            value.is = arrays.stored(arrays.array(value));
        add(definition.text, value, definition.head);
    }
    return inputs;
}

std::int64_t smallest_extent(const scope& inputs) {
    std::int64_t smallest = INT64_MAX;
    for (const auto& [name, value] : inputs)
        if (const region* array = value.as<region>())
            for (const std::int64_t extent : array->shape)
                smallest = extent > 1 ? std::min(smallest, extent) : smallest;
    return smallest == INT64_MAX ? 1 : smallest;
}

} // namespace fusel::detail::tool
