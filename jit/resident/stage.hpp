// A short launch costs more to start than to run. So a *resident* kernel runs a whole tape of them, and the
// kernel of each is one of its *stages*.
#pragma once

#include "ir/math_mode.hpp"
#include "ir/profile.hpp"
#include "loops/function.hpp"
#include "opencl/program_source.hpp"

#include <memory>
#include <string_view>

namespace fusel::detail {

struct group_needs {
    std::int64_t local_bytes = 0;
    /// The work-items depend on their group. Those of any other kernel may be grouped afresh.
    bool cooperates = false;
};
group_needs needs_of(const loops::function& code);

/// Whether threads that cooperate in groups of `team` can do so within a group of another size.
bool runs_in(int team, int group, const device_profile& profile);

struct stage : group_needs {
    loops::function code;
    math_mode math;
    /// The same for two stages that differ only in the values of their arguments.
    std::size_t key;
    std::size_t length; ///< of its source
    /// Of the launch, without the cost of starting it.
    double microseconds;
};

/// Null unless the launch is short and its kernel suits. `text` is the kernel's source, without its name.
std::shared_ptr<const stage> make_stage(const loops::function& code, std::string_view text, math_mode math,
                                        std::int64_t groups, double microseconds,
                                        const device_profile& profile);

/// The stages of one resident kernel, in the order of their keys.
class stage_set {
public:
    /// Adds nothing, and gives false, if the stage cannot share a kernel with those so far.
    bool insert(const std::shared_ptr<const stage>& added, const device_profile& profile);
    /// -1 if it is not here.
    [[nodiscard]] int number_of(std::size_t key) const;
    [[nodiscard]] const std::vector<std::shared_ptr<const stage>>& all() const { return stages_; }
    /// The work-items in each of the kernel's groups, which are called *workers*.
    [[nodiscard]] int group(const device_profile& profile) const;

private:
    std::vector<std::shared_ptr<const stage>> stages_;
    std::size_t length_ = 0;
    int largest_team_ = 0; ///< the largest group of a stage that cooperates
};

/// The most workers that can share one launch.
int most_shares(const device_profile& profile);
/// A worker runs a launch in *rounds*: one group of a stage that cooperates, or else as many work-items as it
/// has.
std::int64_t rounds_of(const stage& s, std::int64_t groups, int worker_size);

program_source resident_source(const stage_set& stages, const device_profile& profile);

} // namespace fusel::detail
