#include "program/plans.hpp"

#include "driver/timeline.hpp"

namespace fusel::detail {

std::shared_ptr<const planned> plan_cache::get(const signature& key) {
    return plans_.get(key, key.bytes().size(), [&] {
        auto made = std::make_shared<planned>(
            planned{key, traced({"compile", "plan"}, [&] { return compile(key, profile_); })});
        for (const launch& each : made->steps.launches) {
            made->microseconds += each.microseconds;
            made->calls_library |= each.gemm || each.fourier || each.program != 0;
        }
        return made;
    });
}

void plan_cache::use_profile(const device_profile& profile) {
    profile_ = profile;
    plans_.clear();
}

} // namespace fusel::detail
