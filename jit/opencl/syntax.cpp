#include "opencl/syntax.hpp"

#include "ir/scalars.hpp"

#include <array>
#include <cmath>

namespace fusel::detail {

dtype mask_type(dtype type) {
    return size_of(type) == 8 ? dtype::i64 : dtype::i32;
}

std::string stored_name(dtype type, int width) {
    constexpr std::array names{"uchar",  "char", "short", "int",   "long",   "uchar",
                               "ushort", "uint", "ulong", "float", "double", "ushort"};
    const std::string name = names[static_cast<std::size_t>(type)];
    return width == 1 ? name : name + std::to_string(width);
}

std::string register_name(dtype type, int width) {
    return stored_name(word_type(type), width);
}

// fmt ignores the locale, so a decimal comma cannot get in.
std::string literal_text(scalar value) {
    const std::string type = register_name(value.type);
    if (value.type == dtype::b8)
        return value.get<bool>() ? "(-1)" : "0";
    if (value.type == dtype::f16) // a register holds its bits
        return std::to_string(value.bits);
    if (value.type == dtype::i32 && value.get<int>() == INT32_MIN)
        return "INT_MIN";
    if (value.type == dtype::i64 && value.get<std::int64_t>() == INT64_MIN)
        return "LONG_MIN";
    const double number = to_double(value);
    std::string text = to_string(value);
    if (!std::isfinite(number))
        return fmt::format("(({}){})", type,
                           std::isnan(number) ? "NAN"
                           : number < 0       ? "-INFINITY"
                                              : "INFINITY");
    if (is_floating(value.type) && text.find_first_of(".e") == std::string::npos)
        text += ".0";
    text += value.type == dtype::f32 ? "f" : is_unsigned(value.type) ? "U" : "";
    text += is_integer(value.type) && size_of(value.type) == 8 ? "L" : "";
    return text[0] == '-' ? "(" + text + ")" : text;
}

std::string converted_text(const std::string& text, std::string_view to, int width) {
    return width == 1 ? fmt::format("({})({})", to, text) : fmt::format("convert_{}({})", to, text);
}

std::string from_stored(const std::string& text, dtype type, int width) {
    if (size_of(type) >= 4)
        return text;
    // LLVM 19 under Rusticl crashes on a choice between plainly widened chars. Other compilers fold the
    // shifts.
    if (type == dtype::i8)
        return fmt::format("(as_{}({} << 24) >> 24)", register_name(type, width),
                           converted_text(text, stored_name(dtype::u32, width), width));
    return (type == dtype::b8 ? "-" : "") + converted_text(text, register_name(type, width), width);
}

std::string to_stored(const std::string& text, dtype type, int width) {
    if (size_of(type) >= 4)
        return text;
    return converted_text(type == dtype::b8 ? text + " & 1" : text, stored_name(type, width), width);
}

std::string lanes_of(const std::string& vector, int width, int first, int count) {
    if (width == 1 || count == width)
        return vector;
    return fmt::format("{}.s{}", vector, std::string_view("0123456789abcdef").substr(first, count));
}

std::string vector_of(std::string_view name, const std::vector<std::string>& parts) {
    return parts.size() == 1 ? parts[0] : fmt::format("({})({})", name, fmt::join(parts, ", "));
}

std::string replace_all(std::string text, std::string_view what, std::string_view by) {
    for (std::size_t at = text.find(what); at != std::string::npos; at = text.find(what, at + by.size()))
        text.replace(at, what.size(), by);
    return text;
}

} // namespace fusel::detail
