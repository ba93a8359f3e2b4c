#include "linalg/target.hpp"

#include <utility>

namespace fusel::detail::algebra {
namespace {

constinit thread_local std::optional<device_profile> assumed;

} // namespace

device_profile target_profile() {
    return assumed ? *assumed : current_profile();
}

assumed_profile::assumed_profile(const device_profile& profile) : outer_(std::exchange(assumed, profile)) {}

assumed_profile::~assumed_profile() {
    assumed = outer_;
}

} // namespace fusel::detail::algebra
