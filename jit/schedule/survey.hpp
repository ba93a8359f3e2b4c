// The facts about a kernel that the CPU's and the GPU's schedules both start from.
#pragma once

#include "kernel/accesses.hpp"
#include "schedule/schedule.hpp"

namespace fusel::detail {

struct survey {
    survey(const kernel& k, const device_profile& profile);
    /// Of a kernel that has been unrolled since `before`, whose order it keeps.
    survey(const kernel& k, const device_profile& profile, const survey& before);

    const kernel& k;
    const device_profile& profile;
    std::vector<memory_access> accesses;
    std::vector<memory_access> main_accesses; ///< the heavy ones
    /// Those that move with both an inner and an outer variable. With none, the kernel pairs two lists and
    /// reuses both.
    std::vector<memory_access> streams;

    variable_list order;               ///< the outer variables, cheapest to walk first
    variable best_inner = no_variable; ///< where lanes would go in the inner loop, if they may
    variable best_outer = no_variable; ///< and where outside it

    double rows = 1;       ///< outer points
    double row_length = 1; ///< inner points of one, or of one part
    double work = 1;       ///< all points, nested loops included
    bool large = false;
    bool sequential = false; ///< the inner loop cannot be shared or split
    bool can_split = false;

    /// Whether lanes along the inner loop read memory better, given that a row is at least `shortest` long.
    [[nodiscard]] bool prefers_along(std::int64_t shortest) const;
    /// Whether a heavy access runs along the second variable of `order` and jumps along the first.
    [[nodiscard]] bool transposes() const;
    /// Whether neighbouring points along `v` load some of the same elements.
    [[nodiscard]] bool shares_loads_along(variable v) const;
    /// The outer variables of which that holds, slowest first, but for `fast`.
    [[nodiscard]] variable_list stencil_axes(variable fast) const;
    /// How many heavy loads a point makes.
    [[nodiscard]] std::int64_t loads() const;
    /// Whether the addresses of a scatter come from data that changes along `v`.
    [[nodiscard]] bool scatters_along(variable v) const;
    /// Whether the trips of some loop differ along `v`, or it is that loop's own. Lanes would then wait for
    /// one another.
    [[nodiscard]] bool is_ragged(variable v) const;
    /// Whether a scan adds floating numbers.
    [[nodiscard]] bool has_running_sum() const;
    /// Whether points may be computed twice, as the overlapping ends of an unrolled loop are.
    [[nodiscard]] bool may_repeat_points() const;
    /// Whether some load takes its address from data at every point.
    [[nodiscard]] bool looks_up() const;
    /// The bytes of the widest heavy access.
    [[nodiscard]] int element_bytes() const;
};

// These add steps to `s`. `k` is the kernel of `facts`.

void schedule_for_cpu(kernel& k, const survey& facts, schedule& s);
void schedule_for_gpu(kernel& k, const survey& facts, schedule& s);
/// Returns false, and adds nothing, unless the kernel is a large product.
bool schedule_product(const survey& facts, schedule& s);

} // namespace fusel::detail
