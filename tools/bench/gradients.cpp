// Gradients of whole programs, as a user would write them. peers/gradients.py has the same.
// A row makes its data, untimed, and names a function and the arguments that it is differentiated by.
#include "trial.hpp"

#include <cmath>
#include <complex>
#include <numbers>

namespace bench {
namespace {

namespace fl = fusel;
using f32 = fl::array<float>;
using f64 = fl::array<double>;
using fl::newaxis;
using fl::slice;
constexpr double pi = std::numbers::pi;
const slice all;

// The misfit of a seismic shot at a line of receivers, by the speed of sound at each point.
void wave(trial& t) {
    const int n = t.parameter(24, 256, 1024), steps = t.parameter(40, 400, 2000);
    const auto y = fl::indices<double>({n, n}, 0) / n, x = fl::indices<double>({n, n}, 1) / n;
    const f32 layers = 0.5 + 0.1 * fl::tanh(20 * (y - 0.4 - 0.2 * x));
    const f32 observed = 0.01 * noise({steps, (n + 3) / 4}, 1);
    const auto misfit = [&](const f32& speed) {
        const slice inner(1, -1), low(0, -2), high(2, {}), receivers({}, {}, 4);
        const f32 courant2 = fl::square(speed(inner, inner));
        f32 now = fl::zeros_like(speed), before = now, next = now, traces = fl::zeros_like(observed);
        for (int step = 0; step < steps; ++step) {
            const auto laplacian = now(low, inner) + now(high, inner) + now(inner, low) + now(inner, high) -
                                   4 * now(inner, inner);
            next(inner, inner) = 2 * now(inner, inner) - before(inner, inner) + courant2 * laplacian;
            const double phase = 0.15 * (step - 15);
            next(n / 4, n / 2) += (1 - 2 * phase * phase) * std::exp(-phase * phase);
            traces(step) = next(2, receivers);
            swap(before, now);
            swap(now, next);
        }
        return fl::sum(fl::square(traces - observed));
    };
    t.measure_gradient(misfit, layers);
}

// The energy that is left of a periodic flow under Burgers' equations, by its first velocities.
void burgers(trial& t) {
    const int n = t.parameter(16, 256, 1024), steps = t.parameter(6, 100, 250);
    const auto y = fl::indices<double>({n, n}, 0) * (2 * pi / n),
               x = fl::indices<double>({n, n}, 1) * (2 * pi / n);
    const f64 u0 = fl::sin(x) * fl::cos(2 * y) + 0.3, v0 = 0.5 * fl::cos(3 * x + y);
    const auto energy = [&](f64 u, f64 v) {
        const auto advanced = [&](const f64& a) {
            const auto west = fl::roll(a, 1, 1), east = fl::roll(a, -1, 1);
            const auto south = fl::roll(a, 1, 0), north = fl::roll(a, -1, 0);
            return a - 0.1 * (u * (east - west) + v * (north - south)) +
                   0.15 * (west + east + south + north - 4 * a);
        };
        for (int step = 0; step < steps; ++step)
            fl::tie(u, v) = fl::bundle(advanced(u), advanced(v));
        return fl::sum(u * u + v * v);
    };
    t.measure_gradient(energy, u0, v0);
}

// How far a cluster of stars spreads under softened gravity, by their velocities and masses.
void nbody(trial& t) {
    const int n = t.parameter(24, 1024, 4096), steps = t.parameter(3, 20, 20);
    const f32 start = noise({n, 3}, 1), v0 = noise({n, 3}, 2, -0.25F, 0.25F), masses = noise(n, 3, 1, 2);
    const auto spread = [&](f32 v, const f32& mass) {
        const double dt = 0.02;
        f32 x = start;
        for (int step = 0; step < steps; ++step) {
            const auto d = x(newaxis) - x(all, newaxis);
            const auto inverse = fl::rsqrt(fl::sum(d * d, 2, fl::keepdims) + 0.01);
            v += dt / n * fl::sum(mass(all, newaxis) * inverse * inverse * inverse * d, 1);
            x += dt * v;
        }
        return fl::sum(x * x);
    };
    t.measure_gradient(spread, v0, masses);
}

// The misfit of the temperatures of many rods after steps of backward Euler, by the conductivity between each
// two cells.
void implicit(trial& t) {
    const int rods = t.parameter(4, 512, 4096), n = t.parameter(16, 256, 1024),
              steps = t.parameter(3, 20, 20);
    const auto x = (fl::arange<double>(n) + 1) / (n + 1);
    const f64 start = fl::sin(pi * x) + noise({rods, n}, 1, 0, 0.5F), measured = 0.5 * fl::sin(pi * x);
    const f64 guess = noise({rods, n + 1}, 2, 1, 3);
    const auto misfit = [&](const f64& k) {
        const auto left = k(all, slice(-1)), right = k(all, slice(1, {}));
        f64 u = start;
        for (int step = 0; step < steps; ++step)
            u = fl::linalg::solve_tridiagonal(-left, 1 + left + right, -right, u);
        return fl::sum(fl::square(u - measured));
    };
    t.measure_gradient(misfit, guess);
}

// The cross entropy of a classifier with two hidden layers, by all its weights.
void network(trial& t) {
    const int n = t.parameter(32, 16384, 262144), width = t.parameter(8, 128, 128), features = 32,
              classes = 10;
    const f32 x = noise({n, features}, 1);
    const fl::array<int> labels = hashed({n, 1}, 2) % classes;
    const auto loss = [&](const f32& w1, const f32& b1, const f32& w2, const f32& b2, const f32& w3,
                          const f32& b3) {
        const f32 first = fl::tanh(fl::matmul(x, w1) + b1);
        const f32 second = fl::tanh(fl::matmul(first, w2) + b2);
        const f32 scores = fl::matmul(second, w3) + b3;
        const auto shifted = scores - fl::max(scores, 1, fl::keepdims);
        return fl::mean(fl::log(fl::sum(fl::exp(shifted), 1, fl::keepdims)) -
                        fl::take_along_axis(shifted, labels, 1));
    };
    const auto weights = [](const fl::dims& shape, std::uint32_t seed) -> f32 {
        return noise(shape, seed, -0.25F, 0.25F);
    };
    t.measure_gradient(loss, weights({features, width}, 3), weights(width, 4), weights({width, width}, 5),
                       weights(width, 6), weights({width, classes}, 7), weights(classes, 8));
}

// The energy of many flame fronts under the Kuramoto-Sivashinsky equation, by their first shapes. The linear
// terms are integrated exactly, in Fourier space.
void spectral(trial& t) {
    const int fronts = t.parameter(2, 64, 4096), n = t.parameter(32, 512, 1024),
              steps = t.parameter(3, 40, 100);
    const double dt = 0.05;
    const auto k = fl::arange<double>(n / 2 + 1) * (8.0 / n);
    const f64 growth = fl::exp(dt * (k * k - k * k * k * k));
    const fl::array<std::complex<double>> advection = std::complex(0.0, -dt / 2) * k * (k < 8.0 / 3);
    const f64 shapes = noise({fronts, n}, 1);
    const auto energy = [&](const f64& start) {
        auto spectrum = fl::rfft(start);
        for (int step = 0; step < steps; ++step)
            spectrum = growth * (spectrum + advection * fl::rfft(fl::square(fl::irfft(spectrum, n))));
        return fl::sum(fl::square(fl::irfft(spectrum, n)));
    };
    t.measure_gradient(energy, shapes);
}

// The misfit of independent populations of prey and predators after steps of RK4, by two rates of each.
void ensemble(trial& t) {
    const int n = t.parameter(64, 1 << 15, 1 << 19), steps = t.parameter(10, 200, 200);
    const f64 births = noise(n, 1, 1, 2), deaths = noise(n, 2, 0.5F, 1.5F), start = noise(n, 3, 1, 3);
    const auto misfit = [&](const f64& birth, const f64& death) {
        const double dt = 0.02;
        const auto slope = [&](const auto& x, const auto& y) {
            return std::tuple(x * (birth - y), y * (x - death));
        };
        f64 x = start, y = fl::ones_like(x);
        for (int step = 0; step < steps; ++step) {
            const auto [ax, ay] = slope(x, y);
            const auto [bx, by] = slope(x + dt / 2 * ax, y + dt / 2 * ay);
            const auto [cx, cy] = slope(x + dt / 2 * bx, y + dt / 2 * by);
            const auto [dx, dy] = slope(x + dt * cx, y + dt * cy);
            fl::tie(x, y) = fl::bundle(x + dt / 6 * (ax + 2 * bx + 2 * cx + dx),
                                       y + dt / 6 * (ay + 2 * by + 2 * cy + dy));
        }
        return fl::sum(fl::square(x - 1) + fl::square(y - 1));
    };
    t.measure_gradient(misfit, births, deaths);
}

// How well Kuramoto's oscillators on a random graph keep time, by their frequencies and the edges' weights.
void graph(trial& t) {
    const int n = t.parameter(32, 1 << 15, 1 << 20), steps = t.parameter(4, 30, 50), edges = 8 * n;
    const fl::array<int> from = hashed(edges, 1) % n, to = hashed(edges, 2) % n;
    const f32 start = noise(n, 3, -2, 2), frequencies = noise(n, 4), weights = noise(edges, 5, 0, 0.5F);
    const auto coherence = [&](const f32& frequency, const f32& weight) {
        const double dt = 0.05;
        f32 phase = start;
        for (int step = 0; step < steps; ++step) {
            const auto pull = weight * fl::sin(fl::take(phase, from) - fl::take(phase, to));
            phase += dt * fl::scatter_add(frequency, to, pull);
        }
        return fl::sum(fl::cos(phase));
    };
    t.measure_gradient(coherence, frequencies, weights);
}

} // namespace

std::span<const statement> all_gradients() {
    static const statement gradients[] = {
        {"wave", wave},       {"burgers", burgers},   {"nbody", nbody},       {"implicit", implicit},
        {"network", network}, {"spectral", spectral}, {"ensemble", ensemble}, {"graph", graph},
    };
    return gradients;
}

} // namespace bench
