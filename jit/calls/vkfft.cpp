#include "calls/fourier.hpp"
#include "ir/shapes.hpp"

#include <algorithm>
#include <clocale>

namespace fusel::detail {
namespace {

/// What VkFFT is told of the device while this thread plans, since it has no settings for that.
struct room_for_vkfft {
    cl::Device device;
    std::size_t threads;
    cl_ulong local_bytes;
    bool fits_any_kernel; ///< the driver compiles each to fit its group, whatever it reports
};
constinit thread_local const room_for_vkfft* offered = nullptr;

cl_int device_info_for_vkfft(cl_device_id device, cl_device_info name, std::size_t size, void* value,
                             std::size_t* size_needed) {
    const cl_int status = clGetDeviceInfo(device, name, size, value, size_needed);
    if (status == CL_SUCCESS && name == CL_DEVICE_LOCAL_MEM_SIZE)
        *static_cast<cl_ulong*>(value) = offered->local_bytes;
    if (status == CL_SUCCESS && name == CL_DEVICE_MAX_WORK_GROUP_SIZE)
        *static_cast<std::size_t*>(value) = offered->threads;
    return status;
}

// An option that no other program gives keeps PoCL from reusing what it built without `forbid_reloads`.
cl_int build_for_vkfft(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                       void(CL_CALLBACK* notify)(cl_program, void*), void* data) {
    const std::string marked = std::string("-DFUSEL ") + (options != nullptr ? options : "");
    return clBuildProgram(program, count, devices, marked.c_str(), notify, data);
}

// A kernel that needs many registers may not fit in the group that VkFFT wrote it for.
cl_kernel kernel_for_vkfft(cl_program program, const char* name, cl_int* status) {
    cl::Kernel kernel(clCreateKernel(program, name, status));
    if (*status == CL_SUCCESS && !offered->fits_any_kernel) {
        const auto sides = kernel.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(offered->device);
        if (sides[0] * sides[1] * sides[2] >
                kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(offered->device) ||
            kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(offered->device) >
                offered->device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()) {
            *status = CL_OUT_OF_RESOURCES;
            return nullptr;
        }
    }
    return std::exchange(kernel(), nullptr);
}

} // namespace
} // namespace fusel::detail

#define clGetDeviceInfo fusel::detail::device_info_for_vkfft
#define clBuildProgram fusel::detail::build_for_vkfft
#define clCreateKernel fusel::detail::kernel_for_vkfft
// VkFFT would switch the whole process to the C locale under its other threads, and then read a freed string
// to switch back. `c_locale` does that for this thread alone.
#define setlocale(category, name) nullptr // NOLINT(readability-identifier-naming)
#define VKFFT_BACKEND 3                   // OpenCL
#include <vkFFT.h>
#undef setlocale
#undef clCreateKernel
#undef clBuildProgram
#undef clGetDeviceInfo

