// fusel::linalg's types, and how it meets loops and checks. tests/numpy compares its values with NumPy's.
#include "support.hpp"

#include "linalg/target.hpp"

#include <complex>

using namespace support;

namespace la = fl::linalg;

TEST_CASE("the results of linalg have NumPy's types and shapes") {
    using complex = std::complex<float>;
    const fl::array<complex> none = fl::zeros<complex>({0, 3, 3}); // so that LAPACK is not needed
    const auto has = []<class T>(const fl::expr<T>& e, const dims& shape) {
        CHECK(e.shape() == shape);
        CHECK(fl::detail::handle(e).type() == fl::detail::dtype_of<T>);
    };
    const auto [q, r] = la::qr(none(whole, whole, slice(2)), la::qr_mode::complete);
    const auto [values, vectors] = la::eigh(none, la::triangle::upper);
    const auto [u, s, vh] = la::svd(none(whole, slice(2)), false);
    const auto [sign, logarithm] = la::slogdet(none);
    for (const fl::expr<complex>& e :
         {q, vectors, la::inv(none), la::pinv(none), la::cholesky(none), la::matrix_power(none, -2),
          la::cross(none, none), la::matmul(none, none), la::solve_tridiagonal(1, 2.0, none, none)})
        has(e, {0, 3, 3});
    for (const fl::expr<float>& e : {values, la::eigvalsh(none), la::svdvals(none), la::vector_norm(none, 1)})
        has(e, {0, 3});
    has(r, {0, 3, 2});
    has(s, {0, 2});
    has(vh, {0, 2, 3});
    has(sign, 0);
    has(logarithm, 0);
    has(la::matrix_rank(none), 0);
    has(la::matrix_norm(none, la::nuclear, fl::keepdims), {0, 1, 1});

    fl::array<int> m = {{2, 0}, {1, 4}};
    la::diagonal(m) += 1;
    check_together(is(la::det(m), 15.0), is(la::trace(m), 8), is(la::vector_norm(m, la::ord(1)), 9.0),
                   is(la::matrix_norm(m, la::ord(HUGE_VAL)), 6.0),
                   is(la::outer(m(0), m(1)), {2, 2}, {3, 15, 0, 0}));
}

TEST_CASE("a singular matrix is an error of its line, unless select does not choose it") {
    const fl::array<double> a = {{{0, 2}, {4, 0}}, {{1, 2}, {2, 4}}};
    const fl::array<double> inverses = la::inv(a);
    CHECK_ERROR(fl::linalg_error, fl::sync(), "inv: matrix 1 is singular", "linalg.cpp");
    check(is(inverses, {2, 2, 2}, {0, 0.25, 0.5, 0, nan32, nan32, nan32, nan32}));
    const auto regular = (la::det(a) != 0)(whole, fl::newaxis, fl::newaxis);
    check(is(fl::select(regular, la::inv(a), 0), {2, 2, 2}, {0, 0.25, 0.5, 0, 0, 0, 0, 0}));
    const fl::array<int> chosen = {0, 2};
    CHECK_ERROR(fl::index_error, fl::to_vector(la::det(fl::take(a, chosen, 0))), "index 2");
}

TEST_CASE("a CPU loads strided lanes singly, and sweeps fewer rows where they share a set of the cache") {
    const scoped_profile cpu(fl::detail::tuned_for(fl::detail::current_profile(), false, 2));
    for (const auto& [length, lanes] : {std::pair(1000, "8 lanes across"), {1024, "2 lanes across"}}) {
        const fl::array<float> bands = fl::ones<float>({4, 64, length});
        const auto x = la::solve_tridiagonal(bands(0), bands(1), bands(2), bands(3));
        CHECK(dump_mentions(x, lanes));
    }
    CHECK(dump_mentions(fl::sum(fl::eval(fl::ones<float>({1000, 12})), 1), "const volatile float"));
}

TEST_CASE("Newton's method solves a small system in each step of one kernel") {
    const fl::array<double> squares = {{{4}, {9}}, {{16}, {25}}};
    const fl::array<double> one = {{1, 0}, {0, 1}};
    const auto roots =
        fl::iterate(squares, 12, [&](auto x) { return x - la::solve(2 * x * one, x * x - squares); });
    CHECK(cost_of([&] { check(is(roots, {2, 2, 1}, {2, 3, 4, 5})); }).launches == 1);
    CHECK_ERROR(fl::error, fl::iterate(one, 2, [](auto x) { return la::pinv(x); }), "runs on the host");
}
