#include "ir/window.hpp"

#include "ir/shapes.hpp"

#include <algorithm>
#include <numeric>

namespace fusel::detail {
namespace {

std::optional<dims> index_in(const window& w, std::int64_t element) {
    small_vector<std::size_t, max_rank> axes(w.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::sort(axes, std::greater{}, [&](std::size_t axis) { return std::abs(w.strides[axis]); });
    std::int64_t rest = element - w.elements().lowest();
    dims index = w.shape;
    for (const std::size_t axis : axes) {
        const std::int64_t stride = std::abs(w.strides[axis]);
        const std::int64_t steps =
            stride == 0 ? 0 : std::clamp<std::int64_t>(rest / stride, 0, w.shape[axis] - 1);
        rest -= steps * stride;
        index[axis] = w.strides[axis] < 0 ? w.shape[axis] - 1 - steps : steps;
    }
    return rest == 0 ? std::optional(index) : std::nullopt;
}

} // namespace

window without_repeats(const window& w) {
    window distinct{w.shape, w.strides};
    for (std::size_t axis = 0; axis < w.shape.size(); ++axis)
        if (w.strides[axis] == 0 || w.shape[axis] == 1) {
            distinct.shape[axis] = 1;
            distinct.strides[axis] = 0;
        }
    return distinct;
}

std::optional<axis_map> map_within(const window& inner, const window& outer) {
    const std::optional<dims> first = index_in(outer, inner.offset);
    if (!first)
        return std::nullopt;
    axis_map map{inner.shape, {}};
    for (std::size_t source = 0; source < outer.shape.size(); ++source)
        map.sources[source].start = (*first)[source];
    for (std::int64_t axis = 0; axis < std::ssize(inner.shape); ++axis) {
        if (inner.shape[axis] == 1)
            continue;
        const std::optional<dims> second = index_in(outer, inner.offset + inner.strides[axis]);
        if (!second)
            return std::nullopt;
        for (std::size_t source = 0; source < outer.shape.size(); ++source) {
            const std::int64_t step = (*second)[source] - (*first)[source];
            if (step == 0)
                continue;
            const std::int64_t last = (*first)[source] + step * (inner.shape[axis] - 1);
            if (map.sources[source].step != 0 || last < 0 || last >= outer.shape[source])
                return std::nullopt;
            map.sources[source] = {axis, (*first)[source], step};
        }
    }
    return map;
}

} // namespace fusel::detail
