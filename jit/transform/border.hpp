// The elements of an array that a view of it leaves out.
#pragma once

#include "ir/footprint.hpp"

#include <optional>

namespace fusel::detail {

/// The list of positions in [0, size) that are not in `view`, which must leave some out. There is none unless
/// the view is made of contiguous rows whose spans do not interleave.
std::optional<term> border_of(const footprint& view, std::int64_t size);

} // namespace fusel::detail
