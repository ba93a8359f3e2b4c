#include "plan/series.hpp"

#include "front/syntax.hpp"
#include "ir/op_table.hpp"
#include "plan/cuts.hpp"
#include "plan/storing.hpp"
#include "transform/guards.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

namespace fusel::detail {
namespace {

bool is_costly(const node* n) {
    return n->as<prim::accumulate>() != nullptr || n->as<prim::scatter>() != nullptr ||
           n->as<prim::repeat>() != nullptr;
}

/// Whether reading `n` from memory is less work than computing it.
bool saves_work(const node& n, const substitutions& known) {
    const node* const roots[] = {&n};
    std::int64_t read = 0;
    bool is_slow = false;
    for (const node* below : cone_of(roots, known)) {
        const auto* elementwise = below->as<prim::elementwise>();
        is_slow |= elementwise != nullptr && is_long(elementwise->operation, below->inputs.back().type());
        if (const auto* load = below->as<prim::load>(); load != nullptr && !below->shape.empty())
            read += std::min(element_count(below->shape),
                             footprint_of(below->shape, load->strides, 0).highest() + 1);
    }
    return is_slow || read >= 2 * element_count(n.shape);
}

/// The states that those `wanted` need, at any later step.
std::vector<bool> needed_states(const loop_parts& loop, std::span<const node* const> wanted) {
    std::vector<bool> needed(loop.start.size());
    std::vector<term> pending;
    const auto add = [&](std::int64_t state) {
        if (state >= 0 && !needed[state]) {
            needed[state] = true;
            pending.push_back(loop.next[state]);
        }
    };
    for (const node* n : wanted)
        add(n->as<prim::repeat>()->component);
    if (loop.condition)
        pending.push_back(*loop.condition);
    while (!pending.empty())
        for (const node* n : nodes_of_level(std::exchange(pending, {}), loop.level))
            if (const auto* argument = n->as<prim::placeholder>())
                add(argument->position);
    return needed;
}

/// How the host learns a count, if it can.
std::optional<kernel_argument> count_on_host(const node& count) {
    using source = kernel_argument::source;
    if (const auto* argument = count.as<prim::argument>())
        return kernel_argument{source::scalar, size_of(count.type), argument->slot};
    if (const auto* number = count.as<prim::constant>())
        return kernel_argument{source::number, size_of(count.type), static_cast<std::int64_t>(number->bits)};
    return std::nullopt;
}

/// A copy of the graph in which all that has been stored is loaded.
statement resolved(std::span<const write> writes, const substitutions& known) {
    statement s;
    std::unordered_map<const node*, term> copies;
    const auto copy_of = [&](const term& t) { return copies.at(&known.resolve(*t.get())); };
    for (const node* n : cone_of(values_of(writes), known)) {
        term_list inputs;
        std::ranges::transform(n->inputs, std::back_inserter(inputs), copy_of);
        const bool same = std::ranges::equal(inputs, n->inputs, {}, &term::get, &term::get);
        s.nodes.push_back(copies[n] = same ? share(*n) : make_node(n->is, n->type, n->shape, inputs));
    }
    for (const write& w : writes)
        s.outputs.push_back({copy_of(w.value), w.target});
    return s;
}

/// A state that just takes another's value, as the past of a leapfrog does, takes its memory instead. The
/// other is written to memory that is left over. Returns the exchanges that then put all in their places.
std::vector<adoption> hand_down(std::vector<write>& step, std::span<const write> start) {
    // A loop needs a launch to hang its exchanges on.
    if (std::ranges::all_of(step, [](const write& w) { return w.value.get()->inputs.empty(); }))
        return {};
    std::vector<std::int64_t> lies_in; // for each state, after the step
    std::map<std::int64_t, std::size_t> heirs;
    for (std::size_t i = 0; i < step.size(); ++i) {
        lies_in.push_back(step[i].target.buffer);
        const auto* load = step[i].value.get()->as<prim::load>();
        const auto is_it = [&](const write& w) {
            return load->buffer == w.target.buffer && w.value.shape() == step[i].value.shape() &&
                   load->strides == w.target.strides && load->offset == 0;
        };
        if (load != nullptr && std::ranges::any_of(start, is_it) && heirs.try_emplace(load->buffer, i).second)
            lies_in[i] = load->buffer;
    }
    for (std::size_t i = 0; i < step.size(); ++i)
        for (auto heir = heirs.find(lies_in[i]); heir != heirs.end() && heir->second != i;
             heir = heirs.find(lies_in[i]))
            lies_in[i] = start[heir->second].target.buffer;
    for (std::size_t i = 0; i < step.size(); ++i)
        step[i].target.buffer = lies_in[i];

    std::vector<adoption> exchanges;
    for (std::size_t i = 0; i < step.size(); ++i)
        if (const std::int64_t own = start[i].target.buffer; lies_in[i] != own) {
            exchanges.push_back({own, lies_in[i]});
            std::swap(*std::ranges::find(lies_in, own), lies_in[i]);
        }
    return exchanges;
}

/// Makes the body over the states in memory. The host may launch steps past the end, so under a scalar that
/// says whether the loop is still `going`, they find no bad index.
class body_binder {
public:
    body_binder(int level, std::span<const term> states, term step)
        : level_(level), states_(states), step_(std::move(step)) {}

