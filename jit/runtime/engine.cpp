#include "runtime/engine.hpp"

#include "calls/blas.hpp"
#include "driver/choose_device.hpp"
#include "driver/counters.hpp"
#include "ir/shapes.hpp"
#include "plan/summary.hpp"
#include "runtime/devices.hpp"
#include "runtime/lines.hpp"

#include <algorithm>
#include <forward_list>
#include <fstream>

namespace fusel::detail {
namespace {

/// The host runs at most twice this many launches ahead, or a driver's queue would grow without bound.
constexpr std::int64_t launches_per_milestone = 512;

void write_dump(const plan& p, const std::string& file, const std::string& source) {
    const std::filesystem::path directory = environment("FUSEL_DUMP");
    if (directory.empty())
        return;
    const std::filesystem::path path = directory / file;
    const std::source_location& where = current_line();
    const std::string forced =
        where.line() == 0
            ? ""
            : fmt::format("// Forced at {:?}\n", fmt::format("{}:{}", where.file_name(), where.line()));
    std::error_code ignored; // the write below then fails too
    std::filesystem::create_directories(directory, ignored);
    if (!(std::ofstream(path) << forced << summarize(p) << source << std::flush))
        fail<error>("FUSEL_DUMP: cannot write {}", path.string());
}

} // namespace

engine::engine(const cl::CommandQueue& queue)
    : device_(queue.getInfo<CL_QUEUE_DEVICE>()), context_(queue.getInfo<CL_QUEUE_CONTEXT>()), queue_(queue),
      profile_(profile_of(device_)), pool_(context_, device_, queue_),
      transfers_(context_, queue_, is_gpu(device_)), programs_(context_, device_),
      checks_(context_, transfers_) {
    if (has_blas() && is_gpu(device_) && !profile_.has_ptx)
        profile_.blas_side = least_blas_side;
}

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
std::shared_ptr<engine::executable> engine::prepare(const signature& key) {
    for (device_profile profile = profile_;; profile.max_group /= 2) {
        auto made = std::make_shared<executable>(
            executable{traced({"compile", "plan"}, [&] { return compile(key, profile); })});
        for (const program_source& source : made->steps.programs)
            made->built.push_back(source.kernels.empty() ? nullptr : programs_.get(source, [&] {
                write_dump(made->steps, file_name_of(source), source.text);
            }));
        if (std::ranges::any_of(made->steps.launches,
                                [](const launch& step) { return step.fourier.has_value(); }))
            write_dump(made->steps, fmt::format("fourier-{}.cl", plan_key(made->steps)),
                       {}); // VkFFT keeps its source
        const auto fits = [&](const launch& step) {
            return step.fourier || step.group_size <= made->kernel_of(step).largest_group;
        };
        if (profile.has_ptx || profile.max_group == 1 || std::ranges::all_of(made->steps.launches, fits)) {
            made->steps.programs.clear(); // frees their text
            return made;
        }
    }
}

void engine::run(const signature& key, const bindings& bound, std::span<storage* const> written) {
    execute(*executables_.get(key, key.bytes().size(), [&] { return prepare(key); }), bound, written);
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
    small_vector<std::shared_ptr<fourier_plan>> transforms;
    for (const launch& step : steps.launches)
        if (step.fourier)
            transforms.push_back(transforms_.get(
                *step.fourier, 0, [&] { return plan_fourier(*step.fourier, queue_.handle()); }));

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
    auto transform = transforms.begin();
    for (const launch& step : steps.launches)
        if (step.gemm || step.fourier)
            enqueue_in_library(step, step.fourier ? transform++->get() : nullptr,
                               {buffers.data(), buffers.size()});
        else
            enqueue(step, ready.kernel_of(step), {buffers.data(), buffers.size()}, bound,
                    checking != nullptr ? &checking->record.get() : nullptr);
    for (const auto& [buffer, temporary] : steps.adoptions)
        std::swap(bound.buffers[buffer]->memory, temporaries[temporary - bound.buffers.size()]);
}

void engine::enqueue_in_library(const launch& step, fourier_plan* transform,
                                std::span<const device_buffer* const> buffers) {
    process_counters.launches.fetch_add(1, std::memory_order_relaxed);
    if (transform != nullptr)
        return enqueue_fourier(*transform, buffers[step.arguments[0].value]->handle,
                               buffers[step.arguments[1].value]->handle, queue_, pool_);
    small_vector<cl_mem> arguments;
    for (const kernel_argument& argument : step.arguments)
        arguments.push_back(
            argument.from == kernel_argument::source::buffer ? buffers[argument.value]->handle() : nullptr);
    used_blas_ = true;
    enqueue_gemm(*step.gemm, {arguments.data(), arguments.size()}, queue_, pool_);
}

void engine::enqueue(const launch& step, built_kernel& kernel, std::span<const device_buffer* const> buffers,
                     const bindings& bound, const device_buffer* fault) {
    static_assert(std::endian::native == std::endian::little,
                  "narrow arguments are the first bytes of wide ones");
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
