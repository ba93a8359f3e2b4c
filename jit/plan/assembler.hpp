// Collects a statement's kernels and temporaries into a plan.
#pragma once

#include "opencl/printer.hpp"
#include "plan/plan.hpp"
#include "schedule/schedule.hpp"

#include <string_view>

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
    /// The kernel of a launch, which may yet be joined with others.
    struct generated_kernel {
        std::size_t launch;
        std::string_view kind;
        loops::function code;
        kernel_text text;
    };

    void write_kernels();
    [[nodiscard]] std::size_t count_tails(std::span<const generated_kernel> from) const;
    bool write_with_tails(std::span<const generated_kernel> parts);
    void share_temporaries();

    std::int64_t buffers_;
    const device_profile& profile_;
    function_library functions_;
    std::vector<generated_kernel> kernels_;
    program_source generated_;
    plan plan_;
};

} // namespace fusel::detail
