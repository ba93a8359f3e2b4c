#include "plan/storing.hpp"

#include "ir/scalars.hpp"
#include "ir/shapes.hpp"
#include "kernel/blas.hpp"
#include "schedule/cost.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

namespace fusel::detail {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

struct candidate {
    std::vector<const node*> nodes;
    std::string_view why;
    double promise = 0;  ///< instructions that might be saved
    double time = never; ///< of all the kernels, if it is stored
};

candidate best_candidate(std::span<const write> writes, const lowering& lowered, const lowering_rules& rules);

/// Plans without building, to see how long that would take.
class trial {
public:
    explicit trial(const lowering_rules& rules)
        : known_(&rules.known), rules_{known_, rules.profile, rules.math, rules.moving} {}

    /// Of computing `nodes` into temporaries, which then stand for them. A node's address numbers its buffer.
    double time_to_store(std::span<const node* const> nodes) {
        std::map<std::vector<std::int64_t>, std::vector<write>> by_shape;
        for (const node* each : nodes)
            if (const node& n = known_.resolve(*each); n.as<prim::load>() == nullptr)
                by_shape[{n.shape.begin(), n.shape.end()}].push_back(
                    {share(n), {reinterpret_cast<std::intptr_t>(&n), 0, row_major_strides(n.shape), 0}});
        double time = 0;
        for (const auto& [shape, writes] : by_shape) {
            time += time_of(writes, scatter_method::none);
            for (const write& w : writes)
                known_.replace(*w.value.get(), load_of(w.target, w.value));
        }
        return time;
    }

    /// With `looks_ahead`, one more node may be stored.
    double time_of(std::span<const write> writes, scatter_method method, bool looks_ahead = false) {
        for (double time = 0; time != never && --patience_ > 0;) {
            lowering lowered = lower(writes, method, rules_);
            if (lowered.too_large)
                break;
            if (lowered.obstacles.empty()) {
                const double fused = estimate_of(lowered.result, rules_.profile).total();
                return time +
                       (looks_ahead ? std::min(fused, best_candidate(writes, lowered, rules_).time) : fused);
            }
            std::vector<const node*> first;
            std::ranges::transform(lowered.obstacles, std::back_inserter(first), &obstacle::what);
            time += time_to_store(first);
        }
        return never;
    }

private:
    substitutions known_;
    lowering_rules rules_;
    int patience_ = 12;
};

/// The nodes that are worth a trial: those that are computed again and again, and the loops, which might have
/// a better schedule in a kernel of their own.
class candidate_finder {
public:
    candidate_finder(const lowering& lowered, std::span<const write> writes, const lowering_rules& rules)
        : lowered_(lowered), k_(lowered.result), writes_(writes), known_(rules.known),
          profile_(rules.profile) {
        kernel scheduled = k_;
        const schedule s = choose_schedule(scheduled, profile_);
        spent_ = instructions_by_value(k_, s.has<step::unroll>() ? schedule{s.order} : s, profile_);
    }

    std::vector<candidate> run() {
        constexpr std::size_t most_of_a_kind = 4;
        std::vector<candidate> found;
        for (std::vector<candidate> kind : {repeated(), gathered(), loops()}) {
            std::erase_if(kind, [&](const candidate& c) { return !is_allowed(*c.nodes[0]); });
            std::ranges::stable_sort(kind, std::greater{}, &candidate::promise);
            kind.resize(std::min(kind.size(), most_of_a_kind));
            found.insert(found.end(), kind.begin(), kind.end());
        }
        return found;
    }

private:
    [[nodiscard]] bool is_allowed(const node& n) const {
        const auto is_root = [&](const write& w) {
            const node* root = w.value.get();
            while (root != &n && root->as<prim::reshape>() != nullptr)
                root = &root->input(0);
            return root == &n;
        };
        const auto* accumulation = n.as<prim::accumulate>();
        return !n.symbolic && may_store(n, profile_) && std::ranges::none_of(writes_, is_root) &&
               (accumulation == nullptr || (accumulation->chunk == 0 && !accumulation->reproducible));
    }

    [[nodiscard]] bool looks_up(value_id id) const {
        return std::ranges::any_of(k_.cone({id}),
                                   [&](value_id below) { return k_.values[below].code == opcode::position; });
    }

    [[nodiscard]] double spent_under(const value_list& ids) const {
        const std::vector<value_id> cone = k_.cone(ids);
        return std::accumulate(cone.begin(), cone.end(), 0.0,
                               [&](double sum, value_id id) { return sum + spent_[id]; });
    }

    [[nodiscard]] std::vector<candidate> repeated() const {
        std::vector<candidate> found;
        const variable_set outer = set_of(k_.outer);
        const variable_set inner = set_of(k_.inner);
        for (const auto& [n, ids] : lowered_.instances) {
            if (!is_floating(n->type) && !k_.comes_from_data(ids[0])) // the arithmetic of indices
                continue;
            double evaluations = 0;
            for (const value_id id : ids)
                if (const variable_set depends = k_.values[id].depends; depends != 0)
                    evaluations += k_.points(
                        (depends & inner) != 0 ? (outer | depends | inner) & ~bit(k_.part) : outer | depends);
            if (const double repeats = evaluations / static_cast<double>(element_count(n->shape));
                repeats > 1.5)
                found.push_back({{n},
                                 "computing it once is quicker than computing it wherever it is read",
                                 spent_under(ids) * (1 - 1 / repeats)});
        }
        return found;
    }

