#include "driver/pool.hpp"

#include "driver/choose_device.hpp"
#include "driver/counters.hpp"
#include "driver/fork.hpp"
#include "ir/shapes.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace fusel::detail {
namespace {

constexpr std::int64_t page = 4 << 10;
constexpr std::int64_t huge_page = 2 << 20;

/// Arrays that began at like addresses would have their like elements in one set of each cache, and a load
/// would wait for every store that it resembles. So each begins at the next of these places.
std::size_t next_colour(std::size_t step) {
    constexpr std::size_t colours = 32;
    static constinit std::atomic<std::size_t> count = 0;
    return count++ % colours * step;
}

/// With small pages, a walk down the columns of a large array misses the TLB at every step.
cl::Buffer laid_out_for_cpu(const cl::Context& context, std::int64_t capacity, cl_int& status) {
    constexpr std::size_t within_page = std::size_t{13} * 128;
    const bool is_huge = capacity >= 2 * huge_page;
    const std::size_t start = is_huge ? next_colour(page + within_page) : next_colour(within_page) % page;
    const std::size_t bytes = start + static_cast<std::size_t>(capacity);
    void* memory = nullptr;
    status = CL_OUT_OF_HOST_MEMORY;
    if (posix_memalign(&memory, is_huge ? huge_page : page, bytes) != 0)
        return {};
    if (is_huge)
        madvise(memory, bytes, MADV_HUGEPAGE);
    cl::Buffer buffer(context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, static_cast<std::size_t>(capacity),
                      static_cast<std::byte*>(memory) + start, &status);
    if (status == CL_SUCCESS)
        status = buffer.setDestructorCallback([](cl_mem, void* freed) { std::free(freed); }, memory);
    if (status != CL_SUCCESS)
        std::free(memory);
    return buffer;
}

device_buffer numbered(cl::Buffer buffer) {
    static constinit std::atomic<std::uint64_t> serial = 0;
    return {std::move(buffer), ++serial};
}

void count_bytes(std::int64_t change) {
    const std::int64_t live =
        process_counters.live_bytes.fetch_add(change, std::memory_order_relaxed) + change;
    std::int64_t peak = process_counters.peak_bytes.load(std::memory_order_relaxed);
    while (live > peak &&
           !process_counters.peak_bytes.compare_exchange_weak(peak, live, std::memory_order_relaxed)) {
    }
}

} // namespace

pooled_buffer::pooled_buffer(buffer_pool& pool, std::int64_t bytes)
    : pool_(&pool), bytes_(bytes), buffer_(pool.acquire(bytes)) {
    count_bytes(bytes);
}

pooled_buffer::pooled_buffer(cl::Buffer foreign) : buffer_(numbered(std::move(foreign))) {}

pooled_buffer::pooled_buffer(pooled_buffer&& other) noexcept
    : pool_(std::exchange(other.pool_, nullptr)), bytes_(other.bytes_), buffer_(std::move(other.buffer_)) {}

pooled_buffer& pooled_buffer::operator=(pooled_buffer&& other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(bytes_, other.bytes_);
    std::swap(buffer_, other.buffer_);
    return *this;
}

pooled_buffer::~pooled_buffer() {
    if (in_forked_child) [[unlikely]]
        buffer_.handle() = nullptr;
    if (pool_ == nullptr || in_forked_child)
        return;
    count_bytes(-bytes_);
    pool_->release(std::move(buffer_), bytes_);
}

reserved_buffer::reserved_buffer(buffer_pool& pool, std::int64_t bytes)
    : pool_(&pool), bytes_(bytes), buffer_(pool.acquire(bytes)) {}

reserved_buffer::reserved_buffer(reserved_buffer&& other) noexcept
    : pool_(std::exchange(other.pool_, nullptr)), bytes_(other.bytes_), buffer_(std::move(other.buffer_)) {}

reserved_buffer& reserved_buffer::operator=(reserved_buffer&& other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(bytes_, other.bytes_);
    std::swap(buffer_, other.buffer_);
    return *this;
}

reserved_buffer::~reserved_buffer() {
    if (pool_ != nullptr)
        pool_->release(std::move(buffer_), bytes_);
}

