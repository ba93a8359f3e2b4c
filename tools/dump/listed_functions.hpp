// The rows of front/functions.def, as functions of the text form.
#pragma once

#include "call.hpp"

#include <vector>

namespace fusel::detail::tool {

std::vector<function> listed_functions();

} // namespace fusel::detail::tool
