#pragma once

#include "nest/frame.hpp"

namespace fusel::detail::nest {

/// Where the updates of a store go in place of its buffer.
struct local_bins {
    val array;
    val copies; ///< of each bin, so that threads seldom contend for one
    val own_copy;
};

/// Those of the kernel that run in its first passes, or the others.
std::vector<store> stores_of(const kernel& k, bool in_pass);

/// Computes and writes them for this unit. `bins` is empty, or has an entry for each store.
void write_stores(frame& f, const std::vector<store>& stores, std::span<const local_bins> bins = {});
/// Stores that follow the passes, with a copy for the interior if the schedule has one.
void write_results(frame& f, const std::vector<store>& results, std::span<const local_bins> bins = {});

/// Runs `body` with empty bins for each store, and then adds them to the buffers.
void with_bins(frame& f, const std::function<void(std::span<const local_bins>)>& body);

/// The atomic that `how` combines by; not `replace`.
builtin atomic_for(update how);

} // namespace fusel::detail::nest
