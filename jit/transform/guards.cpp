#include "transform/guards.hpp"

#include "front/syntax.hpp"
#include "ir/conditions.hpp"
#include "ir/fault.hpp"
#include "ir/repeat.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <unordered_set>

namespace fusel::detail {
namespace {

/// A bad index at each element of a node. Both broadcast to its shape.
struct finding {
    term mark; ///< the extent plus one, or 0 for none, which is also what a gather gives where it skips
    term index;
};

struct rewritten {
    term value;
    std::optional<finding> found;
};

bool is_select(const node& n) {
    const auto* elementwise = n.as<prim::elementwise>();
    return elementwise != nullptr && elementwise->operation == op::select;
}

bool reports(const node& n) {
    return n.as<prim::report>() != nullptr ||
           (n.as<prim::bound>() != nullptr && n.as<prim::bound>()->reports);
}

finding choose(const term& condition, const std::optional<finding>& a, const std::optional<finding>& b) {
    const term none = literal_of(0, dtype::i64);
    return {select(condition, a ? a->mark : none, b ? b->mark : none),
            a && b ? select(condition, a->index, b->index) : (a ? a : b).value_or(finding{}).index};
}

std::optional<finding> either(const std::optional<finding>& a, const std::optional<finding>& b) {
    if (!a || !b)
        return a ? a : b;
    return choose(literal_of(0, dtype::i64) < a->mark, a, b);
}

term recorded(const rewritten& r) {
    if (!r.found)
        return r.value;
    return make_node(prim::report{}, r.value.type(), r.value.shape(),
                     {r.value, r.found->mark - literal_of(1, dtype::i64), r.found->index});
}

/// Sends a finding through the view or gather `n`, the way that its first input goes.
finding moved_like(const node& n, const finding& found, term_list inputs) {
    const auto moved = [&](const term& part) {
        inputs[0] = broadcast_to(part, n.input(0).shape, "select");
        return make_node(n.is, dtype::i64, n.shape, inputs);
    };
    return {moved(found.mark), moved(found.index)};
}

/// Of a scatter that replaces elements, each once, as a join of many parts does.
std::optional<finding> scattered_like(const node& n, const std::optional<finding>& base,
                                      const term& positions, const std::optional<finding>& updates) {
    if (!base && !updates)
        return std::nullopt;
    const term zero = literal_of(0, dtype::i64);
    const auto scattered = [&](term finding::*part) {
        return make_node(n.is, dtype::i64, n.shape,
                         {broadcast_to(base ? (*base).*part : zero, n.shape, "select"), positions,
                          broadcast_to(updates ? (*updates).*part : zero, n.input(2).shape, "select")});
    };
    return finding{scattered(&finding::mark), scattered(&finding::index)};
}

finding reduced_like(const node& n, const finding& found, const term_list& inputs) {
    const auto& how = std::get<prim::accumulate>(n.is);
    const std::array parts{found.mark, found.index};
    dims shape = broadcast_shapes(parts, "select");
    shape = how.usual_count != 0 ? n.input(0).shape
                                 : spliced(shape, 0, 0, ones_of_rank(n.shape.size() - shape.size()));
    std::vector elements{broadcast_to(found.mark, shape, "select"),
                         broadcast_to(found.index, shape, "select")};
    if (how.usual_count != 0)
        elements.push_back(inputs[how.elements - 1]);
    const std::array start{literal_of(0, dtype::i64), literal_of(0, dtype::i64)};
    const finding so_far{placeholder(0, dtype::i64), placeholder(1, dtype::i64)};
    const finding first = choose(start[0] < so_far.mark, so_far,
                                 finding{placeholder(2, dtype::i64), placeholder(3, dtype::i64)});
    const std::array step{first.mark, first.index};
    const std::vector<term> results = make_accumulation({.axes = how.axes, .usual_count = how.usual_count},
                                                        {elements, start, step, step, {}});
    return {results[0], results[1]};
}

/// Two more states keep the first finding of each element. That takes states which all have its shape.
std::optional<rewritten> carried_out(const node& n, std::span<const rewritten> inputs) {
    loop_parts loop = loop_of(n);
    const std::size_t states = loop.start.size();
    std::optional<finding> at_start = inputs[0].found;
    std::optional<finding> in_step;
    for (std::size_t i = 0; i < states; ++i) {
        if (loop.shape_of(i) != n.shape)
            return std::nullopt;
        at_start = either(at_start, inputs[1 + i].found);
        in_step = either(in_step, inputs[1 + states + i].found);
    }
    loop.count = inputs[0].value;
    for (std::size_t i = 0; i < states; ++i) {
        loop.start[i] = inputs[1 + i].value;
        loop.next[i] = inputs[1 + states + i].value;
    }
    if (loop.condition)
        loop.condition = recorded(inputs.back());
    const std::size_t own = n.as<prim::repeat>()->component;
    if (!in_step)
        return rewritten{make_repeat(loop)[own], at_start};
    const finding so_far{state_placeholder(loop.level, states, dtype::i64, n.shape),
                         state_placeholder(loop.level, states + 1, dtype::i64, n.shape)};
    const finding first = choose(literal_of(0, dtype::i64) < so_far.mark, so_far, in_step);
    loop.start.insert(loop.start.end(), 2, literal_of(0, dtype::i64));
    loop.next.insert(loop.next.end(), {first.mark, first.index});
    const std::vector<term> last = make_repeat(loop);
    return rewritten{last[own], either(at_start, finding{last[states], last[states + 1]})};
}

rewritten silenced(const node& n, std::span<const rewritten> inputs) {
    const rewritten& indices = inputs[0];
    if (n.as<prim::report>() != nullptr)
        return {indices.value,
                either(indices.found, finding{inputs[1].value + literal_of(1, dtype::i64), inputs[2].value})};
    prim::bound quiet = *n.as<prim::bound>();
    quiet.reports = false;
    const term positions = make_node(quiet, n.type, n.shape, {indices.value});
    const std::int64_t extent = quiet.extent | (is_unsigned(indices.value.type()) ? unsigned_index_flag : 0);
    const finding own = choose(
        positions < literal_of(0, n.type),
        finding{make_node(prim::extent{extent + 1}, dtype::i64, {}), cast(indices.value, dtype::i64)}, {});
    return {positions, either(indices.found, own)};
}

/// `n` over its rewritten inputs. What cannot pass a finding on records it.
rewritten rewrite(const node& n, std::span<const rewritten> inputs, bool in_branch) {
    if (reports(n) && in_branch)
        return silenced(n, inputs);
    const bool repeats = n.as<prim::repeat>() != nullptr;
    if (const std::optional<rewritten> whole = repeats && in_branch ? carried_out(n, inputs) : std::nullopt)
        return *whole;
    const auto* accumulation = n.as<prim::accumulate>();
    std::size_t passed = (in_branch && !is_whole_operand(n)) || is_select(n) ? inputs.size() : 0;
    const auto* scatter = n.as<prim::scatter>();
    const bool joins = in_branch && scatter != nullptr && scatter->how == update::replace &&
                       scatter->unique && !inputs[1].found;
    if ((scatter != nullptr && !joins) || n.as<prim::call>() != nullptr || repeats || accumulation != nullptr)
        passed = in_branch && accumulation != nullptr && !accumulation->is_scan() && accumulation->chunk == 0
                     ? accumulation->elements
                     : 0;
    term_list values;
    for (std::size_t i = 0; i < inputs.size(); ++i)
        values.push_back(i < passed ? inputs[i].value : recorded(inputs[i]));
    rewritten result{make_node(n.is, n.type, n.shape, values), {}};

    if (is_select(n)) {
        result.found = inputs[0].found;
        if (inputs[1].found || inputs[2].found)
            result.found = either(result.found, choose(values[0], inputs[1].found, inputs[2].found));
        return in_branch ? result : rewritten{recorded(result), {}};
    }
    if (joins)
        return {result.value, scattered_like(n, inputs[0].found, values[1], inputs[2].found)};
    const bool moves =
        n.as<prim::remap>() != nullptr || n.as<prim::reshape>() != nullptr || n.as<prim::gather>() != nullptr;
    for (std::size_t i = passed; i-- > 0;) {
        const std::optional<finding>& found = inputs[i].found;
        result.found = either(result.found, found && moves && i == 0 ? moved_like(n, *found, values) : found);
    }
    if (result.found && accumulation != nullptr)
        result.found = reduced_like(n, *result.found, values);
    return result;
}

/// Whether it is a slice or a diagonal, and not a mere transpose or broadcast.
bool leaves_some_out(const node& n) {
    const auto* map = n.as<prim::remap>();
    unsigned walked = 0;
    for (std::size_t axis = 0; map != nullptr && axis < n.input(0).shape.size(); ++axis)
        if (const auto [along, start, step] = map->sources[axis]; n.input(0).shape[axis] != 1) {
            if (step == 0 || n.shape[along] != n.input(0).shape[axis] || (walked >> along & 1) != 0)
                return true;
            walked |= 1U << along;
        }
    return false;
}

/// The nodes of which every element counts, whatever any select chooses.
std::unordered_set<const node*> wholly_used(const statement& s) {
    std::unordered_set<const node*> used;
    for (const statement::output& output : s.outputs)
        used.insert(output.value.get());
    for (auto t = s.nodes.rbegin(); t != s.nodes.rend(); ++t) {
        const node& n = *t->get();
        const auto* accumulation = n.as<prim::accumulate>();
        if (!used.contains(&n) || element_count(n.shape) == 0 || leaves_some_out(n))
            continue;
        if (accumulation != nullptr && accumulation->usual_count != 0) {
            used.insert(&n.input(accumulation->elements - 1));
            continue;
        }
        const bool picks = n.as<prim::gather>() != nullptr || n.as<prim::scatter>() != nullptr;
        for (std::size_t i = picks ? 1 : 0; i < (is_select(n) ? 1 : n.inputs.size()); ++i)
            if (!n.input(i).symbolic)
                used.insert(&n.input(i));
    }
    return used;
}

} // namespace

void guard_index_checks(statement& s) {
    if (std::ranges::none_of(s.nodes, [](const term& t) { return reports(*t.get()); }))
        return;
    std::unordered_set<const node*> in_branch;
    for (auto t = s.nodes.rbegin(); t != s.nodes.rend(); ++t)
        for (std::size_t i = 0; i < t->get()->inputs.size(); ++i)
            if (in_branch.contains(t->get()) || (is_select(*t->get()) && i > 0))
                in_branch.insert(&t->get()->input(i));

    for (const node* n : wholly_used(s))
        in_branch.erase(n);

    std::unordered_map<const node*, rewritten> done;
    for (const term& t : s.nodes) {
        const node& n = *t.get();
        std::vector<rewritten> inputs;
        bool changed = reports(n) && in_branch.contains(&n);
        for (const term& input : n.inputs) {
            inputs.push_back(done.at(input.get()));
            changed |= inputs.back().value.get() != input.get();
        }
        done[&n] = changed ? rewrite(n, inputs, in_branch.contains(&n)) : rewritten{t, {}};
    }
    for (statement::output& output : s.outputs)
        output.value = recorded(done.at(output.value.get()));
}

} // namespace fusel::detail
