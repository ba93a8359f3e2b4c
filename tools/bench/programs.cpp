// Whole programs from several fields, as a user would write them. peers/programs.py has the same.
// A program makes its data, untimed, and returns its run. A run starts from that data each time and returns a
// lazy checksum of its result, which is read after the clock has stopped.
#include "trial.hpp"

#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

namespace bench {
namespace {

namespace fl = fusel;
using f32 = fl::array<float>;
using f64 = fl::array<double>;
using run = std::function<fl::expr<double>()>;
using fl::newaxis;
using fl::slice;
constexpr double pi = std::numbers::pi;
const slice all;

trial* current;
int pick(int tiny, int cpu, int gpu) {
    return current->parameter(tiny, cpu, gpu);
}
fl::expr<double> mean_square(const auto& e) {
    return fl::mean(fl::square(fl::cast<double>(e)));
}

// A periodic Kelvin-Helmholtz layer: MUSCL with minmod, Rusanov fluxes, RK2 and a CFL step.
template <class T>
using four = std::array<T, 4>;
constexpr double gas = 1.4;

four<fl::expr<double>> primitive(const four<f64>& q) {
    const auto u = q[1] / q[0], v = q[2] / q[0];
    return {q[0], u, v, (gas - 1) * (q[3] - 0.5 * q[0] * (u * u + v * v))};
}
four<f64> stored(const four<fl::expr<double>>& e) {
    auto [a, b, c, d] = fl::eval(fl::bundle(e[0], e[1], e[2], e[3]));
    return {std::move(a), std::move(b), std::move(c), std::move(d)};
}
// The flux through the upper face of each cell.
four<fl::expr<double>> face_flux(const four<f64>& w, int axis) {
    const auto minmod = [](const auto& a, const auto& b) {
        return fl::select(a * b > 0, fl::select(fl::abs(a) < fl::abs(b), a, b), 0);
    };
    four<fl::expr<double>> left, right, flux;
    for (int k = 0; k < 4; ++k) {
        const auto m = fl::roll(w[k], 1, axis), p = fl::roll(w[k], -1, axis), pp = fl::roll(w[k], -2, axis);
        left[k] = w[k] + 0.5 * minmod(w[k] - m, p - w[k]);
        right[k] = p - 0.5 * minmod(p - w[k], pp - p);
    }
    const int normal = axis == 1 ? 1 : 2;
    const auto side = [&](const four<fl::expr<double>>& s) {
        const auto& [rho, u, v, p] = s;
        const four<fl::expr<double>> q = {rho, rho * u, rho * v, p / (gas - 1) + 0.5 * rho * (u * u + v * v)};
        four<fl::expr<double>> f = {q[0] * s[normal], q[1] * s[normal], q[2] * s[normal],
                                    (q[3] + p) * s[normal]};
        f[normal] += p;
        return std::tuple(q, f, fl::abs(s[normal]) + fl::sqrt(gas * p / rho));
    };
    const auto [ql, fleft, sl] = side(left);
    const auto [qr, fright, sr] = side(right);
    const auto speed = fl::maximum(sl, sr);
    for (int k = 0; k < 4; ++k)
        flux[k] = 0.5 * (fleft[k] + fright[k] - speed * (qr[k] - ql[k]));
    return flux;
}
run euler2d() {
    const int n = pick(32, 512, 2048), steps = pick(5, 15, 50);
    const auto y = (fl::indices<double>({n, n}, 0) + 0.5) / n, x = (fl::indices<double>({n, n}, 1) + 0.5) / n;
    const auto band = 0.5 * (fl::tanh((y - 0.25) / 0.03) - fl::tanh((y - 0.75) / 0.03));
    const auto rho = 1 + band, u = band - 0.5, v = 0.05 * fl::sin(4 * pi * x);
    const auto start = stored({rho, rho * u, rho * v, 2.5 / (gas - 1) + 0.5 * rho * (u * u + v * v)});
    return [=] {
        const auto advanced = [](const four<f64>& q, const four<f64>& w, const f64& dt_dx) {
            const auto fx = stored(face_flux(w, 1)), fy = stored(face_flux(w, 0));
            four<fl::expr<double>> next;
            for (int k = 0; k < 4; ++k)
                next[k] = q[k] - dt_dx * (fx[k] - fl::roll(fx[k], 1, 1) + fy[k] - fl::roll(fy[k], 1, 0));
            return next;
        };
        four<f64> q = start;
        for (int step = 0; step < steps; ++step) {
            const auto w = stored(primitive(q));
            const f64 dt_dx =
                0.4 / fl::max(fl::maximum(fl::abs(w[1]), fl::abs(w[2])) + fl::sqrt(gas * w[3] / w[0]));
            const auto q1 = stored(advanced(q, w, dt_dx));
            auto q2 = advanced(q1, stored(primitive(q1)), dt_dx);
            for (int k = 0; k < 4; ++k)
                q2[k] = 0.5 * (q[k] + q2[k]);
            q = stored(q2);
        }
        return mean_square(q[2]);
    };
}

// Matrix-free conjugate gradients for the five-point Poisson problem, with zero walls.
run cg() {
    const int n = pick(32, 512, 1024), steps = pick(20, 300, 1000);
    const auto y = (fl::indices<double>({n, n}, 0) + 1) / (n + 1),
               x = (fl::indices<double>({n, n}, 1) + 1) / (n + 1);
    const f64 b = (1 + x * fl::sin(9 * y)) / ((n + 1.0) * (n + 1));
    return [=] {
        f64 u = fl::zeros_like(b), r = b, p = b, ap, rr = fl::sum(b * b), pap, rr_next;
        for (int step = 0; step < steps; ++step) {
            const auto product =
                4 * p - fl::shift(p, 1, 0) - fl::shift(p, -1, 0) - fl::shift(p, 1, 1) - fl::shift(p, -1, 1);
            fl::tie(ap, pap) = fl::bundle(product, fl::sum(p * product));
            const auto alpha = rr / pap;
            const auto r_next = r - alpha * ap;
            fl::tie(u, r, rr_next) = fl::bundle(u + alpha * p, r_next, fl::sum(r_next * r_next));
            p = r + rr_next / rr * p;
            swap(rr, rr_next);
        }
        return mean_square(u);
    };
}

// Peaceman-Rachford for heat with a varying diffusivity. A half step is explicit along the rows, solves every
// column at once by Thomas's algorithm, and transposes.
run adi() {
    const int n = pick(16, 512, 1024), steps = pick(2, 4, 4);
    const auto y = (fl::indices<double>({n, n}, 0) + 1) / (n + 1),
               x = (fl::indices<double>({n, n}, 1) + 1) / (n + 1);
    const f64 start = fl::sin(pi * x) * fl::sin(2 * pi * y) + 0.3 * fl::sin(40 * x * y);
    const f64 r = 5 + 3 * fl::sin(5 * x + 2 * y), rt = fl::transpose(r);
    return [=] {
        f64 u = start, c = fl::zeros_like(u), d;
        for (int half = 0; half < 2 * steps; ++half) {
            const f64& k = half % 2 ? rt : r;
            d = u + k * (fl::shift(u, 1, 1) - 2 * u + fl::shift(u, -1, 1));
            fl::tie(c(0), d(0)) = fl::bundle(k(0) / (1 + 2 * k(0)), d(0) / (1 + 2 * k(0)));
            for (int i = 1; i < n; ++i) {
                const auto m = 1 / (1 + 2 * k(i) - k(i) * c(i - 1));
                fl::tie(c(i), d(i)) = fl::bundle(k(i) * m, (d(i) + k(i) * d(i - 1)) * m);
            }
            for (int i = n - 2; i >= 0; --i)
                d(i) += c(i) * d(i + 1);
            u = fl::transpose(d);
        }
        return mean_square(u);
    };
}

// A periodic Lennard-Jones crystal with a fixed list of 56 neighbours, by velocity Verlet.
run md() {
    const int m = pick(6, 24, 64), n = m * m * m, steps = pick(10, 50, 200);
    const double box = 1.1 * m, dt = 0.002;
    std::vector<float> position, velocity;
    std::vector<int> list;
    for (int p = 0; p < n; ++p) {
        const int cell[] = {p / (m * m), p / m % m, p % m};
        for (int a = 0; a < 3; ++a) {
            position.push_back(float(1.1 * cell[a] + 0.02 * std::sin(1.7 * p + a)));
            velocity.push_back(float(0.3 * std::cos(2.3 * p + 2 * a)));
        }
        for (int i = -2; i <= 2; ++i)
            for (int j = -2; j <= 2; ++j)
                for (int k = -2; k <= 2; ++k)
                    if (const int d2 = i * i + j * j + k * k; d2 > 0 && d2 <= 5)
                        list.push_back(((cell[0] + i + m) % m * m + (cell[1] + j + m) % m) * m +
                                       (cell[2] + k + m) % m);
    }
    const f32 x0 = fl::from_host(position, {n, 3}), v0 = fl::from_host(velocity, {n, 3});
    const fl::array<int> neighbours = fl::from_host(list, {n, -1});
    return [=] {
        const auto force = [&](const f32& x) {
            const auto raw = x(all, newaxis) - fl::take(x, neighbours, 0);
            const auto d = raw - box * fl::rint(raw * (1 / box));
            const auto r2 = fl::sum(d * d, 2, fl::keepdims);
            const auto s2 = 1 / r2, s6 = s2 * s2 * s2;
            return fl::sum(fl::select(r2 < 6.25, 24 * s2 * s6 * (2 * s6 - 1), 0) * d, 1);
        };
        f32 x = x0, v = v0, f = force(x);
        for (int step = 0; step < steps; ++step) {
            const auto half = v + dt / 2 * f;
            fl::tie(x, v) = fl::bundle(x + dt * half, half);
            f = force(x);
            v += dt / 2 * f;
        }
        return mean_square(v);
    };
}

// Independent Lorenz systems, each with a Rayleigh number of its own, by RK4.
run ensemble() {
    const int n = pick(256, 1 << 17, 1 << 20), steps = pick(20, 500, 1000);
    const double dt = 0.002;
    const auto s = fl::arange<double>(n) / n;
    const f64 rho = 20 + 15 * s, x0 = 1 + fl::sin(50 * s), y0 = 1 + fl::cos(70 * s), z0 = 20 + s;
    return [=] {
        const auto slope = [&](const auto& x, const auto& y, const auto& z) {
            return std::tuple(10 * (y - x), x * (rho - z) - y, x * y - 8.0 / 3 * z);
        };
        f64 x = x0, y = y0, z = z0;
        for (int step = 0; step < steps; ++step) {
            const auto [ax, ay, az] = slope(x, y, z);
            const auto [bx, by, bz] = slope(x + dt / 2 * ax, y + dt / 2 * ay, z + dt / 2 * az);
            const auto [cx, cy, cz] = slope(x + dt / 2 * bx, y + dt / 2 * by, z + dt / 2 * bz);
            const auto [dx, dy, dz] = slope(x + dt * cx, y + dt * cy, z + dt * cz);
            fl::tie(x, y, z) =
                fl::bundle(x + dt / 6 * (ax + 2 * bx + 2 * cx + dx), y + dt / 6 * (ay + 2 * by + 2 * cy + dy),
                           z + dt / 6 * (az + 2 * bz + 2 * cz + dz));
        }
        return mean_square(x);
    };
}

// Periodic Gray-Scott reaction and diffusion.
run grayscott() {
    const int n = pick(32, 512, 512), steps = pick(50, 1000, 5000);
    const auto y = fl::indices<double>({n, n}, 0) * (2 * pi / n),
               x = fl::indices<double>({n, n}, 1) * (2 * pi / n);
    const auto seed = fl::exp(-8 * (2 + fl::cos(3 * x) + fl::cos(2 * y + x)));
    const f32 u0 = 1 - 0.5 * seed, v0 = 0.5 * seed;
    return [=] {
        const auto laplacian = [](const f32& a) {
            return fl::roll(a, 1, 0) + fl::roll(a, -1, 0) + fl::roll(a, 1, 1) + fl::roll(a, -1, 1) - 4 * a;
        };
        f32 u = u0, v = v0, u_next, v_next;
        for (int step = 0; step < steps; ++step) {
            const auto uvv = u * v * v;
            fl::tie(u_next, v_next) = fl::bundle(u + 0.16 * laplacian(u) - uvv + 0.035 * (1 - u),
                                                 v + 0.08 * laplacian(v) + uvv - 0.095 * v);
            swap(u, u_next);
            swap(v, v_next);
        }
        return mean_square(v);
    };
}

// Flow past a cylinder, by the D2Q9 lattice Boltzmann method with bounce-back.
run lbm() {
    const int ny = pick(20, 256, 1024), nx = 2 * ny, steps = pick(12, 100, 400);
    static constexpr int cx[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    static constexpr int opposite[] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
    const auto equilibrium = [](int k, const auto& rho, const auto& ux, const auto& uy) {
        const double weight = k == 0 ? 4.0 / 9 : k < 5 ? 1.0 / 9 : 1.0 / 36;
        const auto cu = 3 * (cx[k] * ux + cy[k] * uy);
        return weight * rho * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy));
    };
    const auto y = fl::indices<double>({ny, nx}, 0) / ny, x = fl::indices<double>({ny, nx}, 1) / ny;
    const fl::array<bool> solid = fl::square(x - 0.31) + fl::square(y - 0.47) < 0.015;
    f32 start = fl::zeros<float>({9, ny, nx});
    for (int k = 0; k < 9; ++k)
        start(k) = equilibrium(k, 1.0, 0.08 + 0.01 * fl::sin(2 * pi * y), 0.0);
    const f32 inflow = start(all, all, 0);
    return [=] {
        const double omega = 1.6;
        f32 f = start, collided = fl::zeros_like(f), rho, ux, uy;
        for (int step = 0; step < steps; ++step) {
            f(all, all, 0) = inflow;
            f(all, all, -1) = f(all, all, -2);
            rho = fl::sum(f, 0);
            ux = (f(1) + f(5) + f(8) - f(3) - f(6) - f(7)) / rho;
            uy = (f(2) + f(5) + f(6) - f(4) - f(7) - f(8)) / rho;
            for (int k = 0; k < 9; ++k)
                collided(k) =
                    fl::select(solid, f(opposite[k]), f(k) + omega * (equilibrium(k, rho, ux, uy) - f(k)));
            for (int k = 0; k < 9; ++k)
                f(k) = fl::roll(fl::roll(collided(k), cx[k], 1), cy[k], 0);
        }
        return mean_square(uy);
    };
}

// Multigrid for Poisson's equation: damped Jacobi, full weighting and bilinear interpolation. The right side
// `f` includes the square of the spacing.
void v_cycle(f64& u, const f64& f) {
    const slice inner(1, -1), low(0, -2), high(2, {});
    const auto residual = [&] {
        return f(inner, inner) + u(low, inner) + u(high, inner) + u(inner, low) + u(inner, high) -
               4 * u(inner, inner);
    };
    const auto smooth = [&] {
        for (int sweep = 0; sweep < 2; ++sweep)
            u(inner, inner) += 0.2 * residual();
    };
    smooth();
    if (const std::int64_t m = u.shape()[0] / 2 + 1; m >= 3) {
        const f64 r = residual();
        const slice before(0, -2, 2), centre(1, -1, 2), after(2, {}, 2);
        f64 coarse = fl::zeros<double>({m, m}), e = fl::zeros<double>({m, m});
        coarse(inner, inner) =
            r(centre, centre) +
            0.5 * (r(before, centre) + r(after, centre) + r(centre, before) + r(centre, after)) +
            0.25 * (r(before, before) + r(before, after) + r(after, before) + r(after, after));
        v_cycle(e, coarse);

        const slice even({}, {}, 2), odd(1, {}, 2), head(-1), tail(1, {});
        u(even, even) += e;
        u(odd, even) += 0.5 * (e(head) + e(tail));
        u(even, odd) += 0.5 * (e(all, head) + e(all, tail));
        u(odd, odd) += 0.25 * (e(head, head) + e(head, tail) + e(tail, head) + e(tail, tail));
    }
    smooth();
}
run multigrid() {
    const int n = pick(9, 1025, 4097), cycles = pick(2, 8, 12);
    const auto y = fl::indices<double>({n, n}, 0) / (n - 1), x = fl::indices<double>({n, n}, 1) / (n - 1);
    const f64 f = (fl::exp(x) * fl::cos(7 * y) + 5 * fl::sin(20 * x * y)) / ((n - 1.0) * (n - 1));
    return [=] {
        f64 u = fl::zeros_like(f);
        for (int cycle = 0; cycle < cycles; ++cycle)
            v_cycle(u, f);
        return mean_square(u);
    };
}

// A seismic shot: sound in layered rock, to fourth order in space, with an absorbing sponge at the sides, a
// Ricker source and a line of receivers.
run acoustic() {
    const int n = pick(16, 100, 320), steps = pick(30, 150, 300);
    const fl::dims shape{n - 4, n - 4, n - 4};
    const auto along = [&](int axis) { return fl::indices<double>(shape, axis) / (n - 5); };
    const auto sponge = [&](int axis) {
        return fl::square(fl::maximum(fl::abs(along(axis) - 0.5) - 0.4, 0));
    };
    const f32 courant2 = fl::square(0.35 + 0.1 * fl::tanh(20 * (along(0) - 0.3 - 0.2 * along(2))));
    const f32 damping = fl::exp(-10 * (sponge(0) + sponge(1) + sponge(2)));
    return [=] {
        const slice core(2, -2);
        const double tap[] = {-2.5, 4.0 / 3, -1.0 / 12};
        f32 now = fl::zeros<float>({n, n, n}), before = now, next = now,
            traces = fl::zeros<float>({steps, n});
        for (int step = 0; step < steps; ++step) {
            fl::expr<float> laplacian = 3 * tap[0] * now(core, core, core);
            for (int r = 1; r <= 2; ++r) {
                const slice low(2 - r, n - 2 - r), high(2 + r, n - 2 + r);
                laplacian += tap[r] * (now(low, core, core) + now(high, core, core) + now(core, low, core) +
                                       now(core, high, core) + now(core, core, low) + now(core, core, high));
            }
            next(core, core, core) = damping * (2 * now(core, core, core) -
                                                damping * before(core, core, core) + courant2 * laplacian);
            const double phase = 0.1 * (step - 20);
            next(n / 8 + 4, n / 2, n / 3) += (1 - 2 * phase * phase) * std::exp(-phase * phase);
            traces(step) = next(4, n / 2);
            swap(before, now);
            swap(now, next);
        }
        return mean_square(traces);
    };
}

// An Asian call under Heston's stochastic volatility, by Monte Carlo with Euler steps over one year.
run heston() {
    const int paths = pick(1 << 18, 1 << 17, 1 << 22), steps = pick(6, 100, 252);
    // Each library has a generator of its own. This is some six standard errors of a difference of squares.
    current->tolerance = 13 / std::sqrt(paths);
    return [=] {
        const double dt = 1.0 / steps, rate = 0.03, reversion = 1.5, level = 0.04, vol = 0.3, rho = -0.7;
        f32 price = fl::full<float>(paths, 100), variance = fl::full<float>(paths, 0.04F);
        f32 total = fl::zeros<float>(paths);
        for (int step = 0; step < steps; ++step) {
            const f32 z1 = fl::random::normal<float>(paths, step);
            const f32 z2 =
                rho * z1 + std::sqrt(1 - rho * rho) * fl::random::normal<float>(paths, steps + step);
            const f32 v = fl::maximum(variance, 0), spread = fl::sqrt(v * dt);
            price *= fl::exp((rate - 0.5 * v) * dt + spread * z1);
            variance += reversion * dt * (level - v) + vol * spread * z2;
            total += price;
        }
        const f32 value = std::exp(-rate) * fl::mean(fl::maximum(total / steps - 90, 0));
        return mean_square(value);
    };
}

// Shallow water in a channel between two walls, by the two-step Lax-Wendroff scheme with ghost cells.
run shallow() {
    const int n = pick(40, 20'000, 50'000), steps = pick(30, 1500, 4000);
    const auto x = fl::arange<double>(n + 2) / n;
    const f64 start = 1 + 0.2 * fl::exp(-200 * fl::square(x - 0.05)) + 0.05 * fl::sin(30 * x);
    return [=] {
        const double g = 9.81, dt_dx = 0.2;
        const slice left(-1), right(1, {}), inner(1, -1);
        f64 h = start, q = fl::zeros_like(h);
        for (int step = 0; step < steps; ++step) {
            h(0) = h(1);
            q(0) = -q(1);
            h(-1) = h(-2);
            q(-1) = -q(-2);
            const f64 flux = q * q / h + g / 2 * h * h;
            const f64 h_half = 0.5 * (h(left) + h(right)) - dt_dx / 2 * (q(right) - q(left));
            const f64 q_half = 0.5 * (q(left) + q(right)) - dt_dx / 2 * (flux(right) - flux(left));
            const f64 flux_half = q_half * q_half / h_half + g / 2 * h_half * h_half;
            h(inner) -= dt_dx * (q_half(right) - q_half(left));
            q(inner) -= dt_dx * (flux_half(right) - flux_half(left));
        }
        return mean_square(q);
    };
}

// Trains a network of one hidden layer by gradient descent with momentum, until the host sees a small loss.
run network() {
    const int n = pick(64, 4096, 65536), width = pick(8, 64, 128);
    const double goal = 1e-4 * pick(600, 75, 50);
    const f32 x = noise({n, 16}, 1), y = fl::sin(fl::matmul(x, noise({16, 4}, 2, -0.5F, 0.5F)));
    const f32 first = noise({16, width}, 3, -0.5F, 0.5F), second = noise({width, 4}, 4, -0.125F, 0.125F);
    return [=] {
        const auto descend = [](f32& parameter, f32& velocity, const auto& gradient) {
            velocity = 0.9 * velocity - 0.05 * gradient;
            parameter += velocity;
        };
        f32 w1 = first, b1 = fl::zeros<float>(width), w2 = second, b2 = fl::zeros<float>(4);
        f32 vw1 = fl::zeros_like(w1), vb1 = b1, vw2 = fl::zeros_like(w2), vb2 = b2;
        for (int epoch = 0; epoch < 2000; ++epoch) {
            const f32 hidden = fl::tanh(fl::matmul(x, w1) + b1);
            const f32 error = fl::matmul(hidden, w2) + b2 - y;
            const f32 back = fl::matmul(error, fl::transpose(w2)) * (1 - hidden * hidden);
            descend(w2, vw2, fl::matmul(fl::transpose(hidden), error) / n);
            descend(b2, vb2, fl::mean(error, 0));
            descend(w1, vw1, fl::matmul(fl::transpose(x), back) / n);
            descend(b1, vb1, fl::mean(back, 0));
            if (fl::item(fl::mean(error * error)) < goal)
                break;
        }
        return mean_square(w2);
    };
}

/// The checksums of two libraries may differ by `tolerance` of their size.
statement row_of(const char* name, run (*make)(), double tolerance) {
    return {name, [=](trial& t) {
                current = &t;
                t.tolerance = tolerance;
                t.measure_program(make());
            }};
}

} // namespace

std::span<const statement> all_programs() {
    constexpr double in_double = 1e-9, in_float = 1e-4;
    static const statement programs[] = {
        row_of("euler2d", euler2d, in_double),
        row_of("cg", cg, in_double),
        row_of("adi", adi, in_double),
        row_of("md", md, in_float),
        row_of("ensemble", ensemble, in_double),
        row_of("grayscott", grayscott, in_float),
        row_of("lbm", lbm, in_float),
        row_of("multigrid", multigrid, in_double),
        row_of("acoustic", acoustic, in_float),
        row_of("heston", heston, in_float),
        row_of("shallow", shallow, in_double),
        row_of("network", network, in_float),
    };
    return programs;
}

} // namespace bench
