#include "driver/choose_device.hpp"

#include "driver/driver_list.hpp"
#include "ir/shapes.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <cstdlib>
#include <tuple>
#include <vector>

namespace fusel::detail {
namespace {

bool has_type(const cl::Device& device, cl_device_type type) {
    return (device.getInfo<CL_DEVICE_TYPE>() & type) != 0;
}

std::string platform_of(const cl::Device& device) {
    return cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>();
}

bool matches(const cl::Device& device, std::size_t index, const std::string& wanted) {
    if (boost::iequals(wanted, "gpu") || boost::iequals(wanted, "cpu"))
        return has_type(device, boost::iequals(wanted, "gpu") ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU);
    if (!wanted.empty() && wanted.size() <= 2 && wanted.find_first_not_of("0123456789") == std::string::npos)
        return std::stoul(wanted) == index; // a longer number is part of a name, such as 4090
    const std::string maker =
        cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_VENDOR>();
    return boost::icontains(fmt::format("{} {} {}", name_of(device), platform_of(device), maker), wanted);
}

/// First come the devices with all that kernels use, then GPUs, then those with memory of their own.
auto class_of(const cl::Device& device) {
    const bool is_complete = device.getInfo<CL_DEVICE_VERSION>() >= "OpenCL 1.2" &&
                             device.getInfo<CL_DEVICE_PROFILE>() == "FULL_PROFILE";
    cl_bool shares_memory = CL_FALSE;
    device.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &shares_memory);
    return std::tuple(is_complete, is_gpu(device), shares_memory == CL_FALSE);
}

auto merit_of(const cl::Device& device) {
    return std::pair(class_of(device), std::int64_t{device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()} *
                                           device.getInfo<CL_DEVICE_MAX_CLOCK_FREQUENCY>());
}

/// Whether a work-item is one lane of the hardware's vectors. So it is on a CPU that gives it no vectors of
/// its own, such as Mesa's llvmpipe. PoCL reports that only where the hardware has none.
bool runs_in_lanes(const cl::Device& device) {
    return is_gpu(device) || (device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>() == 1 && !is_pocl(device));
}

int warp_of(const cl::Device& device) {
    constexpr cl_device_info preferred_group_multiple = 0x1067; // from OpenCL 3.0 on
    constexpr cl_device_info amd_wavefront_width = 0x4043;
    std::size_t threads = 0;
    if (device.getInfo(preferred_group_multiple, &threads) != CL_SUCCESS) {
        cl_uint wavefront = device_profile{}.warp;
        device.getInfo(amd_wavefront_width, &wavefront);
        threads = wavefront;
    }
    return static_cast<int>(std::bit_floor(std::clamp<std::size_t>(threads, 8, 64)));
}

} // namespace

void throw_driver_error(cl_int status, std::string_view doing) {
    fail<device_error>("{} failed with OpenCL error {}{}", doing, status,
                       is_out_of_memory(status) ? " (out of memory or resources)" : "");
}

std::string environment(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

bool is_gpu(const cl::Device& device) {
    return has_type(device, CL_DEVICE_TYPE_GPU);
}

bool are_alike(const cl::Device& a, const cl::Device& b) {
    return class_of(a) == class_of(b) && platform_of(a) == platform_of(b);
}

std::string name_of(const cl::Device& device) {
    return device.getInfo<CL_DEVICE_NAME>();
}

device_description description_of(const cl::Device& device) {
    return {name_of(device),
            platform_of(device),
            device.getInfo<CL_DRIVER_VERSION>(),
            is_gpu(device),
            static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
            static_cast<std::int64_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>())};
}

bool is_pocl(const cl::Device& device) {
    return boost::contains(platform_of(device), "Portable Computing Language");
}

bool is_oclgrind(const cl::Device& device) {
    return boost::contains(platform_of(device), "Oclgrind");
}

bool has_double(const cl::Device& device) {
    return boost::contains(device.getInfo<CL_DEVICE_EXTENSIONS>(), "cl_khr_fp64");
}

