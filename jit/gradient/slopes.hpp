// The column of derivatives in ops.def.
#pragma once

#include "ir/node.hpp"

namespace fusel::detail::calculus {

/// False if the result does not change with that operand, jumps aside.
bool has_slope(op operation, std::size_t operand);

/// The derivatives of a row of ops.def by its first operands. A weak one is that constant.
term_list slopes_of(const node& elementwise);

} // namespace fusel::detail::calculus
