#include "nest/values.hpp"

#include "ir/fault.hpp"
#include "ir/op_table.hpp"
#include "kernel/rewriter.hpp"
#include "nest/addresses.hpp"
#include "nest/reductions.hpp"
#include "nest/repeats.hpp"

#include <algorithm>

namespace fusel::detail::nest {
namespace {

std::int64_t key_of_state(const frame& f, value_id loop, std::int64_t component) {
    return (component + 1) << 32 | f.key_of(loop);
}

val elementwise(frame& f, value_id id) {
    const value& v = f.k.values[id];
    const auto operation = static_cast<op>(v.immediate);
    const int width = f.width_of(id);
    if (operation == op::select) {
        const val condition = value_of(f, v.operands[0]);
        const vals branches = values_of(f, {v.operands[1], v.operands[2]}, width);
        return select(condition, branches[0], branches[1]);
    }
    if (f.math == math_mode::fast && f.profile.has_fma && is_floating(v.type) &&
        (operation == op::add || operation == op::subtract))
        for (const int side : {0, 1})
            if (const value_list factors = fusable_factors(f, v.operands[side]); !factors.empty()) {
                vals operands = values_of(f, {factors[0], factors[1], v.operands[1 - side]}, width);
                if (val& negated = operands[side == 0 ? 2 : 0]; operation == op::subtract)
                    negated = loops::apply(op::negative, v.type, {negated});
                return loops::apply(op::fma, v.type, operands);
            }
    return loops::apply(operation, v.type, values_of(f, v.operands, width));
}

val checked(frame& f, value_id id) {
    const value& v = f.k.values[id];
    const int width = f.width_of(id);
    const vals operands = values_of(f, v.operands, width);
    val bad = operands[1];
    // Lanes past the end of a row repeat its last point, except in the results of a scan.
    if (const lane_set& lanes = f.here.lanes; !f.k.scans.empty() && lanes.width == width && !lanes.is_full())
        bad = f.out.let("bad", bad & lanes.inside());
    if (const val active = f.active(width); active.is_set() && active->width == width)
        bad = f.out.let("bad", bad & active);
    val extent = convert(value_of(f, v.operands[3]), dtype::i64);
    if (f.k.values[v.operands[2]].type == dtype::u64)
        extent = extent | unsigned_index_flag;
    f.out.run(builtin::report, {f.parameters.fault(), bad, operands[2], extent});
    return operands[0];
}

val claimed(frame& f, value_id id) {
    const value& v = f.k.values[id];
    const val key = value_of(f, v.operands[0]);
    vals slots;
    for (int lane = 0; lane < f.width_of(id); ++lane)
        slots.push_back(convert(call(builtin::claim, dtype::i64, 1,
                                     {f.parameters.buffer(v.immediate, dtype::i64),
                                      value_of(f, v.operands[1]), lanes_of(key, lane)}),
                                v.type));
    return vector_of(slots);
}

/// One call gives all the results of a snippet.
val part_of_tuple(frame& f, value_id id) {
    value each = f.k.values[id];
    const snippet_definition& definition = definition_of(static_cast<op>(each.immediate));
    const int width = f.width_of(id);
    each.immediate -= definition.part;
    vals operands{each.immediate};
    std::ranges::move(values_of(f, each.operands, width), std::back_inserter(operands));
    vals results;
    for (const dtype type : definition.results)
        results.push_back(f.out.variable("result", splat(convert(val(0), type), width)));
    operands.insert(operands.end(), results.begin(), results.end());
    f.out.run(builtin::snippet, operands);
    for (val& result : results) {
        each.type = result->type;
        f.out.remember(f.key_of(f.k.intern(each)), result = f.out.let("result", result));
        ++each.immediate;
    }
    return results[definition.part];
}

val computed(frame& f, value_id id) {
    const value& v = f.k.values[id];
    switch (v.code) {
    case opcode::variable: return lane_indices(f); // any other is bound when its loop opens
    case opcode::quotient:
        return f.out.let("at", f.divided(index_of(f, v.at, no_buffer), v.immediate, {v.depends}));
    case opcode::border:
        return f.out.let("at", brought_within(f, v, f.out.let("index", index_of(f, v.at, no_buffer))));
    case opcode::inside:
        return f.out.let(
            "inside",
            convert(within(index_of(f, v.at, no_buffer), f.size("limit", v.limit, {v.depends})), dtype::b8));
    case opcode::position: return f.out.let("at", convert(value_of(f, v.operands[0]), f.index));
    case opcode::index: return f.out.let("index", convert(index_of(f, v.at, no_buffer), v.type));
    case opcode::constant: return loops::constant(v.number());
    case opcode::argument: {
        val parameter = f.parameters.scalar_at(v.immediate, v.type);
        if (size_of(v.type) >= 4)
            return parameter;
        const val wide = convert(parameter, dtype::i32); // in the form that a register holds
        return f.out.let("s", v.type == dtype::b8 ? convert(wide, v.type) : reinterpret(wide, v.type, 1));
    }
    case opcode::extent: return f.parameters.number("extent", v.immediate, {}, v.type);
    case opcode::load: return f.out.let("x", load(f, id));
    case opcode::elementwise: {
        const auto operation = static_cast<op>(v.immediate);
        if (is_snippet(operation) && definition_of(operation).results.size() > 1)
            return part_of_tuple(f, id);
        const val quotient = divide_by_root(f, id);
        return f.out.let(is_snippet(operation) ? "result" : name_of(operation),
                         quotient.is_set() ? quotient : elementwise(f, id));
    }
    case opcode::loop: (f.k.loop_at(id).is_repeat() ? run_repeat : run_nested)(f, f.k.loop_at(id)); return 0;
    case opcode::state: {
        value_of(f, v.operands[0]);
        const val state = *f.out.recall(key_of_state(f, v.operands[0], v.immediate));
        return state->named != nullptr && state->named->count != 0 ? state[f.here.slot] : state;
    }
    case opcode::report: return checked(f, id);
    case opcode::claim: return f.out.let("slot", claimed(f, id));
    case opcode::placeholder:
    case opcode::carried: break;
    }
    throw std::logic_error("Fusel used a placeholder outside its op");
}

/// Whether every lane of this unit is within all of `bounds`.
val meets(frame& f, const std::vector<index_bounds>& bounds) {
    const lane_set lanes = f.here.lanes;
    val all = 1;
    for (const auto& [terms, lowest, highest] : bounds) {
        const address a = locate(f, terms, no_buffer);
        val least = a.at(f, 0);
        val most = a.at(f, lanes.run - 1);
        for (int last = 2 * lanes.run - 1; last < a.width; last += lanes.run)
            most = a.stride > 0 ? max(most, a.at(f, last)) : min(most, a.at(f, last));
        if (a.stride < 0)
            std::swap(least, most);
        const footprint range = f.k.footprint_of(terms);
        const parameter_key key{f.k.depends(terms)};
        if (lowest > range.lowest())
            all = all && least >= f.parameters.number("interior", lowest, key);
        if (highest < range.highest())
            all = all && most < f.parameters.number("rim", highest + 1, key);
    }
    return all;
}

} // namespace

val brought_within(frame& f, const value& v, val i) {
    using enum border_mode;
    const val n = f.size("limit", v.limit, {v.depends});
    const footprint range = f.k.footprint_of(v.at);
    const bool below = range.lowest() < 0;
    const bool above = range.highest() >= v.limit;
    const val turn = (n - 1) * 2;
    switch (v.mode()) {
    case wrap: return select(below ? i < 0 : 0, i + n, select(above ? i >= n : 0, i - n, i));
    case wrap_far: return loops::apply(op::mod, f.index, {i, n});
    case reflect_far:
        i = f.out.let("index", loops::apply(op::mod, f.index, {i, f.out.let("turn", turn)}));
        [[fallthrough]];
    case reflect: return select(i < 0, 0 - i, select(i >= n, turn - i, i));
    default: i = below ? max(i, 0) : i; return above ? min(i, n - 1) : i;
    }
}

val value_of(frame& f, value_id id) {
    if (const val* known = f.out.recall(f.key_of(id)))
        return *known;
    val result = computed(f, id);
    if (f.k.values[id].code != opcode::loop)
        result = splat(result, f.width_of(id));
    f.out.remember(f.key_of(id), result);
    return result;
}

vals values_of(frame& f, const value_list& ids, int width) {
    vals all;
    for (const value_id id : ids)
        all.push_back(splat(value_of(f, id), width));
    return all;
}

value_list fusable_factors(const frame& f, value_id id) {
    const auto* product = f.s.find<step::multiply>();
    const bool is_in_panel = product != nullptr && (std::ranges::count(product->operands.left, id) != 0 ||
                                                    std::ranges::count(product->operands.right, id) != 0);
    return is_in_panel ? value_list{} : factors_of(f.k.values[id]);
}

void hoist(frame& f, const value_list& roots) {
    std::vector<bool> seen(f.k.values.size());
    for (value_list pending(roots.rbegin(), roots.rend()); !pending.empty();) {
        const value_id id = pending.back();
        pending.pop_back();
        if (seen[id] || f.out.recall(f.key_of(id)) != nullptr)
            continue;
        seen[id] = true;
        if ((f.k.values[id].depends & ~f.here.bound) == 0)
            value_of(f, id);
        else
            std::ranges::copy(f.k.inputs(id), std::back_inserter(pending));
    }
}

void publish(frame& f, const loop& l, const vals& states) {
    for (std::int64_t i = 0; i < std::ssize(states); ++i)
        f.out.remember(key_of_state(f, l.self, i), states[i]);
    f.out.remember(f.key_of(l.self), 0);
}

void for_each_region(frame& f, const value_list& roots, const std::vector<store>& stores,
                     const std::function<void(const value_list&, const std::vector<store>&)>& body) {
    if (!f.s.has<step::separate_interior>() || !f.here.lanes.is_full())
        return body(roots, stores);
    std::vector<index_bounds> assumed;
    rewriter within(f.k, assumed);
    value_list inner_roots;
    std::vector<store> inner_stores;
    std::ranges::transform(roots, std::back_inserter(inner_roots), std::ref(within));
    std::ranges::transform(stores, std::back_inserter(inner_stores), std::ref(within));
    value_list needed = roots_of(inner_stores);
    needed.insert(needed.end(), inner_roots.begin(), inner_roots.end());
    const neighbours near = f.neighbours_of(needed, inner_stores);
    f.when(
        meets(f, assumed), [&] { f.here.near = &near, body(inner_roots, inner_stores); },
        [&] { body(roots, stores); });
}

} // namespace fusel::detail::nest
