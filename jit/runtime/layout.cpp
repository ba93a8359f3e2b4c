#include "runtime/layout.hpp"

#include "ir/shapes.hpp"
#include "runtime/storage.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace fusel::detail {

reach checked_reach(const dims& shape, const dims& strides, bool written, std::string_view caller) {
    constexpr std::int64_t farthest = std::int64_t{1}
                                      << 56; // eight axes of it stay clear of overflow in bytes
    if (strides.size() != shape.size())
        fail<shape_error>("{}: shape {} has {} axes, but strides {} have {}", caller, shape, shape.size(),
                          strides, strides.size());
    if (element_count(shape) == 0)
        return {};
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        if (strides[axis] > farthest / shape[axis] || strides[axis] < -farthest / shape[axis])
            fail<shape_error>("{}: strides {} are too large for shape {}", caller, strides, shape);
    reach covered{0, 0};
    dims axes = slowest_first(strides);
    std::ranges::reverse(axes);
    for (const std::int64_t axis : axes) {
        if (written && shape[axis] > 1 && std::abs(strides[axis]) < covered.length())
            fail<shape_error>("{}: the axes of shape {} overlap with strides {}, so it cannot be written",
                              caller, shape, strides);
        (strides[axis] < 0 ? covered.lowest : covered.highest) += strides[axis] * (shape[axis] - 1);
    }
    return covered;
}

dims slowest_first(const dims& strides) {
    dims axes = strides;
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::stable_sort(axes, std::greater{},
                             [&](std::int64_t axis) { return std::abs(strides[axis]); });
    return axes;
}

// From the last axis on, each new axis takes its elements from a run of old axes that follow one another in
// memory. It fails where a new axis would span two runs.
region reshape_view(const region& source, const dims& shape) {
    region result = source;
    result.shape = inferred_shape(shape, source.shape, "reshape_view");
    if (result.shape == source.shape)
        return source;
    result.strides = row_major_strides(result.shape);
    if (element_count(result.shape) == 0)
        return result;
    if (source.memory->split != nullptr)
        fail<error>("reshape_view: an array that is split over ranks has no view of another shape");
    std::size_t old_axis = source.shape.size();
    std::int64_t left = 1; // of the run
    std::int64_t stride = 1;
    for (std::size_t axis = result.shape.size(); axis-- > 0;) {
        const std::int64_t extent = result.shape[axis];
        for (; left % extent != 0; left *= source.shape[old_axis]) {
            if (source.shape[--old_axis] == 1)
                continue;
            if (left == 1)
                stride = source.strides[old_axis];
            else if (source.strides[old_axis] != stride * left)
                fail<shape_error>(
                    "reshape_view: no strides give shape {} to a view of shape {} with strides {}; "
                    "reshape can read it",
                    result.shape, source.shape, source.strides);
        }
        result.strides[axis] = stride;
        stride *= extent;
        left /= extent;
    }
    return result;
}

} // namespace fusel::detail
