// Boxes of indices, and how affine maps carry them.
#pragma once

#include "ir/node.hpp"

#include <algorithm>
#include <cstdint>

namespace fusel::detail::mpi {

struct interval {
    std::int64_t first = 0;
    std::int64_t end = 0;

    [[nodiscard]] std::int64_t size() const { return end - first; }
    [[nodiscard]] bool empty() const { return end == first; }
    [[nodiscard]] bool contains(interval other) const { return first <= other.first && other.end <= end; }
    friend bool operator==(interval, interval) = default;
};

inline interval intersection(interval a, interval b) {
    const std::int64_t first = std::max(a.first, b.first);
    return {first, std::max(first, std::min(a.end, b.end))};
}

inline interval moved(interval a, std::int64_t by) {
    return {a.first + by, a.end + by};
}

inline interval grown(interval a, std::int64_t on_each_side) {
    return {a.first - on_each_side, a.end + on_each_side};
}

/// An interval for each axis.
using box = small_vector<interval, max_rank>;

box all_of(const dims& shape);
dims extents_of(const box& b);
std::int64_t volume_of(const box& b);
box with_rows(box b, std::size_t axis, interval rows);
box hull(box a, const box& b);

/// Those of the first `extent` indices that `source` takes into `rows`.
interval preimage(const axis_source& source, interval rows, std::int64_t extent);
/// The least box of an input with `rank` axes that `map` reads for the `wanted` part of its result.
box image(const axis_map& map, std::size_t rank, const box& wanted);

/// Whether `axis` of the input is, index for index, an axis of the result that no other follows.
bool keeps_axis(const axis_map& map, const dims& input, std::size_t axis);

/// Takes each index to itself, whatever the shape.
axis_map identity_map();
/// The map that gives only the `wanted` part of the result, from only the `held` part of the input.
axis_map narrowed(const axis_map& map, const box& wanted, const box& held);

/// The `wanted` part of an array, from a term or a region that is its `held` part.
template <class Elements>
Elements cropped(const Elements& elements, const box& held, const box& wanted) {
    return held == wanted ? elements : remap(elements, narrowed(identity_map(), wanted, held));
}

/// Neighbouring axes of a reshape's input and of its result that hold the same elements.
struct axis_group {
    /// The first axis of either side, whose extent is not 1.
    std::size_t input;
    std::size_t output;
    /// The elements for each index along those axes.
    std::int64_t input_row = 1;
    std::int64_t output_row = 1;
};

small_vector<axis_group, max_rank> groups_of(const dims& input, const dims& output);

} // namespace fusel::detail::mpi
