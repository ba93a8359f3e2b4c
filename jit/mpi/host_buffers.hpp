// Host memory for messages. A time loop needs the same at each step, and fresh pages cost more than a copy.
#pragma once

#include <cstddef>
#include <map>
#include <memory>

namespace fusel::detail::mpi {

using host_buffer = std::shared_ptr<std::byte[]>;

class host_buffers {
public:
    /// It is free again once the caller has dropped it.
    host_buffer take(std::size_t bytes) {
        for (auto [kept, end] = kept_.equal_range(bytes); kept != end; ++kept)
            if (kept->second.use_count() == 1)
                return kept->second;
        host_buffer made = std::make_unique_for_overwrite<std::byte[]>(bytes);
        if (bytes > most_bytes)
            return made;
        if (kept_bytes_ + bytes > most_bytes || kept_.size() == most_buffers) {
            kept_.clear();
            kept_bytes_ = 0;
        }
        kept_bytes_ += bytes;
        return kept_.emplace(bytes, made)->second;
    }

private:
    static constexpr std::size_t most_bytes = 128 << 20;
    static constexpr std::size_t most_buffers = 256;

    std::multimap<std::size_t, host_buffer> kept_; ///< by size
    std::size_t kept_bytes_ = 0;
};

} // namespace fusel::detail::mpi
