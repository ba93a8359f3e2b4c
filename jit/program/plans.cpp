#include "program/plans.hpp"

#include "driver/timeline.hpp"
#include "schedule/cost.hpp"

#include <cmath>
#include <numeric>

namespace fusel::detail {
namespace {

double spared_in_series(std::size_t launches, const device_profile& profile) {
    return (profile.gpu ? 0.5 : 0.8) * launch_time(profile) * static_cast<double>(launches);
}

} // namespace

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
    sketches_.clear();
}

double plan_cache::sketched_time_in_series(const signature& key) {
    return *sketches_.get(key, key.bytes().size(), [&] {
        std::optional<std::vector<double>> times;
        try {
            times = traced({"compile", "sketch"}, [&] { return sketch(key, profile_); });
        } catch (const error&) { // its statements have plans of their own
        }
        return std::make_shared<double>(times ? std::reduce(times->begin(), times->end()) -
                                                    spared_in_series(times->size(), profile_)
                                              : HUGE_VAL);
    });
}

double time_in_series(const planned& p, const device_profile& profile) {
    return p.microseconds - spared_in_series(p.steps.launches.size(), profile);
}

std::shared_ptr<const planned> plan_if_possible(const signature& key, plan_cache& plans) {
    try {
        std::shared_ptr<const planned> found = plans.get(key);
        return found->calls_library ? nullptr : found;
    } catch (const error&) {
        return nullptr;
    }
}

} // namespace fusel::detail
