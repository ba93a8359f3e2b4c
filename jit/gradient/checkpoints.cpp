#include "gradient/checkpoints.hpp"

#include "runtime/engine.hpp"
#include "runtime/interceptor.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fusel::detail::calculus {
namespace {

struct memory_needs {
    std::vector<std::int64_t> residuals;  ///< that each step adds
    std::vector<std::int64_t> checkpoint; ///< before each step

    memory_needs(const trace& all, const adjoint_list& adjoints)
        : residuals(all.steps.size()), checkpoint(all.steps.size() + 1) {
        std::vector<std::size_t> last_read(all.variables.size()); // of the present value, plus one
        std::vector<bool> is_kept(all.variables.size());
        for (std::size_t at = all.steps.size(); at-- > 0;) {
            const step& s = all.steps[at];
            const std::span<const step_operand> operands = all.operands_of(s);
            const adjoint* const back = adjoints[at];
            const auto keep = [&](variable_id id) {
                const variable& kept = all.variables[id];
                if (!is_kept[id] && (kept.initial == nullptr || kept.versions > 1))
                    residuals[at] += kept.bytes();
                is_kept[id] = true;
            };
            for (std::size_t i = 0; i < operands.size(); ++i) {
                const variable_id id = operands[i].variable;
                if (!s.does->forms[i].is_written)
                    continue;
                if (back != nullptr && back->uses[i].needs_after)
                    keep(id);
                is_kept[id] = false;
                // A value that lasts long is shared by the checkpoints, and one that is patched seldom is in
                // any.
                if (const std::size_t end = std::exchange(last_read[id], 0);
                    end != 0 && 4 * (end - at) < all.steps.size()) {
                    checkpoint[at + 1] += all.variables[id].bytes();
                    checkpoint[end] -= all.variables[id].bytes();
                }
            }
            for (std::size_t i = 0; i < operands.size(); ++i) {
                const variable_id id = operands[i].variable;
                if (last_read[id] == 0 && (s.does->forms[i].is_read || s.does->forms[i].is_part))
                    last_read[id] = at + 1;
                if (back != nullptr && back->uses[i].needs_before)
                    keep(id);
            }
            residuals[at] += back != nullptr ? back->saved_bytes : 0;
        }
        std::partial_sum(checkpoint.begin(), checkpoint.end(), checkpoint.begin());
    }
};

/// Residuals of up to this size are not worth running anything twice.
std::int64_t trifling_bytes(const trace& all) {
    constexpr std::int64_t most = std::int64_t{2} << 30;
    const auto placed =
        std::ranges::find_if(all.variables, [](const variable& v) { return v.owner != nullptr; });
    const auto on = [&](const device_profile& device) { return std::min(most, device.memory_bytes / 32); };
    if (const device_profile* const device = interceptor::rehearsed_for())
        return on(*device);
    return placed == all.variables.end() ? most : on(placed->owner->profile());
}

} // namespace

std::vector<std::size_t> cut_into_stretches(const trace& all, const adjoint_list& adjoints) {
    constexpr std::size_t longest_step = 128; // of a loop, in statements
    const std::size_t count = all.steps.size();
    const memory_needs bytes(all, adjoints);
    const auto residuals = static_cast<double>(std::reduce(bytes.residuals.begin(), bytes.residuals.end()));
    const double checkpoint =
        static_cast<double>(std::reduce(bytes.checkpoint.begin(), bytes.checkpoint.end())) /
        static_cast<double>(count + 1);
    const double balanced = std::sqrt(residuals * checkpoint);
    const double stretch = std::max(balanced, static_cast<double>(trifling_bytes(all)));

    std::vector<std::size_t> cuts{count};
    double kept = 0;
    for (std::size_t at = count; 4 * balanced < residuals && at > 0;) {
        if (kept += static_cast<double>(bytes.residuals[--at]); kept < stretch)
            continue;
        // Where least is alive is the same place in each step of a loop, so the stretches share their plans.
        std::size_t best = at;
        for (double more = 0; at > 0 && best - at < longest_step && more < stretch / 4;) {
            more += static_cast<double>(bytes.residuals[--at]);
            best = bytes.checkpoint[at] < bytes.checkpoint[best] ? at : best;
        }
        cuts.push_back(at = best);
        kept = 0;
    }
    if (cuts.back() != 0 || count == 0)
        cuts.push_back(0);
    std::ranges::reverse(cuts);
    return cuts;
}

} // namespace fusel::detail::calculus
