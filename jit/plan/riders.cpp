#include "plan/riders.hpp"

#include "kernel/accesses.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

/// Whether the pass meets each of the `count` elements of `s` once, and loads something that `s` needs.
bool rides_well(const kernel& k, const store& s, std::int64_t count) {
    const variable_set all = (set_of(k.outer) | set_of(k.inner)) & ~bit(k.part);
    const std::vector<value_id> needed = k.cone({s.value});
    const std::vector<value_id> of_passes = k.cone({k.passes.begin(), k.passes.end()});
    const auto is_loop = [&](value_id id) { return k.values[id].code == opcode::loop; };
    const auto is_shared_load = [&](value_id id) {
        return k.values[id].code == opcode::load && k.values[id].depends == all &&
               std::ranges::binary_search(of_passes, id);
    };
    // The limit of a quotient or a border says nothing of how often it repeats.
    return s.at.is_of_variables() && k.depends(s.at) == all && k.points(all) == static_cast<double>(count) &&
           std::ranges::none_of(needed, is_loop) && std::ranges::any_of(needed, is_shared_load);
}

} // namespace

std::optional<kernel> with_riders(std::vector<write>& writes, const std::vector<write>& riders,
                                  const kernel& plain, const lowering_rules& rules) {
    if (riders.empty() || plain.rounds().size() != 1 || plain.stores_inside || plain.stores[0].scatters ||
        plain.stores.size() != writes.size())
        return std::nullopt;
    for (const write& w : riders)
        writes.push_back({w.value, w.target, false, true});
    lowering lowered = lower(writes, scatter_method::none, rules);
    const kernel& k = lowered.result;
    const auto fits = [&](const store& s) {
        return !reads_target(k, s, false) &&
               (!s.in_pass || rides_well(k, s, element_count(riders[0].value.shape())));
    };
    if (!lowered.obstacles.empty() || lowered.too_large || k.stores_inside ||
        k.passes.size() != plain.passes.size() || !std::ranges::all_of(k.stores, fits))
        return std::nullopt;
    return std::move(lowered.result);
}

} // namespace fusel::detail
