// Reductions: along a thread's trips, then over its lanes, then over its team.
#include "codegen/emitter.hpp"
#include "ir/op_table.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

std::string_view stem_of(const loop& l) {
    return l.how.builtin == op::add ? "sum" : l.how.traced() ? "state" : name_of(l.how.builtin);
}

} // namespace

/// The op whose results are `results`, on the given operands.
emitter::names emitter::combine(const value_list& results, const names& left, const names& right, int width) {
    names combined;
    scoped([&] {
        scopes_.back().op_width = width;
        for (const value_id id : k_.cone(results)) {
            const value& v = k_.values[id];
            if (v.code == opcode::placeholder && v.immediate < std::ssize(left) + std::ssize(right))
                scopes_.back().values[id] =
                    v.immediate < std::ssize(left) ? left[v.immediate] : right[v.immediate - left.size()];
        }
        // A result that is just an operand is copied, or assigning the states one by one could overwrite it
        // first.
        for (const value_id id : results) {
            const bool needs_name = k_.values[id].code == opcode::placeholder || width_of(id) != width;
            combined.push_back(
                needs_name ? declare(register_name(k_.values[id].type, width), "next", name(id, width))
                           : name(id));
        }
    });
    return combined;
}

void emitter::assign_all(const names& targets, const names& values) {
    for (std::size_t i = 0; i < targets.size(); ++i)
        code_.line("{} = {};", targets[i], values[i]);
}

/// Variables for the states of `l`.
emitter::names emitter::declare_all(const loop& l, std::string_view stem, const names& values, int width) {
    return each(values, [&](const std::string& text, std::size_t i) {
        std::string result = fresh(stem);
        code_.line("{} {} = {};", register_name(k_.values[l.start[i]].type, width), result, text);
        return result;
    });
}

/// The elements of this trip. If the lanes run along the loop, those past the end hold the identity.
emitter::names emitter::elements_of(const loop& l, int width) {
    const lane_set lanes = scopes_.back().lanes;
    const bool pads = (set_of(l.variables) & bit(lanes.on)) != 0 && !lanes.is_full();
    return each(name_all(l.elements, width), [&](std::string element, std::size_t i) {
        const dtype type = k_.values[l.elements[i]].type;
        if (width_of(l.elements[i]) != width)
            element = declare(register_name(type, width), "element", element);
        if (!pads)
            return element;
        const std::string inside = lanes.inside(mask_type(type));
        return declare(register_name(type, width), "element",
                       fmt::format("{} ? {} : {}", inside, element, name(l.start[i], width)));
    });
}

emitter::accumulator emitter::begin_accumulator(const loop& l, int width, bool compensated) {
    const bool is_nested = std::ranges::count(k_.passes, l.self) + std::ranges::count(k_.scans, l.self) == 0;
    const auto declare_states = [&](std::string_view stem, const auto& initial) {
        if (!strip_ || is_nested)
            return declare_all(l, stem, initial(), width);
        names arrays = each(names(l.start.size()), [&](const std::string&, std::size_t i) {
            std::string array = fresh(stem);
            code_.line("{} {}[{}];", register_name(k_.values[l.start[i]].type, width), array, s_.strip_units);
            return array + "[slot]";
        });
        for_strip([&] { assign_all(arrays, initial()); });
        return arrays;
    };
    const auto start = [&] { return name_all(l.carry.empty() ? l.start : l.carry, width); };
    accumulator result{&l, width, declare_states(stem_of(l), start), {}};
    if (compensated && is_floating_sum(k_, l))
        result.total = declare_states("total", [&] {
            return names{fmt::format("({})-0.0f", register_name(l.source->type, width))};
        })[0];
    return result;
}

void emitter::accumulate(accumulator& a) {
    const loop& l = *a.of;
    const lane_set lanes = scopes_.back().lanes;
    const int width = (set_of(l.variables) & bit(lanes.on)) != 0 ? lanes.width : a.width;
    const value& term = k_.values[l.elements[0]];
    const bool pads = (set_of(l.variables) & bit(lanes.on)) != 0 && !lanes.is_full();
    if (contracts_ && is_floating_sum(k_, l) && l.step == l.merge && !pads && !l.variables.empty() &&
        (term.is(op::multiply) || term.is(op::square)) && find(l.elements[0]) == nullptr) {
        const names factors = name_all({term.operands.front(), term.operands.back()}, width);
        return code_.line("{0} = fma({1}, {2}, {0});", a.states[0], factors[0], factors[1]);
    }
    names elements = elements_of(l, width);
    if (width != a.width)
        elements = fold_lanes(l, elements, width);
    assign_all(a.states, combine(l.step, a.states, elements, a.width));
}

// Kahan's step: what the total could not take stays behind, to start the next block.
void emitter::end_block(const accumulator& a) {
    if (a.total.empty())
        return;
    const std::string type = register_name(a.of->source->type, a.width);
    const std::string sum = declare(type, "next", fmt::format("{} + {}", a.total, a.states[0]));
    code_.line("{0} = fabs({1}) < ({2})INFINITY ? {0} - ({1} - {3}) : ({2})0;", a.states[0], sum, type,
               a.total);
    code_.line("{} = {};", a.total, sum);
}

/// What to do between the blocks of the inner loop: nothing, if no sum is compensated.
emitter::action emitter::ending_blocks(const std::vector<accumulator>& all) {
    if (std::ranges::all_of(all, &std::string::empty, &accumulator::total))
        return {};
    return
        [&] { for_strip([&] { std::ranges::for_each(all, [&](const accumulator& a) { end_block(a); }); }); };
}

void emitter::publish(const loop& l, const names& states) {
    states_[l.self] = states;
    scopes_.back().values[l.self] = {};
}

