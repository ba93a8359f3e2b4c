// What a device without double cannot do. The runtime adds the line of the statement.
#pragma once

#include <fusel/error.hpp>

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace fusel::detail {

struct missing_double : device_error {
    explicit missing_double(std::string_view operation, std::string_view place = "")
        : device_error(
              fmt::format("{}: needs double, which this device does not support{}; cast<float> its "
                          "operand, which an integer array, mask * 0.5 or linspace may have made double",
                          operation, place)),
          operation(operation) {}

    std::string operation;
};

} // namespace fusel::detail
