// numpy.linalg. The last two axes are the matrix, and the others are a batch. Small matrices and tridiagonal
// systems are lazy, and fuse with what is around them. The rest goes to LAPACK on the host, so the call waits
// and copies. Integers give double, and half gives float.
#pragma once

#include <fusel/expr.hpp>
#include <fusel/manipulation.hpp>
#include <fusel/options.hpp>
#include <fusel/products.hpp>
#include <fusel/rearrange.hpp>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <source_location>
#include <tuple>
#include <vector>

namespace fusel {

/// A matrix that is singular or not positive definite, or a decomposition that does not converge. One found
/// on the device is thrown by its thread's next host read or `sync`.
class linalg_error : public error {
public:
    using error::error;
};

namespace linalg {

/// The half of a Hermitian matrix that is read.
enum class triangle : std::uint8_t { lower, upper };
enum class qr_mode : std::uint8_t { reduced, complete };

/// The order of a norm, which may be infinite.
struct ord {
    double value;
    constexpr explicit ord(double order) : value(order) {}
};

/// The sum of the singular values, as a norm.
struct nuclear_t {};
inline constexpr nuclear_t nuclear;

} // namespace linalg

namespace detail {
namespace algebra {

using linalg::qr_mode;
using linalg::triangle;

term solve_tridiagonal(const term& lower, const term& diagonal, const term& upper, const term& rhs,
                       std::int64_t axis);
term solve(const term& a, const term& b);
term inv(const term& a);
term det(const term& a);
std::vector<term> slogdet(const term& a);
term cholesky(const term& a, bool upper);

std::vector<term> qr(const term& a, qr_mode mode);
std::vector<term> eigh(const term& a, triangle read);
term eigvalsh(const term& a, triangle read);
std::vector<term> svd(const term& a, bool full_matrices);
term svdvals(const term& a);
std::vector<term> lstsq(const term& a, const term& b, std::optional<double> rcond);
term pinv(const term& a, double rtol);
term matrix_rank(const term& a, std::optional<double> tol, std::optional<double> rtol);

term matrix_power(const term& a, std::int64_t n);
term cross(const term& a, const term& b, std::int64_t axis);
term outer(const term& a, const term& b);
axis_map diagonal(const dims& shape, std::int64_t offset);
term trace(const term& a, std::int64_t offset);
term vector_norm(const term& a, const std::optional<dims>& axes, bool keep, double order);
/// No `order` is Frobenius's, unless it is `nuclear`.
term matrix_norm(const term& a, bool keep, std::optional<double> order, bool nuclear);

struct norm_options {
    bool keep = false;
    std::optional<double> order{};
    bool nuclear = false;

