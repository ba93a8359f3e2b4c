// A formula, spelled as it is in C++.
#include "ir/scalars.hpp"
#include "ir/shapes.hpp"

#include <fusel/detail/formula_call.hpp>

#include <array>
#include <cctype>

namespace fusel::detail {

std::string text_of_node(const std::string& name, std::initializer_list<std::string> parts) {
    const std::span<const std::string> all(parts);
    if (name.empty())
        return fmt::format("{}({})", all[0], fmt::join(all.subspan(1), ", "));
    if (std::isalpha(name[0]) != 0)
        return fmt::format("{}({})", name, fmt::join(all, ", "));
    return all.size() == 1 ? name + all[0] : fmt::format("{} {} {}", all[0], name, all[1]);
}

std::string text_of(const scalar& number) {
    return to_string(number);
}

std::string text_of(dtype type) {
    return name_of(type);
}

std::string text_of(const dims& list) {
    return fmt::format("{{{}}}", fmt::join(list, ", "));
}

std::string text_of(const slice& range) {
    const auto end = [](std::optional<std::int64_t> at) { return at ? std::to_string(*at) : "{}"; };
    if (range.step != 1)
        return fmt::format("slice({}, {}, {})", end(range.start), end(range.stop), range.step);
    return range.start || range.stop ? fmt::format("slice({}, {})", end(range.start), end(range.stop))
                                     : "slice()";
}

std::string text_of(ddof delta) {
    return fmt::format("ddof({})", delta.value);
}

std::string text_of(index_mode mode) {
    return fmt::format("index_mode::{}", std::array{"raise", "wrap", "clip"}.at(static_cast<int>(mode)));
}

std::string text_of(pad_mode mode) {
    return fmt::format("pad_mode::{}", std::array{"edge", "wrap", "reflect"}.at(static_cast<int>(mode)));
}

std::string text_of(scan_mode mode) {
    return mode == scan_mode::inclusive ? "scan_mode::inclusive" : "scan_mode::exclusive";
}

std::string text_of(keepdims_t) {
    return "keepdims";
}

std::string text_of(repeat_values_t) {
    return "repeat_values";
}

std::string text_of(unique_indices_t) {
    return "unique_indices";
}

std::string text_of(ellipsis_t) {
    return "ellipsis";
}

std::string text_of(newaxis_t) {
    return "newaxis";
}

} // namespace fusel::detail
