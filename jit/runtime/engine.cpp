#include "runtime/engine.hpp"

#include "calls/blas.hpp"
#include "driver/choose_device.hpp"
#include "ir/missing_double.hpp"
#include "ir/shapes.hpp"
#include "plan/summary.hpp"
#include "program/account.hpp"
#include "runtime/devices.hpp"
#include "runtime/dump_files.hpp"
#include "runtime/execute.hpp"
#include "runtime/lines.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

std::string heading_of_current_line() {
    return heading_of(current_line());
}

void dump_program(const program_source& source, const plan& steps,
                  const std::function<std::string()>& heading) {
    write_dump(file_name_of(source), [&] { return heading() + summarize(steps) + source.text; });
}

device_profile profile_with_libraries(const cl::Device& device) {
    device_profile profile = profile_of(device);
    if (has_blas() && is_gpu(device) && !profile.has_ptx)
        profile.blas_side = least_blas_side;
    return profile;
}

} // namespace

engine::engine(const cl::CommandQueue& queue, bool is_own)
    : device_(queue.getInfo<CL_QUEUE_DEVICE>()), context_(queue.getInfo<CL_QUEUE_CONTEXT>()), queue_(queue),
      plans_(profile_with_libraries(device_)), pool_(context_, device_, queue_),
      transfers_(context_, queue_, is_gpu(device_)), programs_(context_, device_),
      dispatcher_(context_, queue_, pool_, plans_.profile()), checks_(context_, transfers_),
      pending_(*this, is_own) {}

engine::~engine() {
    drain();
}

void engine::use_profile(const device_profile& profile) {
    pending_.forget_plans();
    plans_.use_profile(profile);
    executables_.clear();
    residents_.clear();
}

// A kernel that needs many registers may not fit in a work-group as large as the device's limit. NVIDIA
// reports 256 for every kernel, but compiles each to fit its required size.
std::shared_ptr<executable> engine::build(const planned& p, const std::function<std::string()>& heading) {
    device_profile limits = profile();
    for (auto made = std::make_shared<executable>(executable{p.steps});;) {
        for (const program_source& source : made->steps.programs)
            made->built.push_back(source.kernels.empty() ? nullptr : programs_.get(source, [&] {
                dump_program(source, made->steps, heading);
            }));
        if (has_transform(made->steps))
            write_dump(fmt::format("fourier-{}.cl", plan_key(made->steps)),
                       [&] { return heading() + summarize(made->steps); }); // VkFFT keeps its source
        const auto fits = [&](const launch& step) {
            return step.fourier || step.group_size <= made->kernel_of(step).largest_group;
        };
        if (limits.has_ptx || limits.max_group == 1 || std::ranges::all_of(made->steps.launches, fits)) {
            made->steps.programs.clear(); // frees their text
            return made;
        }
        limits.max_group /= 2;
        *made = {compile(p.key, limits)};
    }
}

std::shared_ptr<executable> engine::built(const planned& p, const std::function<std::string()>& heading) {
    return executables_.get(p.key, p.key.bytes().size(), [&] { return build(p, heading); });
}

void engine::start_builds(const planned& p, const std::function<std::string()>& heading,
                          early_builds& builds) {
    if (find_built(p) == nullptr)
        for (const program_source& source : p.steps.programs)
            builds.start(source, [&] { dump_program(source, p.steps, heading); });
}

std::shared_ptr<const open_checks::entry> engine::check_indices(const plan& p, const bindings& bound,
                                                                std::span<storage* const> written) {
    if (!p.checks_indices &&
        std::ranges::all_of(bound.buffers, [](const storage* memory) { return memory->checks.empty(); }))
        return nullptr;
    const std::scoped_lock lock(checks_mutex_);
    std::shared_ptr<const open_checks::entry> own = p.checks_indices ? checks_.at(current_line()) : nullptr;
    for (storage* result : written) {
        if (own != nullptr)
            result->checks.insert(own->check);
        for (const storage* operand : bound.buffers)
            result->checks.insert(operand->checks);
    }
    return own;
}

void engine::submit(signature& key, const bindings& bound, std::span<storage* const> written,
                    std::span<const region* const> on_host) try {
    drain_at_thread_exit();
    if (pending_.record(key, bound, written))
        return;
    key.seal();
    run_at_once(key, bound, written, on_host);
    pending_.note_built(key, bound);
} catch (const missing_double& refusal) {
    throw missing_double(refusal.operation, in_statement_at());
}

void engine::run_at_once(const signature& key, const bindings& bound, std::span<storage* const> written,
                         std::span<const region* const> on_host) {
    for (storage* memory : written)
        if (!memory->has_memory() && memory->borrowed == nullptr)
            memory->allocate(memory->owner);
    const std::shared_ptr<executable> ready = executables_.get(
        key, key.bytes().size(), [&] { return build(*plans_.get(key), heading_of_current_line); });
    host_loans loans({bound.loads.data(), bound.loads.size()}, on_host);
    small_vector<pooled_buffer*, 16> buffers;
    for (storage* operand : bound.buffers)
        buffers.push_back(operand->borrowed == nullptr ? &operand->memory : &loans.buffer_of(*operand));

    const std::shared_ptr<const open_checks::entry> checking = check_indices(ready->steps, bound, written);
    const std::string origin = timeline::of_process() != nullptr ? lines_of(current_line()) : "";
    launcher out(*this);
    execute(ready,
            {{buffers.data(), buffers.size()},
             {bound.scalars.data(), bound.scalars.size()},
             {},
             checking != nullptr ? &checking->record.get() : nullptr,
             origin},
            out);
    out.finish();
    loans.write_back();
}

void engine::upload(storage& to, const void* data, std::size_t bytes, std::size_t offset) {
    drain_at_thread_exit();
    if (to.recorders != 0)
        pending_.flush_all();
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
    pending_.flush_all();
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
