// From a signature to a plan. The planner weighs one kernel at a time; what spans several is weighed here, by
// planning the whole statement each way.
#include "ir/shapes.hpp"
#include "ir/verify.hpp"
#include "plan/calls.hpp"
#include "plan/cuts.hpp"
#include "plan/planner.hpp"
#include "plan/storing.hpp"
#include "schedule/cost.hpp"
#include "transform/guards.hpp"
#include "transform/slabs.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace fusel::detail {
namespace {

double time_of(const plan& p) {
    double time = 0;
    for (const launch& each : p.launches)
        time += each.microseconds;
    return time;
}

std::int64_t bytes_held(const plan& p) {
    std::int64_t bytes = 0;
    for (const temporary& each : p.temporaries)
        bytes = saturating_sum(bytes, each.bytes);
    return bytes;
}

class plan_chooser {
public:
    plan_chooser(const statement& s, const device_profile& profile)
        : s_(s), profile_(profile), best_(plan_kernels(s, settled_, profile)) {}

    draft run() {
        for (const statement::output& output : s_.outputs)
            roots_.push_back(output.value.get());
        nodes_ = cone_of(roots_, substitutions());
        if (!best_.result.repetitions
                 .empty()) // their time is not known, and each trial would plan them again
            return std::move(best_);
        while (best_.result.launches.size() > 1 && store_a_shared_node()) {
        }
        cut_into_slabs();
        return std::move(best_);
    }

private:
    /// The tops of what several kernels each compute, by the time of all those but the slowest.
    [[nodiscard]] std::vector<const node*> shared_nodes() const {
        struct use {
            double total = 0, longest = 0;
            int kernels = 0;
        };
        std::unordered_map<const node*, use> uses;
        for (std::size_t i = 0; i < best_.graphs.size(); ++i)
            for (const kernel_graph::step& step : best_.graphs[i].steps) {
                use& u = uses[step.what.get()];
                const double time = best_.result.launches[i].microseconds - launch_time(profile_);
                u = {u.total + time, std::max(u.longest, time), u.kernels + 1};
            }
        std::unordered_set<const node*> tops;
        for (const kernel_graph& graph : best_.graphs) {
            for (const kernel_graph::step& step : graph.steps)
                for (const std::size_t input : step.inputs)
                    if (const node* n = graph.steps[input].what.get();
                        uses[n].kernels > uses[step.what.get()].kernels)
                        tops.insert(n);
            for (const kernel_graph::result& each : graph.results)
                tops.insert(graph.steps[each.step].what.get());
        }
        const auto promise = [&](const node* n) { return uses[n].total - uses[n].longest; };
        std::vector<const node*> found;
        for (const node* n : nodes_)
            if (tops.contains(n) && !n->inputs.empty() && !n->symbolic &&
                element_count(n->shape) >= profile_.large_work && may_store(*n, profile_) &&
                promise(n) > 2 * launch_time(profile_))
                found.push_back(n);
        std::ranges::stable_sort(found, std::greater{}, promise);
        return found;
    }

    bool store_a_shared_node() {
        constexpr double worthwhile = 0.95;
        const outline before = settled_;
        double to_beat = worthwhile * time_of(best_.result);
        for (const node* n : shared_nodes()) {
            if (!tried_.insert(n).second || --patience_ < 0)
                continue;
            outline trial = before;
            trial.stored.push_back(n);
            if (draft attempt = plan_kernels(s_, trial, profile_); time_of(attempt.result) < to_beat) {
                best_ = std::move(attempt);
                settled_ = std::move(trial);
                return true;
            }
        }
        return false;
    }

