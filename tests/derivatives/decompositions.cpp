// Derivatives of what calls LAPACK. against_jax.py has each in real and complex numbers, and second
// derivatives.
#include "derivatives/differences.hpp"

using namespace support;

namespace decompositions {

using namespace differences;
namespace la = fl::linalg;
using complex_field = fl::array<complex>;

TEST_CASE("gradients of large solves and determinants") {
    check_slopes([](complex_field& a) { return la::solve(a(0), a(slice(1, {}))); },
                 noise<complex>({3, 5, 5}, 1, 3));
    check_slopes(
        [](complex_field& a) {
            const auto [sign, logarithm] = la::slogdet(a);
            return sign * logarithm + la::det(a);
        },
        noise<complex>({5, 5}));
}

TEST_CASE("only the triangle that is read has a gradient") {
    check_slopes([](field& a) { return la::cholesky(a); }, noise({9, 9}, 1, 9));
    check_slopes([](complex_field& a) { return la::cholesky(a, la::triangle::upper); },
                 noise<complex>({5, 5}, 1, 9));
    check_slopes(
        [](field& a) {
            const auto [values, vectors] = la::eigh(a, la::triangle::upper);
            return vectors * vectors + values;
        },
        noise({3, 3}), modes::both);
}

TEST_CASE("gradients of qr, svd and lstsq") {
    check_slopes(
        [](field& a) {
            const auto [q, r] = la::qr(a);
            return q + r(0);
        },
        noise({4, 3}));
    check_slopes(
        [](field& a) {
            const auto [u, s, vh] = la::svd(a, false);
            return u * vh(0) + s;
        },
        noise({4, 3}));
    check_slopes(
        [](field& a) {
            const auto [x, residuals, rank, s] = la::lstsq(a(whole, slice(3)), a(whole, 3));
            return x + residuals * s;
        },
        noise({5, 4}));
}

TEST_CASE("equal eigenvalues and singular values hinder only the gradients of vectors") {
    const field one = {{1, 0}, {0, 1}};
    const auto smooth = [](field& a) {
        return fl::sum(std::get<0>(la::eigh(a)) + std::get<1>(la::svd(a))) + 10 * la::pinv(a)(0, 1);
    };
    check(is(fl::grad(smooth, one), {2, 2}, {2, -10, 0, 2}));
    const auto by_vector =
        fl::to_vector(fl::grad([](field& a) { return std::get<1>(la::eigh(a))(0, 1); }, one));
    CHECK(!std::isfinite(by_vector[2]));
}

TEST_CASE("a decomposition that has no gradient says so, with its line") {
    const field tall = noise({3, 2}), wide = noise({2, 3}), ones = {{1, 1}, {1, 1}};
    const auto refuses = [](const auto& f, const auto& x, std::string_view why,
                            location where = location::current()) {
        check_mentions(message_of<fl::linalg_error>([&] { std::ignore = fl::grad(f, x); }),
                       {why, "decompositions.cpp:" + std::to_string(where.line())}, where);
    };
    refuses([](field& a) { return std::get<0>(la::svd(a))(0, 0); }, tall, "full_matrices");
    refuses([](field& a) { return std::get<1>(la::qr(a))(0, 0); }, wide, "square or tall");
    refuses([](field& a) { return std::get<0>(la::qr(a, la::qr_mode::complete))(0, 0); }, tall, "reduced");
    refuses([](field& a) { return std::get<0>(la::lstsq(a, a))(0, 0); }, ones, "full rank");
    refuses([](field& a) { return la::det(a); }, fl::from_host(std::vector<double>(81), {9, 9}), "singular");
    refuses([](auto& a) { return fl::imag(std::get<1>(la::eigh(a))(1, 0)); }, noise<complex>({2, 2}),
            "phase");
}

} // namespace decompositions
