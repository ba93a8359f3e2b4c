// A graph algorithm, a fractal, and two small exercises for compilers.
#pragma once

#include "common.hpp"

#include <fusel/loops.hpp>

#include <cstdint>
#include <tuple>

namespace npbench {

/// The shortest distances between all pairs of nodes, from the lengths of the edges.
inline fl::array<int> floyd_warshall(fl::array<int> path) {
    for (int k = 0; k < path.shape()[0]; ++k)
        path = fl::minimum(path, path(all, k, newaxis) + path(k));
    return path;
}

/// For each point c = x + iy of a grid, how many steps of z = z^2 + c it takes to leave the disc of radius 2.
inline fl::array<std::int64_t> mandelbrot(const doubles& x, const doubles& y, int steps) {
    const auto c = fl::make_complex(x, y(all, newaxis));
    fl::array z = fl::zeros_like(c);
    fl::array count = fl::zeros<std::int64_t>(c.shape());
    for (int step = 0; step < steps; ++step) {
        const auto inside = fl::abs(z) < 2;
        fl::tie(z, count) = fl::bundle(fl::select(inside, z * z + c, z), count + inside);
    }
    return count;
}

/// The same, but each point stops once it is outside. Returns z there and the steps, or zeros if it stays.
inline auto mandelbrot2(const doubles& x, const doubles& y, int steps) {
    const auto c = fl::make_complex(x, y(all, newaxis));
    const auto inside = [](auto z) { return fl::square(fl::real(z)) + fl::square(fl::imag(z)) <= 4; };
    const auto [z, count] = fl::iterate_while(
        fl::bundle(fl::zeros_like(c), std::int64_t{0}), steps, [&](auto s) { return inside(std::get<0>(s)); },
        [&](auto s) { return fl::bundle(fl::square(std::get<0>(s)) + c, std::get<1>(s) + 1); });
    return fl::eval(fl::bundle(fl::select(inside(z), 0, z), fl::select(inside(z), 0, count)));
}

inline doubles go_fast(const doubles& a) {
    return a + fl::sum(fl::tanh(fl::diagonal(a)));
}

inline fl::array<std::int64_t> compute(const fl::array<std::int64_t>& x, const fl::array<std::int64_t>& y,
                                       int a, int b, int c) {
    return fl::clip(x, 2, 10) * a + y * b + c;
}

} // namespace npbench
