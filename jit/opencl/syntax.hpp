// Spelling OpenCL C: types, literals and lanes.
//
// In registers, integers narrower than 32 bits are widened, and a bool is an int of 0 or all ones. Scalars
// and vectors then follow the same rules, which in OpenCL C they otherwise do not.
#pragma once

#include "ir/scalars.hpp"

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

namespace fusel::detail {

/// The integers that choose among the lanes of a `type` in registers.
dtype mask_type(dtype type);
/// `uchar4`, `double`: as stored. bool is a byte.
std::string stored_name(dtype type, int width = 1);
/// `int4`, `double`: in registers.
std::string register_name(dtype type, int width = 1);

std::string literal_text(scalar value);
/// `text`, a value of the stored type, as a register.
std::string from_stored(const std::string& text, dtype type, int width);
std::string to_stored(const std::string& text, dtype type, int width);
/// A plain conversion to the type named `to`.
std::string converted_text(const std::string& text, std::string_view to, int width);

/// `count` lanes of a vector of `width`, from lane `first` on.
std::string lanes_of(const std::string& vector, int width, int first, int count = 1);
/// The vector of type `name` made of `parts`.
std::string vector_of(std::string_view name, const std::vector<std::string>& parts);

std::string replace_all(std::string text, std::string_view what, std::string_view by);

} // namespace fusel::detail
