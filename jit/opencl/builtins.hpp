// The built-in functions of OpenCL C that generated code may call.
#pragma once

#include <string>
#include <string_view>

namespace fusel::detail {

/// Declares those that `source` names, each with all the overloads that it could mean. With these a driver
/// that is built on Clang can do without its header, which has ten thousand.
std::string builtin_declarations(std::string_view source, bool has_double);

} // namespace fusel::detail
