// Pictures, as arrays of shape (height, width, 3) with red, green and blue between 0 and 1.
#pragma once

#include "support.hpp"

#include <cstdint>
#include <fstream>
#include <string>

/// Blue at -1, white at 0 and red at 1.
auto blue_to_red(const fl::array_like auto& level) {
    return fl::stack(fl::bundle(1 + fl::minimum(level, 0), 1 - fl::abs(level), 1 - fl::maximum(level, 0)),
                     -1);
}

void write_ppm(const fl::array_like auto& image, const std::string& path) {
    const auto bytes = fl::to_vector(fl::cast<std::uint8_t>(255 * image));
    std::ofstream file(path, std::ios::binary);
    file << fmt::format("P6\n{} {}\n255\n", image.shape()[1], image.shape()[0])
         << std::string(bytes.begin(), bytes.end()) << std::flush;
    require(file.good(), "cannot write " + path);
}
