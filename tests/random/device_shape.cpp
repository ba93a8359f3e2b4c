#include "device_shape.hpp"

#include "driver/opencl.hpp"

#include <fmt/core.h>

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

namespace {

std::optional<fusel::detail::device_profile> imposed;
bool flushes = false;

/// Empty if the device could launch it.
std::string excess_of(const cl::Kernel& kernel, const cl::Device& device, std::size_t group) {
    // A driver may pad each array, which the planner cannot know of.
    constexpr int padding = 64;
    const cl_ulong local = kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device);
    const cl_uint arguments = kernel.getInfo<CL_KERNEL_NUM_ARGS>();
    if (std::cmp_greater(group, imposed->max_group))
        return fmt::format("{} threads", group);
    if (std::cmp_greater(local, imposed->local_bytes + padding))
        return fmt::format("{} bytes of local memory", local);
    return std::cmp_greater(arguments, imposed->most_arguments()) ? fmt::format("{} arguments", arguments)
                                                                  : "";
}

template <class Function>
Function* in_loader(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

} // namespace

// A definition in the program comes before the one in the loader.
#define REAL(function) in_loader<decltype(function)>(#function)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      void (*notify)(cl_program, void*), void* data) {
    if (imposed && !imposed->has_long_atomics &&
        cl::Program(program, true).getInfo<CL_PROGRAM_SOURCE>().find("atom_") != std::string::npos) {
        fmt::print("the device has no long atomics\n");
        return CL_INVALID_OPERATION;
    }
    const std::string all =
        fmt::format("{}{}", options != nullptr ? options : "", flushes ? " -cl-denorms-are-zero" : "");
    return REAL(clBuildProgram)(program, count, devices, all.c_str(), notify, data);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
                              const size_t* all, const size_t* group, cl_uint count, const cl_event* waits,
                              cl_event* done) {
    static auto* const real = REAL(clEnqueueNDRangeKernel);
    if (imposed && axes == 1) { // VkFFT's have three, and follow the driver's own limits
        const cl::Device device = cl::CommandQueue(queue, true).getInfo<CL_QUEUE_DEVICE>();
        if (const std::string excess = excess_of(cl::Kernel(kernel, true), device, group[0]);
            !excess.empty()) {
            fmt::print("the device has no room for {}\n", excess);
            return CL_INVALID_OPERATION;
        }
    }
    return real(queue, kernel, axes, offset, all, group, count, waits, done);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace fuzz {

fusel::detail::device_profile reshaped(fusel::detail::device_profile profile, dice d) {
    if (profile.has_ptx) // which is for warps of 32
        return profile;
    profile.warp = d.pick({8, 16, 32, 64});
    profile.max_group = std::min(profile.max_group, d.pick({64, 256, 1024}));
    profile.local_bytes = std::min(profile.local_bytes, (d.pick({16, 16, 32, 64}) << 10) - 64);
    profile.argument_bytes = std::min(profile.argument_bytes, 1024);
    profile.has_long_atomics &= d.chance(40);
    profile.groups_progress &= d.chance(50);
    return profile;
}

void impose(const fusel::detail::device_profile& profile) {
    use_profile(profile);
    imposed = profile;
}

void flush_subnormals() {
    setenv("FUSEL_CACHE_DIR", "off", 1); // its keys lack the option
    flushes = true;
}

} // namespace fuzz
