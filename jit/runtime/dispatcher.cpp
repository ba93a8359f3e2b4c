#include "runtime/dispatcher.hpp"

#include "calls/blas.hpp"
#include "driver/counters.hpp"

#include <fmt/format.h>

namespace fusel::detail {
namespace {

/// The host runs at most twice this many launches ahead, or a driver's queue would grow without bound.
constexpr std::int64_t launches_per_milestone = 512;

} // namespace

dispatcher::~dispatcher() {
    if (used_blas_)
        forget_blas_programs();
}

std::shared_ptr<fourier_plan> dispatcher::transform_for(const fourier_job& job) {
    return transforms_.get(job, 0, [&] { return plan_fourier(job, queue_.handle(), profile_); });
}

void dispatcher::prepare(const launch& step) {
    if (step.fourier)
        transform_for(*step.fourier);
    if (step.is_tail)
        std::call_once(has_count_, [this] {
            std::uint32_t zero = 0;
            count_ = pooled_buffer(create<cl::Buffer>("allocating a counter", context_,
                                                      cl_mem_flags{CL_MEM_COPY_HOST_PTR}, sizeof zero,
                                                      static_cast<void*>(&zero)));
        });
}

bool dispatcher::enqueue_in_library(const launch& step, const operands& with) {
    const std::shared_ptr<fourier_plan> transform = step.fourier ? transform_for(*step.fourier) : nullptr;
    const std::scoped_lock lock(mutex_);
    if (transform != nullptr) {
        enqueue_fourier(*transform, with.buffer_of(step.arguments[0])->handle,
                        with.buffer_of(step.arguments[1])->handle, queue_, pool_);
    } else {
        const gemm_call& call = *step.gemm;
        const std::tuple shape(call.type, call.rows, call.columns, call.depth);
        if (refused_by_blas_.contains(shape))
            return false;
        small_vector<cl_mem> arguments;
        for (const kernel_argument& argument : step.arguments) {
            const device_buffer* buffer = with.buffer_of(argument);
            arguments.push_back(buffer != nullptr ? buffer->handle() : nullptr);
        }
        used_blas_ = true;
        if (!enqueue_gemm(call, {arguments.data(), arguments.size()}, queue_, pool_)) {
            refused_by_blas_.insert(shape);
            return false;
        }
    }
    process_counters.launches.fetch_add(1, std::memory_order_relaxed);
    return true;
}

void dispatcher::enqueue(const executable& ready, const launch& step, const operands& with) {
    if (!(step.fourier || step.gemm) || !enqueue_in_library(step, with)) {
        small_vector<argument_value, 32> arguments;
        for (const kernel_argument& argument : step.arguments)
            arguments.push_back(argument.from == kernel_argument::source::count ? argument_value(count_.get())
                                                                                : with.value_of(argument));
        enqueue(ready.kernel_of(step), {arguments.data(), arguments.size()}, step.groups, step.group_size,
                [&] { return with_origin(step.summary, with.origin); });
    }
    if (step.staged == nullptr)
        start();
}

void dispatcher::start() {
    check(queue_.flush(), "running a kernel");
}

void dispatcher::enqueue(built_kernel& kernel, std::span<const argument_value> arguments, std::size_t groups,
                         std::size_t group_size, const std::function<std::string()>& summary) {
    static_assert(std::endian::native == std::endian::little,
                  "narrow arguments are the first bytes of wide ones");
    const std::scoped_lock lock(mutex_);
    // In a loop most arguments stay the same, and setting one is a call into the driver.
    for (cl_uint position = 0; position < arguments.size(); ++position) {
        const auto& [identity, buffer, bytes] = arguments[position];
        if (position < kernel.arguments.size() && kernel.arguments[position] == identity)
            continue;
        check(clSetKernelArg(kernel.handle(), position, bytes,
                             buffer != nullptr ? static_cast<const void*>(&buffer) : &identity),
              "setting a kernel's argument");
        (position < kernel.arguments.size() ? kernel.arguments[position] : kernel.arguments.emplace_back()) =
            identity;
    }
    cl::Event reached;
    const bool is_milestone = ++launches_ % launches_per_milestone == 0;
    const std::size_t threads = groups * group_size;
    const auto describe = [&] {
        return activity{
            "kernel", kernel.formula,
            fmt::format("{}: {} x {} work-items; {}", kernel.name, groups, group_size, summary())};
    };
    check(queue_.submit(is_milestone ? &reached : nullptr, describe, clEnqueueNDRangeKernel, kernel.handle(),
                        1, nullptr, &threads, &group_size),
          "launching a kernel");
    process_counters.launches.fetch_add(1, std::memory_order_relaxed);
    if (is_milestone)
        if (const cl::Event earlier = std::exchange(milestone_, reached); earlier() != nullptr)
            check(earlier.wait(), "running a kernel");
}

} // namespace fusel::detail
