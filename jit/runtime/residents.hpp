// Which resident kernels a device has, and when one more is worth its build.
#pragma once

#include "resident/stage.hpp"
#include "runtime/executable.hpp"

#include <mutex>
#include <unordered_map>

namespace fusel::detail {

struct resident_kernel {
    stage_set stages;
    device_profile profile;
    std::shared_ptr<program> built;
};

class resident_kernels {
public:
    /// Fewer launches than this gain nothing from a tape.
    static constexpr std::size_t shortest_tape = 4;

    /// Consecutive launches, and the kernel that runs them. If that is null, each goes to the queue.
    struct piece {
        std::size_t count;
        std::shared_ptr<const resident_kernel> kernel;
    };

    explicit resident_kernels(program_cache& programs) : programs_(programs) {}

    using heading = std::function<std::string(const stage_set&)>; ///< of a dumped source

    /// Cuts launches that all have a stage into pieces. It may build.
    std::vector<piece> divide(std::span<const launch* const> launches, const device_profile& profile,
                              const heading& heading_of);
    /// What `divide` would build, if it were given each of these series in turn. This changes nothing.
    std::vector<program_source> foresee(std::span<const std::vector<const launch*>> series,
                                        const device_profile& profile);
    void clear();

private:
    struct history {
        std::int64_t launches = 0;
        /// Commands that a kernel with more stages would have saved, since the last build with this one.
        std::int64_t wasted = 0;
        int builds = 0;
        std::vector<std::shared_ptr<const resident_kernel>> kernels; ///< that have it, oldest first
    };

    using builder = std::function<std::shared_ptr<const resident_kernel>(stage_set)>;

    std::vector<piece> divide_with(std::span<const launch* const> launches, const device_profile& profile,
                                   const builder& builder_of);
    piece longest_piece(std::span<const launch* const> launches);
    bool pays_for_build(const stage_set& stages);
    std::shared_ptr<const resident_kernel> build(stage_set stages, const device_profile& profile,
                                                 const heading& heading_of) const;
    void adopt(const std::shared_ptr<const resident_kernel>& kernel);

    program_cache& programs_;
    std::mutex mutex_;
    std::unordered_map<std::size_t, history> histories_; ///< by the key of a stage
};

} // namespace fusel::detail
