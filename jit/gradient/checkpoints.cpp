#include "gradient/checkpoints.hpp"

#include "runtime/engine.hpp"
#include "runtime/interceptor.hpp"
#include "runtime/lines.hpp"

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
                if (!is_kept[id] && (kept.initial == nullptr || kept.values > 1))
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
    constexpr std::int64_t most = 256 << 20;
    const auto placed =
        std::ranges::find_if(all.variables, [](const variable& v) { return v.owner != nullptr; });
    const auto on = [&](const device_profile& device) { return std::min(most, device.memory_bytes / 32); };
    if (const device_profile* const device = interceptor::rehearsed_for())
        return on(*device);
    return placed == all.variables.end() ? most : on(placed->owner->profile());
}

} // namespace

operand_flags flags_of(const trace& all, const step& s, const variable_set& reached) {
    const std::span<const step_operand> operands = all.operands_of(s);
    const std::vector<operand_form>& forms = s.does->forms;
    operand_flags flags(operands.size(), 0);
    for (std::size_t i = 0; i < operands.size(); ++i) {
        const variable& array = all.variables[operands[i].variable];
        std::int64_t read = 0;
        for (std::size_t j = 0; forms[i].is_part && j < operands.size(); ++j)
            if (operands[j].variable == operands[i].variable && forms[j].is_read)
                read += element_count(forms[j].place.shape);
        const bool is_fleeting =
            forms[i].is_part && array.values > 1 && 2 * read <= element_count(array.shape);
        flags[i] = static_cast<char>((operands[i].was_active ? operand_is::active : 0) |
                                     (reached.contains(operands[i].variable) ? operand_is::reached : 0) |
                                     (is_fleeting ? operand_is::fleeting : 0));
    }
    return flags;
}

adjoint_list find_adjoints(const trace& all, std::size_t first, std::span<const variable_id> results) {
    adjoint_list adjoints(all.steps.size());
    variable_set reached;
    for (const variable_id id : results)
        if (all.variables[id].is_active)
            reached.insert(id);
    masking masks = masking::not_yet;
    for (std::size_t at = all.steps.size(); at-- > first;) {
        const step& s = all.steps[at];
        const std::span<const step_operand> operands = all.operands_of(s);
        const std::vector<operand_form>& forms = s.does->forms;
        bool is_reached = false;
        for (std::size_t i = 0; i < operands.size(); ++i)
            is_reached |= forms[i].is_written && reached.contains(operands[i].variable);
        if (!is_reached)
            continue;
        try {
            adjoints[at] = &adjoint_of(*s.does, flags_of(all, s, reached), masks);
        } catch (const no_derivative& refusal) {
            fail<error>("{}{}; give it a rule with with_gradient, or leave it out with stop_gradient",
                        refusal.what(), in_statement_at(s.where));
        }
        masks = adjoints[at]->masks;
        for (std::size_t i = 0; i < operands.size(); ++i)
            if (forms[i].is_written && !(forms[i].is_part && operands[i].was_active))
                reached.erase(operands[i].variable);
        for (std::size_t i = 0; i < operands.size(); ++i)
            if (adjoints[at]->uses[i].gets_cotangent)
                reached.insert(operands[i].variable);
    }
    return adjoints;
}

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
