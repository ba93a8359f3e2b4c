#pragma once

#include "ir/signature.hpp"

namespace fusel::detail {

/// Makes a bad index harmless where a `select` does not choose it.
///
/// Under a branch, an index check records nothing. Its finding travels up the graph instead, as ordinary
/// values beside the result, is selected as the result is, and is recorded above the last select. So it stays
/// right however the graph is cut into kernels.
void guard_index_checks(statement& s);

} // namespace fusel::detail
