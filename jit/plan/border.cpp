#include "plan/border.hpp"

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

} // namespace

// The border is what comes before the view, what comes after, and for each axis the gaps between its steps.
term border_of(const footprint& view, std::int64_t size) {
    const std::int64_t first = view.lowest();
    std::vector<footprint::axis> axes;
    for (const auto& [stride, count] : view.axes)
        if (count > 1)
            axes.push_back({std::abs(stride), count});
    std::ranges::sort(axes, {}, &footprint::axis::stride);
    if (axes.empty() || axes[0].stride != 1)
        return {};

    std::vector<term> pieces;
    const auto add = [&](const footprint& piece) {
        if (piece.axes[0].count > 0)
            pieces.push_back(positions_in(piece, index_type(size)));
    };
    add({0, {{1, first}}});
    std::int64_t span = axes[0].count; // of the axes so far
    for (auto axis = axes.begin() + 1; axis != axes.end(); ++axis) {
        if (axis->stride < span)
            return {};
        footprint gaps{first + span, {{1, axis->stride - span}, {axis->stride, axis->count - 1}}};
        gaps.axes.insert(gaps.axes.end(), axis + 1, axes.end());
        add(gaps);
        span += axis->stride * (axis->count - 1);
    }
    add({first + span, {{1, size - first - span}}});
    return concatenate(pieces, 0);
}

} // namespace fusel::detail
