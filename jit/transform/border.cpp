#include "transform/border.hpp"

#include "front/syntax.hpp"

#include <algorithm>
#include <vector>

namespace fusel::detail {
namespace {

/// The elements of `f`, whose first axis is the fastest.
term positions_in(const footprint& f, dtype type) {
    const std::size_t rank = f.axes.size();
    term positions = make_node(prim::extent{f.offset}, type, {});
    for (std::size_t i = 0; i < rank; ++i)
        positions = positions + make_iota(f.axes[i].count, rank - 1 - i, rank, type) *
                                    make_node(prim::extent{f.axes[i].stride}, type, {});
    return reshape(positions, element_count(positions.shape()));
}

/// The axes of `f` from the fastest, all stepping forward. One that only continues another is joined to it.
std::vector<footprint::axis> merged_axes(footprint f) {
    for (footprint::axis& axis : f.axes)
        axis.stride = std::abs(axis.stride);
    std::ranges::sort(f.axes, {}, &footprint::axis::stride);
    std::vector<footprint::axis> merged;
    for (const footprint::axis& axis : f.axes) {
        if (!merged.empty() && axis.stride == merged.back().stride * merged.back().count)
            merged.back().count *= axis.count;
        else if (axis.count > 1)
            merged.push_back(axis);
    }
    return merged;
}

} // namespace

// The border is what comes before the view, what comes after, and for each axis the gaps between its steps.
std::optional<term> border_of(const footprint& view, std::int64_t size) {
    const std::int64_t first = view.lowest();
    const std::vector<footprint::axis> axes = merged_axes(view);
    if (axes.empty() || axes[0].stride != 1)
        return std::nullopt;

    std::vector<term> pieces;
    const auto add = [&](const footprint& piece) {
        if (piece.axes[0].count > 0)
            pieces.push_back(positions_in(piece, index_type(size)));
    };
    add({0, {{1, first}}});
    std::int64_t span = axes[0].count; // of the axes so far
    for (auto axis = axes.begin() + 1; axis != axes.end(); ++axis) {
        if (axis->stride < span)
            return std::nullopt;
        footprint gaps{first + span, {{1, axis->stride - span}, {axis->stride, axis->count - 1}}};
        gaps.axes.insert(gaps.axes.end(), axis + 1, axes.end());
        add(gaps);
        span += axis->stride * (axis->count - 1);
    }
    add({first + span, {{1, size - first - span}}});
    return concatenate(pieces, 0);
}

} // namespace fusel::detail