    std::vector<term> operator()(std::span<const term> roots, const std::optional<term>& going = {}) {
        return rewrite_level(roots, level_, [&](const node& n, term_list inputs) {
            const auto [entry, is_new] = done_.try_emplace(&n);
            if (!is_new)
                return entry->second;
            if (const auto* argument = n.as<prim::placeholder>())
                return entry->second = argument->position < 0 ? step_ : states_[argument->position];
            const auto* check = n.as<prim::bound>();
            if (going && check != nullptr && check->reports && check->extent > 0)
                inputs[0] = select(*going, inputs[0], literal_of(0, inputs[0].type()));
            if (going && n.as<prim::report>() != nullptr)
                inputs[1] = select(*going, inputs[1], literal_of(-1, dtype::i64));
            return entry->second = make_node(n.is, n.type, n.shape, std::move(inputs));
        });
    }

private:
    int level_;
    std::span<const term> states_;
    term step_;
    std::unordered_map<const node*, term> done_;
};

} // namespace

std::vector<obstacle> obstacles_to_registers(std::span<const node* const> states,
                                             const lowering_rules& rules) {
    constexpr std::string_view too_large = "it is the state of a loop whose body is too large for one kernel";
    for (const node* state : states) {
        const write whole{share(*state), {-1, 0, row_major_strides(state->shape), 0}};
        lowering lowered = lower({&whole, 1}, scatter_method::none, rules);
        if (!lowered.obstacles.empty())
            return std::move(lowered.obstacles);
        if (lowered.too_large || !has_room_for_arguments(lowered.result, rules.profile))
            return {{state, too_large}};
    }
    return {};
}

std::vector<obstacle> worth_hoisting(const loop_parts& loop, const substitutions& known,
                                     const device_profile& profile) {
    std::vector<obstacle> found;
    std::unordered_set<const node*> seen;
    std::vector<term> pending = loop.body();
    pending.push_back(loop.count);
    while (!pending.empty()) {
        const node& n = known.resolve(*pending.back().get());
        pending.pop_back();
        if (!seen.insert(&n).second)
            continue;
        const bool computes = n.as<prim::elementwise>() != nullptr || n.as<prim::gather>() != nullptr;
        if (!n.symbolic && element_count(n.shape) != 0 && may_store(n, profile) &&
            (is_costly(&n) || (computes && saves_work(n, known))))
            found.push_back({&n, "it is the same at each step of a loop"});
        else
            std::ranges::copy(n.inputs, std::back_inserter(pending));
    }
    return found;
}

launch_series series_of(std::span<const node* const> wanted, std::int64_t step_slot,
                        const substitutions& known, assembler& out) {
    const loop_parts loop = loop_of(*wanted[0]);
    const std::vector<bool> needed = needed_states(loop, wanted);
    launch_series made;
    std::vector<term> states(needed.size());
    std::vector<term> next;
    for (std::size_t i = 0; i < needed.size(); ++i) {
        const dims shape = loop.shape_of(i);
        states[i] = broadcast_to(loop.start[i], shape, "loop");
        if (!needed[i] || element_count(shape) == 0)
            continue;
        destination held =
            out.add_temporary(states[i].type(), shape, "it is the state of a loop of launches");
        made.start.push_back({states[i], held});
        states[i] = load_of(held, states[i]);
        held.replaceable = element_count(shape);
        made.step.push_back({states[i], held});
        next.push_back(loop.next[i]);
    }
    for (const node* n : wanted)
        made.results.push_back(states[n->as<prim::repeat>()->component]);

    const term step = make_node(prim::argument{step_slot}, loop.count.type(), {});
    body_binder bind(loop.level, states, step);
    made.how = {.count = count_on_host(known.resolve(*loop.count.get())),
                .stride = std::max<std::int64_t>(loop.stride, 1),
                .step_slot = step_slot};
    std::optional<term> going = made.how.count ? std::nullopt : std::optional(step < loop.count);
    if (loop.condition) {
        const term holds = bind({&*loop.condition, 1})[0];
        going = going ? *going & holds : holds;
    }
    const bool each_alone = going && !going->shape().empty();
    next = bind(next, each_alone ? std::nullopt : going);
    for (std::size_t i = 0; i < next.size(); ++i) {
        term& state = made.step[i].value;
        state = going ? select(*going, next[i], state) : broadcast_to(next[i], state.shape(), "loop");
    }
    if (!going) {
        made.how.exchanges = hand_down(made.step, made.start);
        return made;
    }

    const destination flag = out.add_temporary(dtype::b8, {}, "it tells the host whether a loop goes on");
    made.how.flag = flag.buffer;
    made.step.push_back({each_alone ? reduce(reduction::any, *going, {}) : *going, flag});
    if (each_alone) {
        statement guarded = resolved(made.step, known);
        guard_index_checks(guarded);
        for (std::size_t i = 0; i < made.step.size(); ++i)
            made.step[i].value = guarded.outputs[i].value;
    } else if (const node* const roots[] = {going->get()};
               std::ranges::any_of(cone_of(roots, known), is_costly)) {
        made.test = made.step.back();
        made.step.pop_back();
    }
    return made;
}

} // namespace fusel::detail
