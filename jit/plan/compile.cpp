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
        : s_(s), profile_(profile), settled_{s.outputs}, best_(plan_kernels(s, settled_, profile)) {}

    draft run() {
        if (best_.result.launches.size() < 2)
            return std::move(best_);
        std::vector<const node*> roots;
        for (const statement::output& output : s_.outputs)
            roots.push_back(output.value.get());
        nodes_ = cone_of(roots, substitutions());
        while (store_a_shared_node()) {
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

    // Temporaries that dwarf the statement's own arrays, such as the scores of attention, are made a slab at
    // a time.
    void cut_into_slabs() {
        constexpr std::int64_t most_slabs = 256;
        const std::int64_t held = bytes_held(best_.result);
        const std::int64_t room = profile_.gpu ? 10 * profile_.cache_bytes : profile_.cache_bytes / 2;
        std::int64_t own = 0;
        for (const node* n : nodes_)
            if (const auto* load = n->as<prim::load>())
                own = std::max(own, footprint_of(n->shape, load->strides, 0).highest());
        const dims& shape = s_.outputs[0].value.shape();
        if (held < 2 * room || held / 16 < std::max(own, element_count(shape)) || !allows_slabs(s_))
            return;
        const std::int64_t slabs = std::min(ceil_div(held, room), most_slabs);
        const bool must = held > profile_.memory_bytes / 16;
        double to_beat = must ? HUGE_VAL : 1.1 * time_of(best_.result);
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            if (shape[axis] < 2)
                continue;
            const outline trial{in_slabs(s_, axis, ceil_div(shape[axis], slabs))};
            draft attempt = plan_kernels(s_, trial, profile_);
            const std::int64_t now_held = bytes_held(attempt.result);
            if (now_held > bytes_held(best_.result) * 3 / 4 || time_of(attempt.result) > to_beat)
                continue;
            best_ = std::move(attempt);
            if (now_held <= 2 * held / slabs)
                return;
        }
    }

    const statement& s_;
    const device_profile& profile_;
    std::vector<const node*> nodes_;
    outline settled_;
    draft best_;
    std::unordered_set<const node*> tried_;
    int patience_ = 8; ///< trials, each of which takes as long as the first plan
};

} // namespace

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
    for (const term& t : s.nodes) {
        verify(*t.get());
        if (t.type() == dtype::f64 && !profile.has_double && !only_sorts(s))
            fail<device_error>("the statement computes in double, which this device does not support");
    }
    guard_index_checks(s);
    draft chosen = plan_chooser(s, allowed).run();
    chosen.result.signature_hash = key.hash;
    if (graphs != nullptr)
        *graphs = std::move(chosen.graphs);
    return std::move(chosen.result);
}

} // namespace fusel::detail
