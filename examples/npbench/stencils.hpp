// Stencils on regular grids. A step of the first three is two sweeps, and their edges stay fixed.
#pragma once

#include "common.hpp"

#include <tuple>
#include <utility>

namespace npbench {

inline doubles jacobi_1d(doubles a, int steps) {
    doubles b = a;
    for (int sweep = 0; sweep < 2 * steps; ++sweep) {
        b(in) = (1.0 / 3) * (a(lo) + a(in) + a(hi));
        swap(a, b);
    }
    return a;
}

inline doubles jacobi_2d(doubles a, int steps) {
    doubles b = a;
    for (int sweep = 0; sweep < 2 * steps; ++sweep) {
        b(in, in) = 0.2 * (a(in, in) + a(in, lo) + a(in, hi) + a(lo, in) + a(hi, in));
        swap(a, b);
    }
    return a;
}

inline doubles heat_3d(doubles a, int steps) {
    doubles b = a;
    for (int sweep = 0; sweep < 2 * steps; ++sweep) {
        const auto around =
            a(lo, in, in) + a(hi, in, in) + a(in, lo, in) + a(in, hi, in) + a(in, in, lo) + a(in, in, hi);
        b(in, in, in) = a(in, in, in) + 0.125 * (around - 6 * a(in, in, in));
        swap(a, b);
    }
    return a;
}

/// Maxwell's equations on Yee's staggered grid, driven along one edge by a value of `source` each step.
inline auto fdtd_2d(doubles ex, doubles ey, doubles hz, const doubles& source) {
    const fl::slice head(0, -1), tail(1, {});
    for (int t = 0; t < source.size(); ++t) {
        ey(0) = source(t);
        ey(tail) -= 0.5 * (hz(tail) - hz(head));
        ex(all, tail) -= 0.5 * (hz(all, tail) - hz(all, head));
        hz(head, head) -= 0.7 * (ex(head, tail) - ex(head, head) + ey(tail, head) - ey(head, head));
    }
    return std::tuple(std::move(ex), std::move(ey), std::move(hz));
}

/// A weather model's horizontal diffusion, of fourth order and with limited fluxes. `f` has a halo of two.
inline doubles hdiff(const doubles& f, const doubles& coefficient) {
    const auto core = f(in, in);
    const auto laplacian = 4 * core - (f(lo, in) + f(hi, in) + f(in, lo) + f(in, hi));
    const auto outflow = [](const auto& curvature, const auto& value, int axis) {
        const auto flux = fl::diff(curvature, 1, axis);
        return fl::diff(fl::select(flux * fl::diff(value, 1, axis) > 0, 0, flux), 1, axis);
    };
    return core(in, in) - coefficient * (outflow(laplacian(all, in), core(all, in), 0) +
                                         outflow(laplacian(in, all), core(in, all), 1));
}

/// Navier-Stokes flow of unit density between two walls, periodic along them and pushed by a unit force.
/// Arrays are indexed (y, x). It stops when a step adds no more than `tolerance` of the total flow.
inline auto channel_flow(doubles u, doubles v, doubles p, int sweeps, double h, double dt, double nu,
                         double tolerance) {
    const auto east = [](const doubles& f) { return fl::roll(f(in), -1, 1); };
    const auto west = [](const doubles& f) { return fl::roll(f(in), 1, 1); };
    const auto around = [&](const doubles& f) { return east(f) + west(f) + f(hi) + f(lo); };
    const auto d_dx = [&](const doubles& f) { return (east(f) - west(f)) * (0.5 / h); };
    const auto d_dy = [&](const doubles& f) { return (f(hi) - f(lo)) * (0.5 / h); };
    const auto transport = [&](const doubles& f) {
        return nu / (h * h) * (around(f) - 4 * f(in)) -
               (u(in) * (f(in) - west(f)) + v(in) * (f(in) - f(lo))) * (1 / h);
    };

    double flow = fl::item(fl::sum(u)), before = 0;
    do {
        const doubles source = (d_dx(u) + d_dy(v)) * (1 / dt) - fl::square(d_dx(u)) - fl::square(d_dy(v)) -
                               2 * d_dy(u) * d_dx(v);
        for (int sweep = 0; sweep < sweeps; ++sweep) {
            p(in) = 0.25 * (around(p) - h * h * source);
            fl::tie(p(0), p(-1)) = fl::bundle(p(1), p(-2));
        }
        fl::tie(u(in), v(in)) =
            fl::bundle(u(in) + dt * (transport(u) - d_dx(p) + 1), v(in) + dt * (transport(v) - d_dy(p)));
        before = std::exchange(flow, fl::item(fl::sum(u)));
    } while (flow - before > tolerance * flow);
    return std::tuple(std::move(u), std::move(v), std::move(p));
}

/// The same equations in a closed box. The edges of `u` and `v` stay fixed, and so drive the flow.
inline auto cavity_flow(doubles u, doubles v, doubles p, int steps, int sweeps, double h, double dt,
                        double nu) {
    const auto around = [](const doubles& f) { return f(in, hi) + f(in, lo) + f(hi, in) + f(lo, in); };
    const auto d_dx = [&](const doubles& f) { return (f(in, hi) - f(in, lo)) * (0.5 / h); };
    const auto d_dy = [&](const doubles& f) { return (f(hi, in) - f(lo, in)) * (0.5 / h); };
    const auto transport = [&](const doubles& f) {
        return nu / (h * h) * (around(f) - 4 * f(in, in)) -
               (u(in, in) * (f(in, in) - f(in, lo)) + v(in, in) * (f(in, in) - f(lo, in))) * (1 / h);
    };

    for (int step = 0; step < steps; ++step) {
        const doubles source = (d_dx(u) + d_dy(v)) * (1 / dt) - fl::square(d_dx(u)) - fl::square(d_dy(v)) -
                               2 * d_dy(u) * d_dx(v);
        for (int sweep = 0; sweep < sweeps; ++sweep) {
            p = fl::pad(0.25 * (around(p) - h * h * source), 1, fl::pad_mode::edge);
            p(-1) = 0;
        }
        fl::tie(u(in, in), v(in, in)) =
            fl::bundle(u(in, in) + dt * (transport(u) - d_dx(p)), v(in, in) + dt * (transport(v) - d_dy(p)));
    }
    return std::tuple(std::move(u), std::move(v), std::move(p));
}

} // namespace npbench
