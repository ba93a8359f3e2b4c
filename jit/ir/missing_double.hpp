// What a device without double cannot do. The runtime adds the line of the statement.
#pragma once

#include <fusel/error.hpp>

#include <fmt/core.h>

#include <string_view>

namespace fusel::detail {

class missing_double : public device_error {
public:
    explicit missing_double(std::string_view operation)
        : device_error(fmt::format("{}: needs double, which this device does not support", operation)) {}
};

} // namespace fusel::detail
