// Loops over units, and the lanes of each unit.
#include "codegen/emitter.hpp"
#include "ir/shapes.hpp"

#include <algorithm>
#include <bit>

namespace fusel::detail {
namespace {

/// A floating sum adds this many terms plainly, as pairwise summation does, and then carries the block
/// exactly. A small kernel can afford less error, and may add it to that of the parts which it sums.
int block_trips(const schedule& s) {
    return s.specialised ? 16 : 4;
}

} // namespace

bool emitter::lane_set::is_full() const {
    return count.empty() && repeats.empty() && std::ranges::all_of(valid, &std::string::empty);
}

std::string emitter::lane_set::index(int lane) const {
    if (!count.empty())
        return lane == 0 ? starts[0] : fmt::format("{} + min({}, {} - 1)", starts[0], lane, count);
    return lane % run == 0 ? starts[lane / run] : fmt::format("{} + {}", starts[lane / run], lane % run);
}

std::string emitter::lane_set::validity(int lane) const {
    if (!count.empty())
        return lane == 0 ? "" : fmt::format("{} < {}", lane, count);
    return valid.empty() ? "" : valid[lane / run];
}

/// A mask of the lanes that stand for points of their own.
std::string emitter::lane_set::inside(dtype mask) const {
    const std::string test = !count.empty() ? " < " + count : !repeats.empty() ? " >= " + repeats : "";
    names per_lane;
    for (int lane = 0; lane < width; ++lane) {
        const std::string checked = validity(lane);
        per_lane.push_back(!test.empty()     ? std::to_string(lane)
                           : checked.empty() ? "-1"
                                             : "-(" + checked + ")");
    }
    return vector_of(stored_name(mask, width), per_lane) + test;
}

void emitter::scoped(const action& body) {
    const scope& outside = scopes_.back();
    scopes_.push_back({{}, {}, outside.bound, outside.lanes, outside.op_width, outside.unrolled});
    body();
    scopes_.pop_back();
}

void emitter::block(const std::string& head, const action& body) {
    code_.block(head, [&] { scoped(body); });
}

void emitter::when(const std::string& condition, const action& body) {
    condition.empty() ? body() : block("if (" + condition + ")", body);
}

// The global fence orders a team's reads of a row before its writes in place.
void emitter::barrier() {
    if (s_.group > 1)
        code_.line("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
}

std::string emitter::size(std::string_view stem, std::int64_t n, const std::vector<std::int64_t>& key) {
    return s_.specialised && n >= 0 && n <= small_extent ? std::to_string(n)
                                                         : parameters_.number(stem, n, key);
}

std::string emitter::extent(variable v) {
    return v == k_.part ? parameters_.number("parts", k_.extent(v)) : size("n", k_.extent(v), {v});
}

// Neither kind of device divides quickly. Below 2^31, a multiply and a shift are exact (Granlund and
// Montgomery).
std::string emitter::divided(const std::string& dividend, std::int64_t divisor, int width,
                             const std::vector<std::int64_t>& key) {
    if (parameters_.index_type() == dtype::i64)
        return fmt::format("({}) / {}", dividend, parameters_.number("divisor", divisor, key));
    const int shift = 95 - std::countl_zero(static_cast<std::uint64_t>(divisor - 1)); // 31 + ceil(log2)
    const std::string magic =
        parameters_.number("magic", ceil_div(std::int64_t{1} << shift, divisor), key, dtype::u32);
    const std::string wide =
        converted_text(fmt::format("as_{}({})", stored_name(dtype::u32, width), dividend),
                       stored_name(dtype::u64, width), width);
    return converted_text(
        fmt::format("{} * {} >> {}", wide, magic, parameters_.number("shift", shift, key, dtype::u32)),
        stored_name(dtype::i32, width), width);
}

/// Returns `rest` modulo `radix`, and leaves the quotient in `rest`.
std::string emitter::peel_digit(std::string& rest, std::int64_t radix, std::int64_t key) {
    const std::string whole = std::exchange(rest, index_name(divided(rest, radix, 1, {key}), 1, "rest"));
    return fmt::format("{} - {} * {}", whole, rest, parameters_.number("radix", radix, {key}));
}

void emitter::bind_variable(variable v, const std::string& text) {
    const bool is_outer = std::ranges::count(k_.outer, v) != 0;
    const std::string name = index_name(text, 1, v == k_.part ? "part" : is_outer ? "i" : "k");
    scopes_.back().values[v] = name;
    scopes_.back().bound |= bit(v);
}

void emitter::bind_checked_lanes(const std::string& unit) {
    const std::string n = extent(s_.lanes);
    const std::string own = index_name(unit, 1, "unit");
    const bool may_be_outside = s_.resident || (!k_.scans.empty() && s_.team > 1);
    const int runs = s_.width / s_.run;
    const std::string first =
        !s_.interleaved ? fmt::format("{} * {}", own, s_.width)
        : s_.shuffles
            ? index_name(fmt::format("({0} & -{1}) * {2} + ({0} & {3})", own, warp, runs, warp - 1), 1, "run")
            : own;
    lane_set lanes{s_.lanes, s_.width, s_.run, {}, {}, {}};
    for (int run = 0; run < runs; ++run) {
        std::string start = first;
        if (run > 0 && s_.interleaved)
            start = fmt::format("({} + {} * {})", first, run,
                                s_.resident || s_.shuffles
                                    ? std::to_string(s_.shuffles ? warp : s_.team)
                                    : parameters_.number("units", s_.units(k_, s_.lanes), {s_.lanes}));
        else if (run > 0)
            start += fmt::format(" + {}", run * s_.run);
        start = index_name(s_.interleaved && s_.run > 1 ? fmt::format("{} * {}", start, s_.run) : start, 1,
                           "run");
        // In a resident row, only the last runs can pass the end.
        const bool inside =
            s_.resident && s_.interleaved && std::int64_t{run + 1} * s_.team * s_.run <= k_.extent(s_.lanes);
        const bool checked = !inside && (run > 0 || may_be_outside);
        const std::string instead = run > 0 ? lanes.starts[0] : fmt::format("{} - {}", n, s_.run);
        lanes.valid.push_back(checked ? fmt::format("{} < {}", start, n) : "");
        lanes.starts.push_back(
            checked ? index_name(fmt::format("{} ? {} : {}", lanes.valid.back(), start, instead), 1, "run")
                    : start);
    }
    scopes_.back().lanes = std::move(lanes);
    scopes_.back().bound |= bit(s_.lanes);
}

void emitter::bind_realigned_lanes(const std::string& unit) {
    const store& aligned = k_.stores[0];
    const std::string row = index_text(affine(aligned.at).add(affine::of(s_.lanes), -1), aligned.buffer);
    const std::string wanted =
        index_name(fmt::format("{} * {} - (({}) & {})", unit, s_.width, row, s_.width - 1), 1, "wanted");
    const std::string first = index_name(
        fmt::format("min(max({1}, ({0})0), ({0})({2} - {3}))", index_, wanted, extent(s_.lanes), s_.width), 1,
        "first");
    scopes_.back().lanes = {s_.lanes, s_.width, s_.run, {first},
                            {},       {},       {},     fmt::format("{} - {}", wanted, first)};
    scopes_.back().bound |= bit(s_.lanes);
}

void emitter::with_whole_unit(const std::string& unit, const action& body) {
    if (s_.width == 1) {
        bind_variable(s_.lanes, unit);
    } else if (s_.realigns) {
        bind_realigned_lanes(unit);
    } else if (s_.separate_tail || s_.overlaps) {
        std::string first = fmt::format("{} * {}", unit, s_.width);
        if (!s_.separate_tail)
            first = fmt::format("min({}, ({})({} - {}))", first, index_, extent(s_.lanes), s_.width);
        first = index_name(first, 1, "first");
        scopes_.back().lanes = {s_.lanes, s_.width, s_.run, {first}, {}, {}};
        scopes_.back().bound |= bit(s_.lanes);
    } else {
        bind_checked_lanes(unit);
    }
    body();
}

void emitter::with_partial_unit(const std::string& unit, const action& body) {
    const std::string first = index_name(fmt::format("{} * {}", unit, s_.width), 1, "first");
    const std::string count = declare("int", "count", fmt::format("{} - {}", extent(s_.lanes), first));
    if (s_.overlaps) {
        const std::string moved =
            declare(index_, "first", fmt::format("{} - {}", extent(s_.lanes), s_.width));
        scopes_.back().lanes = {
            s_.lanes, s_.width, s_.run, {moved}, {}, {}, fmt::format("{} - {}", s_.width, count)};
    } else {
        scopes_.back().lanes = {s_.lanes, s_.width, 1, {first}, {}, count};
    }
    scopes_.back().bound |= bit(s_.lanes);
    body();
}

/// Runs `body` with the lanes of `unit`, which may be the partial one.
void emitter::with_unit(const std::string& unit, const action& body) {
    if (!s_.separate_tail)
        return with_whole_unit(unit, body);
    const std::string own = index_name(unit, 1, "unit");
    block(fmt::format("if ({} < {} / {})", own, extent(s_.lanes), s_.width),
          [&] { with_whole_unit(own, body); });
    block("else", [&] { with_partial_unit(own, body); });
}

// To count a loop's trips, NVIDIA's compiler rewrites nested minima with negations, which its assembler then
// drops on Hopper. So it must not see how a loop's end was made.
std::string emitter::loop_end(const std::string& wanted, const std::string& limit) {
    const std::string least = fmt::format("min(({0})({1}), ({0})({2}))", index_, wanted, limit);
    return profile_.has_ptx && parameters_.index_type() == dtype::i32
               ? fmt::format("{}({})", functions_.opaque(), least)
               : least;
}

/// `after_block`, if given, runs after every few trips.
void emitter::for_units(const unit_range& range, const action& body, const action& after_block) {
    const std::string u = fresh("u");
    const bool one_row = range.variables.size() == 1;
    // With one row, the partial unit can only be the last, so the loop proper needs no test for it.
    const bool peeled = one_row && range.with_lanes && s_.separate_tail;
    const std::string stop =
        peeled
            ? index_name(loop_end(range.last, fmt::format("{} / {}", extent(s_.lanes), s_.width)), 1, "stop")
            : range.last;
    const auto trip = [&] {
        if (range.most_trips != 0 && one_row)
            scopes_.back().unrolled |= set_of(range.variables);
        std::string rest = u;
        std::string lane_unit;
        for (auto v = range.variables.rbegin(); v != range.variables.rend(); ++v) {
            const bool has_lanes = range.with_lanes && *v == s_.lanes;
            const std::string digit =
                v + 1 == range.variables.rend()
                    ? rest
                    : peel_digit(rest, has_lanes ? s_.units(k_, *v) : k_.extent(*v), *v);
            if (has_lanes)
                lane_unit = digit;
            else
                bind_variable(*v, digit);
        }
        !range.with_lanes ? body() : peeled ? with_whole_unit(lane_unit, body) : with_unit(lane_unit, body);
    };
    const auto loop_to = [&](const std::string& end, const std::string& start) {
        if (range.most_trips != 0)
            code_.line("#pragma unroll");
        else if (s_.trips_at_once != 0)
            code_.line("#pragma unroll {}", s_.trips_at_once);
        block(fmt::format("for ({}; {} < {}; {} += {})", start, u, end, u, range.step), trip);
    };
    const std::string start = fmt::format("{} {} = {}", index_, u, range.first);
    if (!peeled && !after_block)
        return loop_to(stop, start);
    code_.line("{};", start);
    if (after_block)
        block(fmt::format("while ({} < {})", u, stop), [&] {
            loop_to(declare(index_, "end",
                            loop_end(fmt::format("{} + {}", u, block_trips(s_) * range.step), stop)),
                    "");
            after_block();
        });
    else
        loop_to(stop, "");
    if (peeled)
        block(fmt::format("if ({} < {})", u, range.last), [&] { with_partial_unit(u, body); });
}

/// This thread's share of the inner loop.
emitter::unit_range emitter::inner_range(bool scans) {
    unit_range range{k_.inner, member_, {}, s_.team, s_.along && s_.lanes != no_variable};
    std::int64_t total = 1;
    for (const variable v : k_.inner)
        total *= s_.units(k_, v);
    range.last = size("units", total, {-1});
    if (k_.part == no_variable && s_.team == 1 && s_.specialised && total <= small_extent && !s_.along)
        range.most_trips = total;
    // Every thread of a scanning team must reach the barriers equally often.
    const bool in_step = scans && s_.team > 1;
    std::string begin = "0";
    if (k_.part != no_variable) {
        const std::int64_t span =
            k_.inner.size() == 1 ? k_.chunk / (s_.along ? s_.width : 1) : ceil_div(total, k_.extent(k_.part));
        const std::string length = parameters_.number("span", span);
        begin = index_name(fmt::format("{} * {}", name(k_.part), length), 1, "begin");
        const std::string end = fmt::format("{} + {}", begin, length);
        range.last = index_name(in_step ? end : loop_end(end, range.last), 1, "last");
        range.first = s_.team == 1 ? begin : fmt::format("{} + {}", begin, member_);
    } else if (in_step) {
        range.last = parameters_.number("last", round_up(total, s_.team));
    }
    if (s_.ordered && s_.team > 1 && !in_step) { // each thread takes a stretch of its own
        const std::string share = index_name(
            fmt::format("({} - {} + {}) / {}", range.last, begin, s_.team - 1, s_.team), 1, "share");
        range.first = index_name(fmt::format("{} + {} * {}", begin, member_, share), 1, "begin");
        range.last = index_name(loop_end(fmt::format("{} + {}", range.first, share), range.last), 1, "last");
        range.step = 1;
    }
    return range;
}

void emitter::for_inner(const action& body, const action& after_block, bool scans) {
    if (s_.resident)
        return body();
    if (k_.chained_scan() != nullptr) // a part is one trip
        return with_whole_unit(fmt::format("{} * {} + {}", name(k_.part), s_.team, member_), body);
    const unit_range range = inner_range(scans);
    for_units(
        range, [&] { for_strip(body); }, range.most_trips != 0 ? action{} : after_block);
}

/// Runs `body` for each unit of the strip, where the states of accumulators are the elements of arrays.
void emitter::for_strip(const action& body) {
    if (!strip_)
        return body();
    for_units(*strip_, [&] {
        code_.line("const int slot = ({} + {}) / {} - {};", scopes_.back().lanes.starts[0], s_.width - 1,
                   s_.width, strip_->first);
        body();
    });
}

} // namespace fusel::detail
