// A picture of the plane z = 1/2, which cuts five of the seven blocks.
#pragma once

#include "../ppm.hpp"
#include "sbp.hpp"

#include <string>

/// Writes a binary PPM: red where u is positive, blue where it is negative, and grey outside the blocks.
inline void write_picture(const field& u, const std::string& path) {
    constexpr int side = 192; // pixels for each block
    constexpr int none = -1;
    const fl::array<int> layout = {{none, 3, none}, {1, 0, 2}, {none, 4, none}};
    const auto n = u.shape()[1];

    const auto x = fl::indices({3 * side, 3 * side}, 1);
    const auto y = fl::flip(fl::transpose(x), 0);
    const auto nearest = [&](const auto& pixel) { return (pixel % side * (n - 1) + side / 2) / side; };
    const auto block = fl::take(layout, y / side * 3 + x / side);
    const field plane = 0.5 * (u(fl::ellipsis, (n - 1) / 2) + u(fl::ellipsis, n / 2));
    const auto level = fl::take(plane, (block * n + nearest(x)) * n + nearest(y)) / fl::max(fl::abs(plane));

    write_ppm(fl::select((block == none)(fl::ellipsis, fl::newaxis), 0.25, blue_to_red(level)), path);
}
