#pragma once

#include <atomic>
#include <cstdint>

namespace fusel::detail {

struct live_counters {
    std::atomic<std::int64_t> launches;
    std::atomic<std::int64_t> compiles;
    std::atomic<std::int64_t> disk_hits;
    std::atomic<std::int64_t> live_bytes;
    std::atomic<std::int64_t> peak_bytes;
};

inline constinit live_counters process_counters{};

} // namespace fusel::detail
