// Cuts a statement into kernels. It tries to build one kernel, stores whatever turns out not to fit in it,
// and tries again.
#include "front/syntax.hpp"
#include "ir/shapes.hpp"
#include "ir/verify.hpp"
#include "plan/accesses.hpp"
#include "plan/assembler.hpp"
#include "plan/border.hpp"
#include "plan/cuts.hpp"
#include "plan/guards.hpp"
#include "plan/kernel_graph.hpp"
#include "plan/rewrites.hpp"
#include "plan/scatters.hpp"
#include "plan/storing.hpp"

#include <algorithm>
#include <deque>

namespace fusel::detail {
namespace {

using write_group = std::vector<write>;

/// Puts `w` in the first group whose members it is `alike`.
template <class Groups, class Alike>
void add_to_group(Groups& groups, const write& w, Alike alike) {
    const auto group = std::ranges::find_if(groups, [&](const write_group& g) { return alike(g[0], w); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(w);
}

term load_of(const destination& from, const term& like) {
    return make_node(prim::load{from.buffer, from.offset, from.strides}, like.type(), like.shape());
}

class planner {
public:
    planner(const statement& s, const device_profile& profile, std::vector<kernel_graph>* graphs)
        : profile_(profile), graphs_(graphs), out_(s.buffers, s.math, profile) {
        std::vector<const node*> roots;
        write_group writes;
        for (const auto& [value, target] : s.outputs) {
            roots.push_back(value.get());
            writes.push_back({value, target});
        }
        // A buffer that another write goes to, or the updates of a scatter, must stay the same one.
        std::vector<int> writers(s.buffers);
        for (const write& w : writes)
            ++writers[w.target.buffer];
        for (write& w : writes)
            if (writers[w.target.buffer] > 1 || w.value.get()->as<prim::scatter>() != nullptr)
                w.target.replaceable = 0;
        cut_to_budget(roots, known_, profile, [this](const node& n) {
            store({{&n, "the expression is too large for one kernel"}});
        });
        write_all(std::move(writes));
    }

    plan finish() { return out_.finish(); }

private:
    /// Computes nodes into temporaries, which then stand for them.
    void store(const std::vector<obstacle>& obstacles) {
        write_group writes;
        for (const auto& [what, why] : obstacles) {
            const node* n = &known_.resolve(*what);
            const auto is_listed = [n](const write& w) { return w.value.get() == n; };
            if (std::ranges::none_of(writes, is_listed) && (n == what || n->as<prim::load>() == nullptr))
                writes.push_back({share(*n), out_.add_temporary(n->type, n->shape, why)});
        }
        write_all(writes);
        for (const write& w : writes)
            known_.replace(*w.value.get(), load_of(w.target, w.value));
    }

    /// One simultaneous assignment. A scatter is its base, written with the other values, and then its
    /// updates.
    void write_all(write_group writes) {
        std::vector<write_group> rounds; // of updates, last first
        for (write& w : writes) {
            w.value = share(known_.resolve(*w.value.get()));
            for (std::size_t depth = 0; w.value.get()->as<prim::scatter>() != nullptr; ++depth) {
                rounds.resize(std::max(rounds.size(), depth + 1));
                rounds[depth].push_back({w.value, w.target, true});
                w.value = share(known_.resolve(w.value.get()->input(0)));
            }
        }
        for (const write_group& round : rounds)
            for (const write& w : round)
                for (const node* operand : {&w.value.get()->input(1), &w.value.get()->input(2)})
                    if (std::ranges::any_of(writes,
                                            [&](const write& other) { return reads(*operand, other); }))
                        store({{operand, "a scatter reads what the statement overwrites"}});
        std::erase_if(writes, [](const write& w) { return is_in_place(w); });
        write_values(writes);
        std::for_each(rounds.rbegin(), rounds.rend(),
                      [this](const write_group& round) { write_updates(round); });
    }

    static bool is_in_place(const write& w) {
        const node& n = *w.value.get();
        const auto* load = n.as<prim::load>();
        return n.as<prim::unset>() != nullptr ||
               (load != nullptr && load->buffer == w.target.buffer && load->offset == w.target.offset &&
                load->strides == w.target.strides);
    }

    /// Whether computing `n` may load any of the target of `w`.
    [[nodiscard]] bool reads(const node& n, const write& w) const {
        const footprint written = footprint_of(w.value.shape(), w.target.strides, w.target.offset);
        const node* const roots[] = {&n};
        return std::ranges::any_of(cone_of(roots, known_), [&](const node* below) {
            const auto* load = below->as<prim::load>();
            return load != nullptr && load->buffer == w.target.buffer &&
                   overlap(footprint_of(below->shape, load->strides, load->offset), written);
        });
    }

    void write_values(const write_group& writes) {
        std::deque<write_group> groups;
        for (const write& w : writes)
            add_to_group(groups, w,
                         [](const write& a, const write& b) { return a.value.shape() == b.value.shape(); });
        write_group copies;
        while (!groups.empty()) {
            write_group group = std::move(groups.front());
            groups.pop_front();
            for (write& w : group)
                for (const write_group& later : groups)
                    if (std::ranges::any_of(later,
                                            [&](const write& other) { return reads(*other.value.get(), w); }))
                        divert(w, copies);
            if (!launch(group, scatter_method::none, copies)) {
                const auto middle = group.begin() + std::ssize(group) / 2;
                groups.emplace_front(middle, group.end());
                groups.emplace_front(group.begin(), middle);
            }
        }
        if (!copies.empty())
            write_values(copies);
    }

    /// Sends `w` to a temporary. Once everything has been read, that replaces the target's buffer, or else is
    /// copied to it.
    void divert(write& w, write_group& copies) {
        constexpr std::string_view why = "the statement reads what it overwrites";
        const dtype type = w.value.type();
        const std::int64_t size = w.target.replaceable;
        const auto replace_by = [&](const destination& next) {
            out_.add_adoption(std::exchange(w.target.buffer, next.buffer), next.buffer);
        };
        if (size == element_count(w.value.shape())) {
            replace_by(out_.add_temporary(type, w.value.shape(), why));
        } else if (const std::optional<term> border = thin_border(w)) {
            const destination next = out_.add_temporary(type, size, why);
            const term old = make_node(prim::load{w.target.buffer, 0, next.strides}, type, size);
            const prim::scatter copy{.axis = 0, .how = update::replace, .skips = false, .unique = true};
            const term kept = make_node(copy, type, size, {old, *border, gather(old, *border, 0, false)});
            launch_updates({{kept, next, true}}, scatter_method::none);
            replace_by(next);
        } else {
            const destination waiting = out_.add_temporary(type, w.value.shape(), why);
            copies.push_back({load_of(waiting, w.value), std::exchange(w.target, waiting)});
        }
    }

    /// The positions in a replaceable buffer that `w` leaves alone, if they are far cheaper to copy than it.
    [[nodiscard]] std::optional<term> thin_border(const write& w) const {
        const std::int64_t count = element_count(w.value.shape());
        const std::int64_t size = w.target.replaceable;
        if (size < count || size - count > count / 8 || count < profile_.large_work)
            return std::nullopt;
        return border_of(footprint_of(w.value.shape(), w.target.strides, w.target.offset), size);
    }

    void write_updates(const write_group& round) {
        std::vector<write_group> groups;
        for (const write& w : round)
            add_to_group(groups, w, can_scatter_together);
        for (write_group& group : groups) {
            std::optional<scatter_method> method = choose_scatter_method(group, profile_);
            if (!method) {
                const term table = make_positions_unique(group, profile_);
                if (!table.is_weak())
                    store({{table.get(), "a hash table finds the last of equal indices"}});
            }
            launch_updates(group, method.value_or(scatter_method::none));
        }
    }

    void launch_updates(write_group group, scatter_method method) {
        write_group no_copies;
        if (launch(group, method, no_copies))
            return;
        const auto middle = group.begin() + std::ssize(group) / 2;
        launch_updates({group.begin(), middle}, method);
        launch_updates({middle, group.end()}, method);
    }

    /// Returns false, having launched none of them, if the writes do not fit in one kernel together.
    bool launch(write_group& group, scatter_method method, write_group& copies) {
        for (;;) {
            lowering lowered = lower(group, method, known_);
            kernel& k = lowered.result;
            std::vector<obstacle>& obstacles = lowered.obstacles;
            if (obstacles.empty() && !lowered.too_large)
                obstacles = worth_storing(lowered, profile_);
            if (!obstacles.empty()) {
                // Roots that are in each other's way are parted, so that each attempt is smaller than the
                // last.
                const bool blocks_root =
                    std::ranges::any_of(obstacles, [&](const obstacle& o) { return is_root(group, o.what); });
                if (blocks_root && group.size() > 1)
                    return false;
                if (blocks_root)
                    throw std::logic_error(
                        "Fusel could not fit a reduction or a scan in a kernel of its own");
                store(obstacles);
                continue;
            }
            if (!lowered.too_large) {
                if (divert_overwritten(k, group, copies))
                    continue;
                if (method == scatter_method::bins)
                    share_among_groups(k, profile_);
                schedule s = choose_schedule(k, profile_);
                if (s.wanted_chunk != 0) {
                    spread(k, s);
                    continue;
                }
                if (method == scatter_method::bins)
                    s.bins = bins_for(k, profile_);
                clear_chain_tables(k);
                if (out_.add_launch(k, s)) {
                    if (graphs_ != nullptr)
                        graphs_->push_back(graph_of(group, known_));
                    return true;
                }
            }
            if (group.size() > 1)
                return false;
            const node* half = halfway_node(*group[0].value.get(), known_);
            if (half == nullptr)
                fail<error>("the op of a reduction, or a snippet's arguments, are too large for one kernel");
            store({{half, "the expression is too large for one kernel"}});
        }
    }

    /// A run of a chained scan uses up its table, so every loop of every launch gets one of its own.
    void clear_chain_tables(kernel& k) {
        write_group tables;
        for (loop& l : k.loops)
            if (l.how.chained && std::ranges::count(k.scans, l.self) != 0) {
                const term zeros = full(k.chain_words(l), literal_of(0, dtype::u64), dtype::u64);
                tables.push_back(
                    {zeros, out_.add_temporary(zeros.type(), zeros.shape(),
                                               "the tiles of a long scan pass their totals through it")});
                l.chain_table = tables.back().target.buffer;
            }
        write_values(tables);
    }

    [[nodiscard]] bool is_root(const write_group& group, const node* n) const {
        return std::ranges::any_of(group,
                                   [&](const write& w) { return &known_.resolve(*w.value.get()) == n; });
    }

    /// A point may read the element that it goes on to write; any other read of a target needs a temporary.
    bool divert_overwritten(const kernel& k, write_group& group, write_group& copies) {
        bool diverted = false;
        for (std::size_t i = 0; i < group.size(); ++i)
            if (!group[i].updates_only && reads_target(k, k.stores[i], false)) {
                divert(group[i], copies);
                diverted = true;
            }
        return diverted;
    }

    /// The kernel has too few rows for the device, so its first loops are cut into parts.
    void spread(const kernel& k, const schedule& s) {
        std::vector<obstacle> first;
        if (k.stores_inside && !k.passes.empty()) {
            for (const value_id pass : k.passes)
                for (const node* state : k.loop_at(pass).states)
                    first.push_back({state, "it is a reduction of rows too few and long for one group each"});
            return store(first);
        }
        const std::vector<value_id>& loops = k.stores_inside ? k.scans : k.passes;
        std::vector<term> partials;
        for (const value_id id : loops) {
            const auto is_listed = [&](value_id below) { return std::ranges::count(loops, below) != 0; };
            if (std::ranges::any_of(k.cone(k.values[id].operands), is_listed))
                continue;
            // Each state of a tuple is a node of its own, and all must be replaced together.
            const std::vector<const node*>& states = k.loop_at(id).states;
            const split_accumulation parts = (s.wants_chain ? chain : split)(*states[0], s.wanted_chunk);
            for (const node* state : states)
                known_.replace(*state, parts.replacements[state->as<prim::accumulate>()->component]);
            partials.insert(partials.end(), parts.partials.begin(), parts.partials.end());
        }
        for (const term& partial : partials)
            first.push_back({partial.get(), "it holds the partial results of a long reduction or scan"});
        store(first);
    }

    const device_profile& profile_;
    std::vector<kernel_graph>* graphs_;
    assembler out_;
    substitutions known_;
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
        if (t.type() == dtype::f64 && !profile.has_double)
            fail<device_error>("the statement computes in double, which this device does not support");
    }
    guard_index_checks(s);
    plan result = planner(s, allowed, graphs).finish();
    result.signature_hash = key.hash;
    return result;
}

} // namespace fusel::detail