emitter::names emitter::fold_lanes(const loop& l, names vectors, int width) {
    const bool in_order = l.how.order != ordering::commutative;
    for (; width > 1; width /= 2) {
        const auto half = [&](const char* which) {
            return each(vectors, [&](const std::string& vector, std::size_t) { return vector + which; });
        };
        vectors =
            combine(l.merge, half(in_order ? ".even" : ".lo"), half(in_order ? ".odd" : ".hi"), width / 2);
    }
    return vectors;
}

void emitter::run_nested(const loop& l) {
    const int width = width_of(l.self);
    if (l.how.is == prim::accumulate::form::exclusive_scan) // along an axis of extent 1
        return publish(l, declare_all(l, stem_of(l), name_all(l.start, width), width));
    hoist(k_.values[l.self].operands);
    const auto trips = static_cast<std::int64_t>(k_.points(set_of(l.variables)));
    const bool is_short = l.variables.empty() || (s_.specialised && trips <= small_extent);
    accumulator a = begin_accumulator(l, width, !is_short);
    const action compensate = [&] { end_block(a); };
    if (l.variables.empty())
        accumulate(a);
    else
        for_units(
            {l.variables, "0", size("trips", trips, {l.self}), 1, false, is_short ? trips : 0},
            [&] { accumulate(a); }, a.total.empty() ? action{} : compensate);
    if (!a.total.empty())
        code_.line("{} += {};", a.states[0], a.total);
    publish(l, a.states);
}

/// Passes that do not need one another, in one loop.
void emitter::run_passes(const value_list& passes) {
    const bool is_short = s_.resident || (s_.specialised && k_.points(set_of(k_.inner)) <= small_extent);
    std::vector<accumulator> all;
    for (const value_id id : passes) {
        const loop& l = k_.loop_at(id);
        hoist(k_.values[id].operands);
        all.push_back(
            begin_accumulator(l, s_.along && l.how.order != ordering::commutative ? 1 : s_.width, !is_short));
    }
    for_inner([&] { std::ranges::for_each(all, [&](accumulator& a) { accumulate(a); }); },
              ending_blocks(all));

    for (accumulator& a : all) {
        if (!a.total.empty())
            for_strip([&] { code_.line("{} += {};", a.states[0], a.total); });
        if (s_.along && a.width > 1)
            a.states =
                declare_all(*a.of, stem_of(*a.of), fold_lanes(*a.of, a.states, std::exchange(a.width, 1)), 1);
    }
    if (s_.team > 1)
        merge_team(all);
    for (const accumulator& a : all)
        publish(*a.of, a.states);
}

emitter::names emitter::team_scratch(const loop& l, int width) {
    return each(names(l.start.size()), [&](const std::string&, std::size_t i) {
        std::string array = fresh("shared");
        locals_.line("local {} {}[{}];", register_name(k_.values[l.start[i]].type, width), array, s_.group);
        return array;
    });
}

/// Where a member of this team keeps its value; neighbouring threads get neighbouring places.
std::string emitter::team_slot(const std::string& member) {
    if (s_.team == s_.group)
        return member;
    return s_.along ? fmt::format("{} * {} + {}", row_, s_.team, member)
                    : fmt::format("({}) * {} + {}", member, s_.group / s_.team, row_);
}

/// Leaves the merge of the whole team's states in every member.
void emitter::merge_team(std::vector<accumulator>& accumulators) {
    std::vector<names> scratch;
    for (const accumulator& a : accumulators) {
        scratch.push_back(team_scratch(*a.of, a.width));
        assign_all(subscripted(scratch.back(), team_slot(member_)), a.states);
    }
    const auto merge_members = [&](const std::string& first, int stride, int count, bool shares_result) {
        for (std::size_t i = 0; i < scratch.size(); ++i) {
            const accumulator& a = accumulators[i];
            const auto member = [&](const std::string& other) {
                return subscripted(scratch[i], team_slot(fmt::format("{} + {} * {}", first, other, stride)));
            };
            if (is_floating_sum(k_, *a.of)) {
                const std::string type = register_name(a.of->source->type, a.width);
                names terms;
                for (int other = 0; other < count; ++other)
                    terms.push_back(member(std::to_string(other))[0]);
                // Each sum joins the back of the queue, which makes a balanced tree: the error grows with its
                // depth.
                for (std::size_t next = 0; next + 1 < terms.size(); next += 2)
                    terms.push_back(declare(type, "add", terms[next] + " + " + terms[next + 1]));
                assign_all(a.states, {terms.back()});
            } else {
                assign_all(a.states, subscripted(scratch[i], team_slot(first)));
                // Unrolled, these few steps would take the driver longer to build than the whole loop before.
                code_.line("#pragma unroll{}", s_.resident || !s_.along ? "" : " 1");
                block(fmt::format("for (int other = 1; other < {}; ++other)", count), [&] {
                    const names theirs = declare_all(*a.of, "theirs", member("other"), a.width);
                    assign_all(a.states, combine(a.of->merge, a.states, theirs, a.width));
                });
            }
            if (shares_result)
                assign_all(subscripted(scratch[i], team_slot(first)), a.states);
        }
    };
    const int leaders = s_.leaders();
    const int stretch = s_.team / leaders;
    barrier();
    if (stretch > 1) {
        block(fmt::format("if ({} < {})", member_, leaders), [&] {
            merge_members(s_.ordered ? fmt::format("{} * {}", member_, stretch) : member_,
                          s_.ordered ? 1 : leaders, stretch, true);
        });
        barrier();
    }
    merge_members("0", s_.ordered ? stretch : 1, leaders, false);
}

} // namespace fusel::detail
