#include "kernel/indices.hpp"

#include "ir/shapes.hpp"

#include <algorithm>
#include <numeric>

namespace fusel::detail {
namespace {

bool wraps(border_mode mode) {
    return mode == border_mode::wrap || mode == border_mode::wrap_far;
}

/// Replaces the borders in `at` that are `needless` by what they hold. Returns whether there were any.
template <class Needless>
bool open_borders(const kernel& k, affine& at, Needless needless) {
    const affine before = at;
    for (const auto& [atom, coefficient] : before.terms)
        if (const value& v = k.values[atom]; v.code == opcode::border && needless(v, coefficient))
            at.add(affine::of(atom), -coefficient).add(v.at, coefficient);
    return at != before;
}

/// What lies beyond an `any` border is thrown away, so an index that is checked again need not pass through
/// that border first. Shifts of shifts then stay affine, and meet again.
bool is_unused_beyond(const value& border, std::int64_t /*coefficient*/) {
    return border.mode() == border_mode::any;
}

/// Takes out of `at` and `limit` the factor that they share, but for a remainder of the offset, which is
/// returned. Neighbouring elements of a block then share one test.
std::int64_t take_common_factor(affine& at, std::int64_t& limit, std::int64_t& factor) {
    factor = limit;
    for (const affine::summand& term : at.terms)
        factor = std::gcd(factor, term.coefficient);
    const std::int64_t rest = floor_mod(at.offset, factor);
    for (affine::summand& term : at.terms)
        term.coefficient /= factor;
    at.offset = (at.offset - rest) / factor;
    limit /= factor;
    return rest;
}

} // namespace

affine bordered(kernel& k, affine at, std::int64_t limit, border_mode mode) {
    bool opened = open_borders(k, at, is_unused_beyond);
    opened |= wraps(mode) && open_borders(k, at, [&](const value& inner, std::int64_t coefficient) {
                  return wraps(inner.mode()) && coefficient * inner.limit % limit == 0;
              });
    if (at.terms.empty() || limit == 1)
        return {position_at_border(at.offset, limit, mode)};
    const footprint range = k.footprint_of(at);
    const std::int64_t period = floor_div(range.lowest(), limit);
    if ((period == 0 || wraps(mode)) && period == floor_div(range.highest(), limit))
        return at.add({-period * limit});
    if (mode == border_mode::any && (range.highest() < 0 || range.lowest() >= limit))
        return {};
    if (opened && (range.lowest() <= -limit || range.highest() >= 2 * limit - 1))
        mode = wraps(mode)                    ? border_mode::wrap_far
               : mode == border_mode::reflect ? border_mode::reflect_far
                                              : mode;

    std::int64_t factor = 1;
    const std::int64_t rest =
        mode == border_mode::any || wraps(mode) ? take_common_factor(at, limit, factor) : 0;
    if (limit == 1)
        return {rest};
    const value_id atom =
        k.intern({.code = opcode::border, .immediate = static_cast<int>(mode), .at = at, .limit = limit});
    return affine{rest}.add(affine::of(atom), factor);
}

value_id inside(kernel& k, affine at, std::int64_t limit) {
    open_borders(k, at, is_unused_beyond);
    const footprint range = k.footprint_of(at);
    const bool always = range.lowest() >= 0 && range.highest() < limit;
    if (always || range.highest() < 0 || range.lowest() >= limit)
        return k.intern({opcode::constant, dtype::b8, always});
    std::int64_t factor = 1;
    take_common_factor(at, limit, factor);
    return k.intern({.code = opcode::inside, .type = dtype::b8, .at = at, .limit = limit});
}

affine divided(kernel& k, const affine& dividend, std::int64_t divisor, std::int64_t limit) {
    affine exact;
    affine rest{dividend.offset};
    for (const auto& [atom, coefficient] : dividend.terms)
        coefficient % divisor == 0 ? exact.add(affine::of(atom), coefficient / divisor)
                                   : rest.add(affine::of(atom), coefficient);
    const footprint range = k.footprint_of(rest);
    if (const std::int64_t whole = floor_div(range.lowest(), divisor);
        whole == floor_div(range.highest(), divisor))
        return exact.add({whole});
    return affine::of(
        k.intern({.code = opcode::quotient, .immediate = divisor, .at = dividend, .limit = limit}));
}

affine as_index(kernel& k, value_id position, std::int64_t limit) {
    if (limit == 1)
        return {};
    if (k.values[position].code == opcode::index)
        return k.values[position].at;
    // A place in a sliding window is the sum of two indices.
    const auto is_index = [&](value_id id) { return k.values[id].code == opcode::index; };
    if (const value& sum = k.values[position]; sum.code == opcode::elementwise &&
                                               static_cast<op>(sum.immediate) == op::add &&
                                               std::ranges::all_of(sum.operands, is_index))
        return affine(k.values[sum.operands[0]].at).add(k.values[sum.operands[1]].at);
    return affine::of(k.intern({.code = opcode::position, .operands = {position}, .limit = limit}));
}

value_id compute(kernel& k, op operation, dtype type, value_list operands) {
    if (const value& condition = k.values[operands[0]];
        operation == op::select && condition.code == opcode::constant)
        return operands[condition.immediate != 0 ? 1 : 2];
    return k.intern({opcode::elementwise, type, static_cast<std::int64_t>(operation), std::move(operands)});
}

affine without_borders(const kernel& k, const affine& at) {
    affine plain = at;
    while (open_borders(k, plain, [](const value&, std::int64_t) { return true; })) {
    }
    return plain;
}

} // namespace fusel::detail
