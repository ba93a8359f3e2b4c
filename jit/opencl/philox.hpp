#pragma once

#include <string>

namespace fusel::detail {

/// Code for the row `philox` of ops.def.
std::string philox_code(int width);
/// The same, to suit a CPU's vectors.
std::string vector_philox_code(int width);

} // namespace fusel::detail
