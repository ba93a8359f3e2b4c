// The bytes that a kernel has to move: what its time is held against.
#pragma once

#include "kernel/kernel.hpp"

#include <vector>

namespace fusel::detail {

struct buffer_traffic {
    std::int64_t buffer; ///< numbers the statement's buffers, then its intermediates
    std::int64_t read;
    std::int64_t written;
};

/// One entry for each buffer. An element counts once however often it is touched, as if the caches were
/// perfect. Indices that come from data are taken to be all different.
std::vector<buffer_traffic> traffic_of(const kernel& k);

} // namespace fusel::detail
