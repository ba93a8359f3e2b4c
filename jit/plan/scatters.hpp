// How the updates of a put or a scatter are ordered on each kind of device.
#pragma once

#include "ir/profile.hpp"
#include "plan/lower.hpp"
#include "transform/rewrites.hpp"

#include <optional>
#include <span>

namespace fusel::detail {

/// Whether two scatters walk the same positions in the same way, and so can share a kernel.
bool can_scatter_together(const write& a, const write& b);

/// Nothing if no method keeps the last duplicate, and `make_positions_unique` has to run first.
std::optional<scatter_method> choose_scatter_method(std::span<const write> updates,
                                                    const device_profile& profile);

/// Rewrites the updates so that all but the last duplicate are skipped. Returns a table that must be stored
/// before they run, or a weak term.
term make_positions_unique(std::span<write> updates, const device_profile& profile);

/// Whether the device has no atomics for these updates, and they are too many to leave to a few threads. Then
/// `make_runs_unique` has to run first.
bool are_best_sorted(std::span<const write> updates, const device_profile& profile);

/// Rewrites the updates so that those of one position are combined first. Their sort has yet to be planned.
sorted_updates make_runs_unique(std::span<write> updates);

/// Cuts a binned scatter into as many parts as repay the flushing of their bins.
void share_among_groups(kernel& k, const device_profile& profile);

} // namespace fusel::detail
