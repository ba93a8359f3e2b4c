// Cuts a statement into kernels. It tries to build one kernel, stores whatever turns out not to fit in it,
// and tries again.
#include "plan/planner.hpp"

#include "front/syntax.hpp"
#include "ir/shapes.hpp"
#include "kernel/accesses.hpp"
#include "plan/assembler.hpp"
#include "plan/calls.hpp"
#include "plan/cuts.hpp"
#include "plan/riders.hpp"
#include "plan/scatters.hpp"
#include "plan/series.hpp"
#include "plan/sharing.hpp"
#include "plan/storing.hpp"
#include "plan/sweeps.hpp"
#include "schedule/cost.hpp"
#include "transform/border.hpp"
#include "transform/rewrites.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_set>

namespace fusel::detail {
namespace {

using write_group = std::vector<write>;
using launch_facts = launch;

/// Puts `w` in the first group whose members it is `alike`.
template <class Groups, class Alike>
void add_to_group(Groups& groups, const write& w, Alike alike) {
    const auto group = std::ranges::find_if(groups, [&](const write_group& g) { return alike(g[0], w); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(w);
}

const prim::border* as_border(const node& n) {
    return (n.as<prim::reshape>() != nullptr ? n.input(0) : n).as<prim::border>();
}

/// The plain write that a scatter is, if its positions are one run along its axis.
std::optional<write> as_plain_write(const node& scatter, destination target) {
    const auto& how = std::get<prim::scatter>(scatter.is);
    const prim::border* run = as_border(scatter.input(1));
    if (run == nullptr || run->mode != border_mode::edge || how.how != update::replace || !how.unique)
        return std::nullopt;
    target.replaceable = 0;
    target.offset -= run->before * target.strides[how.axis];
    return write{scatter.inputs[2], target};
}

bool joins_short_records(const node& n) {
    if (!is_op(n, op::select) || as_border(n.input(0)) == nullptr)
        return false;
    const dims& of_test = n.input(0).shape;
    return of_test.size() > 1 && of_test.back() > 1 && of_test.back() <= small_extent;
}

/// The parts of a join as writes of their own, so that those of one shape share a kernel; or else `whole`.
write_group parts_of(write whole) {
    // A scatter is made in its target, and records are written whole. So it is the target that is reshaped.
    if (const node& top = *whole.value.get();
        top.as<prim::reshape>() != nullptr &&
        (top.input(0).as<prim::scatter>() != nullptr || joins_short_records(top.input(0))) &&
        whole.target.strides == row_major_strides(top.shape)) {
        whole.target.strides = row_major_strides(top.input(0).shape);
        whole.value = share(top.input(0));
    }
    write_group parts;
    const node* n = whole.value.get();
    for (; n->as<prim::scatter>() != nullptr; n = &n->input(0)) {
        const std::optional<write> part = as_plain_write(*n, whole.target);
        if (!part)
            return {whole};
        parts.push_back(*part);
    }
    return n->as<prim::unset>() != nullptr ? write_group(parts.rbegin(), parts.rend()) : write_group{whole};
}

std::vector<const node*> roots_of(const statement& s, const outline& settled) {
    std::vector<const node*> roots;
    for (const statement::output& output : s.outputs)
        if (!settled.slices_outputs)
            roots.push_back(output.value.get());
    if (settled.sliced)
        std::ranges::transform(settled.sliced->pieces, std::back_inserter(roots), &term::get);
    return roots;
}

struct write_queue {
    write_group current;
    std::deque<write_group> groups; ///< that wait
};

/// What the planners of a statement and of the steps of its loops have in common.
struct workshop {
    const device_profile& profile;
    math_mode math;
    const std::set<std::int64_t>& moving;
    assembler out;
    std::vector<kernel_graph>& graphs;
    std::int64_t scalars; ///< the statement's, and then one for the step of each loop
    bool is_sketch;
};

class planner {
public:
    planner(workshop& shop, std::span<const node* const> roots, const substitutions* earlier = nullptr)
        : shop_(shop), profile_(shop.profile), graphs_(shop.graphs), out_(shop.out), known_(earlier),
          rules_{known_, shop.profile, shop.math, shop.moving}, sums_(roots, known_) {}

    void run(write_group writes, const outline& settled, const std::optional<write>& first = {}) {
        // A buffer that another write goes to must stay the same one.
        std::map<std::int64_t, int> writers;
        for (const write& w : writes)
            ++writers[w.target.buffer];
        for (write& w : writes)
            if (writers[w.target.buffer] > 1)
                w.target.replaceable = 0;
        plan_wholes(writes);
        if (first) {
            const node& n = known_.resolve(*first->value.get());
            sums_.note_stored(n);
            write_within_budget({*first});
            known_.replace(n, load_of(first->target, first->value));
        }
        for (const node* n : settled.stored) {
            keep_within_budget({n});
            store({{n, "computing it once is quicker than computing it in each kernel that reads it"}});
        }
        if (settled.sliced && settled.slices_outputs)
            write_slabs(*settled.sliced, writes);
        else if (settled.sliced)
            store_in_slabs(*settled.sliced);
        if (!settled.slices_outputs)
            write_within_budget(writes);
    }

private:
    /// Calls, and loops of launches, fuse with nothing. They come before all that reads them.
    void plan_wholes(write_group& writes) {
        const call_planner calls{out_, known_, profile_, &graphs_,
                                 [this](const write_group& group) { write_within_budget(group); }};
        const std::vector<const node*> all = cone_of(values_of(writes), known_);
        std::unordered_set<const node*> settled;
        for (const node* n : all) {
            if (n->symbolic || &known_.resolve(*n) != n || settled.contains(n))
                continue;
            if (n->as<prim::call>() != nullptr)
                calls.plan_call(*n, all, writes);
            if (n->as<prim::repeat>() == nullptr)
                continue;
            std::vector<const node*> states;
            std::ranges::copy_if(all, std::back_inserter(states), [&](const node* other) {
                return same_loop(*n, *other) && element_count(other->shape) != 0;
            });
            settled.insert(states.begin(), states.end());
            if (!fits_registers(states))
                plan_series(states);
        }
    }

    bool fits_registers(const std::vector<const node*>& states) {
        for (const term& input : states.empty() ? term_list{} : states[0]->inputs)
            keep_within_budget({input.get()});
        for (;;) {
            const std::vector<obstacle> found = obstacles_to_registers(states, rules_);
            const auto is_own = [&](const obstacle& o) { return same_loop(*o.what, *states[0]); };
            if (found.empty() || std::ranges::any_of(found, is_own))
                return found.empty();
            store(found);
        }
    }

    void plan_series(const std::vector<const node*>& states) {
        store(worth_hoisting(loop_of(*states[0]), known_, profile_));
        launch_series loop = series_of(states, shop_.scalars++, known_, out_);
        write_within_budget(loop.start);
        const assembler::mark from = out_.position();
        planner(shop_, values_of(loop.step), &known_).run(loop.step, {}, loop.test);
        out_.add_repetition(std::move(loop.how), from);
        for (std::size_t i = 0; i < states.size(); ++i)
            known_.replace(*states[i], loop.results[i]);
    }

    /// To the targets of `writes`, one for each node.
    void write_slabs(const slabs& cut, write_group writes) {
        for (auto piece = cut.pieces.begin(); piece != cut.pieces.end();) {
            for (write& w : writes) {
                w.value = *piece++;
                w.target.replaceable = 0;
            }
            write_within_budget(writes);
            for (write& w : writes)
                w.target.offset += w.value.shape()[cut.axis] * w.target.strides[cut.axis];
        }
    }

    void store_in_slabs(const slabs& cut) {
        const node& n = *cut.of[0];
        const bool merges = merges_slabs(n, cut.axis);
        const dims shape = merges ? with_extent(n.shape, cut.axis, std::ssize(cut.pieces)) : n.shape;
        const destination all = out_.add_temporary(n.type, shape, "it is computed a slab at a time");
        write_slabs(cut, {{{}, all}});
        const term stored = make_node(prim::load{all.buffer, 0, all.strides}, n.type, shape);
        const term whole = merges ? make_node(n.is, n.type, n.shape, {stored}) : stored;
        known_.replace(n, whole);
        if (merges) {
            sums_.note_stored(*whole.get());
            store({{whole.get(), "it merges the results of the slabs"}});
        }
    }

    void write_within_budget(const write_group& writes) {
        keep_within_budget(values_of(writes));
        write_all(writes);
    }

    void keep_within_budget(const std::vector<const node*>& roots) {
        cut_to_budget(roots, known_, profile_, [this](const node& n) {
            if (shop_.is_sketch)
                throw kernel_too_large{};
            store({{&n, "the expression is too large for one kernel"}});
        });
    }

    /// Computes nodes into temporaries, which then stand for them. Those of one shape may share a kernel, and
    /// the ones that others need go first.
    void store(const std::vector<obstacle>& obstacles) {
        std::vector<std::pair<std::size_t, obstacle>> by_size;
        for (const obstacle& o : sums_.with_siblings(obstacles))
            by_size.emplace_back(obstacles.size() == 1 ? 0 : cone_of({&o.what, 1}, known_).size(), o);
        std::ranges::stable_sort(by_size, {}, [](const auto& entry) { return entry.first; });
        for (auto first = by_size.begin(); first != by_size.end();) {
            const dims shape = first->second.what->shape;
            const auto end = std::stable_partition(
                first, by_size.end(), [&](const auto& entry) { return entry.second.what->shape == shape; });
            write_group writes;
            for (; first != end; ++first) {
                const auto [what, why] = first->second;
                const node* n = &known_.resolve(*what);
                const auto is_listed = [n](const write& w) { return w.value.get() == n; };
                if (std::ranges::none_of(writes, is_listed) &&
                    (n == what || n->as<prim::load>() == nullptr)) {
                    writes.push_back({share(*n), out_.add_temporary(n->type, n->shape, why)});
                    sums_.note_stored(*n);
                }
            }
            write_all(writes);
            for (const write& w : writes) {
                known_.replace(*w.value.get(), load_of(w.target, w.value));
                unclaimed_.insert(w.target.buffer);
            }
        }
    }

    /// One simultaneous assignment. A scatter is its base, written with the other values, and then its
    /// updates.
    void write_all(const write_group& wholes) {
        write_group writes;
        for (write w : wholes) {
            w.value = share(known_.resolve(*w.value.get()));
            std::ranges::move(parts_of(w), std::back_inserter(writes));
        }
        std::vector<write_group> rounds; // of updates, last first
        for (write& w : writes) {
            w.value = share(known_.resolve(*w.value.get()));
            for (std::size_t depth = 0; w.value.get()->as<prim::scatter>() != nullptr; ++depth) {
                w.target.replaceable = 0; // its updates must find the same buffer
                rounds.resize(std::max(rounds.size(), depth + 1));
                rounds[depth].push_back({w.value, w.target, true});
                w.value = share(known_.resolve(w.value.get()->input(0)));
            }
        }
        for (const write_group& round : rounds)
            for (const write& w : round)
                for (const node* operand : {&w.value.get()->input(1), &w.value.get()->input(2)})
                    if (std::ranges::any_of(
                            writes, [&](const write& other) { return reads(*operand, other, known_); }))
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
    static bool reads(const node& n, const write& w, const substitutions& known) {
        const footprint written = footprint_of(w.value.shape(), w.target.strides, w.target.offset);
        const node* const roots[] = {&n};
        return std::ranges::any_of(cone_of(roots, known), [&](const node* below) {
            const auto* load = below->as<prim::load>();
            return load != nullptr && load->buffer == w.target.buffer &&
                   overlap(footprint_of(below->shape, load->strides, load->offset), written);
        });
    }

    void write_values(const write_group& writes) {
        write_queue queue;
        for (const write& w : writes)
            add_to_group(queue.groups, w,
                         [](const write& a, const write& b) { return a.value.shape() == b.value.shape(); });
        // The largest waits, since it may be written along the way by a reduction that another needs.
        std::ranges::stable_sort(queue.groups, {},
                                 [](const write_group& g) { return element_count(g[0].value.shape()); });
        write_queue* const outer = std::exchange(outputs_, outputs_ != nullptr ? outputs_ : &queue);
        write_group copies;
        while (!queue.groups.empty()) {
            write_group& group = queue.current = std::move(queue.groups.front());
            queue.groups.pop_front();
            for (write& w : group)
                if (is_read_by(queue.groups, w, known_))
                    divert(w, copies);
            if (!launch(group, scatter_method::none, copies)) {
                const auto middle = group.begin() + std::ssize(group) / 2;
                queue.groups.emplace_front(middle, group.end());
                queue.groups.emplace_front(group.begin(), middle);
            }
        }
        outputs_ = outer;
        if (!copies.empty())
            write_values(copies);
    }

    template <class Groups>
    [[nodiscard]] bool is_read_by(const Groups& groups, const write& w, const substitutions& known) const {
        return std::ranges::any_of(groups, [&](const write_group& group) {
            return std::ranges::any_of(
                group, [&](const write& other) { return reads(*other.value.get(), w, known); });
        });
    }

    /// Takes out the writes of whole buffers whose values have been stored, and has those buffers take that
    /// memory.
    void adopt_stored(write_group& group) {
        std::erase_if(group, [this](const write& w) {
            const dims& shape = w.value.shape();
            const auto* load = known_.resolve(*w.value.get()).as<prim::load>();
            if (load == nullptr || w.target.replaceable != element_count(shape) ||
                w.target.strides != row_major_strides(shape) || unclaimed_.erase(load->buffer) == 0)
                return false;
            out_.add_adoption(w.target.buffer, load->buffer);
            return true;
        });
    }

    /// The statement's largest outputs, if nothing but the kernel of `group` still needs what they overwrite.
    [[nodiscard]] write_group free_riders(const write_group& group) const {
        if (outputs_ == nullptr || outputs_->groups.empty())
            return {};
        substitutions done(&known_);
        for (const write& w : group)
            done.replace(known_.resolve(*w.value.get()),
                         make_node(prim::unset{}, w.value.type(), w.value.shape()));
        std::vector<write_group> others(outputs_->groups.begin(), outputs_->groups.end() - 1);
        others.push_back(outputs_->current);
        const auto is_needed = [&](const write& w) { return is_read_by(others, w, done); };
        return std::ranges::any_of(outputs_->groups.back(), is_needed) ? write_group{}
                                                                       : outputs_->groups.back();
    }

    /// Sends `w` to a temporary. Once everything has been read, that replaces the target's buffer, or else is
    /// copied to it.
    void divert(write& w, write_group& copies) {
        constexpr std::string_view why = "the statement reads what it overwrites";
        const dtype type = w.value.type();
        const std::optional<term> border = thin_border(w);
        const std::int64_t size = std::exchange(w.target.replaceable, 0);
        const auto replace_by = [&](const destination& next) {
            out_.add_adoption(std::exchange(w.target.buffer, next.buffer), next.buffer);
        };
        if (size == element_count(w.value.shape())) {
            replace_by(out_.add_temporary(type, w.value.shape(), why));
        } else if (border) {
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
        if (size <= count || size - count > count / 8 || count < profile_.large_work)
            return std::nullopt;
        return border_of(footprint_of(w.value.shape(), w.target.strides, w.target.offset), size);
    }

    void write_updates(const write_group& round) {
        std::vector<write_group> groups;
        for (const write& w : round)
            add_to_group(groups, w, can_scatter_together);
        for (write_group& group : groups) {
            if (are_best_sorted(group, profile_)) {
                const sorted_updates runs = make_runs_unique(group);
                write_group sorted{{runs.sorted(), {}}};
                plan_wholes(sorted);
                store({{runs.sorted().get(),
                        "the device has no atomics for these updates, so they are sorted"}});
            }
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
            if (adopt_stored(group); group.empty())
                return true;
            lowering lowered = lower(group, method, rules_);
            if (shop_.is_sketch && (lowered.outgrew || lowered.too_large))
                throw kernel_too_large{};
            if (!lowered.obstacles.empty()) {
                // Roots that are in each other's way are parted, so that each attempt is smaller than the
                // last.
                const auto blocks_root = [&](const obstacle& o) { return is_root(group, o.what); };
                if (std::ranges::any_of(lowered.obstacles, blocks_root)) {
                    if (group.size() > 1)
                        return false;
                    throw std::logic_error(
                        "Fusel could not fit a reduction or a scan in a kernel of its own");
                }
                if (may_sweep_first(lowered.obstacles, group) &&
                    launch_after_sweep(lowered.obstacles, group, copies))
                    return true;
                store(lowered.obstacles);
                continue;
            }
            const outcome attempt =
                lowered.too_large ? outcome::too_large : try_launch(lowered, group, copies);
            if (attempt == outcome::launched)
                return true;
            if (attempt == outcome::changed)
                continue;
            if (group.size() > 1)
                return false;
            const node* half = halfway_node(*group[0].value.get(), known_);
            if (half == nullptr)
                fail<error>("the op of a reduction, or a snippet's arguments, are too large for one kernel");
            store({{half, "the expression is too large for one kernel"}});
        }
    }

    enum class outcome : std::uint8_t { launched, changed, too_large };

    /// Launches the kernel, unless something had better be stored, diverted or split first.
    outcome try_launch(lowering& lowered, write_group& group, write_group& copies) {
        kernel& k = lowered.result;
        storing_advice advice{sums_.needed_elsewhere(group, k, profile_), {}};
        if (advice.store.empty() && !shop_.is_sketch)
            advice = advise_storing(group, lowered, rules_);
        if (!advice.store.empty()) {
            store(advice.store);
            return outcome::changed;
        }
        if (are_quicker_apart(group, k))
            return outcome::too_large;
        if (divert_overwritten(k, group, copies))
            return outcome::changed;
        if (k.scatter == scatter_method::bins)
            share_among_groups(k, profile_);
        kernel scheduled = k;
        const schedule s = choose_schedule(scheduled, profile_);
        if (const auto* wanted = s.find<step::split>()) {
            spread(k, *wanted);
            return outcome::changed;
        }
        if (!k.passes.empty() && !s.has<step::multiply>() && launch_with_riders(group, k))
            return outcome::launched;
        clear_chain_tables(scheduled);
        launch_facts facts{.traffic = traffic_of(s.has<step::unroll>() ? k : scheduled),
                           .rejected = std::move(advice.rejected)};
        return add_launch(group, scheduled, s, std::move(facts)) ? outcome::launched : outcome::too_large;
    }

    /// Reductions of one shape may want opposite schedules, as the row and column sums of a square do.
    [[nodiscard]] bool are_quicker_apart(const write_group& group, const kernel& k) const {
        if (group.size() < 2 || k.passes.size() < 2 || k.part != no_variable)
            return false;
        const auto middle = group.begin() + std::ssize(group) / 2;
        double apart = 0;
        for (const std::span<const write> half :
             {std::span(group.begin(), middle), std::span(middle, group.end())}) {
            const lowering lowered = lower(half, k.scatter, rules_);
            if (!lowered.obstacles.empty() || lowered.too_large)
                return false;
            apart += estimate_of(lowered.result, profile_).total();
        }
        constexpr double worthwhile = 0.7;
        return apart < worthwhile * estimate_of(k, profile_).total();
    }

    /// Stores the running `folds` and writes `group` in one kernel, if that can be done.
    bool launch_after_sweep(const std::vector<obstacle>& folds, write_group& group, write_group& copies) {
        write_group first;
        for (const obstacle& o : sums_.with_siblings(folds))
            if (!is_root(first, o.what))
                first.push_back(
                    {share(*o.what), {-1 - std::ssize(first), 0, row_major_strides(o.what->shape), 0}});
        std::optional<kernel> k = in_two_sweeps(first, group, rules_);
        if (!k || !has_room_for_arguments(*k, profile_))
            return false;
        const auto clashes = [&](const write& w) {
            return reads_target(*k, k->stores[&w - group.data()], false);
        };
        const auto needs_copy = [&](const write& w) {
            return clashes(w) && w.target.replaceable != element_count(w.value.shape());
        };
        if (std::ranges::any_of(group, needs_copy))
            return false;
        for (write& w : group)
            if (clashes(w))
                divert(w, copies);
        for (write& w : first)
            w.target =
                out_.add_temporary(w.value.type(), w.value.shape(), "a later sweep reads it from its end");
        k = in_two_sweeps(first, group, rules_).value();
        const schedule s = choose_schedule(*k, profile_);
        write_group all = group;
        all.insert(all.end(), first.begin(), first.end());
        if (!add_launch(all, *k, s, {.traffic = traffic_of(*k)}))
            throw std::logic_error("Fusel could not fit the arguments of two sweeps in one kernel");
        for (const write& w : first)
            known_.replace(*w.value.get(), load_of(w.target, w.value));
        return true;
    }

    bool launch_with_riders(write_group group, const kernel& plain) {
        if (outputs_ != nullptr && !outputs_->groups.empty())
            if (adopt_stored(outputs_->groups.back()); outputs_->groups.back().empty())
                outputs_->groups.pop_back();
        const write_group riders = free_riders(group);
        std::optional<kernel> k = with_riders(group, riders, plain, rules_);
        if (!k)
            return false;
        const schedule s = choose_schedule(*k, profile_);
        const double apart =
            estimate_of(plain, profile_).total() +
            estimate_of(lower(riders, scatter_method::none, rules_).result, profile_).total();
        if (s.has<step::split>() || estimate_of(*k, s, profile_).total() > apart ||
            !add_launch(group, *k, s, {.traffic = traffic_of(*k)}))
            return false;
        outputs_->groups.pop_back();
        return true;
    }

    bool add_launch(const write_group& group, const kernel& k, const schedule& s, launch_facts facts) {
        facts.microseconds = estimate_of(k, s, profile_).total();
        if (shop_.is_sketch) {
            out_.add_launch(std::move(facts));
            return true;
        }
        std::optional<loops::function> code = out_.add_launch(k, s, std::move(facts));
        if (!code)
            return false;
        graphs_.emplace_back(graph_of(group, known_)).code = std::move(*code);
        return true;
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
        for (std::size_t i = 0; i < group.size(); ++i) {
            bool clashes = false;
            for (std::size_t each = i; each < k.stores.size() && !group[i].updates_only; each += group.size())
                clashes |= reads_target(k, k.stores[each], false);
            if (clashes)
                divert(group[i], copies);
            diverted |= clashes;
        }
        return diverted;
    }

    /// The kernel has too few rows for the device, so its first loops are cut into parts.
    void spread(const kernel& k, const step::split& wanted) {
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
            if (&known_.resolve(*states[0]) != states[0]) // another of its loops has been split
                continue;
            const split_accumulation parts = (wanted.chained ? chain : split)(*states[0], wanted.chunk);
            for (const term& partial : parts.partials)
                sums_.note_stored(*partial.get(), states);
            for (const node* state : states)
                known_.replace(*state, parts.replacements[state->as<prim::accumulate>()->component]);
            partials.insert(partials.end(), parts.partials.begin(), parts.partials.end());
        }
        for (const term& partial : partials)
            first.push_back({partial.get(), "it holds the partial results of a long reduction or scan"});
        store(first);
    }

    workshop& shop_;
    const device_profile& profile_;
    std::vector<kernel_graph>& graphs_;
    assembler& out_;
    substitutions known_;
    lowering_rules rules_;
    shared_sums sums_;
    std::set<std::int64_t> unclaimed_; ///< temporaries that hold a whole node, and that no output has taken
    write_queue* outputs_ = nullptr;   ///< the outermost
};

} // namespace

draft plan_kernels(const statement& s, const outline& settled, const device_profile& profile) {
    draft made;
    workshop shop{profile, s.math, s.moving, {s.buffers, s.math, profile}, made.graphs, 0, settled.is_sketch};
    for (const term& t : s.nodes)
        if (const auto* argument = t.get()->as<prim::argument>())
            shop.scalars = std::max(shop.scalars, argument->slot + 1);
    write_group writes;
    for (const auto& [value, target] : s.outputs)
        writes.push_back({value, target});
    planner(shop, roots_of(s, settled)).run(std::move(writes), settled);
    made.result = shop.out.finish();
    return made;
}

} // namespace fusel::detail
