// Records: the elements, such as a pixel's channels, that one point writes side by side.
#pragma once

#include "schedule/schedule.hpp"

namespace fusel::detail {

/// The stores of each record of several fields that adjoins the next one along `v`, by rising address.
std::vector<std::vector<std::size_t>> records_along(const kernel& k, variable v);

/// Adds an `exchange` for each record that a thread cannot write at once, as far as local memory allows.
void exchange_records(const kernel& k, schedule& s, variable v, const device_profile& profile);

} // namespace fusel::detail
