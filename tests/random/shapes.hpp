// Random shapes and axes.
#pragma once

#include "dice.hpp"

#include <fusel/shape.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace fuzz {

using fusel::dims;

inline constexpr std::size_t max_rank = fusel::max_rank;

/// Chooses extents at which schedules change: 0, 1, primes, multiples of a vector and one past a work-group.
struct sizer {
    std::int64_t limit;       ///< roughly the most elements of any one value
    std::int64_t stretch = 0; ///< added to the larger extents, to meet a cached plan with other sizes

    /// By what factor a value of this shape may still grow; at least 1.
    [[nodiscard]] std::int64_t room(const dims& shape) const;
    /// From 1 to about `most`, and near the top `percent_long` of the time.
    std::int64_t extent(dice& d, std::int64_t most, int percent_long = 50) const;
    /// Of about `most` elements at most, and now and then empty.
    dims shape(dice& d, std::size_t rank, std::int64_t most) const;
    /// The same, of any rank.
    dims shape(dice& d, std::int64_t most) const;
    /// Nearly as large as the limit allows, and long on every axis.
    dims block(dice& d, std::size_t rank) const;
};

/// Another shape with as many elements.
dims regrouped(dice& d, const dims& shape);
/// A shape that broadcasts to `shape`.
dims thinned(dice& d, const dims& shape);
/// Some of `axes`, in order; at least one if there is any.
dims some_of(dice& d, const dims& axes);
/// An axis as a caller might write it: counted from either end.
std::int64_t spelled(dice& d, std::size_t axis, std::size_t rank);
std::optional<std::int64_t> spelled(dice& d, std::optional<std::size_t> axis, std::size_t rank);
dims spelled_all(dice& d, dims axes, std::size_t rank);

} // namespace fuzz
