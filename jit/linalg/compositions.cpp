// The functions of fusel::linalg that are formulas in others.
#include "ir/scalars.hpp"
#include "linalg/matrices.hpp"
#include "linalg/rules.hpp"

#include <algorithm>
#include <cmath>

namespace fusel::detail::algebra {
namespace {

term reduced_along(reduction which, const term& a, std::int64_t axis) {
    return reduce(which, a, {.axes = dims(axis), .keep = true});
}

/// The largest or least of `sizes`. As in NumPy, the largest of none is 0.
term extreme_size(bool largest, const term& sizes, const reduce_options& options) {
    return reduce(!largest                            ? reduction::min
                  : element_count(sizes.shape()) == 0 ? reduction::sum
                                                      : reduction::max,
                  sizes, options);
}

term are_significant(const term& singular_values, double rtol) {
    return extreme_size(true, singular_values, {.axes = dims(-1), .keep = true}) * rtol < singular_values;
}

} // namespace

term pinv(const term& a, double rtol) {
    const auto invert = [rtol](const term& matrices) {
        const std::vector<term> usv = svd(matrices, false);
        const term& s = usv[1];
        const term inverses = select(are_significant(s, rtol), term(1) / s, zero_of(s.type()));
        return conj(
            matmul(transposed(usv[2]) * remap(inverses, expanding(s.shape(), -2)), transposed(usv[0])));
    };
    constexpr double only_noise = 1e-10; // the rule takes the values that are cut off for zeros
    const term matrices = as_matrices(a, "pinv");
    return rtol <= only_noise ? with_rule_of_pinv(matrices, invert) : invert(matrices);
}

term matrix_rank(const term& a, std::optional<double> tol, std::optional<double> rtol) {
    if (tol && rtol)
        fail<error>("matrix_rank: give tol or rtol, and not both");
    if (a.shape().size() < 2)
        return cast(reduce(reduction::any, a, {}), dtype::i64);
    const term s = svdvals(a);
    const double usual = static_cast<double>(std::max(a.shape()[-2], a.shape()[-1])) *
                         (s.type() == dtype::f32 ? 0x1p-23 : 0x1p-52);
    return reduce(reduction::count_nonzero, tol ? term(*tol) < s : are_significant(s, rtol.value_or(usual)),
                  {.axes = dims(-1)});
}

term matrix_power(const term& a, std::int64_t n) {
    as_squares(a, "matrix_power");
    if (n < 0 && !is_inexact(a.type()))
        fail<error>("matrix_power: the power {} needs an inverse, so cast the {} first", n,
                    name_of(a.type()));
    term square = n < 0 ? inv(a) : cast(a, computed_type(a.type()));
    std::optional<term> power;
    for (std::uint64_t left = n < 0 ? 0 - static_cast<std::uint64_t>(n) : n; left != 0; left /= 2) {
        if (left % 2 != 0)
            power = power ? matmul(*power, square) : square;
        square = matmul(square, square);
    }
    return power ? *power : identities(a.shape(), square.type());
}

term cross(const term& a, const term& b, std::int64_t axis) {
    // As in NumPy, each operand counts `axis` among its own axes.
    const auto component = [&](const term& vectors, std::int64_t i) {
        const std::size_t along = checked_axis(axis, vectors.shape().size(), "cross");
        if (vectors.shape()[along] != 3)
            fail<shape_error>("cross: axis {} of shape {} does not have extent 3", axis, vectors.shape());
        const term one = slice_along(vectors, along, i % 3, i % 3 + 1);
        return remap(one, squeezing(one.shape(), dims(along)));
    };
    std::vector<term> parts;
    for (std::int64_t i = 0; i < 3; ++i)
        parts.push_back(component(a, i + 1) * component(b, i + 2) -
                        component(a, i + 2) * component(b, i + 1));
    return stack(parts, axis);
}

term outer(const term& a, const term& b) {
    if (a.shape().size() != 1 || b.shape().size() != 1)
        fail<shape_error>("outer: shapes {} and {} are not both those of vectors", a.shape(), b.shape());
    return detail::outer(a, b);
}

axis_map diagonal(const dims& shape, std::int64_t offset) {
    return diagonal_of(shape, offset, -2, -1);
}

term trace(const term& a, std::int64_t offset) {
    as_matrices(a, "trace");
    return reduce(reduction::sum, remap(a, diagonal(a.shape(), offset)), {.axes = dims(-1)});
}

term vector_norm(const term& a, const std::optional<dims>& axes, bool keep, double order) {
    checked_axes(axes, a.shape().size(), "vector_norm");
    const reduce_options options{.axes = axes, .keep = keep};
    if (order == 2)
        return reduce(reduction::norm, a, options);
    const term sizes = apply(op::abs, cast(a, mean_type(a.type())));
    if (std::isinf(order))
        return extreme_size(order > 0, sizes, options);
    if (order == 0)
        return cast(reduce(reduction::count_nonzero, a, options), sizes.type());
    if (order == 1)
        return reduce(reduction::sum, sizes, options);
    return apply(op::pow, reduce(reduction::sum, apply(op::pow, sizes, order), options), 1 / order);
}

term matrix_norm(const term& a, bool keep, std::optional<double> order, bool nuclear) {
    const term matrices = as_matrices(a, "matrix_norm");
    const reduce_options options{.axes = dims{-2, -1}, .keep = keep};
    if (nuclear && order)
        fail<error>("matrix_norm: the nuclear norm has no order");
    if (!nuclear && !order)
        return reduce(reduction::norm, matrices, options);
    const double p = order.value_or(2);
    if (std::abs(p) == 2) {
        const term s = svdvals(matrices);
        const term row = remap(s, expanding(s.shape(), -2));
        return nuclear ? reduce(reduction::sum, row, options) : extreme_size(p > 0, row, options);
    }
    if (std::abs(p) != 1 && !std::isinf(p))
        fail<error>("matrix_norm: the order {} is not 1, 2 or infinity, nor the negative of one", p);
    return extreme_size(
        p > 0, reduced_along(reduction::sum, apply(op::abs, matrices), std::isinf(p) ? -1 : -2), options);
}

} // namespace fusel::detail::algebra
