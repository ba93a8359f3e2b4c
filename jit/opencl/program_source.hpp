// What a driver builds at one time.
#pragma once

#include "ir/math_mode.hpp"

#include <fmt/core.h>

#include <string>
#include <vector>

namespace fusel::detail {

struct named_kernel {
    std::string name;
    std::string formula;
};

struct program_source {
    std::string text;
    std::vector<named_kernel> kernels;
    math_mode math = math_mode::standard;

    /// The hash of the text, by which programs are cached.
    [[nodiscard]] std::string key() const { return fmt::format("{:016x}", std::hash<std::string>{}(text)); }
};

} // namespace fusel::detail