    /// Computed at places that come from data, a node makes each of its loads a lookup.
    [[nodiscard]] std::vector<candidate> gathered() const {
        std::vector<candidate> found;
        for (const auto& [n, ids] : lowered_.instances)
            if (n->as<prim::gather>() != nullptr && looks_up(ids[0]))
                if (const node& source = known_.resolve(n->input(0));
                    !source.inputs.empty() && !source.symbolic)
                    found.push_back({{&source},
                                     "one lookup in it is quicker than one in each of its operands",
                                     spent_under(ids)});
        return found;
    }

    /// Of several passes, the first leaves, with all that needs no other, as the first terms of a sum of
    /// products do.
    [[nodiscard]] std::vector<candidate> loops() const {
        constexpr std::string_view why = "it is a reduction that is quicker in a kernel of its own";
        std::vector<candidate> found;
        for (const loop& l : k_.loops) {
            if (l.variables.empty() || (k_.loops.size() == 1 && !k_.stores_inside && k_.passes.size() == 1))
                continue;
            const bool is_term =
                k_.passes.size() > 2 && !k_.stores_inside && std::ranges::count(k_.passes, l.self) != 0;
            if (is_term && l.self != std::ranges::min(k_.passes))
                continue;
            // The steps of a repeat are not known, so it leaves only if each walk over a row would run it.
            const auto allows = [this](const node* n) { return is_allowed(*n); };
            if (l.is_repeat() && (k_.rounds().size() + (k_.stores_inside ? 1 : 0) < 2 ||
                                  !std::ranges::all_of(l.states, allows)))
                continue;
            candidate whole{l.states, why, spent_under({l.self})};
            if (is_term)
                for (const auto& [n, ids] : lowered_.instances) {
                    const std::vector<value_id> cone = k_.cone(ids);
                    const auto is_needed = [&](value_id id) { return std::ranges::binary_search(cone, id); };
                    if (is_needed(l.self) && std::ranges::count_if(k_.passes, is_needed) == 1 &&
                        spent_under(ids) > whole.promise)
                        whole = {{n}, why, spent_under(ids)};
                }
            found.push_back(std::move(whole));
        }
        return found;
    }

    const lowering& lowered_;
    const kernel& k_;
    std::span<const write> writes_;
    const substitutions& known_;
    const device_profile& profile_;
    std::vector<double> spent_;
};

double time_with(const candidate& stored, std::span<const write> writes, scatter_method method,
                 const lowering_rules& rules, bool looks_ahead) {
    trial attempt(rules);
    const double first = attempt.time_to_store(stored.nodes);
    return first + attempt.time_of(writes, method, looks_ahead);
}

candidate best_candidate(std::span<const write> writes, const lowering& lowered,
                         const lowering_rules& rules) {
    candidate best{};
    for (candidate& each : candidate_finder(lowered, writes, rules).run()) {
        each.time = time_with(each, writes, lowered.result.scatter, rules, false);
        if (each.time < best.time)
            best = std::move(each);
    }
    return best;
}

std::vector<obstacle> as_obstacles(std::span<const node* const> nodes, std::string_view why) {
    std::vector<obstacle> obstacles;
    for (const node* n : nodes)
        obstacles.push_back({n, why});
    return obstacles;
}

} // namespace

bool may_store(const node& n, const device_profile& profile) {
    return element_count(n.shape) <= profile.memory_bytes / 16 / size_of(n.type);
}

storing_advice advise_storing(std::span<const write> writes, const lowering& lowered,
                              const lowering_rules& rules) {
    const kernel& k = lowered.result;
    const device_profile& profile = rules.profile;
    if (const std::optional<pairing> paired = pairing_of_passes(k, k.outer);
        paired && suits_blas(k, *paired, profile) && !has_no_epilogue(k))
        return {as_obstacles(k.loop_at(k.passes[0]).states, "CLBlast computes it"), {}};

    // Storing adds a launch and bytes, so it can only help a kernel that spends its time on something else.
    const estimate fused = estimate_of(k, profile);
    if (fused.arithmetic + fused.source + 2 * fused.misses < fused.launch + fused.memory)
        return {};
    constexpr double worthwhile = 0.95;
    constexpr double close = 1.15;
    candidate best = best_candidate(writes, lowered, rules);
    if (best.time == never)
        return {};
    if (best.time >= worthwhile * fused.total() && best.time < close * fused.total())
        best.time = time_with(best, writes, k.scatter, rules, true);
    if (best.time < worthwhile * fused.total())
        return {as_obstacles(best.nodes, best.why), {}};
    return {{},
            fmt::format("a temporary {}{} would make it {:.3g} µs", name_of(best.nodes[0]->type),
                        best.nodes[0]->shape, best.time)};
}

} // namespace fusel::detail
