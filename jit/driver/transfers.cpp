#include "driver/transfers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

namespace fusel::detail {
namespace {

constexpr std::size_t stage_bytes = 32 << 20;
/// A copy of less than this is too short to overlap anything.
constexpr std::size_t short_bytes = 1 << 20;

/// One core copies at a fraction of the link's speed.
void copy_in_parallel(std::byte* to, const std::byte* from, std::size_t bytes) {
    const std::size_t threads = std::clamp<std::size_t>(
        std::min<std::size_t>(bytes >> 22, std::thread::hardware_concurrency()), 1, 8);
    const auto copy_part = [=](std::size_t part) {
        const std::size_t first = bytes * part / threads;
        std::memcpy(to + first, from + first, bytes * (part + 1) / threads - first);
    };
    std::vector<std::jthread> others;
    for (std::size_t part = 1; part < threads; ++part)
        others.emplace_back(copy_part, part);
    copy_part(0);
}

/// A CPU's driver puts a waiting thread to sleep, and waking it takes as long as a step of a small solver.
cl_int wait_awake(const cl::Event& done, ordered_queue& queue) {
    const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
    if (const cl_int status = queue.flush(); status != CL_SUCCESS)
        return status;
    while (done.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() > CL_COMPLETE &&
           std::chrono::steady_clock::now() < patience)
        std::this_thread::yield();
    return done.wait();
}

} // namespace

transfer_engine::transfer_engine(cl::Context context, ordered_queue& queue, bool is_gpu)
    : context_(std::move(context)), queue_(queue), is_gpu_(is_gpu) {}

transfer_engine::~transfer_engine() {
    for (const stage& s : {stages_[0], stages_[1], short_stage_})
        if (s.host != nullptr && queue_.unmap(s.pinned, s.host) == CL_SUCCESS)
            queue_.finish();
}

void transfer_engine::pin(stage& s, std::size_t bytes) {
    if (s.host != nullptr)
        return;
    s.pinned = create<cl::Buffer>("allocating pinned memory", context_, cl_mem_flags{CL_MEM_ALLOC_HOST_PTR},
                                  bytes, nullptr);
    s.host = static_cast<std::byte*>(queue_.map(s.pinned, CL_MAP_READ | CL_MAP_WRITE, 0, bytes));
}

transfer_engine::stage& transfer_engine::idle_stage(std::size_t turn) {
    stage& s = stages_[turn % stages_.size()];
    pin(s, stage_bytes);
    if (s.busy() != nullptr)
        check(std::exchange(s.busy, {}).wait(), "waiting for a copy");
    return s;
}

cl::Event transfer_engine::write(const cl::Buffer& to, std::size_t offset, const void* data,
                                 std::size_t bytes) {
    const auto describe = [&] { return activity{"copy", "to the device", fmt::format("{} bytes", bytes)}; };
    cl::Event done;
    check(queue_.submit(&done, describe, clEnqueueWriteBuffer, to(), CL_FALSE, offset, bytes, data),
          "copying to the device");
    return done;
}

cl::Event transfer_engine::read(const cl::Buffer& from, std::size_t offset, void* data, std::size_t bytes) {
    const auto describe = [&] { return activity{"copy", "to the host", fmt::format("{} bytes", bytes)}; };
    cl::Event done;
    check(queue_.submit(&done, describe, clEnqueueReadBuffer, from(), CL_FALSE, offset, bytes, data),
          "copying from the device");
    return done;
}

void transfer_engine::upload(const cl::Buffer& to, const void* data, std::size_t bytes, std::size_t offset) {
    if (!is_gpu_ || bytes < short_bytes)
        return check(write(to, offset, data, bytes).wait(), "copying to the device");
    const std::scoped_lock lock(mutex_);
    for (std::size_t done = 0; done < bytes; done += stage_bytes) {
        const std::size_t length = std::min(stage_bytes, bytes - done);
        stage& s = idle_stage(done / stage_bytes);
        copy_in_parallel(s.host, static_cast<const std::byte*>(data) + done, length);
        s.busy = write(to, offset + done, s.host, length);
    }
}

// Even for one number, NVIDIA's driver may take 100 µs longer to finish a read into pageable memory.
void transfer_engine::download_short(std::span<const cl::Buffer> from, std::size_t offset, void* data,
                                     std::size_t bytes) {
    const std::scoped_lock lock(short_mutex_);
    const bool is_staged = is_gpu_ && from.size() * bytes <= short_bytes;
    if (is_staged)
        pin(short_stage_, short_bytes);
    std::byte* const to = is_staged ? short_stage_.host : static_cast<std::byte*>(data);
    cl::Event last;
    for (std::size_t i = 0; i < from.size(); ++i)
        last = read(from[i], offset, to + i * bytes, bytes);
    check(is_gpu_ ? last.wait() : wait_awake(last, queue_), "copying from the device");
    if (is_staged)
        std::memcpy(data, to, from.size() * bytes);
}

void transfer_engine::download(const cl::Buffer& from, std::size_t offset, void* data, std::size_t bytes) {
    if (!is_gpu_)
        return check(wait_awake(read(from, offset, data, bytes), queue_), "copying from the device");
    if (bytes < short_bytes)
        return download_short({&from, 1}, offset, data, bytes);
    const std::scoped_lock lock(mutex_);
    const auto request = [&](std::size_t done) {
        stage& s = idle_stage(done / stage_bytes);
        s.busy = read(from, offset + done, s.host, std::min(stage_bytes, bytes - done));
    };
    request(0);
    for (std::size_t done = 0; done < bytes; done += stage_bytes) {
        if (done + stage_bytes < bytes)
            request(done + stage_bytes);
        copy_in_parallel(static_cast<std::byte*>(data) + done, idle_stage(done / stage_bytes).host,
                         std::min(stage_bytes, bytes - done));
    }
}

} // namespace fusel::detail
