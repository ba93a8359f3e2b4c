#include "driver.hpp"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <numeric>
#include <sstream>

namespace {

const support::pretence* pretended = nullptr;

/// The references that this program holds to OpenCL objects. The driver's own counts will not do, since its
/// threads let go of a command's queue and buffers some time after the command has completed.
class reference_ledger {
public:
    void open(const void* object, std::size_t bytes = 0, std::uintptr_t host = 0) {
        const std::scoped_lock lock(mutex_);
        for (const auto& [other, each] : held_)
            if (host != 0 && each.host != 0 && host < each.host + each.bytes && each.host < host + bytes)
                ++overlaps;
        held_[object] = {1, bytes, host};
    }

    /// Returns the new count. An object that was not opened is not followed.
    int add(const void* object, int references) {
        const std::scoped_lock lock(mutex_);
        const auto found = held_.find(object);
        const int count = found == held_.end() ? 0 : found->second.references += references;
        if (count == 0)
            held_.erase(object);
        return count;
    }

    std::size_t bytes() {
        const std::scoped_lock lock(mutex_);
        std::size_t total = 0;
        for (const auto& [object, each] : held_)
            total += each.bytes;
        return total;
    }

    void clear() {
        const std::scoped_lock lock(mutex_);
        held_.clear();
        overlaps = 0;
    }

    std::atomic<int> overlaps = 0;

private:
    struct entry {
        int references;
        std::size_t bytes;
        std::uintptr_t host;
    };
    std::mutex mutex_;
    std::map<const void*, entry> held_;
};

// Never destroyed, since global arrays release their buffers at exit.
reference_ledger& buffers() {
    static auto* const ledger = new reference_ledger;
    return *ledger;
}
reference_ledger& queues() {
    static auto* const ledger = new reference_ledger;
    return *ledger;
}

std::atomic<int> calls_inside = 0;
std::atomic<int> calls_overlapping = 0;

/// Notes whether another thread is in a call to a queue meanwhile.
template <class Call>
cl_int alone(Call call) {
    calls_overlapping += calls_inside++ != 0 ? 1 : 0;
    const cl_int status = call();
    --calls_inside;
    return status;
}

std::string text_from(auto query, auto... question) {
    std::size_t size = 0;
    query(question..., 0, nullptr, &size);
    std::string text(size, '\0');
    query(question..., size, text.data(), nullptr);
    return text;
}

cl_int pretend(cl_uint question, std::size_t room, void* answer, std::size_t* size) {
    const std::string& bytes = pretended->answers.at(question);
    if (answer != nullptr)
        std::memcpy(answer, bytes.data(), std::min(room, bytes.size()));
    if (size != nullptr)
        *size = bytes.size();
    return CL_SUCCESS;
}

/// Whether the pretence has an answer to `question`, and `wanted` is more.
bool exceeds(cl_device_info question, std::uint64_t wanted) {
    if (pretended == nullptr || !pretended->answers.contains(question))
        return false;
    std::uint64_t limit = 0;
    pretended->answers.at(question).copy(reinterpret_cast<char*>(&limit), sizeof limit);
    return wanted > limit;
}

cl_int verdict_on_launch(cl_command_queue queue, cl_kernel kernel, std::size_t threads) {
    cl_device_id device = nullptr;
    cl_ulong local = 0;
    cl_uint arguments = 0;
    clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, nullptr);
    clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local, &local, nullptr);
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, nullptr);
    if (threads > pretended->kernel_group_size || exceeds(CL_DEVICE_MAX_WORK_GROUP_SIZE, threads))
        return CL_INVALID_WORK_GROUP_SIZE;
    if (exceeds(CL_DEVICE_LOCAL_MEM_SIZE, local) || exceeds(CL_DEVICE_MAX_PARAMETER_SIZE, 8UL * arguments))
        return CL_OUT_OF_RESOURCES;
    ++pretended->unflushed_launches;
    return pretended->good_launches-- == 0 ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_SUCCESS;
}

template <class Function>
Function* next(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

} // namespace

// A definition in the program comes before the one in the loader.
#define REAL(function) next<decltype(function)>(#function)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info question, size_t room, void* answer,
                       size_t* size) {
    if (pretended == nullptr || !pretended->answers.contains(question))
        return REAL(clGetDeviceInfo)(device, question, room, answer, size);
    return pretend(question, room, answer, size);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info question, size_t room, void* answer,
                         size_t* size) {
    if (pretended == nullptr || !pretended->answers.contains(question))
        return REAL(clGetPlatformInfo)(platform, question, room, answer, size);
    return pretend(question, room, answer, size);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host, cl_int* status) {
    if (exceeds(CL_DEVICE_MAX_MEM_ALLOC_SIZE, bytes)) {
        *status = CL_INVALID_BUFFER_SIZE;
        return nullptr;
    }
    if (pretended != nullptr && buffers().bytes() + bytes > pretended->memory_bytes) {
        *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return nullptr;
    }
    cl_mem buffer = REAL(clCreateBuffer)(context, flags, bytes, host, status);
    if (pretended != nullptr && buffer != nullptr)
        buffers().open(buffer, bytes,
                       (flags & CL_MEM_USE_HOST_PTR) != 0 ? reinterpret_cast<std::uintptr_t>(host) : 0);
    return buffer;
}

cl_int clRetainMemObject(cl_mem buffer) {
    buffers().add(buffer, 1);
    return REAL(clRetainMemObject)(buffer);
}

