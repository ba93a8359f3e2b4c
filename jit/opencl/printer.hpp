// The loop IR as OpenCL C.
#pragma once

#include "loops/function.hpp"
#include "opencl/functions.hpp"

#include <string>

namespace fusel::detail {

/// A kernel's text, on either side of its name.
struct kernel_text {
    std::string head;
    std::string rest;
    /// If this is not empty, the rest is a function, and this is the kernel that calls it, with $name in it.
    std::string caller{};

    [[nodiscard]] std::string named(const std::string& name) const;
};

/// Adds the helpers that it calls to `functions`.
kernel_text print_kernel(const loops::function& f, function_library& functions);

struct stage_context {
    bool gpu;
    int workers; ///< in each group of the kernel that calls it
    /// No earlier stage of that kernel has stored anything.
    bool comes_first = false;
};

/// The same as a function, which a kernel calls for each `(group, thread)`. If it has arrays of the group,
/// its next parameter is the room for them.
kernel_text print_stage(const loops::function& f, function_library& functions, stage_context within);

} // namespace fusel::detail
