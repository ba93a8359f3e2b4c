// Hand-written OpenCL on the device that Fusel uses: the yardsticks.
#pragma once

#include "timing.hpp"

#include <cstdint>

namespace bench {

/// The bytes read and written each second by the fastest of a few plain kernels that copy `count` floats.
[[nodiscard]] double copy_bandwidth(std::int64_t count);

/// The `float` multiply-adds each second of a kernel of `items` work-items that does nothing else.
[[nodiscard]] double multiply_add_rate(std::int64_t items);

struct raw_launcher {
    action enqueue; ///< sets every argument and enqueues the kernel, and does nothing else
    action wait;
};

/// The `small` workload on `count` floats.
[[nodiscard]] raw_launcher raw_small(std::int64_t count);

} // namespace bench
