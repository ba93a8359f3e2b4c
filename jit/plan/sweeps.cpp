#include "plan/sweeps.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

bool is_running_fold(const prim::accumulate* how) {
    return how != nullptr && how->is_scan() && how->order == ordering::sequential && how->chunk == 0;
}

/// Whether whatever loads the target of `s` walks its own row, one way or the other.
bool stays_in_rows(const kernel& k, const store& s) {
    const variable v = k.inner[0];
    const affine mirrored =
        affine(s.at).add(affine{k.extent(v) - 1}.add(affine::of(v), -2), s.at.coefficient(v));
    return std::ranges::all_of(k.values, [&](const value& each) {
        return each.code != opcode::load || each.immediate != s.buffer || each.at == s.at ||
               each.at == mirrored;
    });
}

} // namespace

bool may_sweep_first(std::span<const obstacle> obstacles, std::span<const write> writes) {
    return !writes[0].updates_only && std::ranges::all_of(obstacles, [&](const obstacle& o) {
        return is_running_fold(o.what->as<prim::accumulate>()) && o.what->shape == writes[0].value.shape();
    });
}

std::optional<kernel> in_two_sweeps(std::span<const write> first, std::vector<write> writes,
                                    const lowering_rules& rules) {
    substitutions stored(&rules.known);
    for (const write& w : first) {
        const node& n = *w.value.get();
        stored.replace(n, load_of(w.target, w.value));
        writes.push_back(
            {.value = make_node(n.is, n.type, n.shape, n.inputs), .target = w.target, .is_early = true});
    }
    lowering lowered = lower(writes, scatter_method::none, {stored, rules.profile, rules.math, rules.moving});
    const kernel& k = lowered.result;
    if (!lowered.obstacles.empty() || lowered.too_large || k.inner.size() != 1 ||
        k.scans.size() != k.loops.size() ||
        !std::ranges::all_of(k.loops, [](const loop& l) { return is_running_fold(&l.how); }))
        return std::nullopt;
    for (const store& s : k.stores) {
        const auto reads_early = [&](value_id id) {
            return k.values[id].code == opcode::load && std::ranges::any_of(first, [&](const write& w) {
                       return w.target.buffer == k.values[id].immediate;
                   });
        };
        if (s.is_early && (!stays_in_rows(k, s) || std::ranges::any_of(k.cone({s.value}), reads_early)))
            return std::nullopt;
    }
    return std::move(lowered.result);
}

} // namespace fusel::detail
