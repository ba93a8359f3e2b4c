#include "plan/placement.hpp"

#include "ir/shapes.hpp"

#include <algorithm>
#include <set>

namespace fusel::detail {
namespace {

/// A loop this short costs less to repeat than a launch and a temporary would.
constexpr double trivial_trips = 8;
/// A nested loop runs in one thread, which reads a longer row poorly.
constexpr double short_trips = 64;

class placer {
public:
    explicit placer(kernel& k) : k_(k), output_(set_of(k.outer)) {
        for (const value_id id : k.cone(k.roots()))
            if (k.values[id].code == opcode::load)
                largest_read_ = std::max(largest_read_, k.points(k.values[id].depends));
        for (const loop& l : k.loops)
            bounded_ |= l.count || l.source->symbolic ? set_of(l.variables) : 0;
    }

    std::vector<obstacle> run() {
        refuse_parts_under_whole_loops();
        if (!obstacles_.empty())
            return std::move(obstacles_);
        const std::vector<const loop*> top = loops_under(k_.roots());
        k_.stores_inside = !k_.inner.empty();
        scans_allowed_ = !k_.stores_inside;
        if (!k_.stores_inside)
            choose_inner(top);
        const auto is_inner = [&](variable v) { return (set_of(k_.inner) & bit(v)) != 0; };
        k_.outer.erase(std::remove_if(k_.outer.begin(), k_.outer.end(), is_inner), k_.outer.end());
        if (k_.part != no_variable && (output_ & bit(k_.part)) == 0)
            k_.outer.push_back(k_.part);
        for (const loop* l : top)
            place(*l, output_ | bit(k_.part), true);
        return std::move(obstacles_);
    }

private:
    /// The loops that `from` uses other than through another loop.
    [[nodiscard]] std::vector<const loop*> loops_under(const value_list& from) const {
        std::vector<const loop*> found;
        std::vector<bool> seen(k_.values.size());
        for (value_list pending = from; !pending.empty();) {
            const value_id id = pending.back();
            pending.pop_back();
            if (seen[id])
                continue;
            seen[id] = true;
            if (k_.values[id].code == opcode::loop)
                found.push_back(&k_.loop_at(id));
            else
                std::ranges::copy(k_.inputs(id), std::back_inserter(pending));
        }
        return found;
    }

    [[nodiscard]] variable_set context_of(const loop& l) const { return k_.values[l.self].depends; }
    [[nodiscard]] double trips(const loop& l) const { return k_.points(set_of(l.variables)); }

    /// A scan in parts cuts the whole kernel into parts, which a loop around it cannot follow.
    void refuse_parts_under_whole_loops() {
        for (const loop& whole : k_.loops)
            if (k_.part != no_variable && whole.how.chunk == 0)
                for (const loop* below : loops_under(k_.values[whole.self].operands))
                    if (below->how.chunk != 0)
                        refuse(*below, "it is a long scan that another loop reads");
    }

    void choose_inner(const std::vector<const loop*>& top) {
        const auto priority = [&](const loop* l) {
            const variable_set own = set_of(l->variables);
            const bool fills_output = (context_of(*l) | own | bit(k_.part)) == (output_ | bit(k_.part));
            const bool runs_along_row = own != 0 && (own & ~output_) == 0 && fills_output;
            const bool ends_kernel = context_of(*l) == output_ && !l->how.is_scan() &&
                                     (trips(*l) > trivial_trips || l->how.chunk != 0);
            const int rank = l->is_repeat()     ? 0
                             : ends_kernel      ? 1
                             : !runs_along_row  ? 0
                             : l->how.is_scan() ? 3
                                                : 2;
            return std::pair(rank, trips(*l));
        };
        const auto best = std::ranges::max_element(top, {}, priority);
        if (best == top.end() || priority(*best).first == 0)
            return;
        k_.inner = (*best)->variables;
        k_.stores_inside = priority(*best).first > 1;
        exacting_ = (*best)->how.reproducible ? *best : nullptr;
    }

