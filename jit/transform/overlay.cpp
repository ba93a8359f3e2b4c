#include "transform/overlay.hpp"

#include "front/syntax.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

/// The first axis of the array that runs along the same axis of the slice as `axis`. They differ on a
/// diagonal.
std::size_t leader_of(const axis_map& map, std::size_t axis) {
    const auto runs_alike = [&](const axis_source& s) {
        return s.step != 0 && s.axis == map.sources[axis].axis;
    };
    return map.sources[axis].step == 0 ? axis
                                       : std::ranges::find_if(map.sources, runs_alike) - map.sources.begin();
}

class overlay {
public:
    overlay(const dims& shape, const axis_map& map)
        : shape_(shape), map_(map), counts_(shape), corner_(shape) {
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            const auto [along, start, step] = map.sources[axis];
            counts_[axis] = step == 0 ? 1 : map.shape[along];
            corner_[axis] = std::min(start, start + step * (counts_[axis] - 1));
        }
    }

    /// `value` at the array's size, with any of its elements outside the slice.
    [[nodiscard]] term spread(const term& value) const {
        term all = upright(value);
        for (std::size_t axis = 0; axis < shape_.size(); ++axis)
            if (counts_[axis] != shape_[axis])
                all = gather(all, positions(axis), axis, false);
        return all;
    }

    [[nodiscard]] term masked(term value, const term& before) const {
        for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
            const std::int64_t gap = std::abs(map_.sources[axis].step);
            if (gap > 1)
                value =
                    select(apply(op::fmod, from(corner_[axis], axis), number(gap, axis)) == number(0, axis),
                           value, before);
            if (const std::size_t leader = leader_of(map_, axis); leader != axis)
                value = select(steps_along(axis) == steps_along(leader), value, before);
            value = bounded(value, before, axis, gap * (counts_[axis] - 1) + 1);
        }
        return value;
    }

private:
    /// `value` with the array's axes, in the array's direction.
    [[nodiscard]] term upright(const term& value) const {
        axis_map back{counts_, {}};
        bool is_same = counts_ == value.shape();
        for (std::size_t axis = 0; axis < shape_.size(); ++axis)
            if (const auto [along, start, step] = map_.sources[axis]; step != 0) {
                is_same &= step > 0 && std::cmp_equal(along, axis);
                if (leader_of(map_, axis) == axis)
                    back.sources[along] = {static_cast<std::int64_t>(axis), step < 0 ? counts_[axis] - 1 : 0,
                                           step < 0 ? -1 : 1};
            }
        return is_same ? value : remap(value, back);
    }

    [[nodiscard]] term positions(std::size_t axis) const {
        const std::int64_t gap = std::abs(map_.sources[axis].step);
        if (gap <= 1)
            return border(axis, corner_[axis], counts_[axis], border_mode::any);
        return clip(from(corner_[axis], axis) / number(gap, axis), number(0, axis),
                    number(counts_[axis] - 1, axis));
    }

    [[nodiscard]] term bounded(const term& value, const term& before, std::size_t axis,
                               std::int64_t span) const {
        const std::int64_t first = corner_[axis];
        const std::int64_t rest = shape_[axis] - span;
        if (rest == 0)
            return value;
        // A kernel's interior is where its tests hold, so a thin edge is tested for by what it leaves.
        if (rest > span && (first == 0 || first == rest))
            return select(border(axis, first == 0 ? span : 0, rest, border_mode::inside), before, value);
        return select(border(axis, first, span, border_mode::inside), value, before);
    }

    [[nodiscard]] term border(std::size_t axis, std::int64_t first, std::int64_t count,
                              border_mode mode) const {
        const term line =
            make_node(prim::border{first, count, mode},
                      mode == border_mode::inside ? dtype::b8 : index_type(count), shape_[axis]);
        return reshape(line, with_extent(ones_of_rank(shape_.size()), axis, shape_[axis]));
    }

    [[nodiscard]] term number(std::int64_t value, std::size_t axis) const {
        return literal_of(value, index_type(shape_[axis]));
    }
    [[nodiscard]] term from(std::int64_t first, std::size_t axis) const {
        return make_iota(shape_[axis], axis, shape_.size(), index_type(shape_[axis])) - number(first, axis);
    }
    [[nodiscard]] term steps_along(std::size_t axis) const {
        return from(map_.sources[axis].start, axis) / number(map_.sources[axis].step, axis);
    }

    const dims& shape_;
    const axis_map& map_;
    dims counts_;
    dims corner_;
};

} // namespace

term overlaid(const term& before, const dims& shape, const term& value, const axis_map& map) {
    const overlay slice(shape, map);
    return slice.masked(slice.spread(value), before);
}

bool is_box(const axis_map& map, std::size_t rank) {
    for (std::size_t axis = 0; axis < rank; ++axis)
        if (std::abs(map.sources[axis].step) > 1 || leader_of(map, axis) != axis)
            return false;
    return true;
}

} // namespace fusel::detail
