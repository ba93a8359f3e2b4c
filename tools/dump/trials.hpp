// The trials of a device: one for each kind of kernel, against values that the host works out.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fusel::detail::tool {

struct device_trial {
    std::string_view name;
    /// Throws if the device fails it, and otherwise says how long it took there.
    std::function<std::string()> run;
};

std::vector<device_trial> device_trials();

/// Throws unless each element of `got` is within `tolerance` of the one in `expected`.
void require_values(std::string_view what, std::span<const double> got, std::span<const double> expected,
                    double tolerance);

} // namespace fusel::detail::tool
