// A plain, eager interpreter of Fusel's operations, to judge the compiled ones by. From the library it takes
// only the names of things and the table of result types. Arguments must be valid, and axes are never
// negative.
#pragma once

#include "array.hpp"

#include <fusel/detail/build.hpp>
#include <fusel/options.hpp>

#include <functional>
#include <optional>
#include <vector>

namespace oracle {

using fusel::index_mode;
using fusel::detail::reduction;
using fusel::detail::update;
using optional_axis = std::optional<std::size_t>;

// elementwise.cpp

array cast(const array& a, dtype type);
array apply(op operation, const array& a);
array apply(op operation, const array& a, const array& b);
array fma(const array& a, const array& b, const array& c);
array select(const array& condition, const array& a, const array& b);
array isclose(const array& a, const array& b, double rtol, double atol);

// generators.cpp

array index_along(const dims& shape, std::size_t axis, dtype type);
/// start, start + step, ... in row-major order. The type must hold each exactly.
array sequence(const dims& shape, real start = 0, real step = 1, dtype type = dtype::i64);
array random_uniform(const dims& shape, std::uint64_t seed, dtype type);
/// From [low, low + count).
array random_between(const dims& shape, std::uint64_t seed, real low, std::uint32_t count, dtype type);

// rearrange.cpp

/// `count` elements along one axis.
struct stride {
    std::int64_t start;
    std::int64_t step;
    std::int64_t count;
};

array slice(const array& a, const std::vector<stride>& strides);
array reshape(const array& a, const dims& shape);
array broadcast_to(const array& a, const dims& shape);
array transpose(const array& a, const dims& order);
array flip(const array& a, const dims& axes);
array diagonal(const array& a, std::int64_t offset, std::size_t axis1, std::size_t axis2);
array concatenate(const std::vector<array>& parts, std::size_t axis);
array stack(std::vector<array> parts, std::size_t axis);
array roll(const array& a, std::int64_t by, optional_axis axis);
array shift(const array& a, std::int64_t by, std::size_t axis, const cell& fill);
array pad(const array& a, const std::vector<fusel::pad_width>& widths, const cell& fill);
array pad(const array& a, const std::vector<fusel::pad_width>& widths, fusel::pad_mode mode);
array diff(const array& a, std::int64_t order, std::size_t axis);

// indexing.cpp. Indices and masks must be exact. A bad index reads an unknown.

array take(const array& a, const array& indices, optional_axis axis = {},
           index_mode mode = index_mode::raise);
array take_along_axis(const array& a, const array& indices, std::size_t axis, index_mode mode);
/// Writes `values`, cycled, to the flat `positions` in order, and skips those that are unknown.
/// Any read of `sequence(a.shape)` gives the positions for the matching write.
array scatter(update how, array a, const array& positions, const array& values);
array ravel_multi_index(const array& points, const dims& shape, index_mode mode);
array flatnonzero(const array& a);
array argwhere(const array& a);
array compress(const array& a, const array& mask);

// reductions.cpp

/// Takes the accumulators and then the elements; gives the new accumulators.
using step = std::function<std::vector<cell>(const std::vector<cell>&)>;

/// The shape that is left of `shape`.
dims reduced_shape(const dims& shape, const dims& axes, bool keep);
/// For each element of a reduction's result, the positions of the elements that make it, in row-major order.
std::vector<std::vector<std::size_t>> rows_of(const dims& shape, const dims& axes);
array reduce(reduction which, const array& a, const dims& axes, bool keep, double ddof);
array accumulate(reduction which, const array& a, optional_axis axis);
/// The sums of products that `einsum` means. A label is the number of an axis of `extents`. The result
/// has the first `rank` of those axes. The operands are of one type.
array contract(const std::vector<array>& operands, const std::vector<dims>& labels, const dims& extents,
               std::size_t rank);
/// In row-major order, which for an associative and exact step is what any tree gives too.
std::vector<array> fold(const std::vector<array>& elements, const std::vector<cell>& start, const step& next,
                        const dims& axes, bool keep);
std::vector<array> scan(const std::vector<array>& elements, const std::vector<cell>& start, const step& next,
                        optional_axis axis, fusel::scan_mode mode);

// sorting.cpp. Whatever is compared must be exact, and of one type.

array sort(const array& a, std::size_t axis);
array argsort(const array& a, std::size_t axis);
array searchsorted(const array& sorted, const array& values, bool right);
array unique(const array& a);
/// The bin of a histogram that each element falls in, or unknown if it is outside. `scatter` then counts.
array bins_of(const array& a, const array& edges);
/// `which` is sum, min or max, and must keep the type.
array reduce_segments(reduction which, const array& a, const array& offsets);

} // namespace oracle
