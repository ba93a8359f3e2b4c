// A write to a slice, as a value.
#pragma once

#include <fusel/detail/axis_map.hpp>

namespace fusel::detail {

/// An array of `shape` that has `value` in the slice `map`, and `before` elsewhere. `value` has the shape of
/// the map, which must name no element twice. `before` broadcasts.
term overlaid(const term& before, const dims& shape, const term& value, const axis_map& map);

/// Whether the slice has no gaps, so that `overlaid` is plain index arithmetic.
bool is_box(const axis_map& map, std::size_t rank);

} // namespace fusel::detail
