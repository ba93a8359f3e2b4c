// fusel-dump --check: a report on a device, and its trials. Whatever uses the driver runs in a process of its
// own, so the report goes on after a crash. The caller must not have used a device.
#pragma once

#include "trials.hpp"

#include <chrono>
#include <ostream>

namespace fusel::detail::tool {

/// Prints a line for each as it ends, and stops one that outlasts `patience`. Returns whether all passed.
bool run_trials(std::span<const device_trial> trials, std::chrono::seconds patience, std::ostream& out);

/// `selector` is empty for the default device. Throws if there is no such device.
bool check_device(const std::string& selector, std::ostream& out);

} // namespace fusel::detail::tool
