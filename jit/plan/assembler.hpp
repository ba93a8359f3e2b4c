// Collects a statement's kernels and temporaries into a plan.
#pragma once

#include "opencl/functions.hpp"
#include "plan/plan.hpp"
#include "schedule/schedule.hpp"

#include <string_view>
#include <unordered_map>

namespace fusel::detail {

class assembler {
public:
    assembler(std::int64_t buffers, math_mode math, const device_profile& profile);

    /// A new row-major buffer.
    destination add_temporary(dtype type, const dims& shape, std::string_view why);
    /// Returns the kernel's code. It returns none, and adds nothing, if the kernel has more arguments than
    /// the device takes. `facts` has what the planner knows of the launch already.
    std::optional<loops::function> add_launch(const kernel& k, const schedule& s, launch facts);
    /// Of kernels that are not generated. Returns its number.
    std::size_t add_program(const program_source& source);
    void add_launch(launch ready) { plan_.launches.push_back(std::move(ready)); }
    void add_adoption(std::int64_t buffer, std::int64_t temporary);

    struct mark {
        std::size_t launches;
        std::size_t adoptions;
    };
    [[nodiscard]] mark position() const;
    /// Makes the launches since `from` one step of a loop, and the adoptions since then its exchanges.
    void add_repetition(repetition how, mark from);

    plan finish();

private:
    void share_temporaries();

    std::int64_t buffers_;
    const device_profile& profile_;
    function_library functions_;
    std::unordered_map<std::string, std::size_t>
        kernel_numbers_; ///< by text, so equal kernels are built once
    program_source generated_;
    plan plan_;
};

} // namespace fusel::detail