cl_int clReleaseMemObject(cl_mem buffer) {
    buffers().add(buffer, -1);
    return REAL(clReleaseMemObject)(buffer);
}

cl_int clRetainCommandQueue(cl_command_queue queue) {
    queues().add(queue, 1);
    return REAL(clRetainCommandQueue)(queue);
}

cl_int clReleaseCommandQueue(cl_command_queue queue) {
    queues().add(queue, -1);
    return REAL(clReleaseCommandQueue)(queue);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info question,
                                size_t room, void* answer, size_t* size) {
    const cl_int status = REAL(clGetKernelWorkGroupInfo)(kernel, device, question, room, answer, size);
    if (pretended != nullptr && question == CL_KERNEL_WORK_GROUP_SIZE)
        *static_cast<size_t*>(answer) = std::min(*static_cast<size_t*>(answer), pretended->kernel_group_size);
    return status;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t* offset,
                              const size_t* all, const size_t* group, cl_uint count, const cl_event* waits,
                              cl_event* done) {
    static auto* const real = REAL(clEnqueueNDRangeKernel);
    if (pretended != nullptr)
        if (const cl_int status =
                verdict_on_launch(queue, kernel, std::reduce(group, group + axes, 1UL, std::multiplies()));
            status != CL_SUCCESS)
            return status;
    return alone([&] { return real(queue, kernel, axes, offset, all, group, count, waits, done); });
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem to, cl_bool blocks, size_t offset, size_t bytes,
                            const void* data, cl_uint count, const cl_event* waits, cl_event* done) {
    return alone([&] {
        return REAL(clEnqueueWriteBuffer)(queue, to, blocks, offset, bytes, data, count, waits, done);
    });
}

cl_int clFlush(cl_command_queue queue) {
    static auto* const real = REAL(clFlush);
    if (pretended != nullptr)
        pretended->unflushed_launches = 0;
    return real(queue);
}

cl_int clFinish(cl_command_queue queue) {
    return alone([&] { return REAL(clFinish)(queue); });
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id* devices,
                                     const size_t* sizes, const unsigned char** binaries, cl_int* each,
                                     cl_int* status) {
    if (pretended == nullptr || !pretended->refuses_binaries)
        return REAL(clCreateProgramWithBinary)(context, count, devices, sizes, binaries, each, status);
    *status = CL_INVALID_BINARY;
    return nullptr;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      void (*notify)(cl_program, void*), void* data) {
    if (pretended != nullptr && pretended->failing_builds-- > 0)
        return CL_BUILD_PROGRAM_FAILURE;
    if (pretended != nullptr && pretended->on_build &&
        !pretended->on_build(text_from(clGetProgramInfo, program, CL_PROGRAM_SOURCE)))
        return CL_BUILD_PROGRAM_FAILURE;
    const cl_int status = REAL(clBuildProgram)(program, count, devices, options, notify, data);
    // Fusel would build it again with the header, and so hide that opencl/builtins.cpp lacks a function.
    if (status != CL_SUCCESS && options != nullptr && std::strstr(options, "_OPENCL_H_") != nullptr) {
        const std::string log = text_from(clGetProgramBuildInfo, program, devices[0], CL_PROGRAM_BUILD_LOG);
        CHECK_MESSAGE(log.find("error") == std::string::npos, log);
    }
    return status;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace support {

pretence::pretence() {
    static_cast<void>(fl::current_device()); // the default device must not keep the answers
    buffers().clear();
    pretended = this;
}

pretence::~pretence() {
    pretended = nullptr;
}

std::size_t allocated_bytes() {
    return buffers().bytes();
}

int references_to(cl_command_queue queue) {
    return queues().add(queue, 0);
}

int overlapping_buffers() {
    return buffers().overlaps;
}

int overlapping_calls() {
    return calls_overlapping;
}

own_queue::own_queue(cl_command_queue_properties properties)
    : id(fl::opencl::id_of()), context(clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr)),
      queue(clCreateCommandQueue(context, id, properties, nullptr)) {
    REQUIRE(queue != nullptr);
    queues().open(queue);
}

own_queue::~own_queue() {
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

fl::device fresh_device() {
    return fl::opencl::attach(own_queue().queue);
}

scoped_variable::scoped_variable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name))
        before_ = before;
    setenv(name, value.c_str(), 1);
}

scoped_variable::~scoped_variable() {
    before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_);
}

scratch_directory::scratch_directory() {
    std::string name = std::filesystem::temp_directory_path() / "fusel-test-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path = name;
}

scratch_directory::~scratch_directory() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
}

std::vector<std::filesystem::path> files_in(const std::filesystem::path& directory) {
    return {std::filesystem::directory_iterator(directory), {}};
}

std::string contents_of(const std::filesystem::path& file) {
    std::ostringstream text;
    text << std::ifstream(file).rdbuf();
    return text.str();
}

int run_children(const std::string& test_case, int copies) {
    std::vector<std::string> words{"child", "--no-skip", "--minimal", "--test-case=" + test_case};
    const std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(), words[3].data()};
    std::vector<pid_t> children(copies);
    for (pid_t& child : children)
        REQUIRE(posix_spawn(&child, "/proc/self/exe", nullptr, nullptr, arguments.data(), environ) == 0);
    int failures = 0;
    for (const pid_t child : children)
        if (int status = 0; waitpid(child, &status, 0) != child || status != 0)
            ++failures;
    return failures;
}

} // namespace support
