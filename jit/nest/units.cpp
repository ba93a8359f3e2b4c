#include "nest/units.hpp"

#include "ir/shapes.hpp"
#include "kernel/indices.hpp"
#include "nest/addresses.hpp"
#include "nest/values.hpp"

namespace fusel::detail::nest {
namespace {

using ending = step::vectorise::ending;

lane_set whole_unit(const frame& f, const val& first) {
    return {f.lanes.over, f.lanes.width, f.lanes.run, {first}};
}

lane_set checked_unit(frame& f, const val& unit) {
    const auto [v, width, run, interleaved, end, whole, are_steps, ahead] = f.lanes;
    const bool holds = f.s.has<step::hold>();
    const bool shuffles = f.team > 1 && f.s.find<step::share>()->shuffles;
    const bool may_be_outside = holds || (!f.k.scans.empty() && f.team > 1);
    const val n = f.extent(v);
    const val own = f.out.let("unit", unit);
    // These two count runs.
    const val first = !interleaved ? own * (width / run)
                      : shuffles   ? f.out.let("run", (own & -warp) * (width / run) + (own & (warp - 1)))
                                   : own;
    const val apart = !interleaved ? 1
                      : shuffles   ? warp
                      : holds      ? f.team
                                   : f.parameters.number("units", f.units(v), {v});
    lane_set lanes{v, width, run};
    for (int i = 0; i < width / run; ++i) {
        const val start = f.out.let("run", (first + apart * i) * run);
        // In a row that is held, only the last runs can pass the end.
        const bool inside = holds && interleaved && std::int64_t{i + 1} * f.team * run <= f.k.extent(v);
        lanes.valid.push_back(!inside && (i > 0 || may_be_outside) ? start < n : 1);
        lanes.starts.push_back(
            f.out.let("run", select(lanes.valid.back(), start, i > 0 ? lanes.starts[0] : n - run)));
    }
    return lanes;
}

lane_set realigned_unit(frame& f, const val& unit) {
    const store& aligned = f.k.stores[0];
    const int width = f.lanes.width;
    const val row = index_of(f, affine(aligned.at).add(affine::of(f.lanes.over), -1), aligned.buffer);
    const val wanted = f.out.let("wanted", unit * width - (row & (width - 1)));
    lane_set lanes = whole_unit(f, f.out.let("first", min(max(wanted, 0), f.extent(f.lanes.over) - width)));
    lanes.moved = wanted - lanes.starts[0];
    return lanes;
}

lane_set partial_unit(frame& f, const val& unit) {
    const val n = f.extent(f.lanes.over);
    const val first = f.out.let("first", unit * f.lanes.width);
    const val count = f.out.let("count", convert(n - first, dtype::i32));
    if (!f.lanes.loads_whole_units)
        return {f.lanes.over, f.lanes.width, 1, {first}, {}, count};
    lane_set lanes = whole_unit(f, f.out.let("first", n - f.lanes.width));
    lanes.repeats = f.lanes.width - count;
    return lanes;
}

bool has_peeled_unit(const frame& f) {
    return f.lanes.end == ending::peeled && f.lanes.width > 1;
}

/// A floating sum adds this many terms plainly, as pairwise summation does, and then carries the block
/// exactly. A small kernel can afford less error, and may add it to that of the parts which it sums. Terms
/// with reciprocal roots err more than a longer block does, and each block has a test to pay for.
int block_trips(const frame& f) {
    return !f.specialised ? 4 : uses_roots(f) ? 32 : 16;
}

std::int64_t units_in_row(const frame& f) {
    std::int64_t total = 1;
    for (const variable v : f.k.inner)
        total *= f.units(v);
    return total;
}

/// Asks for what `needed` will load a few units from now. A driver would not load that far ahead, since it
/// takes registers.
void fetch_later_steps(frame& f, const value_list& needed) {
    constexpr int sector = 32;
    const variable v = f.lanes.over;
    const val first = f.here.lanes.starts[0] + f.lanes.units_ahead * f.lanes.width;
    for (int lane = 0; lane < f.lanes.width; ++lane)
        f.scoped([&] {
            f.here.lanes = {};
            f.bind(v, min(first + lane, f.extent(v) - 1));
            for (const value_id id : f.k.cone(needed)) {
                const value& load = f.k.values[id];
                const auto is_foreseen = [&](const affine::summand& term) {
                    return !f.k.comes_from_data(term.atom) &&
                           (f.k.values[term.atom].depends & ~f.here.bound) == 0;
                };
                if (load.code != opcode::load || !std::ranges::all_of(load.at.terms, is_foreseen))
                    continue;
                const std::int64_t step =
                    std::abs(without_borders(f.k, load.at).coefficient(v)) * size_of(load.type);
                if (step != 0 && lane * step % sector < step)
                    fetch(f, load.immediate, load.at, load.type);
            }
        });
}

/// A row that is not cut is one part.
std::int64_t units_in_part(const frame& f) {
    return f.k.part == no_variable ? units_in_row(f)
           : f.k.inner.size() == 1 ? f.k.chunk / (f.along ? f.lanes.width : 1)
                                   : ceil_div(units_in_row(f), f.k.extent(f.k.part));
}

} // namespace

void bind_unit(frame& f, const val& unit) {
    const val first = unit * f.lanes.width;
    if (f.lanes.width == 1)
        return f.bind(f.lanes.over, unit);
    switch (f.lanes.end) {
    case ending::checked: return f.bind(checked_unit(f, unit));
    case ending::realigned: return f.bind(realigned_unit(f, unit));
    case ending::peeled: return f.bind(whole_unit(f, f.out.let("first", first)));
    case ending::overlapped:
        return f.bind(whole_unit(f, f.out.let("first", min(first, f.extent(f.lanes.over) - f.lanes.width))));
    }
}

void with_unit(frame& f, const val& unit, const action& body) {
    const val own = f.out.let("unit", unit);
    f.when(
        has_peeled_unit(f) ? own < f.extent(f.lanes.over) / f.lanes.width : 1,
        [&] { bind_unit(f, own), body(); }, [&] { f.bind(partial_unit(f, own)), body(); });
}

void for_units(frame& f, const unit_range& range, const action& body, const block_runner& run_block) {
    // With one row, the partial unit can only be the last, so the loop proper needs no test for it.
    const bool peeled = range.variables.size() == 1 && range.with_lanes && has_peeled_unit(f);
    const val whole = peeled ? f.out.let("whole", f.extent(f.lanes.over) / f.lanes.width) : val{};
    const val stop = f.out.let("stop", peeled ? f.loop_end(range.last, whole) : range.last);
    const auto trip = [&](val rest) {
        if (range.backwards)
            rest = f.out.let("u", stop - 1 - rest);
        val unit;
        for (auto v = range.variables.rbegin(); v != range.variables.rend(); ++v) {
            const bool has_lanes = range.with_lanes && *v == f.lanes.over;
            const val digit = v + 1 == range.variables.rend()
                                  ? rest
                                  : f.peel_digit(rest, has_lanes ? f.units(*v) : f.k.extent(*v), *v);
            if (has_lanes)
                unit = digit;
            else
                f.bind(*v, digit);
        }
        if (peeled)
            bind_unit(f, unit);
        range.with_lanes && !peeled ? with_unit(f, unit, body) : body();
    };
    const auto* pipeline = f.s.find<step::pipeline>();
    const int unroll = range.is_short ? loops::wholly : pipeline ? pipeline->trips : loops::as_driver_likes;
    if (const int block = block_trips(f) * range.step; run_block)
        f.loop("block", f.index, {range.first, stop, block, 1}, [&](const val& first) {
            const val end = f.out.let("end", f.loop_end(first + block, stop));
            run_block([&](std::optional<int> unrolling) {
                f.loop("u", f.index, {first, end, range.step, unrolling.value_or(unroll)}, trip);
            });
        });
    else
        f.loop("u", f.index, {range.first, stop, range.step, unroll}, trip);
    if (peeled && f.lanes.are_steps)
        f.loop("u", f.index, {whole * f.lanes.width, f.extent(f.lanes.over), 1, 1},
               [&](const val& step) { f.bind(f.lanes.over, step), body(); });
    else if (peeled)
        f.when(whole < range.last && whole >= range.first && equal((whole - range.first) % range.step, 0),
               [&] { f.bind(partial_unit(f, whole)), body(); });
}

// A last group that the range does not fill repeats its last unit.
void for_interleaved_units(frame& f, const unit_range& range, int together, const action& body) {
    const val whole = has_peeled_unit(f) ? f.out.let("whole", f.extent(f.lanes.over) / f.lanes.width) : val{};
    const val stop = f.out.let("stop", whole.is_set() ? f.loop_end(range.last, whole) : range.last);
    f.loop("u", f.index, {range.first, stop, together}, [&](const val& first) {
        for (int i = 0; i < together; ++i) {
            bind_unit(f, i == 0 ? first : f.out.let("unit", min(first + i, stop - 1)));
            f.here.interleaved.push_back(f.here.lanes);
        }
        f.for_interleaved([&] { values_of(f, f.k.roots(), f.lanes.width); });
        f.for_interleaved(body);
    });
    if (whole.is_set())
        f.when(whole < range.last, [&] { f.bind(partial_unit(f, whole)), body(); });
}

val greatest_lane(frame& f, val vector) {
    for (int half = vector->width / 2; half > 0; half /= 2)
        vector = f.out.let("most", max(lanes_of(vector, 0, half), lanes_of(vector, half, half)));
    return vector;
}

val trips_of(frame& f, const loop& l) {
    return convert(greatest_lane(f, value_of(f, l.count.value_or(0))), f.index);
}

bool inner_loops::fit_one_block() const {
    return f_.s.has<step::hold>() || (f_.specialised && f_.k.bounded_pass() == nullptr && !uses_roots(f_) &&
                                      ceil_div(units_in_part(f_), f_.team) <= block_trips(f_));
}

unit_range inner_loops::share(bool in_step) const {
    const kernel& k = f_.k;
    const val& member = f_.thread.member;
    const std::int64_t total = units_in_row(f_);
    unit_range range{k.inner, member, f_.size("units", total, {-1}), f_.team, f_.along};
    range.is_short =
        k.part == no_variable && f_.team == 1 && f_.specialised && total <= small_extent && !f_.along;
    if (const loop* bounded = k.bounded_pass()) {
        range.last = trips_of(f_, *bounded);
        range.is_short = false;
    }
    range.backwards = backwards;
    val begin = 0;
    if (k.part != no_variable) {
        const val span = f_.parameters.number("span", units_in_part(f_));
        begin = f_.out.let("begin", value_of(f_, k.part) * span);
        range.last = f_.out.let("last", in_step ? begin + span : f_.loop_end(begin + span, range.last));
        range.first = begin + member;
    } else if (in_step) {
        range.last = f_.parameters.number("last", round_up(total, f_.team));
    }
    if (k.is_ordered() && f_.team > 1 && !in_step) { // each thread takes a stretch of its own
        const val share = f_.out.let("share", (range.last - begin + (f_.team - 1)) / f_.team);
        range.first = f_.out.let("begin", begin + member * share);
        range.last = f_.out.let("last", f_.loop_end(range.first + share, range.last));
        range.step = 1;
    }
    return range;
}

void inner_loops::for_each_trip(const value_list& needed, const action& body, const block_runner& run_block,
                                bool in_step) const {
    if (f_.s.has<step::hold>())
        return body();
    if (f_.k.chained_scan() != nullptr) { // a part is one trip
        bind_unit(f_, value_of(f_, f_.k.part) * f_.team + f_.thread.member);
        return body();
    }
    const unit_range range = share(in_step && f_.team > 1);
    const auto trip = [&] {
        if (f_.lanes.units_ahead != 0 && f_.here.lanes.width > 1)
            fetch_later_steps(f_, needed);
        if (strip_) {
            hoist(f_, needed);
            for (const step::prefetch& each : f_.s.all<step::prefetch>())
                for (const affine::summand& term : each.later.value_or(affine{}).terms)
                    hoist(f_, {term.atom});
        }
        for_strip(body);
    };
    for_units(f_, range, trip, range.is_short ? block_runner{} : run_block);
}

void inner_loops::for_strip(const action& body) const {
    if (!strip_)
        return body();
    for_units(f_, *strip_, [&] {
        const int width = f_.lanes.width;
        f_.here.slot = f_.out.let("slot", (f_.here.lanes.starts[0] + (width - 1)) / width - strip_->first);
        body();
    });
}

} // namespace fusel::detail::nest
