#include "plan/short_axes.hpp"

#include "kernel/work.hpp"
#include "schedule/survey.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

constexpr std::int64_t short_extent = 8;

/// Whether the elements along `v` lie together in memory, have much of their work in common, or come from
/// different parts of a join.
bool belong_together(const survey& facts, variable v) {
    const kernel& k = facts.k;
    double shared = 0;
    double all = 0;
    for (const value_id id : k.cone(k.roots())) {
        const value& each = k.values[id];
        if (each.code == opcode::inside && each.depends == bit(v))
            return true;
        const double work =
            (each.code == opcode::load ? 4 : operations_of(k, each)) * k.points(each.depends | bit(v));
        shared += (each.depends & bit(v)) == 0 ? work : 0;
        all += work;
    }
    return 4 * shared > all ||
           std::ranges::any_of(facts.main_accesses, [v](const memory_access& a) { return a.runs_along(v); });
}

/// Whether the kernel stays small with the `spelled` variables spelled out, or at most doubles.
bool has_room_for(const kernel& k, variable_set spelled) {
    constexpr double most_values = 1200;
    const std::vector<value_id> all = k.cone(k.roots());
    double values = 0;
    for (const value_id id : all)
        values += k.points(k.values[id].depends & spelled);
    return values <= std::max(most_values, 2 * static_cast<double>(all.size()));
}

} // namespace

bool is_short_reduction(const node& accumulation, const device_profile& profile) {
    const auto& how = std::get<prim::accumulate>(accumulation.is);
    const dims& shape = accumulation.input(0).shape;
    if (how.is_scan() || how.chunk != 0 || how.usual_count != 0)
        return false;
    const std::int64_t trips = element_count(shape) / element_count(accumulation.shape);
    if (accumulation.symbolic && trips <= short_extent) // the states that it reads can then stay in registers
        return true;
    // The extents of a small statement are kept out of its source.
    if (element_count(shape) < profile.large_work)
        return trips == 1;
    // A longer row fills lanes of its own.
    return trips <= short_extent ||
           (trips <= small_extent && !(how.covers(shape.size() - 1) && shape.back() > short_extent));
}

unsigned short_axes(const kernel& k, const dims& domain, const device_profile& profile) {
    if (k.outer.empty() || std::ranges::none_of(domain, [](std::int64_t extent) {
            return extent > 1 && extent <= short_extent;
        }))
        return 0;
    const survey facts(k, profile);
    // A GPU has too few registers for the sums of all those rows, and shares their operand in tiles.
    if (!facts.large || (profile.gpu && pairing_of_passes(k, facts.order)))
        return 0;
    std::int64_t copies = 1;
    unsigned axes = 0;
    variable_set spelled = 0;
    auto v =
        static_cast<variable>(domain.size() - std::ranges::count(domain, 1)); // they are numbered in order
    for (std::size_t axis = domain.size(); axis-- > 0;) {
        if (domain[axis] == 1)
            continue;
        --v;
        const std::int64_t more = copies * domain[axis];
        if (domain[axis] <= short_extent && k.extent(v) == domain[axis] &&
            std::ranges::count(k.outer, v) != 0 && v != k.part && more <= small_extent &&
            has_room_for(k, spelled | bit(v)) && belong_together(facts, v)) {
            copies = more;
            spelled |= bit(v);
            axes |= 1U << axis;
        }
    }
    return axes;
}

} // namespace fusel::detail
