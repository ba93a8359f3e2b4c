#pragma once

#include "kernel/kernel.hpp"

namespace fusel::detail {

/// Roughly the instructions that one lane of a value takes, in additions of its type. A load counts as none.
int operations_of(const kernel& k, const value& v);

} // namespace fusel::detail
