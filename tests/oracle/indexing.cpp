#include "oracle.hpp"
#include "total.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace oracle {
namespace {

/// The place in [0, extent) that `index` means, if any.
std::optional<std::int64_t> place_of(const cell& index, std::int64_t extent, index_mode mode) {
    const auto n = static_cast<real>(extent);
    real i = index.low;
    if (mode == index_mode::wrap)
        i = std::fmod(i, n);
    else if (mode == index_mode::clip)
        i = std::clamp(i, 0.0L, n - 1);
    if (i < -n || i >= n)
        return std::nullopt;
    return static_cast<std::int64_t>(i < 0 ? i + n : i);
}

cell combined(update how, const cell& old, const std::vector<cell>& arrivals) {
    if (how == update::replace)
        return arrivals.back();
    total sum(op::add, old.type);
    sum.include(old);
    cell extreme = old;
    for (const cell& value : arrivals) {
        sum.include(value);
        extreme = apply(how == update::min ? op::minimum : op::maximum, extreme, value);
    }
    return how == update::add ? sum.result() : extreme;
}

} // namespace

array take(const array& a, const array& indices, optional_axis axis, index_mode mode) {
    if (!axis)
        return take(reshape(a, size_of(a.shape)), indices, 0, mode);
    const std::size_t k = *axis;
    return tabulate(a.type, spliced(a.shape, k, 1, indices.shape), [&](const dims& i) {
        const dims which = std::span(i.begin() + k, indices.rank());
        const auto place = place_of(indices.at(which), a.shape[k], mode);
        return place ? a.at(spliced(i, k, indices.rank(), *place)) : unknown(a.type);
    });
}

array take_along_axis(const array& a, const array& indices, std::size_t axis, index_mode mode) {
    return tabulate(a.type, broadcast_shapes(changed(a.shape, axis, 1), indices.shape), [&](const dims& i) {
        const auto place = place_of(indices.at(i), a.shape[axis], mode);
        return place ? a.at(changed(i, axis, *place)) : unknown(a.type);
    });
}

array scatter(update how, array a, const array& positions, const array& values) {
    if (a.type == dtype::f16 && how != update::replace)
        return cast(scatter(how, cast(a, dtype::f32), positions, values), dtype::f16);
    std::map<std::size_t, std::vector<cell>> arrivals;
    for (std::size_t i = 0; i < positions.cells.size(); ++i)
        if (!positions.cells[i].is_unknown())
            arrivals[bits_of(positions.cells[i].low)].push_back(
                cast(values.cells[i % values.cells.size()], a.type));
    for (const auto& [position, list] : arrivals)
        a.cells.at(position) = combined(how, a.cells.at(position), list);
    return a;
}

array ravel_multi_index(const array& points, const dims& shape, index_mode mode) {
    const std::size_t last = points.rank() - 1;
    return tabulate(dtype::i64, spliced(points.shape, last, 1), [&](const dims& i) {
        std::int64_t position = 0;
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            const auto place = place_of(points.at(spliced(i, last, 0, axis)), shape[axis], mode);
            if (!place)
                return unknown(dtype::i64);
            position = position * shape[axis] + *place;
        }
        return exactly(dtype::i64, position);
    });
}

array flatnonzero(const array& a) {
    std::vector<cell> positions;
    for (std::size_t i = 0; i < a.cells.size(); ++i)
        if (a.cells[i].low != 0)
            positions.push_back(exactly(dtype::i64, i));
    return {dtype::i64, positions.size(), positions};
}

array argwhere(const array& a) {
    const array positions = flatnonzero(a);
    return tabulate(dtype::i64, {positions.shape[0], a.rank()}, [&](const dims& i) {
        return exactly(dtype::i64, unravel(static_cast<std::int64_t>(positions.at(i[0]).low), a.shape)[i[1]]);
    });
}

array compress(const array& a, const array& mask) {
    return take(reshape(a, spliced(a.shape, 0, mask.rank(), size_of(mask.shape))), flatnonzero(mask), 0);
}

} // namespace oracle
