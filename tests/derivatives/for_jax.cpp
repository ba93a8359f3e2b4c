// Small programs whose derivatives are saved for against_jax.py, which has a function of each name.
#include "derivatives/differences.hpp"

#include <fusel/npy.hpp>

#include <cstdlib>

using namespace support;

namespace for_jax {

using namespace differences;
namespace la = fl::linalg;
using loss = fl::expr<double>;

/// A number that depends on each element in its own way.
template <class E>
loss score(const E& e) {
    return fl::sum(fl::sin(fl::ravel(fl::real(e) + 2 * fl::imag(e)) +
                           fl::arange<double>(static_cast<double>(e.size()))));
}

loss waves(field& speed) {
    field u = fl::sin(3 * speed), before = u;
    loss heard = 0;
    for (int step = 0; step < 30; ++step) {
        const auto around =
            u(slice(2, {}), inner) + u(slice(-2), inner) + u(inner, slice(2, {})) + u(inner, slice(-2));
        before(inner, inner) = 2 * u(inner, inner) - before(inner, inner) +
                               0.2 * fl::square(speed(inner, inner)) * (around - 4 * u(inner, inner));
        swap(u, before);
        heard = fl::eval(heard + fl::square(u(3, 4)));
    }
    return heard + score(u);
}

loss particles(field& start) {
    field x = start(0), v = start(1);
    for (int step = 0; step < 10; ++step) {
        const auto apart = x(fl::newaxis) - x(whole, fl::newaxis);
        v += 0.01 * fl::sum(apart * fl::pow(fl::sum(apart * apart, 2, fl::keepdims) + 0.1, -1.5), 1);
        x += 0.01 * v;
    }
    return score(x);
}

loss implicit_steps(field& given) {
    const field k = fl::exp(given(0));
    field u = given(1);
    for (int step = 0; step < 5; ++step)
        u = la::solve_tridiagonal(-k, 1 + k + fl::roll(k, -1, 1), -fl::roll(k, -1, 1), u + 0.1 * u * u);
    return score(u);
}

loss network(field& w) {
    const auto hidden = fl::maximum(fl::matmul(w(0), w(1)) + w(2, 0), 0);
    const field logits = fl::matmul(fl::tanh(hidden), w(3));
    const auto top = fl::max(logits, 1, fl::keepdims);
    return fl::mean(fl::log(fl::sum(fl::exp(logits - top), 1)) + top(whole, 0) - fl::diagonal(logits));
}

loss spectral_steps(field& u) {
    const auto k = fl::arange<double>(13);
    for (int step = 0; step < 3; ++step)
        u = fl::irfft(fl::rfft(u - 0.1 * u * u) * fl::exp(fl::make_complex(-0.01 * k * k, 0.1 * k)));
    return score(u);
}

loss transport(field& a) {
    const field sorted = fl::sort(a);
    return fl::sum(fl::square(sorted(0) - sorted(1))) + fl::quantile(a, 0.3) +
           score(fl::interp(a(2), sorted(0), a(1)));
}

loss conjugate_gradients(field& given) {
    const int n = 20;
    const fl::array<int> offsets = 3 * fl::arange<int>(n + 1);
    const fl::array<int> columns =
        fl::ravel((fl::arange<int>(n)(whole, fl::newaxis) + fl::arange<int>(3) + n - 1) % n);
    const field data =
        fl::ravel(fl::stack(std::vector<loss>{fl::roll(given(0), 1), given(1) + 4, given(0)}, 1));
    field x = fl::zeros<double>(n), r = given(2), p = r;
    for (int step = 0; step < 4; ++step) {
        const field q = fl::csr_matvec(data, columns, offsets, p), old = fl::dot(r, r),
                    alpha = old / fl::dot(p, q);
        x += alpha * p;
        r -= alpha * q;
        p = r + fl::dot(r, r) / old * p;
    }
    return score(x);
}

loss small_matrices(field& a) {
    return score(la::solve(a(0), a(1))) + score(la::det(a(1)) / 50) + score(la::cholesky(a(1)));
}

loss complex_functions(field& a) {
    const fl::array<complex> z = fl::make_complex(a(0), a(1) * (a(1) > 0));
    return score(fl::tanh(z) / fl::sqrt(z + 2.0) + fl::asin(z / 2.0) + fl::pow(z + 2.0, z));
}

loss on_the_axes(field& a) {
    const fl::array<complex> z = fl::make_complex(a(0) * (a(1) < 0.3), a(1) * (a(1) > -0.3));
    return score(fl::sin(z) / fl::sqrt(z + 2.0));
}

template <class T>
fl::array<T> matrices(const field& parts) {
    if constexpr (std::same_as<T, complex>)
        return fl::make_complex(parts(0), parts(1));
    else
        return parts(0);
}

template <class T>
loss large_matrices(field& parts) {
    const auto a = matrices<T>(parts);
    const auto [sign, logarithm] = la::slogdet(a);
    return score(la::solve(a(0), a)) + score(la::inv(a)) + score(la::det(a / 8.0)) + score(sign * logarithm);
}

template <class T>
loss hermitian(field& parts) {
    const auto a = matrices<T>(parts);
    const auto [values, vectors] = la::eigh(a);
    return score(la::cholesky(a)) + score(vectors * fl::conj(vectors(0)) + values) +
           score(la::eigvalsh(a, la::triangle::upper));
}

template <class T>
loss singular_values(field& parts) {
    const auto a = matrices<T>(parts);
    const auto [u, s, vh] = la::svd(a, false);
    return score(fl::matmul(u * s * s, vh)) + score(la::pinv(a)) + la::matrix_norm(a, la::nuclear);
}

template <class T>
loss least_squares(field& parts) {
    const auto a = matrices<T>(parts);
    const auto [x, residuals, rank, s] = la::lstsq(a(whole, slice(2, {})), a(whole, slice(2)));
    return score(x) + fl::sum(residuals) + score(s);
}

template <class T>
loss orthogonal(field& parts) {
    const auto [q, r] = la::qr(matrices<T>(parts));
    return score(q) + score(r);
}

struct problem {
    std::string name; ///< what follows a dot only tells the files apart
    loss (*f)(field&);
    dims shape;
    double diagonal = 0;
    bool with_hessian = true;
};

TEST_CASE("saves derivatives for JAX" * doctest::skip()) {
    const char* folder = std::getenv("FUSEL_TEST_FOLDER");
    REQUIRE(folder != nullptr);
    const std::vector<problem> problems{
        {"waves", waves, {12, 14}},
        {"particles", particles, {2, 8, 3}, 0, false},
        {"implicit_steps", implicit_steps, {2, 3, 20}},
        {"network", network, {4, 6, 6}},
        {"conjugate_gradients", conjugate_gradients, {3, 20}},
        {"spectral_steps", spectral_steps, 24, 0, false},
        {"transport", transport, {3, 40}, 0, false},
        {"small_matrices", small_matrices, {2, 4, 3, 3}, 4, false},
        {"complex_functions", complex_functions, {2, 10}, 0, false},
        {"on_the_axes", on_the_axes, {2, 10}},
        {"large_matrices", large_matrices<double>, {1, 2, 9, 9}, 8},
        {"large_matrices.complex", large_matrices<complex>, {2, 2, 5, 5}, 6, false},
        {"hermitian", hermitian<double>, {1, 9, 9}, 9},
        {"hermitian.complex", hermitian<complex>, {2, 5, 5}, 9},
        {"singular_values", singular_values<double>, {1, 3, 5}, 1},
        {"singular_values.complex", singular_values<complex>, {2, 4, 3}, 1, false},
        {"least_squares", least_squares<double>, {1, 6, 5}},
        {"least_squares.complex", least_squares<complex>, {2, 3, 6}, 0, false},
        {"orthogonal", orthogonal<double>, {1, 5, 3}},
        {"orthogonal.complex", orthogonal<complex>, {2, 2, 3, 3}, 0, false},
    };
    for (const problem& each : problems) {
        INFO(each.name);
        const field x = noise(each.shape, 1, each.diagonal), v = noise(each.shape, 2);
        const auto gradient = [&](const field& at) { return fl::grad(each.f, at); };
        const auto save = [&] {
            std::vector<field> all{x, v, gradient(x)};
            if (each.with_hessian)
                all.push_back(fl::jvp(gradient, x, v));
            fl::save(std::filesystem::path(folder) / (each.name + ".npy"), fl::stack(all));
        };
        CHECK_NOTHROW(save());
    }
}

} // namespace for_jax
