// A driver's threads do not survive a fork, so a child may not call the driver, even to release something.
#pragma once

#include "ir/shapes.hpp"

#include <pthread.h>

namespace fusel::detail {

inline constinit bool in_forked_child = false;

inline void refuse_forked_child() {
    if (in_forked_child) [[unlikely]]
        fail<device_error>("this process was forked from one that had used OpenCL, whose drivers do not "
                           "survive that; fork before the first use of Fusel, or exec in the child");
}

/// Precedes whatever may be the first call of a driver.
inline void watch_for_fork() {
    [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });
    refuse_forked_child();
}

} // namespace fusel::detail
