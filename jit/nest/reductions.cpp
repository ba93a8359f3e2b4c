#include "nest/reductions.hpp"

#include "ir/op_table.hpp"
#include "nest/stores.hpp"
#include "nest/values.hpp"

#include <algorithm>

namespace fusel::detail::nest {
namespace {

std::string_view stem_of(const loop& l) {
    return l.how.builtin == op::add ? "sum" : l.how.traced() ? "state" : name_of(l.how.builtin);
}

bool has_lanes(const frame& f, const loop& l) {
    return (set_of(l.variables) & bit(f.here.lanes.on)) != 0;
}

vals fold_lanes(frame& f, const loop& l, vals vectors) {
    const bool in_order = l.how.order != ordering::commutative;
    for (int half = vectors[0]->width / 2; half > 0; half /= 2) {
        const auto side = [&](int which) {
            return each(vectors, [&](const val& vector) {
                return in_order ? lanes_of(vector, which, half, 2) : lanes_of(vector, which * half, half);
            });
        };
        vectors = combine(f, l.merge, side(0), side(1));
    }
    return vectors;
}

} // namespace

accumulator accumulator::at(const val& slot) const {
    if (states[0]->is != loops::form::symbol || states[0]->named->count == 0)
        return *this;
    return {of, width, elements_at(states, slot), total.is_set() ? total[slot] : total};
}

vals accumulator::results() const {
    return total.is_set() ? vals{states[0] + total} : states;
}

vals elements_at(const vals& arrays, const val& index) {
    return each(arrays, [&](const val& array) { return array[index]; });
}

vals variables(frame& f, std::string_view stem, const vals& initial) {
    return each(initial, [&](const val& value) { return f.out.variable(stem, value); });
}

vals named(frame& f, std::string_view stem, const vals& values) {
    return each(values, [&](const val& value) { return f.out.let(stem, value); });
}

vals state_arrays(frame& f, const loop& l, std::string_view stem, loops::space lives_in, int width,
                  std::int64_t count) {
    vals arrays;
    for (const value_id start : l.start)
        arrays.push_back(f.out.array(stem, lives_in, f.k.values[start].type, width, count));
    return arrays;
}

vals combine(frame& f, const value_list& results, const vals& left, const vals& right) {
    const int width = std::max(left[0]->width, right[0]->width);
    vals combined;
    f.scoped([&] {
        f.here.op_width = width;
        for (const value_id id : f.k.cone(results)) {
            const value& v = f.k.values[id];
            if (v.code == opcode::placeholder && v.immediate < std::ssize(left) + std::ssize(right))
                f.out.remember(id, splat(v.immediate < std::ssize(left) ? left[v.immediate]
                                                                        : right[v.immediate - left.size()],
                                         width));
        }
        // A result that is just a state is copied, or assigning them one by one could overwrite it first.
        combined = named(f, "next", values_of(f, results, width));
    });
    return combined;
}

vals elements_of(frame& f, const loop& l, const value_list& elements, int width) {
    vals all = values_of(f, elements, width);
    if (has_lanes(f, l) && !f.here.lanes.is_full())
        for (std::size_t i = 0; i < all.size(); ++i)
            all[i] = f.out.let("element", select(f.here.lanes.inside(), all[i], value_of(f, l.start[i])));
    return all;
}

accumulator begin_accumulator(frame& f, const inner_loops& inner, const loop& l, int width,
                              bool compensated) {
    const auto declare = [&](std::string_view stem, const auto& initial) {
        if (inner.slots() == 0)
            return variables(f, stem, initial());
        vals arrays = state_arrays(f, l, stem, loops::space::thread, width, inner.slots());
        inner.for_strip([&] { f.out.assign(elements_at(arrays, f.here.slot), initial()); });
        return arrays;
    };
    accumulator result{&l, width, declare(stem_of(l), [&] {
                           return values_of(f, l.carry.empty() ? l.start : l.carry, width);
                       })};
    if (compensated && l.is_floating_sum())
        result.total = declare(
            "total", [&] { return vals{splat(convert(loops::constant(-0.0), l.source->type), width)}; })[0];
    return result;
}

std::vector<vals> fold_lane_by_lane(frame& f, const accumulator& a, const value_list& elements) {
    const vals all = values_of(f, elements, f.here.lanes.width);
    std::vector<vals> states(1, named(f, "before", a.states));
    for (int lane = 0; lane < f.here.lanes.width; ++lane)
        states.push_back(combine(f, a.of->step, states.back(),
                                 each(all, [&](const val& vector) { return lanes_of(vector, lane); })));
    f.out.assign(a.states, states.back());
    return states;
}

void accumulate(frame& f, const accumulator& a, const value_list& elements) {
    const loop& l = *a.of;
    if (f.lanes.are_steps && has_lanes(f, l)) {
        fold_lane_by_lane(f, a, elements);
        return;
    }
    if (l.count && f.width_of(*l.count) > 1) { // some lanes have ended
        const val going = convert(value_of(f, l.variables[0]) < value_of(f, *l.count), dtype::b8);
        vals next = combine(f, l.step, a.states, values_of(f, elements, a.width));
        for (std::size_t i = 0; i < next.size(); ++i)
            next[i] = select(going, next[i], a.states[i]);
        return f.out.assign(a.states, next);
    }
    const value_list factors = fusable_factors(f, elements[0]);
    if (f.math != math_mode::strict && f.profile.has_fma && l.is_floating_sum() && l.step == l.merge &&
        !factors.empty() && !l.variables.empty() && (!has_lanes(f, l) || f.here.lanes.is_full())) {
        const vals operands = values_of(f, factors, a.width);
        return f.out.assign(a.states[0],
                            loops::apply(op::fma, l.source->type, {operands[0], operands[1], a.states[0]}));
    }
    const vals next = elements_of(f, l, elements, has_lanes(f, l) ? f.here.lanes.width : a.width);
    f.out.assign(a.states,
                 combine(f, l.step, a.states, next[0]->width > a.width ? fold_lanes(f, l, next) : next));
}

// Kahan's step: what the total could not take stays behind, to start the next block. A scan shows the sum of
// the two at every point, so it needs that rest exactly, whichever of them is the larger (Knuth).
void end_block(frame& f, const accumulator& a) {
    if (!a.total.is_set())
        return;
    const val& block = a.states[0];
    const val sum = f.out.let("next", a.total + block);
    const val taken = f.out.let("taken", sum - a.total);
    const val rest = a.of->how.is_scan() ? (a.total - (sum - taken)) + (block - taken) : block - taken;
    f.out.assign(block, select(loops::apply(op::isfinite, dtype::b8, {sum}), rest, 0));
    f.out.assign(a.total, sum);
}

block_runner ending_blocks(frame& f, const inner_loops& inner, const std::vector<accumulator>& all) {
    if (std::ranges::none_of(all, &val::is_set, &accumulator::total))
        return {};
    return [&](const block_of_trips& trips) {
        uses_roots(f) ? run_with_roots(f, all, trips) : trips(std::nullopt);
        inner.for_strip([&] {
            for (const accumulator& a : all)
                end_block(f, a.at(f.here.slot));
        });
    };
}

void run_nested(frame& f, const loop& l) {
    const int width = f.width_of(l.self);
    if (l.how.is == prim::accumulate::form::exclusive_scan) // along an axis of extent 1
        return publish(f, l, values_of(f, l.start, width));
    hoist(f, f.k.values[l.self].operands);
    const auto trips = static_cast<std::int64_t>(f.k.points(set_of(l.variables)));
    const bool is_short = l.variables.empty() || (f.specialised && trips <= small_extent && !l.count);
    const inner_loops alone(f);
    const std::vector a{begin_accumulator(f, alone, l, width, !is_short)};
    const action add = [&] {
        const std::vector<lane_set> others = std::exchange(f.here.interleaved, {}); // have loops of their own
        accumulate(f, a[0], l.elements);
        f.here.interleaved = others;
    };
    if (l.variables.empty())
        add();
    else
        for_units(
            f,
            {l.variables, 0, l.count ? trips_of(f, l) : f.size("trips", trips, {l.self}), 1, false, is_short},
            add, ending_blocks(f, alone, a));
    publish(f, l, named(f, stem_of(l), a[0].results()));
}

void run_passes(frame& f, const inner_loops& inner, const value_list& passes) {
    std::vector<accumulator> all;
    value_list elements;
    for (const value_id id : passes) {
        const loop& l = f.k.loop_at(id);
        hoist(f, f.k.values[id].operands);
        const int width = f.along && l.how.order != ordering::commutative ? 1 : f.lanes.width;
        all.push_back(begin_accumulator(f, inner, l, width, !inner.fit_one_block()));
        elements.insert(elements.end(), l.elements.begin(), l.elements.end());
    }
    const auto add_all = [&](const value_list& ids, const std::vector<store>& stores) {
        auto next = ids.begin();
        for (const accumulator& a : all) {
            accumulate(f, a.at(f.here.slot), {next, next + std::ssize(a.of->elements)});
            next += std::ssize(a.of->elements);
        }
        write_stores(f, stores);
    };
    // A thread that has no point repeats another's, and must not read what that one's riders overwrite.
    const std::vector<store> riders = stores_of(f.k, true);
    f.when(riders.empty() ? 1 : f.thread.live, [&] {
        inner.for_each_trip(
            elements, [&] { for_each_region(f, elements, riders, add_all); }, ending_blocks(f, inner, all));
    });

    for (accumulator& a : all) {
        if (a.total.is_set())
            inner.for_strip([&] { f.out.assign(a.at(f.here.slot).states, a.at(f.here.slot).results()); });
        if (f.along && a.width > 1)
            a = {a.of, 1, variables(f, stem_of(*a.of), fold_lanes(f, *a.of, a.states))};
    }
    if (f.team > 1)
        merge_team(f, all);
    for (const accumulator& a : all)
        publish(f, *a.of, a.states);
}

} // namespace fusel::detail::nest
