#include "runtime/engine.hpp"

#include "ir/shapes.hpp"
#include "libraries/blas.hpp"
#include "runtime/choose_device.hpp"
#include "runtime/counters.hpp"
#include "runtime/devices.hpp"
#include "runtime/lines.hpp"

#include <algorithm>
#include <forward_list>

namespace fusel::detail {
namespace {

/// The host runs at most twice this many launches ahead, or a driver's queue would grow without bound.
constexpr std::int64_t launches_per_milestone = 512;

} // namespace

engine::engine(const cl::CommandQueue& queue)
    : device_(queue.getInfo<CL_QUEUE_DEVICE>()), context_(queue.getInfo<CL_QUEUE_CONTEXT>()), queue_(queue),
      profile_(profile_of(device_)), pool_(context_, device_, queue_),
      transfers_(context_, queue_, is_gpu(device_)), programs_(context_, device_),
      checks_(context_, transfers_) {}

engine::~engine() {
    drain();
    if (used_blas_)
        forget_blas_programs();
}

void engine::use_profile(const device_profile& profile) {
    profile_ = profile;
    executables_.clear();
}

// A kernel that needs many registers may not fit in a work-group as large as the device's limit. NVIDIA
// reports 256 for every kernel, but compiles each to fit its required size.
std::shared_ptr<engine::executable> engine::prepare(const planning& make_plan) {
    for (device_profile profile = profile_;; profile.max_group /= 2) {
        auto made = std::make_shared<executable>(
            executable{traced({"compile", "plan"}, [&] { return make_plan(profile); }), {}});
        if (!made->steps.launches.empty())
            made->built = programs_.get(made->steps, current_line());
        const auto fits = [&](const launch& step) {
            return step.group_size <= made->built->kernels[step.kernel].largest_group;
        };
        if (profile.has_ptx || profile.max_group == 1 || std::ranges::all_of(made->steps.launches, fits)) {
            std::string().swap(made->steps.source); // frees it
            return made;
        }
    }
}

void engine::run(const signature& key, const bindings& bound, std::span<storage* const> written) {
    const auto compiled = [&](const device_profile& profile) { return compile(key, profile); };
    execute(*executables_.get(key, key.bytes().size(), [&] { return prepare(compiled); }), bound, written);
}

void engine::run(const planning& make_plan, const bindings& bound, const std::source_location& where) {
    const line_scope line(where);
    execute(*prepare(make_plan), bound, {&bound.buffers.back(), 1});
}

void engine::execute(const executable& ready, const bindings& bound, std::span<storage* const> written) {
    const plan& steps = ready.steps;

    small_vector<pooled_buffer> temporaries;
    for (const temporary& wanted : steps.temporaries)
        temporaries.emplace_back(pool_, wanted.bytes);
    std::forward_list<host_loan> loans;
    small_vector<const device_buffer*, 16> buffers;
    for (const storage* operand : bound.buffers)
        buffers.push_back(
            operand->borrowed == nullptr
                ? &operand->memory.get()
                : &loans.emplace_front(*operand, std::span(bound.loads.data(), bound.loads.size())).get());
    for (const pooled_buffer& temporary : temporaries)
        buffers.push_back(&temporary.get());

    drain_at_thread_exit();
    const std::scoped_lock lock(launch_mutex_);
    const open_checks::entry* const checking = steps.checks_indices ? &checks_.at(current_line()) : nullptr;
    for (storage* result : written) {
        if (checking != nullptr)
            result->checks.insert(checking->check);
        for (const storage* operand : bound.buffers)
            if (!operand->checks.empty())
                result->checks.insert(operand->checks);
    }
    for (const launch& step : steps.launches)
        enqueue(step, ready.built->kernels[step.kernel], {buffers.data(), buffers.size()}, bound,
                checking != nullptr ? &checking->record.get() : nullptr);
    for (const auto& [buffer, temporary] : steps.adoptions)
        std::swap(bound.buffers[buffer]->memory, temporaries[temporary - bound.buffers.size()]);
}

void engine::enqueue(const launch& step, built_kernel& kernel, std::span<const device_buffer* const> buffers,
                     const bindings& bound, const device_buffer* fault) {
    static_assert(std::endian::native == std::endian::little,
                  "narrow arguments are the first bytes of wide ones");
    if (step.gemm) {
        used_blas_ = true;
        process_counters.launches.fetch_add(1, std::memory_order_relaxed);
        return enqueue_gemm(step, buffers, queue_, pool_);
    }
    // In a loop most arguments stay the same, and setting one is a call into the driver.
    for (cl_uint position = 0; position < step.arguments.size(); ++position) {
        const kernel_argument& argument = step.arguments[position];
        const void* bytes = &argument.value;
        auto identity = static_cast<std::uint64_t>(argument.value);
        if (argument.from == kernel_argument::source::buffer) {
            bytes = &buffers[argument.value]->handle();
            identity = buffers[argument.value]->serial;
        } else if (argument.from == kernel_argument::source::scalar) {
            bytes = &bound.scalars[argument.value].bits;
            identity = bound.scalars[argument.value].bits;
        } else if (argument.from == kernel_argument::source::fault) {
            bytes = &fault->handle();
            identity = fault->serial;
        }
        if (position < kernel.arguments.size() && kernel.arguments[position] == identity)
            continue;
        check(clSetKernelArg(kernel.handle(), position, argument.bytes, bytes),
              "setting a kernel's argument");
        (position < kernel.arguments.size() ? kernel.arguments[position] : kernel.arguments.emplace_back()) =
            identity;
    }
    cl::Event reached;
    const bool is_milestone = ++launches_ % launches_per_milestone == 0;
    const std::size_t threads = step.groups * step.group_size;
    const auto describe = [&] {
        return activity{"kernel", kernel.formula,
                        fmt::format("{}: {} x {} work-items; {}", kernel.name, step.groups, step.group_size,
                                    step.summary)};
    };
    check(queue_.submit(is_milestone ? &reached : nullptr, describe, clEnqueueNDRangeKernel, kernel.handle(),
                        1, nullptr, &threads, &step.group_size),
          "launching a kernel");
    process_counters.launches.fetch_add(1, std::memory_order_relaxed);
    if (is_milestone)
        if (const cl::Event earlier = std::exchange(milestone_, reached); earlier() != nullptr)
            check(earlier.wait(), "running a kernel");
}

void engine::upload(storage& to, const void* data, std::size_t bytes, std::size_t offset) {
    drain_at_thread_exit();
    transfers_.upload(to.memory.get().handle, data, bytes, offset);
}

void engine::download(const storage& from, std::size_t offset, void* data, std::size_t bytes) {
    transfers_.download(from.memory.get().handle, offset, data, bytes);
    check_indices_behind(from);
}

void engine::check_indices_behind(const storage& read) {
    const std::scoped_lock lock(launch_mutex_);
    checks_.close_all();
    throw_faults_of_read(read.checks);
}

void engine::sync() {
    check(queue_.finish(), "running a kernel");
    const std::scoped_lock lock(launch_mutex_);
    checks_.close_all();
    throw_faults_of_sync();
}

void engine::drain() noexcept {
    if (queue_.finish() != CL_SUCCESS)
        return;
    try {
        const std::scoped_lock lock(launch_mutex_);
        checks_.close_all();
    } catch (const device_error&) { // the driver has failed, and the next call that can throw says so
    }
}

} // namespace fusel::detail
