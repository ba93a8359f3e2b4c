// Plans by signature, with what the cutting of a program asks of them.
#pragma once

#include "driver/once_cache.hpp"
#include "ir/profile.hpp"
#include "plan/plan.hpp"

namespace fusel::detail {

struct planned {
    signature key;
    plan steps;
    double microseconds = 0;
    bool calls_library = false; ///< a sort, a transform or the BLAS, which the cost model does not know
};

class plan_cache {
public:
    explicit plan_cache(const device_profile& profile) : profile_(profile) {}

    std::shared_ptr<const planned> get(const signature& key);
    /// As `sketch` gives it, and infinite if that gives nothing.
    double sketched_time_in_series(const signature& key);
    [[nodiscard]] const device_profile& profile() const { return profile_; }
    void use_profile(const device_profile& profile);

private:
    device_profile profile_;
    once_cache<signature, planned, signature::hasher> plans_{4096};
    once_cache<signature, double, signature::hasher> sketches_{1024};
};

/// Whether VkFFT makes some of its launches.
inline bool has_transform(const plan& steps) {
    return std::ranges::any_of(steps.launches, [](const launch& each) { return each.fourier.has_value(); });
}

/// In a long series a launch costs less than it does alone.
double time_in_series(const planned& p, const device_profile& profile);

/// Null if the planner refuses, or a library would do part of the work.
std::shared_ptr<const planned> plan_if_possible(const signature& key, plan_cache& plans);

} // namespace fusel::detail
