#include "mpi/box.hpp"

#include "ir/shapes.hpp"

namespace fusel::detail::mpi {

box all_of(const dims& shape) {
    box all;
    for (const std::int64_t extent : shape)
        all.push_back({0, extent});
    return all;
}

dims extents_of(const box& b) {
    dims shape;
    for (const interval along : b)
        shape.push_back(along.size());
    return shape;
}

std::int64_t volume_of(const box& b) {
    return element_count(extents_of(b));
}

box with_rows(box b, std::size_t axis, interval rows) {
    b[axis] = rows;
    return b;
}

box hull(box a, const box& b) {
    for (std::size_t axis = 0; axis < a.size(); ++axis)
        a[axis] = {std::min(a[axis].first, b[axis].first), std::max(a[axis].end, b[axis].end)};
    return a;
}

interval preimage(const axis_source& source, interval rows, std::int64_t extent) {
    if (source.step == 0)
        return {0, rows.contains({source.start, source.start + 1}) ? extent : 0};
    const auto steps_to_cover = [&](std::int64_t distance) {
        return std::min(ceil_div(std::max<std::int64_t>(distance, 0), std::abs(source.step)), extent);
    };
    if (source.step > 0)
        return {steps_to_cover(rows.first - source.start), steps_to_cover(rows.end - source.start)};
    return {steps_to_cover(source.start + 1 - rows.end), steps_to_cover(source.start + 1 - rows.first)};
}

box image(const axis_map& map, std::size_t rank, const box& wanted) {
    box read;
    for (std::size_t axis = 0; axis < rank; ++axis) {
        const auto [along, start, step] = map.sources[axis];
        const std::int64_t first = step == 0 ? start : start + step * wanted[along].first;
        const std::int64_t last = step == 0 ? start : start + step * (wanted[along].end - 1);
        read.push_back({std::min(first, last), std::max(first, last) + 1});
    }
    return read;
}

bool keeps_axis(const axis_map& map, const dims& input, std::size_t axis) {
    const axis_source own = map.sources[axis];
    const auto follows = [&](const axis_source& each) { return each.step != 0 && each.axis == own.axis; };
    return own.step == 1 && map.shape[own.axis] == input[axis] &&
           std::ranges::count_if(std::span(map.sources).first(input.size()), follows) == 1;
}

axis_map identity_map() {
    axis_map map;
    for (int axis = 0; axis < max_rank; ++axis)
        map.sources[axis] = {axis, 0, 1};
    return map;
}

axis_map narrowed(const axis_map& map, const box& wanted, const box& held) {
    axis_map result{extents_of(wanted), {}};
    for (std::size_t axis = 0; axis < held.size(); ++axis) {
        const auto [along, start, step] = map.sources[axis];
        result.sources[axis].start = start - held[axis].first;
        if (step != 0)
            result.sources[axis].start += step * wanted[along].first;
        if (step != 0 && wanted[along].size() > 1)
            result.sources[axis] = {along, result.sources[axis].start, step};
    }
    return result;
}

small_vector<axis_group, max_rank> groups_of(const dims& input, const dims& output) {
    small_vector<axis_group, max_rank> groups;
    for (std::size_t i = 0, o = 0;; ++i, ++o) {
        while (i < input.size() && input[i] == 1)
            ++i;
        if (i == input.size())
            return groups;
        while (output[o] == 1)
            ++o;
        axis_group group{i, o};
        while (const std::int64_t excess =
                   input[group.input] * group.input_row - output[group.output] * group.output_row) {
            if (excess < 0)
                group.input_row *= input[++i];
            else
                group.output_row *= output[++o];
        }
        groups.push_back(group);
    }
}

} // namespace fusel::detail::mpi
