// Every function of the text form. Each hands its arguments to the graph builder that the C++ templates use.
#pragma once

#include "call.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace fusel::detail::tool {

const std::vector<function>& all_functions();

/// By any of its names, of which `solve` is one of `linalg.solve`; null if there is none.
const function* find_function(std::string_view name);
std::vector<std::string> function_names();

/// The functions, their other names and the operators, one to a line.
std::string list_functions();

} // namespace fusel::detail::tool
