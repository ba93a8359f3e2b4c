// Which device an algorithm is chosen for. Each runs on any other too.
#pragma once

#include "ir/profile.hpp"

#include <optional>

namespace fusel::detail::algebra {

/// That of the current device, unless another is assumed.
device_profile target_profile();

/// Until the end of its scope, this thread builds graphs as for a device that need not be there.
class assumed_profile {
public:
    explicit assumed_profile(const device_profile& profile);
    assumed_profile(const assumed_profile&) = delete;
    assumed_profile& operator=(const assumed_profile&) = delete;
    ~assumed_profile();

private:
    std::optional<device_profile> outer_;
};

} // namespace fusel::detail::algebra
