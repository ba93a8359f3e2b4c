// What there is to plan for: this machine's devices and its cache, and profiles of devices that it may lack.
#pragma once

#include "ir/profile.hpp"

#include <map>
#include <string>

namespace fusel::detail::tool {

const std::map<std::string, device_profile>& named_profiles();

std::string show_devices(bool in_json);
std::string show_cache(bool in_json);
/// Says what was removed.
std::string clear_cache(bool in_json);

} // namespace fusel::detail::tool
