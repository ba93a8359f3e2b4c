#include "ir/profile.hpp"

namespace fusel::detail {

device_profile tuned_for(device_profile limits, bool gpu, int compute_units) {
    limits.gpu = gpu;
    limits.compute_units = compute_units;
    // A GPU holds this many threads on each unit.
    limits.busy_threads = std::int64_t{compute_units} * (gpu ? 2048 : items_per_core);
    return limits;
}

device_profile miniature(device_profile profile) {
    profile.busy_threads = profile.gpu ? 256 : 8;
    profile.large_work = 128;
    profile.grain = 32;
    profile.cache_bytes = 2048;
    profile.max_group = 64;
    return profile;
}

} // namespace fusel::detail
