// solve, inv, det and cholesky. For small matrices each step of the elimination is written out, on whole rows
// so that the graph grows only with the square of their size. A kernel then keeps each matrix in registers.
#include "front/derivatives.hpp"
#include "ir/conditions.hpp"
#include "linalg/matrices.hpp"
#include "linalg/rules.hpp"

#include <array>
#include <cmath>

namespace fusel::detail::algebra {
namespace {

/// The graph of a larger one would not fit a kernel.
bool is_small(const term& a) {
    return a.shape().back() <= (is_complex(a.type()) ? 4 : 8);
}

term columns(const term& a, std::int64_t start, std::int64_t stop) {
    return slice_along(a, a.shape().size() - 1, start, stop);
}

term column(const term& a, std::int64_t j) {
    return columns(a, j, j + 1);
}

std::vector<term> rows_of(const term& a) {
    std::vector<term> rows;
    for (std::int64_t i = 0; i < a.shape()[-2]; ++i)
        rows.push_back(slice_along(a, a.shape().size() - 2, i, i + 1));
    return rows;
}

/// `value` if it `holds` for its matrix. Otherwise the error is recorded, and the result is NaN.
term provided(const term& holds, condition which, const term& value) {
    return select(checked(holds, which), value, not_a_number(value.type()));
}

/// Gaussian elimination with partial pivoting. What is left of the diagonal is never computed.
struct elimination {
    std::vector<term> rows;
    std::vector<term> pivots;
    term singular = make_constant(false);
    term odd = make_constant(false); ///< the count of exchanges

    /// A `nudge` is added to each pivot that is zero.
    explicit elimination(const term& a, const std::optional<term>& nudge = {}) : rows(rows_of(a)) {
        const std::int64_t n = std::ssize(rows);
        for (std::int64_t k = 0; k < n; ++k) {
            for (std::int64_t i = k + 1; i < n; ++i) {
                const term swaps = pivot_size(column(rows[k], k)) < pivot_size(column(rows[i], k));
                const term larger = select(swaps, rows[i], rows[k]);
                rows[i] = select(swaps, rows[k], rows[i]);
                rows[k] = larger;
                odd = apply(op::logical_xor, odd, swaps);
            }
            term& pivot = pivots.emplace_back(column(rows[k], k));
            const term vanishes = pivot == zero_of(a.type());
            singular = singular | vanishes;
            if (nudge)
                pivot = select(vanishes, pivot + *nudge, pivot);
            for (std::int64_t i = k + 1; i < n; ++i)
                rows[i] = rows[i] - over_pivot(column(rows[i], k), pivot) * rows[k];
        }
    }

