#include "runtime/engine.hpp"

#include "calls/blas.hpp"
#include "driver/choose_device.hpp"
#include "ir/shapes.hpp"
#include "plan/summary.hpp"
#include "runtime/devices.hpp"
#include "runtime/dump_files.hpp"
#include "runtime/execute.hpp"
#include "runtime/lines.hpp"

#include <algorithm>
#include <forward_list>

namespace fusel::detail {

engine::engine(const cl::CommandQueue& queue)
    : device_(queue.getInfo<CL_QUEUE_DEVICE>()), context_(queue.getInfo<CL_QUEUE_CONTEXT>()), queue_(queue),
      profile_(profile_of(device_)), pool_(context_, device_, queue_),
      transfers_(context_, queue_, is_gpu(device_)), programs_(context_, device_), dispatcher_(queue_, pool_),
      checks_(context_, transfers_) {
    if (has_blas() && is_gpu(device_) && !profile_.has_ptx)
        profile_.blas_side = least_blas_side;
}

engine::~engine() {
    drain();
}

void engine::use_profile(const device_profile& profile) {
    profile_ = profile;
    executables_.clear();
    residents_.clear();
}

// A kernel that needs many registers may not fit in a work-group as large as the device's limit. NVIDIA
// reports 256 for every kernel, but compiles each to fit its required size.
std::shared_ptr<executable> engine::prepare(const signature& key) {
    for (device_profile profile = profile_;; profile.max_group /= 2) {
        auto made = std::make_shared<executable>(
            executable{traced({"compile", "plan"}, [&] { return compile(key, profile); })});
        for (const program_source& source : made->steps.programs)
            made->built.push_back(source.kernels.empty() ? nullptr : programs_.get(source, [&] {
                write_dump(file_name_of(source), [&] { return summarize(made->steps) + source.text; });
            }));
        if (std::ranges::any_of(made->steps.launches,
                                [](const launch& step) { return step.fourier.has_value(); }))
            write_dump(fmt::format("fourier-{}.cl", plan_key(made->steps)),
                       [&] { return summarize(made->steps); }); // VkFFT keeps its source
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
    const std::shared_ptr<executable> ready =
        executables_.get(key, key.bytes().size(), [&] { return prepare(key); });
    std::forward_list<host_loan> loans;
    small_vector<pooled_buffer*, 16> buffers;
    for (storage* operand : bound.buffers)
        buffers.push_back(
            operand->borrowed == nullptr
                ? &operand->memory
                : &loans.emplace_front(*operand, std::span(bound.loads.data(), bound.loads.size())).buffer());
    small_vector<std::uint64_t, 16> scalars;
    for (const scalar& each : bound.scalars)
        scalars.push_back(each.bits);

    drain_at_thread_exit();
    const std::scoped_lock lock(checks_mutex_);
    const open_checks::entry* const checking =
        ready->steps.checks_indices ? &checks_.at(current_line()) : nullptr;
    launcher out(*this);
    execute(ready,
            {{buffers.data(), buffers.size()},
             {scalars.data(), scalars.size()},
             {},
             checking != nullptr ? &checking->record.get() : nullptr},
            out);
    out.finish();
    for (storage* result : written) {
        if (checking != nullptr)
            result->checks.insert(checking->check);
        for (const storage* operand : bound.buffers)
            if (!operand->checks.empty())
                result->checks.insert(operand->checks);
    }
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
    const std::scoped_lock lock(checks_mutex_);
    checks_.close_all();
    throw_faults_of_read(read.checks);
}

void engine::sync() {
    check(queue_.finish(), "running a kernel");
    const std::scoped_lock lock(checks_mutex_);
    checks_.close_all();
    throw_faults_of_sync();
}

void engine::drain() noexcept {
    if (queue_.finish() != CL_SUCCESS)
        return;
    try {
        const std::scoped_lock lock(checks_mutex_);
        checks_.close_all();
    } catch (const device_error&) { // the driver has failed, and the next call that can throw says so
    }
}

} // namespace fusel::detail
