// From a whole text to the one statement that it ends in.
#pragma once

#include "targets.hpp"

namespace fusel::detail::tool {

/// Every sentence but the last gives a new name to an expression. The last gives the results, or assigns
/// them.
std::vector<output> outputs_of(const std::vector<sentence>& program, const scope& inputs,
                               array_source& arrays);

} // namespace fusel::detail::tool