    /// What the exchanges did to the determinant.
    [[nodiscard]] term sign() const {
        const dtype type = real_type(pivots[0].type());
        return select(odd, literal_of(-1, type), literal_of(1, type));
    }
};

/// `sign` times the factors, which overflows or underflows only if the result does. A product that would come
/// near an end of the range leaps back instead, by a power of two on each side, and so rounds as it would
/// have.
term product_in_range(const term& sign, std::span<const term> factors) {
    const dtype type = real_type(sign.type());
    const auto power = [&](double of_leap) {
        return literal_of(std::exp2(of_leap * (type == dtype::f32 ? 75 : 540)), type);
    };
    const auto whole = [](int n) { return literal_of(n, dtype::i32); };
    const auto either = [](const term& up, const term& down, const auto& value_of) {
        return select(up, value_of(1), select(down, value_of(-1), value_of(0)));
    };
    constexpr double reach = 4.0 / 3;
    term product = sign;
    term leaps = whole(0); // upwards
    for (const term& factor : factors) {
        const term size = pivot_size(product) * pivot_size(factor);
        const term is_tiny = size < power(-reach);
        const term is_huge = power(reach) < size;
        const term leap = either(is_tiny, is_huge, power);
        product = (product * leap) * (factor * leap);
        leaps = leaps + either(is_tiny, is_huge, whole);
    }
    // Undoing two of them already ends beyond the range.
    const term back = either(leaps < whole(0), whole(0) < leaps, power);
    const term further = select(whole(1) < apply(op::abs, leaps), back, power(0));
    return product * back * back * further * further;
}

/// For each matrix, a constant that is nothing beside its elements.
term far_below_rounding(const term& a) {
    const term size =
        reduce(reduction::max, pivot_size(stop_gradient(a)), {.axes = dims{-2, -1}, .keep = true});
    const dtype type = size.type();
    return select(size == zero_of(type), literal_of(1, type), size) *
           literal_of(type == dtype::f32 ? 0x1p-32 : 0x1p-80, type);
}

/// Both have one type, and their batches broadcast to `batch`.
term solve_small(const term& a, const term& b, const dims& batch, condition which) {
    const std::int64_t n = a.shape().back();
    const auto spread = [&](const term& t) {
        return broadcast_to(whole_operand(t), followed_by(batch, {n, t.shape().back()}), "solve");
    };
    const elimination upper(concatenate(std::array{spread(a), spread(b)}, -1));
    std::vector<term> x(n);
    for (std::int64_t k = n; k-- > 0;) {
        term rest = columns(upper.rows[k], n, n + b.shape().back());
        for (std::int64_t j = n - 1; j > k; --j)
            rest = rest - column(upper.rows[k], j) * x[j];
        x[k] = over_pivot(rest, upper.pivots[k]);
    }
    return provided(!upper.singular, which, concatenate(x, -2));
}

/// The upper factor, from the upper triangle.
term cholesky_small(const term& a) {
    const std::int64_t n = a.shape().back();
    const term zero = zero_of(a.type());
    const term j = make_iota(n, 0, 1, dtype::i32);
    std::vector<term> rows = rows_of(whole_operand(a));
    term definite = make_constant(true);
    for (std::int64_t k = 0; k < n; ++k) {
        const term square = real(column(rows[k], k));
        const term root = apply(op::sqrt, square);
        definite = definite & (real(zero) < square);
        const term row = over_pivot(rows[k], root);
        for (std::int64_t i = k + 1; i < n; ++i)
            rows[i] = rows[i] - conj(column(row, i)) * row;
        const term own = literal_of(k, dtype::i32);
        rows[k] = select(j < own, zero, select(j == own, root, row));
    }
    return provided(definite, condition::definite_for_cholesky, concatenate(rows, -2));
}

} // namespace

term solve(const term& a, const term& b) {
    const dtype type = solution_type({{a.type()}, {b.type()}});
    const term matrices = cast(as_squares(a, "solve"), type);
    const std::int64_t n = a.shape().back();
    const bool is_vector = b.shape().size() == 1;
    if (b.shape().empty() || b.shape()[is_vector ? -1 : -2] != n)
        fail<shape_error>(
            "solve: shapes {} and {} do not match; a batch of vectors needs a last axis of 1, as "
            "in b(ellipsis, newaxis)",
            a.shape(), b.shape());
    const term sides = cast(is_vector ? reshape(b, {n, 1}) : b, type);
    const auto like_batch = [](const term& t) {
        return make_node(prim::unset{}, dtype::b8, batch_of(t.shape()));
    };
    const dims batch = broadcast_shapes(std::array{like_batch(matrices), like_batch(sides)}, "solve");
    term x = broadcast_to(sides, followed_by(batch, {n, sides.shape().back()}), "solve");
    if (element_count(x.shape()) != 0)
        x = is_small(matrices) ? solve_small(matrices, sides, batch, condition::regular_for_solve)
                               : large_solve(matrices, x, "solve");
    return is_vector ? reshape(x, followed_by(batch, n)) : x;
}

term inv(const term& a) {
    term matrices = as_squares(a, "inv");
    if (element_count(a.shape()) == 0)
        return matrices;
    const term ones = identities(a.shape(), matrices.type());
    return is_small(matrices) ? solve_small(matrices, ones, batch_of(a.shape()), condition::regular_for_inv)
                              : large_solve(matrices, ones, "inv");
}

term det(const term& a) {
    const term matrices = as_squares(a, "det");
    if (element_count(a.shape()) == 0)
        return full(batch_of(a.shape()), 1, matrices.type());
    if (!is_small(matrices))
        return large_determinants(matrices, "det").values;
    // A singular matrix has the cofactors of a regular one beside it.
    const elimination upper(whole_operand(matrices), is_differentiating()
                                                         ? std::optional(far_below_rounding(matrices))
                                                         : std::nullopt);
    const term product = product_in_range(upper.sign(), upper.pivots);
    const term value = select(upper.singular, zero_of(product.type()), product);
    return reshape(differentiated_as(value, [&] { return term(product); }), batch_of(a.shape()));
}

std::vector<term> slogdet(const term& a) {
    const term matrices = as_squares(a, "slogdet");
    const dims batch = batch_of(a.shape());
    const dtype type = real_type(matrices.type());
    if (element_count(a.shape()) == 0)
        return {full(batch, 1, matrices.type()), full(batch, 0, type)};
    if (!is_small(matrices)) {
        const determinants found = large_determinants(matrices, "slogdet");
        return {found.signs, found.logarithms};
    }
    const elimination upper(whole_operand(matrices));
    term sign = upper.sign();
    term logarithm = zero_of(type);
    for (const term& pivot : upper.pivots) {
        sign = sign * apply(op::sign, pivot);
        logarithm = logarithm + apply(op::log, apply(op::abs, pivot));
    }
    const auto undefined_if_singular = [&] {
        return logarithm * select(upper.singular, not_a_number(type), literal_of(1, type));
    };
    const term value = select(upper.singular, literal_of(-HUGE_VAL, type), logarithm);
    return {reshape(select(upper.singular, zero_of(type), sign), batch),
            reshape(differentiated_as(value, undefined_if_singular), batch)};
}

term cholesky(const term& a, bool upper) {
    term matrices = as_squares(a, "cholesky");
    if (element_count(a.shape()) == 0)
        return matrices;
    if (!is_small(matrices))
        return large_cholesky(matrices, upper);
    return upper ? cholesky_small(matrices) : transposed(cholesky_small(transposed(matrices)));
}

} // namespace fusel::detail::algebra