    /// The outputs if they allow it, and the small nodes that depend on `large`, from the last: each with
    /// each axis.
    [[nodiscard]] std::vector<outline> ways_to_slice(const node& large) const {
        std::vector<outline> ways;
        const auto add = [&](const std::vector<const node*>& of, bool are_outputs) {
            for (std::size_t axis = 0; axis < of[0]->shape.size(); ++axis)
                if (!are_outputs || of[0]->shape[axis] > 1)
                    ways.push_back({{}, slabs{of, axis}, are_outputs});
        };
        if (allows_slabs(s_))
            add(roots_, true);
        std::unordered_set<const node*> above{&large};
        std::vector<const node*> small;
        for (const node* n : nodes_)
            if (std::ranges::any_of(n->inputs,
                                    [&](const term& input) { return above.contains(input.get()); })) {
                above.insert(n);
                const auto* how = n->as<prim::accumulate>();
                if (how != nullptr && !n->symbolic && how->states == 1 &&
                    8 * element_count(n->shape) < element_count(large.shape))
                    small.push_back(n);
            }
        constexpr std::size_t most_nodes = 8;
        for (std::size_t i = 1; i <= std::min(small.size(), most_nodes); ++i)
            add({small[small.size() - i]}, false);
        return ways;
    }

    // A product that dwarfs the statement's own arrays, such as the scores of attention, is made a slab at a
    // time.
    void cut_into_slabs() {
        constexpr std::int64_t most_slabs = 256;
        const node* large = nullptr;
        std::int64_t own = 0;
        for (const node* n : nodes_) {
            if (const auto* load = n->as<prim::load>())
                own = std::max(own, footprint_of(n->shape, load->strides, 0).highest());
            own = std::max(own, std::ranges::count(roots_, n) * element_count(n->shape));
            if (n->as<prim::accumulate>() != nullptr && !n->symbolic &&
                (large == nullptr || element_count(n->shape) > element_count(large->shape)))
                large = n;
        }
        if (large == nullptr || element_count(large->shape) / 4 < own)
            return;
        const std::int64_t room = profile_.gpu ? 10 * profile_.cache_bytes : profile_.cache_bytes / 2;
        const std::int64_t held = bytes_held(best_.result);
        const std::int64_t bytes = element_count(large->shape) * size_of(large->type);
        const bool is_held = held >= bytes;
        if (std::max(held, bytes) < 2 * room || (!is_held && may_store(*large, profile_)))
            return;
        const std::int64_t count = std::min(ceil_div(std::max(held, bytes), room), most_slabs);
        const double to_beat =
            held > profile_.memory_bytes / 16 ? HUGE_VAL : (is_held ? 1.1 : 0.9) * time_of(best_.result);
        std::int64_t least_held = std::max(held, bytes);
        int patience = 3;
        for (outline& way : ways_to_slice(*large)) {
            way.sliced = cut(way.sliced.value_or(slabs{}), count, *large, s_);
            if (!way.sliced || patience-- <= 0)
                continue;
            draft attempt = plan_kernels(s_, way, profile_);
            if (bytes_held(attempt.result) > least_held / 4 * 3 || time_of(attempt.result) > to_beat)
                continue;
            best_ = std::move(attempt);
            least_held = bytes_held(best_.result);
            if (least_held / 2 <= std::max(held, bytes) / count)
                return;
        }
    }

    const statement& s_;
    const device_profile& profile_;
    std::vector<const node*> roots_;
    std::vector<const node*> nodes_;
    outline settled_;
    draft best_;
    std::unordered_set<const node*> tried_;
    int patience_ = 8; ///< trials, each of which takes as long as the first plan
};

} // namespace

std::optional<std::vector<double>> sketch(const signature& key, const device_profile& profile) {
    try {
        std::vector<double> times;
        for (const launch& each : plan_kernels(decode(key), {.is_sketch = true}, profile).result.launches)
            times.push_back(each.microseconds);
        return times;
    } catch (const kernel_too_large&) {
        return std::nullopt;
    }
}

plan compile(const signature& key, const device_profile& profile) {
    return compile(key, profile, nullptr);
}

plan compile(const signature& key, const device_profile& profile, std::vector<kernel_graph>* graphs) {
    statement s = decode(key);
    device_profile allowed = profile;
    if (s.math == math_mode::strict) { // both fuse multiplies with adds
        allowed.blas_side = 0;
        allowed.matrix_cores = false;
    }
    for (const term& t : s.nodes)
        verify(*t.get());
    guard_index_checks(s);
    draft chosen = plan_chooser(s, allowed).run();
    chosen.result.signature_hash = key.hash;
    if (graphs != nullptr)
        *graphs = std::move(chosen.graphs);
    return std::move(chosen.result);
}

} // namespace fusel::detail
