// Finding a device, and reading its profile.
#pragma once

#include "driver/opencl.hpp"
#include "ir/profile.hpp"

#include <fusel/device.hpp>

#include <string>
#include <vector>

namespace fusel::detail {

/// The value of an environment variable, or nothing.
std::string environment(const char* name);

std::vector<cl::Device> usable_devices();
/// The best of the devices that `wanted` names, which is any if it is empty. `asker` is for the error.
cl::Device choose_device(const std::string& wanted, std::string_view asker);

bool is_gpu(const cl::Device& device);
/// Whether they are of one platform and one kind. An integrated GPU is not like a discrete one.
bool are_alike(const cl::Device& a, const cl::Device& b);
std::string name_of(const cl::Device& device);
device_description description_of(const cl::Device& device);
bool is_pocl(const cl::Device& device);
bool is_oclgrind(const cl::Device& device);
bool has_double(const cl::Device& device);
/// Whether it has the build option that rounds float division and sqrt correctly.
bool can_round_division(const cl::Device& device);

/// FUSEL_SCHEDULE may ask for the other kind of device's schedules.
device_profile profile_of(const cl::Device& device);

} // namespace fusel::detail
