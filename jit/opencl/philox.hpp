#pragma once

#include <string>

namespace fusel::detail {

/// Code for the row `philox` of ops.def that suits a CPU's vectors.
std::string vector_philox_code(int width);

} // namespace fusel::detail
