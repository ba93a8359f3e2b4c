#include "schedule/blocks.hpp"

#include "kernel/rewriter.hpp"
#include "schedule/cost.hpp"

namespace fusel::detail {
namespace {

/// What the innermost loops compute.
value_list hot_values(const kernel& k) {
    value_list hot = k.passes.empty() || k.stores_inside ? k.roots() : value_list{};
    for (const value_id pass : k.passes)
        std::ranges::copy(k.loop_at(pass).elements, std::back_inserter(hot));
    return hot;
}

double interior_instructions(kernel k, variable fast, const device_profile& profile) {
    std::vector<index_bounds> assumed;
    rewriter within(k, assumed);
    value_list hot;
    for (const value_id id : hot_values(k))
        if (k.values[id].limit == 0 || k.values[id].code == opcode::inside) // no atom of an address
            hot.push_back(within(id));
    return instructions_of(k, hot, fast, profile);
}

} // namespace

bool can_unroll(const survey& facts, variable v, int factor, int lead) {
    const kernel& k = facts.k;
    const bool exact = lead == 0 && k.extent(v) % factor == 0;
    return k.loops.empty() && k.inner.empty() && !k.stores[0].scatters && k.extent(v) >= factor &&
           (exact || facts.may_repeat_points());
}

void add_unroll(kernel& k, schedule& s, variable v, int factor, int lead) {
    if (factor == 1)
        return;
    unroll(k, v, factor, lead);
    s.add(step::unroll{v, factor});
}

block_choice best_block(const kernel& k, const variable_list& axes, int most_points, std::size_t most_values,
                        variable fast, const device_profile& profile) {
    constexpr double worthwhile = 0.9;
    const survey facts(k, profile);
    block_choice best{.instructions = interior_instructions(k, fast, profile)};
    for (const variable v : axes)
        for (int factor = 2; factor <= most_points && can_unroll(facts, v, factor); factor *= 2) {
            kernel trial = k;
            unroll(trial, v, factor);
            if (trial.cone(trial.roots()).size() > most_values)
                break;
            const double instructions = interior_instructions(std::move(trial), fast, profile) / factor;
            if (instructions < worthwhile * best.instructions)
                best = {v, factor, instructions};
        }
    return best;
}

void consider_interior(const kernel& k, schedule& s, variable fast, double diverging,
                       const device_profile& profile) {
    const auto is_border = [&](value_id id) { return k.values[id].code == opcode::border; };
    if (!s.has<step::specialise>() || s.has<step::hold>() || s.has<step::stage>() || !k.scans.empty() ||
        k.scatter != scatter_method::none || std::ranges::none_of(k.cone(k.roots()), is_border))
        return;
    constexpr double worthwhile = 1.2;
    const double general = instructions_of(k, hot_values(k), fast, profile);
    if (general * (1 - diverging) > worthwhile * interior_instructions(k, fast, profile))
        s.add(step::separate_interior{});
}

} // namespace fusel::detail
