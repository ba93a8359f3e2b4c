// Copies between the host and a device.
#pragma once

#include "driver/queue.hpp"

#include <array>
#include <cstddef>
#include <mutex>

namespace fusel::detail {

/// A GPU moves pageable memory at a tenth of the link's speed. So a long copy goes through two pinned buffers
/// in turn, the host filling or draining one while the device works on the other.
class transfer_engine {
public:
    transfer_engine(cl::Context context, ordered_queue& queue, bool is_gpu);
    transfer_engine(const transfer_engine&) = delete;
    transfer_engine& operator=(const transfer_engine&) = delete;
    ~transfer_engine();

    /// Returns once `data` may be reused.
    void upload(const cl::Buffer& to, const void* data, std::size_t bytes, std::size_t offset = 0);
    /// Waits for everything enqueued so far.
    void download(const cl::Buffer& from, std::size_t offset, void* data, std::size_t bytes);
    /// The same few `bytes` of each buffer, one after another, with one wait.
    void download_short(std::span<const cl::Buffer> from, std::size_t offset, void* data, std::size_t bytes);

private:
    struct stage {
        cl::Buffer pinned;
        std::byte* host = nullptr;
        cl::Event busy;
    };

    void pin(stage& s, std::size_t bytes);
    stage& idle_stage(std::size_t turn);
    [[nodiscard]] cl::Event write(const cl::Buffer& to, std::size_t offset, const void* data,
                                  std::size_t bytes);
    [[nodiscard]] cl::Event read(const cl::Buffer& from, std::size_t offset, void* data, std::size_t bytes);

    cl::Context context_;
    ordered_queue& queue_;
    bool is_gpu_;
    std::mutex mutex_;
    std::array<stage, 2> stages_;
    /// A short read has a buffer of its own, so that it neither pins those two nor holds up an upload.
    std::mutex short_mutex_;
    stage short_stage_;
};

} // namespace fusel::detail