bool can_round_division(const cl::Device& device) {
    return (device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
}

std::vector<cl::Device> usable_devices() {
    std::vector<cl::Device> all;
    for (const cl::Platform& platform : all_platforms()) {
        std::vector<cl::Device> devices;
        platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
        std::ranges::copy_if(devices, std::back_inserter(all), [](const cl::Device& device) {
            return device.getInfo<CL_DEVICE_AVAILABLE>() != 0 &&
                   device.getInfo<CL_DEVICE_ENDIAN_LITTLE>() != 0 &&
                   device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() != 0;
        });
    }
    return all;
}

cl::Device choose_device(const std::string& wanted, std::string_view asker) {
    const std::vector<cl::Device> devices = usable_devices();
    if (devices.empty())
        fail<device_error>(
            "no OpenCL device was found. Install your GPU's OpenCL driver, or PoCL to run on the CPU: "
            "on Debian and Ubuntu, `apt install pocl-opencl-icd`");
    std::vector<cl::Device> candidates;
    std::string listing;
    for (std::size_t i = 0; i < devices.size(); ++i) {
        if (matches(devices[i], i, wanted))
            candidates.push_back(devices[i]);
        listing += fmt::format("\n  {}: {} ({}, {})", i, name_of(devices[i]),
                               is_gpu(devices[i]) ? "gpu" : "cpu", platform_of(devices[i]));
    }
    if (candidates.empty())
        fail<device_error>("{}: {:?} matches none of the devices:{}", asker, wanted, listing);
    return *std::ranges::max_element(candidates, {}, merit_of);
}

device_profile profile_of(const cl::Device& device) {
    const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
    const std::string platform = platform_of(device);
    device_profile limits;
    limits.max_group = static_cast<int>(
        std::bit_floor(std::min<std::size_t>({device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                              device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>().at(0), 1024})));
    // NVIDIA's driver keeps a few bytes of what it reports for itself.
    limits.local_bytes =
        static_cast<int>(std::min<cl_ulong>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>() - 64, 1 << 20));
    limits.argument_bytes =
        static_cast<int>(std::min<std::size_t>(device.getInfo<CL_DEVICE_MAX_PARAMETER_SIZE>(), 1 << 20));
    // A server's cache is shared by many cores and tenants, so no more than this of it is counted on. Some
    // drivers report none.
    limits.cache_bytes = static_cast<std::int64_t>(
        std::clamp<cl_ulong>(device.getInfo<CL_DEVICE_GLOBAL_MEM_CACHE_SIZE>(), 256 << 10, 32 << 20));
    limits.vector_bytes = 4 * static_cast<int>(device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>());
    limits.memory_bytes = static_cast<std::int64_t>(std::min(
        device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>(), 16 * device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()));
    limits.has_fma = (device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_FMA) != 0;
    limits.has_double = has_double(device);
    limits.has_deep_stacks = has_type(device, CL_DEVICE_TYPE_CPU) && !runs_in_lanes(device);
    limits.keeps_subnormals = (device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_DENORM) != 0;
    limits.rounds_division = can_round_division(device);
    limits.has_long_atomics = boost::contains(extensions, "cl_khr_int64_base_atomics");
    cl_uint generation = 0;
    if (boost::contains(platform, "NVIDIA CUDA"))
        device.getInfo(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, &generation);
    limits.has_ptx = limits.shuffles = generation >= 7;
    if (generation != 0) // NVIDIA reports a first-level cache of 32 KiB for each compute unit
        limits.cache_bytes = std::min<std::int64_t>(6 * limits.cache_bytes, 32 << 20);
    else if (runs_in_lanes(device) && !is_oclgrind(device))
        limits.warp = warp_of(device);
    limits.matrix_cores = generation >= 9;
    limits.groups_progress = limits.has_ptx || has_type(device, CL_DEVICE_TYPE_CPU);
    limits.pocl = is_pocl(device);
    limits.intel_cpu =
        has_type(device, CL_DEVICE_TYPE_CPU) && boost::contains(extensions, "cl_intel_vec_len_hint");
    limits.folds_zeros = boost::contains(platform_of(device), "rusticl");

    const std::string family = environment("FUSEL_SCHEDULE");
    if (!family.empty() && family != "cpu" && family != "gpu")
        fail<device_error>("FUSEL_SCHEDULE={} is neither cpu nor gpu", family);
    return tuned_for(limits, family.empty() ? runs_in_lanes(device) : family == "gpu",
                     static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()));
}

} // namespace fusel::detail
