// The cost model. It decides between recomputing a value and storing it, and how large a block a thread
// takes. It need only rank plans that differ by a good factor, so it knows bytes, instructions and launches,
// and little else.
#pragma once

#include "schedule/schedule.hpp"

#include <vector>

namespace fusel::detail {

/// In microseconds.
struct estimate {
    double launch = 0;
    double memory = 0;
    double misses = 0;     ///< the part of `memory` that is more than reading and writing each element once
    double arithmetic = 0; ///< loads from the caches included
    double source = 0;     ///< a share of the wait for the driver, which only a very long kernel feels

    /// Memory and arithmetic overlap, but never perfectly.
    [[nodiscard]] double total() const {
        return launch + source + std::max(memory, arithmetic) + std::min(memory, arithmetic) / 4;
    }
};

double launch_time(const device_profile& profile);

/// The instructions that a kernel spends on each of its values, over the whole launch.
std::vector<double> instructions_by_value(const kernel& k, const schedule& s, const device_profile& profile);

estimate estimate_of(const kernel& k, const schedule& s, const device_profile& profile);

/// Under the schedule that it would get.
estimate estimate_of(kernel k, const device_profile& profile);

/// The instructions for one evaluation of `roots`, if neighbouring lanes or threads differ in `fast`.
double instructions_of(const kernel& k, const value_list& roots, variable fast,
                       const device_profile& profile);

} // namespace fusel::detail
