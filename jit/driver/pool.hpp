// Reuses device buffers: a fresh one costs several times the kernel that fills it.
#pragma once

#include "driver/queue.hpp"

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>

namespace fusel::detail {

class buffer_pool;

struct device_buffer {
    cl::Buffer handle;
    /// Never repeats, whereas a driver may give a new buffer the handle of a freed one.
    std::uint64_t serial = 0;
};

/// A buffer on loan from a pool. It may go back while kernels still use it, since the queue runs in order.
class pooled_buffer {
public:
    pooled_buffer() = default;
    pooled_buffer(buffer_pool& pool, std::int64_t bytes);
    /// Holds a buffer that belongs to no pool.
    explicit pooled_buffer(cl::Buffer foreign);
    pooled_buffer(pooled_buffer&& other) noexcept;
    pooled_buffer& operator=(pooled_buffer&& other) noexcept;
    ~pooled_buffer();

    [[nodiscard]] const device_buffer& get() const { return buffer_; }
    /// As asked for; 0 if it belongs to no pool.
    [[nodiscard]] std::int64_t bytes() const { return bytes_; }
    [[nodiscard]] bool is_pooled() const { return pool_ != nullptr; }

private:
    buffer_pool* pool_ = nullptr;
    std::int64_t bytes_ = 0;
    device_buffer buffer_;
};

/// Memory that is set aside, so that taking it later does not fail. It does not count as in use.
class reserved_buffer {
public:
    reserved_buffer(buffer_pool& pool, std::int64_t bytes);
    reserved_buffer(reserved_buffer&& other) noexcept;
    reserved_buffer& operator=(reserved_buffer&& other) noexcept;
    ~reserved_buffer();

private:
    buffer_pool* pool_;
    std::int64_t bytes_;
    device_buffer buffer_;
};

class buffer_pool {
public:
    buffer_pool(cl::Context context, const cl::Device& device, ordered_queue& queue);

    /// In bytes, as the device promises. Some give more.
    [[nodiscard]] std::int64_t largest_buffer() const { return largest_buffer_; }

private:
    friend pooled_buffer;
    friend reserved_buffer;

    struct idle_buffer {
        device_buffer buffer;
        std::uint64_t since; ///< in releases
    };

    [[nodiscard]] std::int64_t capacity_for(std::int64_t bytes) const;
    device_buffer acquire(std::int64_t bytes);
    void release(device_buffer buffer, std::int64_t bytes) noexcept;
    cl::Buffer allocate(std::int64_t capacity, cl_int& status);
    void trim_to(std::int64_t idle_bytes);

    cl::Context context_;
    ordered_queue& queue_;
    bool is_gpu_;
    std::int64_t device_bytes_;
    std::int64_t largest_buffer_;

    std::mutex mutex_;
    std::map<std::int64_t, std::deque<idle_buffer>> idle_; ///< by capacity, oldest first
    std::uint64_t releases_ = 0;
    std::int64_t idle_count_ = 0;
    std::int64_t idle_bytes_ = 0;
    std::int64_t lent_bytes_ = 0;
    std::int64_t most_lent_bytes_ = 0;
};

} // namespace fusel::detail
