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

estimate estimate_of(kernel k, const device_profile& profile) {
    const schedule s = choose_schedule(k, profile);
    return estimate_of(k, s, profile);
}

/// Plans without building, to see how long that would take.
class trial {
public:
    explicit trial(const lowering_rules& rules)
        : known_(&rules.known), rules_{known_, rules.profile, rules.math} {}

    /// Of computing `nodes` into temporaries, which then stand for them.
    double time_to_store(std::span<const node* const> nodes) {
        std::map<std::vector<std::int64_t>, std::vector<write>> by_shape;
        for (const node* each : nodes)
            if (const node& n = known_.resolve(*each); n.as<prim::load>() == nullptr)
                by_shape[{n.shape.begin(), n.shape.end()}].push_back(
                    {share(n), {next_buffer_++, 0, row_major_strides(n.shape), 0}});
        double time = 0;
        for (const auto& [shape, writes] : by_shape) {
            time += time_of(writes, scatter_method::none);
            for (const write& w : writes)
                known_.replace(*w.value.get(), load_of(w.target, w.value));
        }
        return time;
    }

    double time_of(std::span<const write> writes, scatter_method method) {
        for (double time = 0; time != never && --patience_ > 0;) {
            lowering lowered = lower(writes, method, rules_);
            if (lowered.too_large)
                break;
            if (lowered.obstacles.empty())
                return time + estimate_of(std::move(lowered.result), rules_.profile).total();
            std::vector<const node*> first;
            std::ranges::transform(lowered.obstacles, std::back_inserter(first), &obstacle::what);
            time += time_to_store(first);
        }
        return never;
    }

private:
    substitutions known_;
    lowering_rules rules_;
    std::int64_t next_buffer_ = std::int64_t{1} << 40;
    int patience_ = 12;
};

struct candidate {
    std::vector<const node*> nodes;
    std::string_view why;
    double promise; ///< instructions that might be saved
};

/// The nodes that are worth a trial: those that are computed again and again, and the loops, which might have
/// a better schedule in a kernel of their own.
class candidate_finder {
public:
    candidate_finder(const lowering& lowered, std::span<const write> writes, const device_profile& profile)
        : lowered_(lowered), k_(lowered.result), writes_(writes), profile_(profile) {
        kernel scheduled = k_;
        const schedule s = choose_schedule(scheduled, profile);
        spent_ = instructions_by_value(k_, s.has<step::unroll>() ? schedule{s.order} : s, profile);
    }

    std::vector<candidate> run() {
        constexpr std::size_t most_of_a_kind = 4;
        std::vector<candidate> found;
        for (std::vector<candidate> kind : {repeated(), loops()}) {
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
        return may_store(n, profile_) && std::ranges::none_of(writes_, is_root) &&
               (accumulation == nullptr || (accumulation->chunk == 0 && !accumulation->reproducible));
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
                    evaluations += k_.points(outer | depends | ((depends & inner) != 0 ? inner : 0));
            if (const double repeats = evaluations / static_cast<double>(element_count(n->shape));
                repeats > 1.5)
                found.push_back({{n},
                                 "computing it once is quicker than computing it wherever it is read",
                                 spent_under(ids) * (1 - 1 / repeats)});
        }
        return found;
    }

    /// Of several passes, one leaves with all that needs no other, as the first terms of a sum of products
    /// do.
    [[nodiscard]] std::vector<candidate> loops() const {
        constexpr std::string_view why = "it is a reduction that is quicker in a kernel of its own";
        std::vector<candidate> found;
        for (const loop& l : k_.loops) {
            if (l.variables.empty() || (k_.loops.size() == 1 && !k_.stores_inside && k_.passes.size() == 1))
                continue;
            candidate whole{l.states, why, spent_under({l.self})};
            if (k_.passes.size() > 2 && !k_.stores_inside)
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
    const device_profile& profile_;
    std::vector<double> spent_;
};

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
    if (const std::optional<pairing> paired = pairing_of_passes(k, k.outer, profile);
        paired && suits_blas(k, *paired, profile) && !has_no_epilogue(k))
        return {as_obstacles(k.loop_at(k.passes[0]).states, "CLBlast computes it"), {}};

    // Storing adds a launch and bytes, so it can only help a kernel that spends its time on something else.
    const estimate fused = estimate_of(k, profile);
    if (fused.arithmetic + fused.source < fused.launch + fused.memory)
        return {};
    constexpr double worthwhile = 0.95;
    double best_time = never;
    candidate best{};
    for (const candidate& each : candidate_finder(lowered, writes, profile).run()) {
        trial attempt(rules);
        double time = attempt.time_to_store(each.nodes);
        time += attempt.time_of(writes, k.scatter);
        if (time < best_time)
            std::tie(best_time, best) = std::pair(time, each);
    }
    if (best_time == never)
        return {};
    if (best_time < worthwhile * fused.total())
        return {as_obstacles(best.nodes, best.why), {}};
    return {{},
            fmt::format("a temporary {}{} would make it {:.3g} µs", name_of(best.nodes[0]->type),
                        best.nodes[0]->shape, best_time)};
}

} // namespace fusel::detail
