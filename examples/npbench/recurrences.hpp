// Sweeps in which each element needs the one before it.
#pragma once

#include "common.hpp"

#include <fusel/linalg.hpp>
#include <fusel/loops.hpp>

#include <cmath>
#include <cstdint>
#include <tuple>

namespace npbench {

/// Peaceman and Rachford's implicit steps of diffusion, inside a border of ones.
/// `rx` and `ry` are the diffusion numbers of half a step, along each axis.
inline doubles adi(doubles u, int steps, double rx, double ry) {
    const auto half_step = [&](int axis, double along, double across) {
        const auto beside = fl::shift(u, 1, 1 - axis) + fl::shift(u, -1, 1 - axis);
        u = fl::linalg::solve_tridiagonal(-along, 1 + 2 * along, -along, u + across * (beside - 2 * u), axis);
    };
    u -= 1;
    for (int step = 0; step < steps; ++step) {
        half_step(0, rx, ry);
        half_step(1, ry, rx);
    }
    return u + 1;
}

/// A weather model's implicit vertical advection. `w` is staggered along the first axis.
inline doubles vadv(const doubles& tendency, const doubles& stage, const doubles& w, const doubles& u,
                    const doubles& forcing, double rate) {
    const auto upper = fl::shift(0.125 * (w(fl::slice(1, {})) + w(fl::slice(-1))), -1, 2);
    const auto lower = -fl::shift(upper, 1, 2);
    const auto rhs = rate * u + forcing + tendency - lower * (fl::shift(stage, 1, 2) - stage) -
                     upper * (fl::shift(stage, -1, 2) - stage);
    return rate * (fl::linalg::solve_tridiagonal(lower, rate - lower - upper, upper, rhs) - u);
}

/// Gauss-Seidel sweeps of the mean of nine points.
inline doubles seidel_2d(doubles a, int steps) {
    const auto three = [&](int i) { return a(i, lo) + a(i, in) + a(i, hi); };
    for (int step = 0; step < steps; ++step)
        for (int i = 1; i < a.shape()[0] - 1; ++i)
            a(i, in) = fl::running_fold(
                three(i - 1) + a(i, in) + a(i, hi) + three(i + 1), a(i, 0),
                [](auto left, auto others) { return (1.0 / 9) * (left + others); }, 0);
    return a;
}

/// Deriche's smoothing: a recursive filter of second order, run both ways along each axis.
inline doubles deriche(doubles image, double alpha) {
    const double e = std::exp(-alpha), k = (1 - e) * (1 - e) / (1 + alpha * e - 1 / (e * e));
    const auto feedback = [b1 = std::exp2(-alpha), b2 = -e * e](auto y, auto x) {
        return std::tuple(x + b1 * std::get<0>(y) + b2 * std::get<1>(y), std::get<0>(y));
    };
    for (const int axis : {1, 0}) {
        const auto filter = [&](const auto& x) {
            return std::get<0>(fl::running_fold(x, std::tuple(0.0, 0.0), feedback, axis));
        };
        const auto past = image + e * (alpha - 1) * fl::shift(image, 1, axis);
        const auto future = e * (alpha + 1) * fl::shift(image, -1, axis) - e * e * fl::shift(image, -2, axis);
        image = k * (filter(past) + fl::flip(filter(fl::flip(future, axis)), axis));
    }
    return image;
}

/// The most base pairs that each stretch [i, j] of an RNA can form. Bases pair if they add up to 3.
inline fl::array<int> nussinov(const fl::array<int>& bases) {
    const auto n = bases.size();
    // The same scores twice: by j - i, and then by i or by j.
    fl::array<int> from = fl::zeros<int>({n, n}), to = from;
    for (int d = 2; d < n; ++d) {
        const fl::slice i(n - d), j(d, {}), shorter(d);
        const auto paired = from(d - 2, fl::slice(1, n - d + 1)) + (bases(i) + bases(j) == 3);
        from(d, i) = fl::maximum(paired, fl::max(from(shorter, i) + fl::flip(to(shorter, j), 0), 0));
        to(d, j) = from(d, i);
    }
    const auto span = fl::arange(n) - fl::arange(n)(all, newaxis);
    return fl::take_along_axis(fl::transpose(from), fl::maximum(span, 0), 1);
}

/// CRC-16/X-25, a bit at a time, with the two bytes of the result swapped.
inline fl::array<int> crc16(const fl::array<std::uint8_t>& data) {
    const auto absorb = [](auto crc, auto byte) {
        crc = crc ^ byte;
        for (int bit = 0; bit < 8; ++bit)
            crc = (crc >> 1) ^ ((crc & 1) * 0x8408);
        return crc;
    };
    const auto crc = fl::fold(data, 0xFFFF, absorb, 0, fl::keepdims) ^ 0xFFFF;
    return ((crc & 0xFF) << 8) | (crc >> 8);
}

} // namespace npbench