    /// `bound` are the variables of the loops around this use; `in_stores` says that no reduction is among
    /// them.
    void place(const loop& l, variable_set bound, bool in_stores) {
        if (!visited_.emplace(l.self, bound, in_stores).second)
            return;
        if (l.is_repeat())
            return place_repeat(l, bound);
        const variable_set own = set_of(l.variables);
        const variable_set context = context_of(l);
        const variable_set rows = set_of(k_.outer);
        const bool on_inner = own != 0 && l.variables == k_.inner && l.how.chunk == k_.chunk;
        std::vector<value_id>* list = nullptr;
        if (l.how.is_scan() && own != 0) {
            if (!(scans_allowed_ && k_.stores_inside && in_stores && on_inner && context == (rows | own)))
                return refuse(l, "it is a scan that does not run along this kernel's rows");
            list = &k_.scans;
        } else if (exacting_ != nullptr && !l.how.reproducible && own != 0) {
            return refuse(l, "a mask depends on it, and must come out the same each time");
        } else if ((l.count || trips(l) > trivial_trips) && (is_repeated(l) || (context & bounded_) != 0)) {
            return refuse(l, "it is a reduction whose results are each used several times");
        } else if (on_inner && context == rows && k_.scatter != scatter_method::bins) {
            list = &k_.passes;
            bound = rows;
        } else if ((own & bound) != 0 || l.how.chunk != 0 ||
                   (!l.count && trips(l) > trivial_trips && !nests(l, bound))) {
            return refuse(l, "it is a reduction over other axes than this kernel's");
        }
        for (const loop* below : loops_under(k_.values[l.self].operands))
            place(*below, bound | own, in_stores && l.how.is_scan() && own != 0);
        if (list != nullptr && std::ranges::count(*list, l.self) == 0)
            list->push_back(l.self);
    }

    /// A repeat runs in one thread, and so does every loop in its body.
    void place_repeat(const loop& l, variable_set bound) {
        const variable_set context = context_of(l);
        if ((set_of(k_.outer) & ~context & ~bit(k_.part)) != 0 || (context & bounded_) != 0 || is_repeated(l))
            return refuse(l, "it is a loop whose results are each used several times");
        if (!nests_in_steps(l, bound))
            refuse(l, "it is a loop whose steps each need the whole device");
    }

    /// Whether each thread can run the loops under `l` by itself.
    bool nests_in_steps(const loop& l, variable_set bound) {
        constexpr double many_points = 4096;
        variable_set steps = 0;
        for (const loop& each : k_.loops)
            steps |= each.is_repeat() ? set_of(each.variables) : 0;
        for (const loop* below : loops_under(k_.values[l.self].operands)) {
            if (!below->source->symbolic) {
                place(*below, bound, false);
                continue;
            }
            const double results = k_.points(context_of(*below) & ~steps);
            const bool is_shared = results < k_.points((bound | context_of(l)) & ~steps & ~bit(k_.part));
            const bool is_long = !below->count && trips(*below) > (is_shared ? trivial_trips : short_trips);
            if ((below->how.is_scan() && !below->variables.empty()) ||
                (is_long && (is_shared || results < many_points)) || !nests_in_steps(*below, bound))
                return false;
        }
        return true;
    }

    [[nodiscard]] bool is_repeated(const loop& l) const {
        double results = 0;
        for (const loop& each : k_.loops)
            results += each.source == l.source ? k_.points(context_of(each)) : 0;
        return results > static_cast<double>(element_count(l.source->shape));
    }

    /// A long nested reduction is stored if its results are few beside the input; otherwise storing is the
    /// greater cost.
    [[nodiscard]] bool nests(const loop& l, variable_set bound) const {
        const variable_set context = context_of(l);
        if (k_.inner.empty()) // it is under a short loop, and runs once before that
            return context == output_ && trips(l) <= short_trips;
        return (context | bit(k_.part)) == bound && (context & set_of(k_.inner)) != 0 &&
               (trips(l) <= short_trips || 16 * k_.points(context) > largest_read_);
    }

    void refuse(const loop& l, std::string_view why) {
        for (const node* state : l.states)
            obstacles_.push_back({state, why});
    }

    kernel& k_;
    variable_set output_;
    variable_set bounded_ = 0;
    double largest_read_ = 1;
    bool scans_allowed_ = false;
    const loop* exacting_ = nullptr;
    std::set<std::tuple<value_id, variable_set, bool>> visited_;
    std::vector<obstacle> obstacles_;
};

} // namespace

std::vector<obstacle> place_loops(kernel& k) {
    return placer(k).run();
}

} // namespace fusel::detail
