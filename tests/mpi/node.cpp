// Which device a rank takes, on a node that is all pretence. Its loader cuts OCL_ICD_FILENAMES as CUDA's
// does, and each entry of that list is one device. node.cmake runs the cases.
//
//   node show              prints the list, and the devices of three ranks
//   node load COMMAND...   calls the loader as mpirun does, and runs the command
//   node use COMMAND...    lists the devices through Fusel, and runs the command
#include "driver/opencl.hpp"
#include "mpi/node_device.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <iostream>
#include <string>
#include <vector>

namespace {

std::vector<std::string>& drivers() {
    static std::vector<std::string> loaded = [] {
        std::vector<std::string> names;
        for (char* rest = std::getenv("OCL_ICD_FILENAMES"); rest != nullptr;)
            names.emplace_back(strsep(&rest, ":"));
        return names;
    }();
    return loaded;
}

cl_int reply(const void* bytes, std::size_t count, void* answer, std::size_t* size) {
    if (answer != nullptr)
        std::memcpy(answer, bytes, count);
    if (size != nullptr)
        *size = count;
    return CL_SUCCESS;
}

template <class Handle>
cl_int list_handles(std::size_t count, Handle* handles, cl_uint* found) {
    for (std::size_t i = 0; handles != nullptr && i < count; ++i)
        handles[i] = reinterpret_cast<Handle>(&drivers()[i]);
    if (found != nullptr)
        *found = static_cast<cl_uint>(count);
    return CL_SUCCESS;
}

int show() {
    std::cout << std::getenv("OCL_ICD_FILENAMES") << " ->";
    drivers(); // as MPI_Init may
    try {
        for (int turn = 0; turn < 3; ++turn)
            std::cout << ' ' << drivers()[fusel::detail::mpi::index_on_node(turn)];
    } catch (const fusel::device_error& failure) {
        std::cout << ' ' << failure.what();
    }
    return 0;
}

} // namespace

// A definition in the program comes before that of a library.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

int access(const char* path, int) noexcept {
    return path == std::string("/dev/nvidiactl") && std::getenv("NODE_HAS_NO_GPU") == nullptr ? 0 : -1;
}

cl_int clGetPlatformIDs(cl_uint, cl_platform_id* platforms, cl_uint* found) {
    return list_handles(drivers().empty() ? 0 : 1, platforms, found);
}

cl_int clGetDeviceIDs(cl_platform_id, cl_device_type, cl_uint, cl_device_id* devices, cl_uint* found) {
    return list_handles(drivers().size(), devices, found);
}

cl_int clGetPlatformInfo(cl_platform_id, cl_platform_info, size_t, void* answer, size_t* size) {
    return reply("OpenCL 1.2 ", 12, answer, size);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info question, size_t room, void* answer,
                       size_t* size) {
    const std::string& name = *reinterpret_cast<const std::string*>(device);
    const auto is = [&](const char* kind) { return name.find(kind) != std::string::npos; };
    const auto text = [&](const char* words) { return reply(words, std::strlen(words) + 1, answer, size); };
    const auto number = [&](std::uint64_t value) { return reply(&value, room, answer, size); };
    switch (question) {
    case CL_DEVICE_NAME:
    case CL_DRIVER_VERSION: return text(name.c_str());
    case CL_DEVICE_VERSION: return text(is("old") ? "OpenCL 1.1 " : "OpenCL 3.0 ");
    case CL_DEVICE_PROFILE: return text(is("embedded") ? "EMBEDDED_PROFILE" : "FULL_PROFILE");
    case CL_DEVICE_TYPE: return number(is("cpu") ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_HOST_UNIFIED_MEMORY: return number(is("cpu") || is("integrated") ? CL_TRUE : CL_FALSE);
    default: return number(1);
    }
}

cl_int clRetainDevice(cl_device_id) {
    return CL_SUCCESS;
}

cl_int clReleaseDevice(cl_device_id) {
    return CL_SUCCESS;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) {
    if (argc < 3)
        return show();
    if (argv[1] == std::string("load"))
        drivers();
    else if (fusel::list_devices().empty())
        return 1;
    pid_t child = 0;
    int status = 1;
    if (posix_spawnp(&child, argv[2], nullptr, nullptr, argv + 2, environ) == 0)
        waitpid(child, &status, 0);
    return status == 0 ? 0 : 1;
}
