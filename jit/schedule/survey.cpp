#include "schedule/survey.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

/// The cheapest variable that is long enough to fill lanes, else the longest.
variable best_for_lanes(const kernel& k, const variable_list& by_cost) {
    constexpr std::int64_t enough = 8;
    variable longest = no_variable;
    for (const variable v : by_cost) {
        if (v == k.part)
            continue;
        if (k.extent(v) >= enough)
            return v;
        if (longest == no_variable || k.extent(v) > k.extent(longest))
            longest = v;
    }
    return longest;
}

variable_list by_cost(const kernel& k, const variable_list& slowest_first,
                      std::span<const memory_access> accesses) {
    variable_list sorted(slowest_first.rbegin(), slowest_first.rend());
    std::ranges::stable_sort(sorted, {},
                             [&](variable v) { return std::pair(v == k.part, cost_along(accesses, v)); });
    return sorted;
}

} // namespace

survey::survey(const kernel& k, const device_profile& profile)
    : k(k), profile(profile), accesses(accesses_of(k)), main_accesses(heavy(accesses)),
      order(by_cost(k, k.outer, main_accesses)), best_outer(best_for_lanes(k, order)),
      rows(k.points(set_of(k.outer))) {
    const variable_set inner = set_of(k.inner);
    const variable_set outer = set_of(k.outer) & ~bit(k.part);
    row_length = k.chunk != 0 ? static_cast<double>(k.chunk) : k.points(inner);
    work = rows * row_length;
    for (const loop& l : k.loops)
        work = std::max(work, k.points((k.values[l.self].depends | set_of(l.variables)) & ~bit(k.part)));
    large = work >= static_cast<double>(profile.large_work);

    std::ranges::copy_if(accesses, std::back_inserter(streams), [&](const memory_access& a) {
        return (a.depends & inner) != 0 && (outer == 0 || (a.depends & outer) != 0);
    });
    const auto is_fold = [&](value_id id) { return k.loop_at(id).how.order == ordering::sequential; };
    const bool folds = std::ranges::any_of(k.passes, is_fold) || std::ranges::any_of(k.scans, is_fold);
    sequential = folds || k.scatter == scatter_method::serial;
    can_split = !k.inner.empty() && k.part == no_variable && !sequential &&
                k.scatter != scatter_method::bins && k.bounded_pass() == nullptr;
    if (!k.inner.empty() && !folds)
        best_inner = k.is_ordered() ? k.inner.back() : best_for_lanes(k, by_cost(k, k.inner, streams));
}

survey::survey(const kernel& k, const device_profile& profile, const survey& before) : survey(k, profile) {
    order = before.order;
    best_outer = before.best_outer;
    large = before.large;
}

bool survey::prefers_along(std::int64_t shortest) const {
    if (best_inner == no_variable || best_outer == no_variable)
        return best_inner != no_variable;
    if (k.bounded_pass() != nullptr)
        return is_ragged(best_outer);
    const std::int64_t across = k.extent(best_outer);
    if (k.extent(best_inner) < shortest)
        return across < k.extent(best_inner);
    if (streams.empty() || std::ranges::any_of(k.loops, &loop::is_repeat))
        return across < 16 * shortest;
    return cost_along(streams, best_inner) <= cost_along(streams, best_outer);
}

bool survey::transposes() const {
    return order.size() > 1 && k.extent(order[0]) >= small_extent && k.extent(order[1]) >= small_extent &&
           std::ranges::any_of(main_accesses, [&](const memory_access& a) {
               return std::abs(a.stride(order[0])) >= small_extent && a.runs_along(order[1]);
           });
}

bool survey::shares_loads_along(variable v) const {
    for (const memory_access& a : main_accesses)
        for (const memory_access& b : main_accesses)
            if (!a.is_store && !b.is_store && a.buffer == b.buffer && a.stride(v) != 0 &&
                b.flow.offset - a.flow.offset == a.stride(v) && a.flow.terms == b.flow.terms)
                return true;
    return false;
}

variable_list survey::stencil_axes(variable fast) const {
    variable_list axes;
    std::copy_if(order.rbegin(), order.rend(), std::back_inserter(axes),
                 [&](variable v) { return v != fast && shares_loads_along(v); });
    return axes;
}

std::int64_t survey::loads() const {
    return std::ranges::count(main_accesses, false, &memory_access::is_store);
}

bool survey::scatters_along(variable v) const {
    return std::ranges::any_of(
        accesses, [&](const memory_access& a) { return a.is_store && (a.irregular & bit(v)) != 0; });
}

bool survey::is_ragged(variable v) const {
    return std::ranges::any_of(k.loops, [&](const loop& l) {
        if (l.is_repeat()) // a GPU's threads are lanes already, and a CPU has no other way to use its vectors
            return profile.gpu && (k.values[l.self].depends & bit(v)) != 0;
        return l.count && ((k.values[*l.count].depends | set_of(l.variables)) & bit(v)) != 0;
    });
}

bool survey::has_running_sum() const {
    return std::ranges::any_of(k.scans, [&](value_id id) { return k.loop_at(id).is_floating_sum(); });
}

bool survey::may_repeat_points() const {
    return std::ranges::none_of(k.stores,
                                [&](const store& s) { return s.scatters || reads_target(k, s, true); });
}

bool survey::looks_up() const {
    return std::ranges::any_of(main_accesses, [&](const memory_access& a) {
        return !a.is_store && std::ranges::any_of(a.flow.terms, [&](const affine::summand& term) {
            return k.values[term.atom].depends == a.depends && k.comes_from_data(term.atom);
        });
    });
}

int survey::element_bytes() const {
    return std::ranges::max(main_accesses, {}, &memory_access::bytes).bytes;
}

} // namespace fusel::detail
