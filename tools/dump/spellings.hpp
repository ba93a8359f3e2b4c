// The other names that people have for things: NumPy's, C++'s, and those of what Fusel writes differently.
#pragma once

#include <fusel/detail/dtype.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fusel::detail::tool {

struct spelling {
    std::string_view given;
    std::string_view meant;
};

std::span<const spelling> function_aliases();
/// The name under which a function, or a parameter, is listed.
std::string_view usual_function_name(std::string_view given);
std::string_view usual_parameter_name(std::string_view given);

/// `np`, `fl`, `index_mode`: a module, a namespace or an enum, which may stand before a name.
bool is_qualifier(std::string_view name);

/// `f32`, `float32` or `float`; `i8`, `int8` or `int8_t`.
std::optional<dtype> find_type(std::string_view name);
/// As NumPy reads a string: `'float'` has 64 bits, and `'i8'` has 8 bytes.
std::optional<dtype> find_quoted_type(std::string_view name);
std::vector<std::string> type_names();
/// `f32`, `u8`, `bool`.
std::string short_name_of(dtype type);

/// How to write a name or a symbol that the text form lacks, or nothing.
std::string_view advice_on(std::string_view word);

} // namespace fusel::detail::tool
