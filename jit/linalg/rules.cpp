// A rule gives the G for which a loss changes by Re trace(G^H dA). It is written in Fusel's own functions,
// and is linear in its cotangents, so it serves jvp and higher derivatives too.
#include "linalg/rules.hpp"

#include "front/derivatives.hpp"
#include "linalg/matrices.hpp"
#include "linalg/tridiagonal.hpp"
#include "runtime/lines.hpp"

#include <algorithm>
#include <array>

namespace fusel::detail::algebra {
namespace {

using term_span = std::span<const term>;

/// An empty operand has nothing to pass on.
std::vector<term> ruled(const std::vector<term>& operands, const term_function& f,
                        const gradient_rule& rule) {
    const auto is_empty = [](const term& t) { return element_count(t.shape()) == 0; };
    return std::ranges::any_of(operands, is_empty) ? f(operands) : with_rule(operands, f, rule);
}

[[noreturn]] void refuse_gradient(const char* caller, std::string_view why) {
    fail<linalg_error>("{}: {}{}", caller, why, in_statement_at());
}

// The words of the formulas

term adjoint(const term& a) {
    return conj(transposed(a));
}
term negated(const term& a) {
    return apply(op::negative, a);
}
term as_row(const term& vectors) {
    return remap(vectors, expanding(vectors.shape(), -2));
}
term as_column(const term& vectors) {
    return remap(vectors, expanding(vectors.shape(), -1));
}
term on_diagonal(const term& like) {
    return eye(like.shape().back(), {}, 0, dtype::b8);
}
term diagonal_matrices(const term& vectors) {
    return select(on_diagonal(vectors), as_row(vectors), zero_of(vectors.type()));
}
term diagonals(const term& a) {
    return remap(a, diagonal(a.shape(), 0));
}
term times_i(const term& reals) {
    return make_complex(zero_of(reals.type()), reals);
}
term plus_adjoint(const term& a) {
    return a + adjoint(a);
}

/// One triangle, with half of the diagonal.
term half_of(const term& a, bool upper = false) {
    return select(on_diagonal(a), a * literal_of(0.5, real_type(a.type())), upper ? triu(a, 0) : tril(a, 0));
}

/// The gradient by a matrix of which only one triangle is read, from that by the Hermitian one that it stands
/// for.
term by_triangle(const term& g, bool upper) {
    return half_of(plus_adjoint(g), upper);
}

/// `1 / (values[j] - values[i])`, and zeros on the diagonal.
term inverse_gaps(const term& values) {
    return select(on_diagonal(values), zero_of(values.type()),
                  literal_of(1, values.type()) / (as_row(values) - as_column(values)));
}

/// The phase of a complex vector of a decomposition is LAPACK's whim. `turns` is `V^H G`, whose diagonal
/// tells what turning each vector would do to the loss.
void require_free_phases(const term& turns, const term& size, const char* caller) {
    if (!is_complex(turns.type()))
        return;
    const term noise = reduce(reduction::max, size, {}) * 1e-3;
    bool matters = false;
    download(reduce(reduction::any, noise < apply(op::abs, imag(diagonals(turns))), {}), &matters, 1, caller);
    if (matters)
        refuse_gradient(caller,
                        "the result depends on the phase of a complex vector, which has no derivative");
}

// The rules of one matrix

term pull_cholesky(const term& g, const term& lower) {
    const term upper = adjoint(lower);
    return by_triangle(solve(upper, adjoint(solve(upper, half_of(matmul(upper, g))))), false);
}

term pull_determinants(term_span g, term_span found, const term& a, const char* caller) {
    term factor = g[2];
    if (!is_unused(g[0])) // it may have overflowed
        factor = factor + g[0] * conj(found[0]);
    if (is_complex(a.type()))
        factor = factor + times_i(imag(g[1] * conj(found[1])));
    try {
        return reshape(factor, followed_by(factor.shape(), {1, 1})) * adjoint(inv(a));
    } catch (const linalg_error&) {
        refuse_gradient(caller, "the gradient of a large matrix needs its inverse, but one is singular");
    }
}

term pull_qr(term_span g, const term& q, const term& r) {
    if (r.shape()[-2] != r.shape()[-1])
        refuse_gradient("qr", "only the reduced factors of a square or tall matrix have a gradient");
    const term mixed = plus_adjoint(half_of(matmul(r, adjoint(g[1])) - matmul(adjoint(g[0]), q)));
    return adjoint(solve(r, adjoint(g[0] + matmul(q, mixed))));
}

term pull_eigh(term_span g, const term& values, const term& vectors, bool upper) {
    term weighted = vectors * as_row(g[0]);
    if (!is_unused(g[1])) { // equal values have no gaps
        const term turns = evaluate(matmul(adjoint(vectors), g[1]));
        require_free_phases(turns, pivot_size(turns), "eigh");
        weighted = weighted + matmul(vectors, turns * inverse_gaps(values));
    }
    return by_triangle(matmul(weighted, adjoint(vectors)), upper);
}

term pull_svd(term_span g, term_span usv) {
    const term& s = usv[1];
    const std::int64_t count = s.shape().back();
    const term u = slice_along(usv[0], usv[0].shape().size() - 1, 0, count);
    const term vh = slice_along(usv[2], usv[2].shape().size() - 2, 0, count);
    if (is_unused(g[0]) && is_unused(g[2]))
        return matmul(u * as_row(g[1]), vh);
    if (u.shape() != usv[0].shape() || vh.shape() != usv[2].shape())
        refuse_gradient("svd", "the full vectors of a matrix that is not square have no gradient; pass false "
                               "for full_matrices");
    const term left = evaluate(matmul(adjoint(u), g[0]));
    const term right = evaluate(matmul(vh, adjoint(g[2])));
    require_free_phases(left + right, pivot_size(left) + pivot_size(right), "svd");
    term middle =
        ((left - adjoint(left)) * as_row(s) + as_column(s) * (right - adjoint(right))) * inverse_gaps(s * s) +
        diagonal_matrices(g[1]);
    if (is_complex(u.type()))
        middle = middle + diagonal_matrices(times_i(imag(diagonals(left)) / s));
    // The vectors of the longer side can also turn out of their span.
    if (vh.shape().back() > count)
        return matmul(u, matmul(middle, vh) + (g[2] - matmul(adjoint(right), vh)) / as_column(s));
    const term within = matmul(u, middle);
    return matmul(u.shape()[-2] > count ? within + (g[0] - matmul(u, left)) / as_row(s) : within, vh);
}

/// After Golub and Pereyra (1973), at a constant rank. No product is larger than `a`.
term pull_pinv(const term& g, const term& p, const term& a) {
    if (a.shape()[-2] < a.shape()[-1])
        return adjoint(pull_pinv(adjoint(g), adjoint(p), adjoint(a)));
    const term beside = matmul(adjoint(g), matmul(p, adjoint(p)));
    const term within = matmul(p, adjoint(g));
    return beside - matmul(a, matmul(p, beside)) +
           matmul(adjoint(p), within - matmul(within, matmul(p, a)) - adjoint(within));
}

// The rules of systems

std::vector<term> pull_solve(term_span g, term_span x, term_span given) {
    const term& a = given[0];
    const term y = solve(adjoint(a), g[0]);
    const term each = negated(matmul(y, adjoint(x[0])));
    return {summed_to(each, each.shape(), a.shape()), y};
}

std::vector<term> pull_tridiagonal(const term& g, const term& x, term_span given, std::int64_t axis) {
    const auto moved = [&](const term& t, std::int64_t by) {
        return shift(broadcast_to(conj(t), x.shape(), "grad"), by, axis, zero_of(x.type()));
    };
    const term y =
        evaluate(solve_tridiagonal(moved(given[2], 1), conj(given[1]), moved(given[0], -1), g, axis));
    const auto of_band = [&](std::size_t i, const term& unknowns) {
        return summed_to(negated(y * unknowns), x.shape(), given[i].shape());
    };
    return {of_band(0, moved(x, 1)), of_band(1, conj(x)), of_band(2, moved(x, -1)), y};
}

/// `a` has full rank.
std::vector<term> pull_lstsq(term_span g, term_span found, term_span given) {
    const auto as_sides = [](const term& t) { return reshape(t, {t.shape()[0], -1}); };
    const term &a = given[0], x = as_sides(found[0]), by_x = as_sides(g[0]);
    const term p = evaluate(pinv(a, 0));
    const term misfit = as_sides(given[1]) - matmul(a, x);
    term by_b = matmul(adjoint(p), by_x);
    term by_a = a.shape()[0] >= a.shape()[1]
                    ? matmul(misfit, adjoint(matmul(p, by_b)))
                    : matmul(matmul(adjoint(p), x), adjoint(by_x - matmul(p, matmul(a, by_x))));
    if (a.shape()[0] > a.shape()[1])
        by_b = by_b + misfit * (g[1] + g[1]);
    if (!is_unused(g[3])) {
        const std::vector<term> usv = svd(a, false);
        by_a = by_a + matmul(usv[0] * as_row(g[3]), usv[2]);
    }
    return {by_a - matmul(by_b, adjoint(x)), reshape(by_b, given[1].shape())};
}

// The derivatives of the values need the vectors, so under a gradient those are always found.

std::vector<term> eigen_decomposition(const term& a, triangle read, bool with_vectors, const char* caller) {
    return ruled(
        {as_squares(a, caller)},
        [&](term_span m) { return eigh_on_host(m[0], read, with_vectors || is_differentiating(), caller); },
        [read](term_span g, term_span found, term_span) {
            return std::vector{pull_eigh(g, found[0], found[1], read == triangle::upper)};
        });
}

std::vector<term> singular_decomposition(const term& a, char job, const char* caller) {
    return ruled(
        {as_matrices(a, caller)},
        [&](term_span m) {
            return svd_on_host(m[0], job == 'N' && is_differentiating() ? 'S' : job, caller);
        },
        [](term_span g, term_span usv, term_span) { return std::vector{pull_svd(g, usv)}; });
}

} // namespace

term large_solve(const term& a, const term& b, const char* caller) {
    return ruled(
        {a, b}, [&](term_span m) { return std::vector{solve_on_host(m[0], m[1], caller)}; }, pull_solve)[0];
}

term large_cholesky(const term& a, bool upper) {
    return ruled(
        {a}, [&](term_span m) { return std::vector{cholesky_on_host(m[0], upper)}; },
        [upper](term_span g, term_span factor, term_span) {
            return std::vector{upper ? adjoint(pull_cholesky(adjoint(g[0]), adjoint(factor[0])))
                                     : pull_cholesky(g[0], factor[0])};
        })[0];
}

determinants large_determinants(const term& a, const char* caller) {
    const std::vector<term> all = ruled(
        {a},
        [&](term_span m) {
            const auto [values, signs, logarithms] = determinants_on_host(m[0], caller);
            return std::vector{values, signs, logarithms};
        },
        [caller](term_span g, term_span found, term_span m) {
            return std::vector{pull_determinants(g, found, m[0], caller)};
        });
    return {all[0], all[1], all[2]};
}

term with_rule_of_pinv(const term& a, const std::function<term(const term&)>& invert) {
    return ruled(
        {a}, [&](term_span m) { return std::vector{invert(m[0])}; },
        [](term_span g, term_span p, term_span m) { return std::vector{pull_pinv(g[0], p[0], m[0])}; })[0];
}

term solve_tridiagonal(const term& lower, const term& diagonal, const term& upper, const term& rhs,
                       std::int64_t axis) {
    const auto type_of = [](const term& t) { return operand_type{t.type(), t.is_weak()}; };
    const dtype type = solution_type({type_of(lower), type_of(diagonal), type_of(upper), type_of(rhs)});
    return ruled(
        {cast(lower, type), cast(diagonal, type), cast(upper, type), cast(rhs, type)},
        [&](term_span m) { return std::vector{eliminate_tridiagonal(m[0], m[1], m[2], m[3], axis)}; },
        [axis](term_span g, term_span x, term_span m) { return pull_tridiagonal(g[0], x[0], m, axis); })[0];
}

std::vector<term> qr(const term& a, qr_mode mode) {
    return ruled(
        {as_matrices(a, "qr")}, [&](term_span m) { return qr_on_host(m[0], mode); },
        [](term_span g, term_span found, term_span) { return std::vector{pull_qr(g, found[0], found[1])}; });
}

std::vector<term> eigh(const term& a, triangle read) {
    return eigen_decomposition(a, read, true, "eigh");
}

term eigvalsh(const term& a, triangle read) {
    return eigen_decomposition(a, read, false, "eigvalsh")[0];
}

std::vector<term> svd(const term& a, bool full_matrices) {
    return singular_decomposition(a, full_matrices ? 'A' : 'S', "svd");
}

term svdvals(const term& a) {
    return singular_decomposition(a, 'N', "svdvals")[1];
}

std::vector<term> lstsq(const term& a, const term& b, std::optional<double> rcond) {
    const bool is_vector = b.shape().size() == 1;
    if (a.shape().size() != 2 || (!is_vector && b.shape().size() != 2) || a.shape()[0] != b.shape()[0])
        fail<shape_error>(
            "lstsq: shapes {} and {} are not those of one matrix, and of a vector or a matrix with "
            "as many rows",
            a.shape(), b.shape());
    const dtype type = solution_type({{a.type()}, {b.type()}});
    const auto rank = std::make_shared<int>();
    return ruled(
        {cast(a, type), cast(b, type)}, [&](term_span m) { return lstsq_on_host(m[0], m[1], rcond, *rank); },
        [rank](term_span g, term_span x, term_span m) {
            if (*rank != std::ranges::min(m[0].shape()))
                refuse_gradient("lstsq", "a matrix that lacks full rank has no gradient");
            return pull_lstsq(g, x, m);
        });
}

} // namespace fusel::detail::algebra