namespace fusel::detail {
namespace {

class c_locale {
public:
    c_locale() = default;
    c_locale(const c_locale&) = delete;
    c_locale& operator=(const c_locale&) = delete;
    ~c_locale() {
        uselocale(before_);
        freelocale(plain_);
    }

private:
    locale_t plain_ = newlocale(LC_ALL_MASK, "C", nullptr);
    locale_t before_ = uselocale(plain_);
};

} // namespace

// VkFFT keeps pointers to the handles and sizes that it is given, and reads them at each run.
class fourier_plan {
public:
    fourier_plan(const fourier_job& job, const cl::CommandQueue& queue, const room_for_vkfft& room)
        : job_(job), device_(queue.getInfo<CL_QUEUE_DEVICE>()()),
          context_(queue.getInfo<CL_QUEUE_CONTEXT>()()),
          bytes_(job.before * job.length * job.after * size_of(job.type)), scratch_bytes_(bytes_) {
        const std::size_t axis = job.after > 1 ? 1 : 0;
        VkFFTConfiguration wanted{};
        wanted.FFTdim = axis + 1;
        wanted.size[0] = job.after;
        wanted.size[axis] = job.length;
        wanted.omitDimension[0] = axis;
        wanted.numberBatches = job.before;
        wanted.doublePrecision = job.type == dtype::c128 ? 1 : 0;
        (job.inverse ? wanted.makeInversePlanOnly : wanted.makeForwardPlanOnly) = 1;
        wanted.useLUT = 1; // or it would use native_sin, which may be of any accuracy
        wanted.device = &device_;
        wanted.context = &context_;
        wanted.buffer = &elements_;
        wanted.bufferSize = &bytes_;
        wanted.isInputFormatted = job.in_place ? 0 : 1;
        wanted.inputBuffer = &input_;
        wanted.inputBufferSize = &bytes_;
        wanted.userTempBuffer = 1;
        wanted.tempBuffer = &scratch_;
        wanted.tempBufferSize = &scratch_bytes_; // it raises this if it pads

        const c_locale for_literals;
        offered = &room;
        const VkFFTResult result = initializeVkFFT(&application_, wanted);
        offered = nullptr;
        check_result(result, "plan");
        const VkFFTPlan& made =
            *(job.inverse ? application_.localFFTPlan_inverse : application_.localFFTPlan);
        needs_scratch_ = made.numAxisUploads[axis] > 1;
    }
    fourier_plan(const fourier_plan&) = delete;
    fourier_plan& operator=(const fourier_plan&) = delete;
    ~fourier_plan() { deleteVkFFT(&application_); }

    void run(const cl::Buffer& input, const cl::Buffer& elements, ordered_queue& queue, buffer_pool& pool) {
        const pooled_buffer scratch =
            needs_scratch_ ? pooled_buffer(pool, static_cast<std::int64_t>(scratch_bytes_)) : pooled_buffer();
        queue.lend({"kernel", "VkFFT"}, [&](cl_command_queue lent) {
            input_ = input();
            elements_ = elements();
            scratch_ = scratch.get().handle();
            VkFFTLaunchParams on{};
            on.commandQueue = &lent;
            check_result(VkFFTAppend(&application_, job_.inverse ? 1 : -1, &on), "run");
        });
    }

private:
    void check_result(VkFFTResult result, const char* doing) const {
        if (result != VKFFT_SUCCESS)
            fail<device_error>("VkFFT failed to {} a transform of length {}, with status {}", doing,
                               job_.length, static_cast<int>(result));
    }

    fourier_job job_;
    cl_device_id device_;
    cl_context context_;
    std::uint64_t bytes_;
    std::uint64_t scratch_bytes_;
    bool needs_scratch_ = false;
    // These change only while the queue is lent, which is to one thread at a time.
    cl_mem input_ = nullptr;
    cl_mem elements_ = nullptr;
    cl_mem scratch_ = nullptr;
    VkFFTApplication application_{};
};

// VkFFT gives a work-group as many elements as local memory holds. PoCL offers megabytes, and keeps some 25
// copies of those elements on its worker's stack. So VkFFT is told of no more than a GPU would have. Where
// its kernels do not build or fit, it is told of less.
std::shared_ptr<fourier_plan> plan_fourier(const fourier_job& job, const cl::CommandQueue& queue,
                                           const device_profile& profile) {
    constexpr std::size_t fewest_threads = 32;
    const cl::Device device = queue.getInfo<CL_QUEUE_DEVICE>();
    room_for_vkfft room{device, device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                        std::min<cl_ulong>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(), 64 << 10),
                        profile.has_ptx};
    for (;; room.threads = std::min<std::size_t>(room.threads, 1024) / 2) {
        room.local_bytes = std::min<cl_ulong>(room.local_bytes, 128 * room.threads);
        try {
            return traced({"compile", "VkFFT"},
                          [&] { return std::make_shared<fourier_plan>(job, queue, room); });
        } catch (const device_error&) {
            if (room.threads <= fewest_threads)
                throw;
        }
    }
}

void enqueue_fourier(fourier_plan& plan, const cl::Buffer& input, const cl::Buffer& result,
                     ordered_queue& queue, buffer_pool& pool) {
    plan.run(input, result, queue, pool);
}

} // namespace fusel::detail
