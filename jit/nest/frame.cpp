#include "nest/frame.hpp"

#include "ir/shapes.hpp"

#include <algorithm>
#include <bit>

namespace fusel::detail::nest {

bool lane_set::is_full() const {
    return !count.is_set() && !repeats.is_set() &&
           std::ranges::all_of(valid, [](const val& condition) { return condition.is(1); });
}

val lane_set::index(int lane) const {
    if (count.is_set())
        return lane == 0 ? starts[0] : starts[0] + min(lane, count - 1);
    return starts[lane / run] + lane % run;
}

val lane_set::validity(int lane) const {
    if (count.is_set())
        return lane == 0 ? 1 : lane < count;
    return valid.empty() ? 1 : valid[lane / run];
}

val lane_set::inside() const {
    if (count.is_set() || repeats.is_set()) {
        const val numbers = loops::lane_numbers(dtype::i32, width);
        return convert(count.is_set() ? numbers < count : numbers >= repeats, dtype::b8);
    }
    vals masks;
    for (int lane = 0; lane < width; ++lane)
        masks.push_back(convert(validity(lane), dtype::b8));
    return vector_of(masks);
}

frame::frame(kernel& k, const schedule& s, const device_profile& profile, math_mode math)
    : k(k), s(s), profile(profile),
      // A mask must come out the same in each kernel that computes it.
      math(std::ranges::any_of(k.loops, [](const auto& l) { return l.how.reproducible; }) ? math_mode::strict
                                                                                          : math),
      lanes(s.lanes()), team(s.team()), along(k.is_inner(lanes.over)), specialised(s.has<step::specialise>()),
      parameters(k), index(parameters.index_type()), near_(neighbours_of(k.roots(), k.stores)) {
    here.near = &near_;
}

neighbours frame::neighbours_of(const value_list& roots, std::span<const store> stores) const {
    return {k, roots, stores, specialised ? 4 : 1};
}

action frame::restoring(const action& body) {
    if (!body)
        return {};
    return [this, &body] {
        context outside = here;
        body();
        here = std::move(outside);
    };
}

void frame::scoped(const action& body) {
    out.forgetting(restoring(body));
}

void frame::when(const val& condition, const action& body, const action& otherwise) {
    out.when(condition, restoring(body), restoring(otherwise));
}

void frame::loop(std::string_view stem, dtype type, const loops::range& over, const visitor& body) {
    out.loop(stem, type, over, [&](const val& counter) { restoring([&] { body(counter); })(); });
}

void frame::barrier() {
    if (s.group > 1)
        out.add(loops::statement::kind::fence);
}

val frame::size(std::string_view stem, std::int64_t n, const parameter_key& key) {
    return specialised && std::abs(n) <= small_extent ? convert(val(n), index)
                                                      : parameters.number(stem, n, key);
}

val frame::extent(variable v) {
    return v == k.part ? parameters.number("parts", k.extent(v)) : size("n", k.extent(v), {v});
}

val frame::loop_end(const val& a, const val& b) const {
    if (a->is == loops::form::constant && b->is == loops::form::constant)
        return min(a, b);
    return call(builtin::loop_end, index, 1, {convert(a, index), convert(b, index)});
}

// Neither kind of device divides quickly. Below 2^31, a multiply and a shift are exact (Granlund and
// Montgomery).
val frame::divided(const val& dividend, std::int64_t divisor, const parameter_key& key) {
    if (index == dtype::i64)
        return dividend / parameters.number("divisor", divisor, key);
    const int shift = 95 - std::countl_zero(static_cast<std::uint64_t>(divisor - 1)); // 31 + ceil(log2)
    const val magic =
        parameters.number("magic", ceil_div(std::int64_t{1} << shift, divisor), key, dtype::u32);
    const val wide = convert(reinterpret(dividend, dtype::u32, dividend->width), dtype::u64);
    return convert(wide * magic >> parameters.number("shift", shift, key, dtype::u32), dtype::i32);
}

val frame::peel_digit(val& rest, std::int64_t radix, std::int64_t key) {
    const val whole = std::exchange(rest, out.let("rest", divided(rest, radix, {key})));
    return whole - rest * parameters.number("radix", radix, {key});
}

void frame::bind(variable v, const val& value) {
    const bool is_outer = std::ranges::count(k.outer, v) != 0;
    out.remember(v, out.let(v == k.part ? "part" : is_outer ? "i" : "k", convert(value, index)));
    here.bound |= bit(v);
}

void frame::bind(lane_set held) {
    here.bound |= bit(held.on);
    here.lanes = std::move(held);
}

void frame::for_interleaved(const action& body) {
    if (here.interleaved.empty())
        return body();
    const std::size_t before = here.unit;
    for (here.unit = 0; here.unit < here.interleaved.size(); ++here.unit) {
        here.lanes = here.interleaved[here.unit];
        body();
    }
    here.lanes = here.interleaved[here.unit = before];
}

std::int64_t frame::key_of(value_id id) const {
    const bool is_own = (k.values[id].depends & bit(here.lanes.on)) != 0;
    return is_own ? static_cast<std::int64_t>(here.unit) << 56 | id : id;
}

val frame::active(int width) const {
    return width > 1 && here.unit < here.active.size() ? here.active[here.unit] : val{};
}

void frame::set_active(const val& mask) {
    here.active.resize(std::max(here.active.size(), here.unit + 1));
    if (mask.is_set())
        here.active[here.unit] = mask;
}

int frame::width_of(value_id id) const {
    const variable_set depends = k.values[id].depends;
    return (depends & on_placeholders) != 0      ? here.op_width
           : (depends & bit(here.lanes.on)) != 0 ? here.lanes.width
                                                 : 1;
}

} // namespace fusel::detail::nest
