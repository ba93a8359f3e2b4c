// One strided set of elements, in the indices of another.
#pragma once

#include "ir/footprint.hpp"

#include <optional>

namespace fusel::detail {

struct window {
    dims shape;
    dims strides;
    std::int64_t offset = 0;

    [[nodiscard]] footprint elements() const { return footprint_of(shape, strides, offset); }
    friend bool operator==(const window&, const window&) = default;
};

/// `w` at offset 0, with an extent of 1 where it broadcasts.
window without_repeats(const window& w);

/// The slicing of `outer`, which has no element twice, that gives `inner`.
std::optional<axis_map> map_within(const window& inner, const window& outer);

} // namespace fusel::detail
