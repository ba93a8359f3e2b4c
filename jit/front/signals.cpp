// Interpolation, derivatives, integrals and convolution, with NumPy's formulas.
#include "front/complex.hpp"
#include "front/derivatives.hpp"
#include "front/search.hpp"

#include <fusel/manipulation.hpp>
#include <fusel/signals.hpp>

#include <array>

namespace fusel::detail {
namespace {

term real_interp(const term& x, const term& xp, const term& fp, const term& left, const term& right) {
    const std::int64_t n = xp.shape()[0];
    const auto at = [](const term& line, const term& i) {
        return take(line, i, {.axis = {}, .mode = index_mode::clip});
    };
    term within = at(fp, 0);
    if (n > 1) {
        const term i = count_before(slice_along(xp, 0, 1, n - 1), x, true);
        const term x0 = at(xp, i), x1 = at(xp, i + 1), f0 = at(fp, i), f1 = at(fp, i + 1);
        const term slope = (f1 - f0) / (x1 - x0);
        // An infinite value gives NaN from one end, and perhaps not from the other.
        const term from_left = slope * (x - x0) + f0;
        const term from_right = slope * (x - x1) + f1;
        const term otherwise = select(apply(op::isnan, from_right) & (f0 == f1), f0, from_right);
        const term between = select(apply(op::isnan, from_left), otherwise, from_left);
        within = select(apply(op::isnan, x), x, select(x == x1, f1, select(x == x0, f0, between)));
        within = differentiated_as(within, [&] { return select(x0 == x1, f1, from_left); });
    }
    return select(x < at(xp, 0), left, select(at(xp, n - 1) < x, right, within));
}

/// A vector that lies along `axis` of `rank`.
term laid_along(const term& line, std::size_t axis, std::size_t rank) {
    return reshape(line, with_extent(ones_of_rank(rank), axis, line.shape()[0]));
}

term gradient_along(const term& f, const term& spacing, std::size_t axis, std::int64_t edge_order) {
    const std::int64_t n = f.shape()[axis];
    if (n <= edge_order)
        fail<shape_error>("gradient: axis {} of shape {} needs at least {} elements", axis, f.shape(),
                          edge_order + 1);
    const auto part = [&](const term& t, std::int64_t start, std::int64_t count = 1) {
        return slice_along(t, axis, start, start + count);
    };
    const auto weighted = [&](std::int64_t start, std::int64_t count, const std::array<term, 3>& weights) {
        return weights[0] * part(f, start, count) + weights[1] * part(f, start + 1, count) +
               weights[2] * part(f, start + 2, count);
    };
    const bool is_even = spacing.shape().empty();
    if (!is_even && spacing.shape() != dims(n))
        fail<shape_error>("gradient: coordinates of shape {} do not match axis {} of shape {}",
                          spacing.shape(), axis, f.shape());
    const dtype real = real_type(f.type());
    const term steps = is_even ? cast(spacing, real)
                               : laid_along(cast(diff(cast(spacing, mean_type(spacing.type())), 1, 0), real),
                                            axis, f.shape().size());
    const auto step = [&](std::int64_t start, std::int64_t count = 1) {
        return is_even ? steps : part(steps, start, count);
    };

    term a = step(0, n - 2), b = step(1, n - 2);
    const term inner =
        is_even ? (part(f, 2, n - 2) - part(f, 0, n - 2)) / (steps + steps)
                : weighted(0, n - 2, {-1 * b / (a * (a + b)), (b - a) / (a * b), a / (b * (a + b))});
    term first = (part(f, 1) - part(f, 0)) / step(0);
    term last = (part(f, n - 1) - part(f, n - 2)) / step(n - 2);
    if (edge_order == 2) {
        a = step(0), b = step(1);
        first = weighted(0, 1, {-1 * (a + a + b) / (a * (a + b)), (a + b) / (a * b), -1 * a / (b * (a + b))});
        a = step(n - 3), b = step(n - 2);
        last = weighted(n - 3, 1, {b / (a * (a + b)), -1 * (a + b) / (a * b), (b + b + a) / (b * (a + b))});
    }
    return concatenate(std::array{first, inner, last}, static_cast<std::int64_t>(axis));
}

term signal_of(const term& a, dtype type, const char* caller) {
    if (a.shape().size() > 1 || element_count(a.shape()) == 0)
        fail<shape_error>("{}: needs vectors that are not empty, but one has shape {}", caller, a.shape());
    return cast(reshape(a, -1), type);
}

term reversed(const term& line) {
    return remap(line, flipping(line.shape(), std::nullopt));
}

/// With `leans_right`, the part that `same` keeps starts later where it cannot lie in the middle.
term convolution(const term& a, const term& v, convolve_mode mode, bool leans_right) {
    if (a.shape()[0] < v.shape()[0])
        return convolution(v, a, mode, leans_right);
    const std::int64_t taps = v.shape()[0];
    const std::int64_t skipped = (leans_right ? taps : taps - 1) / 2;
    const std::array border{mode == convolve_mode::full   ? pad_width{taps - 1, taps - 1}
                            : mode == convolve_mode::same ? pad_width{taps - 1 - skipped, skipped}
                                                          : pad_width{0, 0}};
    const auto windows = [&](const term& line) {
        return sliding_windows(pad(line, border, false), taps, {});
    };
    term weights = reversed(v);
    if (mode != convolve_mode::valid &&
        is_inexact(v.type())) // an infinite one must not meet the border's zeros
        weights = select(windows(full(a.shape(), make_constant(true), dtype::b8)), weights, false);
    const term products = windows(a) * weights;
    return cast(reduce(reduction::sum, products, {dims(1)}), a.type());
}

} // namespace

term interp(const term& x, const term& xp, const term& fp, const std::optional<term>& left,
            const std::optional<term>& right) {
    require_order(x, "interp");
    require_order(xp, "interp");
    if (xp.shape().size() != 1 || xp.shape() != fp.shape() || xp.shape()[0] == 0)
        fail<shape_error>(
            "interp: the points need two vectors of one length above 0, but have shapes {} and {}",
            xp.shape(), fp.shape());
    const dtype type = widest_type(fp.type());
    const auto end = [&](const std::optional<term>& given, std::int64_t index) {
        if (given && !given->shape().empty())
            fail<shape_error>("interp: the value beyond an end must be a scalar, but has shape {}",
                              given->shape());
        return cast(given ? *given : take(fp, index, {.axis = {}, .mode = index_mode::clip}), type);
    };
    const std::array values{cast(fp, type), end(left, 0), end(right, xp.shape()[0] - 1)};
    const auto of_part = [&, at = cast(x, dtype::f64),
                          knots = cast(xp, dtype::f64)](term (*part)(const term&)) {
        return real_interp(at, knots, part(values[0]), part(values[1]), part(values[2]));
    };
    return is_complex(type) ? make_complex(of_part(real), of_part(imag)) : of_part(strong);
}

term gradient(const term& a, const term& spacing, optional_axis axis, std::int64_t edge_order) {
    require_order(spacing, "gradient");
    if (edge_order != 1 && edge_order != 2)
        fail<error>("gradient: the order at the edges must be 1 or 2, not {}", edge_order);
    const term f = cast(a, mean_type(a.type()));
    const std::size_t rank = f.shape().size();
    if (axis || rank <= 1)
        return gradient_along(f, spacing, checked_axis(axis.value_or(0), rank, "gradient"), edge_order);
    if (!spacing.shape().empty())
        fail<shape_error>("gradient: coordinates need an axis, since shape {} has several", f.shape());
    std::vector<term> all;
    while (all.size() < rank)
        all.push_back(gradient_along(f, spacing, all.size(), edge_order));
    return stack(all, 0);
}

term trapezoid(const term& y, const std::optional<term>& x, std::int64_t axis, const term& dx) {
    const std::size_t rank = y.shape().size();
    const std::size_t along = checked_axis(axis, rank, "trapezoid");
    const std::int64_t n = y.shape()[along];
    const term& spacing = x ? *x : dx;
    const dtype type = trapezoid_type(y.type(), {spacing.type(), spacing.is_weak()});
    term steps = cast(spacing, is_complex(spacing.type()) ? type : real_type(type));
    if (x && !x->shape().empty()) {
        const term points = steps.shape().size() == 1 ? laid_along(steps, along, rank) : steps;
        const auto from_end = static_cast<std::int64_t>(along - rank);
        if (std::ssize(points.shape()) < -from_end || points.shape()[from_end] != n)
            fail<shape_error>("trapezoid: coordinates of shape {} do not match axis {} of shape {}",
                              x->shape(), along, y.shape());
        steps = diff(points, 1, from_end);
    }
    const term f = cast(y, type);
    const term areas = steps * (slice_along(f, along, 1, n) + slice_along(f, along, 0, -1));
    return reduce(reduction::sum, areas * literal_of(0.5, real_type(type)),
                  {dims(static_cast<std::int64_t>(along - rank))});
}

term convolve(const term& a, const term& v, convolve_mode mode) {
    const dtype type = computed_type(promote(a.type(), v.type()));
    return convolution(signal_of(a, type, "convolve"), signal_of(v, type, "convolve"), mode, false);
}

term correlate(const term& a, const term& v, convolve_mode mode) {
    const dtype type = computed_type(promote(a.type(), v.type()));
    const term first = signal_of(a, type, "correlate");
    const term second = signal_of(v, type, "correlate");
    return convolution(first, conj(reversed(second)), mode, first.shape()[0] < second.shape()[0]);
}

} // namespace fusel::detail
