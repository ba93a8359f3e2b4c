// The last step of a reduction is the work of one group, which is not worth a launch. So the group that
// finishes the launch before it runs it, as that launch's *tail*.
#pragma once

#include "ir/profile.hpp"
#include "opencl/printer.hpp"

#include <optional>

namespace fusel::detail {

struct kernel_with_tails {
    std::string text;
    std::vector<kernel_argument> arguments;
};

/// Whether a launch of so many groups can have tails. Each then waits for its stores before it ends.
bool may_have_tails(std::size_t groups, std::size_t group_size, const device_profile& profile);

/// `parts` are the kernel of that launch, and then the tails. None if they do not fit in one kernel.
std::optional<kernel_with_tails> join_tails(std::span<const loops::function* const> parts,
                                            const std::string& name, function_library& functions,
                                            const device_profile& profile);

} // namespace fusel::detail