    void set(keepdims_t) { keep = true; }
    void set(linalg::ord given) { order = given.value; }
    void set(linalg::nuclear_t) { nuclear = true; }
};

/// Each array counts as a floating one, as in NumPy.
constexpr dtype solution_type(std::initializer_list<operand_type> operands) {
    operand_type common{dtype::b8, true};
    for (const operand_type each : operands)
        common = promote(common, each.weak ? each : operand_type{mean_type(each.type)});
    return common.type;
}

template <class... Operands>
using solution_t = type_of<solution_type({operand_type_of<Operands>...})>;
template <class... Operands>
using magnitude_t = type_of<real_type(dtype_of<solution_t<Operands...>>)>;

template <class... T>
std::tuple<expr<T>...> typed_each(std::vector<term> results) {
    auto next = results.begin();
    return {typed<T>(std::move(*next++))...};
}

} // namespace algebra
} // namespace detail

namespace linalg {

using fusel::matmul;
using fusel::matrix_transpose;
using fusel::tensordot;
using fusel::vecdot;

/// Solves `lower[i] * x[i - 1] + diagonal[i] * x[i] + upper[i] * x[i + 1] = rhs[i]` along `axis`, with
/// pivoting. The others broadcast to the shape of `rhs`. The first `lower` and the last `upper` are ignored.
template <operand L, operand D, operand U, array_like B>
auto solve_tridiagonal(const L& lower, const D& diagonal, const U& upper, const B& rhs,
                       std::int64_t axis = -1) {
    return detail::typed<detail::algebra::solution_t<L, D, U, B>>(detail::algebra::solve_tridiagonal(
        detail::handle(lower), detail::handle(diagonal), detail::handle(upper), detail::handle(rhs), axis));
}

// The next five are lazy up to 8 x 8, or 4 x 4 of complex numbers.

/// `b` is a vector if it has one axis, and else a batch of matrices.
template <array_like A, array_like B>
auto solve(const A& a, const B& b, const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<detail::algebra::solution_t<A, B>>(
        detail::algebra::solve(detail::handle(a), detail::handle(b)));
}

template <array_like A>
auto inv(const A& a, const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<detail::algebra::solution_t<A>>(detail::algebra::inv(detail::handle(a)));
}

template <array_like A>
auto det(const A& a, const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<detail::algebra::solution_t<A>>(detail::algebra::det(detail::handle(a)));
}

/// The sign of the determinant, and the logarithm of its size.
template <array_like A>
[[nodiscard]] auto slogdet(const A& a, const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::algebra::typed_each<detail::algebra::solution_t<A>, detail::algebra::magnitude_t<A>>(
        detail::algebra::slogdet(detail::handle(a)));
}

/// The factor in that half, which is the only one read.
template <array_like A>
auto cholesky(const A& a, triangle half = triangle::lower,
              const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<detail::algebra::solution_t<A>>(
        detail::algebra::cholesky(detail::handle(a), half == triangle::upper));
}

// The next eight always wait.

/// Q and R.
template <array_like A>
[[nodiscard]] auto qr(const A& a, qr_mode mode = qr_mode::reduced,
                      const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    using T = detail::algebra::solution_t<A>;
    return detail::algebra::typed_each<T, T>(detail::algebra::qr(detail::handle(a), mode));
}

/// The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns.
template <array_like A>
[[nodiscard]] auto eigh(const A& a, triangle read = triangle::lower,
                        const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::algebra::typed_each<detail::algebra::magnitude_t<A>, detail::algebra::solution_t<A>>(
        detail::algebra::eigh(detail::handle(a), read));
}

template <array_like A>
auto eigvalsh(const A& a, triangle read = triangle::lower,
              const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<detail::algebra::magnitude_t<A>>(detail::algebra::eigvalsh(detail::handle(a), read));
}

/// U, the descending singular values, and the conjugate transpose of V.
template <array_like A>
[[nodiscard]] auto svd(const A& a, bool full_matrices = true,
                       const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    using T = detail::algebra::solution_t<A>;
    return detail::algebra::typed_each<T, detail::algebra::magnitude_t<A>, T>(
        detail::algebra::svd(detail::handle(a), full_matrices));
}

template <array_like A>
auto svdvals(const A& a, const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<detail::algebra::magnitude_t<A>>(detail::algebra::svdvals(detail::handle(a)));
}

/// For one matrix: the solution, the squared residuals if the system is tall and of full rank, the rank and
/// the singular values. Those up to `rcond` times the largest count as zero.
template <array_like A, array_like B>
[[nodiscard]] auto lstsq(const A& a, const B& b, std::optional<double> rcond = {},
                         const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    using R = detail::algebra::magnitude_t<A, B>;
    return detail::algebra::typed_each<detail::algebra::solution_t<A, B>, R, std::int32_t, R>(
        detail::algebra::lstsq(detail::handle(a), detail::handle(b), rcond));
}

/// Singular values up to `rtol` times the largest count as zero.
template <array_like A>
auto pinv(const A& a, double rtol = 1e-15,
          const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<detail::algebra::solution_t<A>>(detail::algebra::pinv(detail::handle(a), rtol));
}

/// The count of singular values over `tol`, or else over `rtol` times the largest.
template <array_like A>
auto matrix_rank(const A& a, std::optional<double> tol = {}, std::optional<double> rtol = {},
                 const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::typed<std::int64_t>(detail::algebra::matrix_rank(detail::handle(a), tol, rtol));
}

/// A negative `n` inverts first, which integers need a cast for.
template <array_like A>
auto matrix_power(const A& a, std::int64_t n) {
    return detail::typed<detail::product_t<A>>(detail::algebra::matrix_power(detail::handle(a), n));
}

template <array_like A, array_like B>
auto cross(const A& a, const B& b, std::int64_t axis = -1) {
    return detail::typed<detail::product_t<A, B>>(
        detail::algebra::cross(detail::handle(a), detail::handle(b), axis));
}

/// Unlike `fusel::outer`, it takes only vectors.
template <array_like A, array_like B>
auto outer(const A& a, const B& b) {
    return detail::typed<detail::product_t<A, B>>(
        detail::algebra::outer(detail::handle(a), detail::handle(b)));
}

/// Unlike `fusel::diagonal`, it takes the last two axes.
template <array_like A>
[[nodiscard]] auto diagonal(A&& a, std::int64_t offset = 0) {
    return fusel::diagonal(std::forward<A>(a), offset, -2, -1);
}

template <array_like A>
auto trace(const A& a, std::int64_t offset = 0) {
    return detail::typed<detail::type_of<detail::sum_type(detail::dtype_of<value_t<A>>)>>(
        detail::algebra::trace(detail::handle(a), offset));
}

template <array_like A, detail::one_of<keepdims_t, ord>... Options>
auto vector_norm(const A& a, Options... options) {
    const auto all = detail::gather_options<detail::algebra::norm_options>(options...);
    return detail::typed<detail::algebra::magnitude_t<A>>(
        detail::algebra::vector_norm(detail::handle(a), {}, all.keep, all.order.value_or(2)));
}

template <array_like A, detail::one_of<keepdims_t, ord>... Options>
auto vector_norm(const A& a, const dims& axes, Options... options) {
    const auto all = detail::gather_options<detail::algebra::norm_options>(options...);
    return detail::typed<detail::algebra::magnitude_t<A>>(
        detail::algebra::vector_norm(detail::handle(a), axes, all.keep, all.order.value_or(2)));
}

/// Frobenius's by default. `nuclear`, `ord(2)` and `ord(-2)` need the singular values, and so they wait.
template <array_like A, detail::one_of<keepdims_t, ord, nuclear_t>... Options>
auto matrix_norm(const A& a, Options... options) {
    const auto all = detail::gather_options<detail::algebra::norm_options>(options...);
    return detail::typed<detail::algebra::magnitude_t<A>>(
        detail::algebra::matrix_norm(detail::handle(a), all.keep, all.order, all.nuclear));
}

} // namespace linalg
} // namespace fusel
