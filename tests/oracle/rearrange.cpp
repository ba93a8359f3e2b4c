#include "oracle.hpp"

#include <algorithm>

namespace oracle {
namespace {

std::int64_t wrap(std::int64_t index, std::int64_t extent) {
    return (index % extent + extent) % extent;
}

std::int64_t padded_source(std::int64_t index, std::int64_t extent, fusel::pad_mode mode) {
    if (mode == fusel::pad_mode::wrap)
        return wrap(index, extent);
    if (mode == fusel::pad_mode::edge || extent == 1)
        return std::clamp<std::int64_t>(index, 0, extent - 1);
    while (index < 0 || index >= extent)
        index = index < 0 ? -index : 2 * (extent - 1) - index;
    return index;
}

const cell& at_or(const array& a, const dims& index, const cell& outside) {
    for (std::size_t axis = 0; axis < a.rank(); ++axis)
        if (index[axis] < 0 || index[axis] >= a.shape[axis])
            return outside;
    return a.at(index);
}

/// `element` gets indices relative to the first element of `a`.
array bordered(const array& a, const std::vector<fusel::pad_width>& widths,
               const std::function<cell(const dims&)>& element) {
    dims shape = a.shape;
    for (std::size_t axis = 0; axis < a.rank(); ++axis)
        shape[axis] += widths[axis].before + widths[axis].after;
    return tabulate(a.type, shape, [&](dims i) {
        for (std::size_t axis = 0; axis < a.rank(); ++axis)
            i[axis] -= widths[axis].before;
        return element(i);
    });
}

} // namespace

array slice(const array& a, const std::vector<stride>& strides) {
    dims shape;
    for (const stride& along : strides)
        shape.push_back(along.count);
    return tabulate(a.type, shape, [&](dims i) {
        for (std::size_t axis = 0; axis < a.rank(); ++axis)
            i[axis] = strides[axis].start + strides[axis].step * i[axis];
        return a.at(i);
    });
}

array reshape(const array& a, const dims& shape) {
    return {a.type, shape, a.cells};
}

array broadcast_to(const array& a, const dims& shape) {
    return tabulate(a.type, shape, [&](const dims& i) { return a.at(i); });
}

array transpose(const array& a, const dims& order) {
    return tabulate(a.type, picked(a.shape, order), [&](const dims& i) {
        dims source = i;
        for (std::size_t axis = 0; axis < a.rank(); ++axis)
            source[order[axis]] = i[axis];
        return a.at(source);
    });
}

array flip(const array& a, const dims& axes) {
    return tabulate(a.type, a.shape, [&](dims i) {
        for (const std::int64_t axis : axes)
            i[axis] = a.shape[axis] - 1 - i[axis];
        return a.at(i);
    });
}

array diagonal(const array& a, std::int64_t offset, std::size_t axis1, std::size_t axis2) {
    const std::size_t last = a.rank() - 2;
    const array matrices = transpose(a, spliced(axes_of(a.rank(), {axis1, axis2}), last, 0, {axis1, axis2}));
    const std::int64_t row = std::max<std::int64_t>(-offset, 0);
    const std::int64_t column = row + offset;
    const auto length = std::max<std::int64_t>(std::min(a.shape[axis1] - row, a.shape[axis2] - column), 0);
    return tabulate(a.type, spliced(matrices.shape, last, 2, length), [&](const dims& i) {
        return matrices.at(spliced(i, last, 1, {row + i[last], column + i[last]}));
    });
}

array concatenate(const std::vector<array>& parts, std::size_t axis) {
    dtype type = dtype::b8;
    dims shape = changed(parts[0].shape, axis, 0);
    for (const array& part : parts) {
        type = fusel::detail::promote(type, part.type);
        shape[axis] += part.shape[axis];
    }
    return tabulate(type, shape, [&](dims i) {
        auto part = parts.begin();
        for (; i[axis] >= part->shape[axis]; ++part)
            i[axis] -= part->shape[axis];
        return cast(part->at(i), type);
    });
}

array stack(std::vector<array> parts, std::size_t axis) {
    for (array& part : parts)
        part.shape = spliced(part.shape, axis, 0, 1);
    return concatenate(parts, axis);
}

array roll(const array& a, std::int64_t by, optional_axis axis) {
    if (!axis)
        return reshape(roll(reshape(a, size_of(a.shape)), by, 0), a.shape);
    return tabulate(a.type, a.shape, [&, k = *axis](const dims& i) {
        return a.at(changed(i, k, wrap(i[k] - by, a.shape[k])));
    });
}

array shift(const array& a, std::int64_t by, std::size_t axis, const cell& fill) {
    return tabulate(a.type, a.shape, [&](const dims& i) {
        return at_or(a, changed(i, axis, i[axis] - by), cast(fill, a.type));
    });
}

array pad(const array& a, const std::vector<fusel::pad_width>& widths, const cell& fill) {
    return bordered(a, widths, [&](const dims& i) { return at_or(a, i, cast(fill, a.type)); });
}

array pad(const array& a, const std::vector<fusel::pad_width>& widths, fusel::pad_mode mode) {
    return bordered(a, widths, [&](dims i) {
        for (std::size_t axis = 0; axis < a.rank(); ++axis)
            i[axis] = padded_source(i[axis], a.shape[axis], mode);
        return a.at(i);
    });
}

array diff(const array& a, std::int64_t order, std::size_t axis) {
    if (order == 0)
        return a;
    const op minus = a.type == dtype::b8 ? op::not_equal : op::subtract;
    const dtype type = computed_type(a.type);
    const array once = tabulate(type, changed(a.shape, axis, a.shape[axis] - 1), [&](const dims& i) {
        return apply(minus, cast(a.at(changed(i, axis, i[axis] + 1)), type), cast(a.at(i), type));
    });
    return diff(once, order - 1, axis);
}

} // namespace oracle
