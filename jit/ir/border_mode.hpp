// What an index beyond the end of an axis stands for.
#pragma once

#include "ir/shapes.hpp"

#include <algorithm>
#include <cstdint>

namespace fusel::detail {

/// A whole word, so that `prim::border` has no padding.
enum class border_mode : std::int64_t {
    inside, ///< no position, but whether it is within the axis
    any,    ///< some valid position, whose element is then thrown away
    edge,
    wrap, ///< once, at most
    reflect,
    wrap_far, ///< any number of times, which takes a division
    reflect_far,
};

constexpr std::int64_t position_at_border(std::int64_t index, std::int64_t limit, border_mode mode) {
    if (mode == border_mode::any || mode == border_mode::edge || limit == 1)
        return std::clamp<std::int64_t>(index, 0, limit - 1);
    if (mode == border_mode::wrap || mode == border_mode::wrap_far)
        return floor_mod(index, limit);
    const std::int64_t turned = floor_mod(index, 2 * (limit - 1));
    return std::min(turned, 2 * (limit - 1) - turned);
}

} // namespace fusel::detail