buffer_pool::buffer_pool(cl::Context context, const cl::Device& device, ordered_queue& queue)
    : context_(std::move(context)), queue_(queue), is_gpu_(is_gpu(device)),
      device_bytes_(static_cast<std::int64_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>())),
      largest_buffer_(static_cast<std::int64_t>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>())) {}

// Sizes are rounded up by at most 1/32, so that nearly equal arrays can use each other's buffers, and to
// whole words, which is what atomics touch. What fits the device's largest buffer still does.
std::int64_t buffer_pool::capacity_for(std::int64_t bytes) const {
    const auto octave = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
    const std::int64_t rounded = round_up(bytes, std::max<std::int64_t>(4, octave / 32));
    return round_up(bytes, 4) <= largest_buffer_ ? std::min(rounded, largest_buffer_) : rounded;
}

// Drivers allocate at first use unless made to, and PoCL then aborts if memory is short. These flags and the
// migration make it fail here.
cl::Buffer buffer_pool::allocate(std::int64_t capacity, cl_int& status) {
    if (!is_gpu_ && capacity >= 16 * page)
        return laid_out_for_cpu(context_, capacity, status);
    cl::Buffer buffer(context_, CL_MEM_READ_WRITE | (is_gpu_ ? 0 : CL_MEM_ALLOC_HOST_PTR),
                      static_cast<std::size_t>(capacity), nullptr, &status);
    if (status == CL_SUCCESS && is_gpu_)
        status = queue_.submit(
            nullptr,
            [&] {
                return activity{"memory", "allocate", fmt::format("{} bytes", capacity)};
            },
            clEnqueueMigrateMemObjects, 1, &buffer(), CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
    return buffer;
}

void buffer_pool::trim_to(std::int64_t idle_bytes) {
    constexpr std::int64_t most_idle_buffers = 4096;
    const auto age = [](const auto& entry) {
        return entry.second.empty() ? UINT64_MAX : entry.second.front().since;
    };
    while (idle_count_ > 0 && (idle_bytes_ > idle_bytes || idle_count_ > most_idle_buffers)) {
        auto& [capacity, buffers] = *std::ranges::min_element(idle_, {}, age);
        buffers.pop_front();
        idle_bytes_ -= capacity;
        --idle_count_;
    }
}

device_buffer buffer_pool::acquire(std::int64_t bytes) {
    refuse_forked_child();
    const std::int64_t capacity = capacity_for(bytes);
    const std::scoped_lock lock(mutex_);
    device_buffer buffer;
    // The newest is the likeliest to be in a cache still.
    if (std::deque<idle_buffer>& alike = idle_[capacity]; !alike.empty()) {
        buffer = std::move(alike.back().buffer);
        alike.pop_back();
        --idle_count_;
        idle_bytes_ -= capacity;
    } else {
        // Idle memory stays below the most that was ever in use, and leaves the device room.
        trim_to(std::min(std::max<std::int64_t>(most_lent_bytes_, 64 << 20),
                         device_bytes_ / 8 * 7 - lent_bytes_ - capacity));
        cl_int status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        for (int attempt = 0; attempt < 8 && status != CL_SUCCESS && lent_bytes_ + capacity <= device_bytes_;
             ++attempt) {
            if (attempt > 0) {
                // The driver frees a buffer only when its last kernel is done, and PoCL a moment after that.
                trim_to(0);
                queue_.finish();
                std::this_thread::sleep_for(std::chrono::microseconds(250 << attempt));
            }
            buffer = numbered(allocate(capacity, status));
        }
        if (status != CL_SUCCESS)
            fail<device_error>(
                "out of device memory: cannot allocate {} bytes with {} in use; the device has {}, "
                "and promises {} for one array (OpenCL error {})",
                bytes, lent_bytes_, device_bytes_, largest_buffer_, status);
    }
    lent_bytes_ += capacity;
    most_lent_bytes_ = std::max(most_lent_bytes_, lent_bytes_);
    return buffer;
}

void buffer_pool::release(device_buffer buffer, std::int64_t bytes) noexcept {
    const std::int64_t capacity = capacity_for(bytes);
    const std::scoped_lock lock(mutex_);
    lent_bytes_ -= capacity;
    idle_bytes_ += capacity;
    ++idle_count_;
    idle_[capacity].push_back({std::move(buffer), ++releases_});
}

} // namespace fusel::detail
