// Binary search, as a chain of gathers.
#pragma once

#include <fusel/detail/term.hpp>

namespace fusel::detail {

/// For each of `values`, how many elements of `sorted` are less, or with `or_equal` not greater. NaN is
/// greatest. Whatever `sorted` holds, the count is at most its length.
term count_before(const term& sorted, const term& values, bool or_equal);

} // namespace fusel::detail
