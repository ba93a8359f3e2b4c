#include "../data.hpp"
#include "writer.hpp"

#include <algorithm>
#include <cmath>

namespace fuzz::whole {
namespace {

/// Constant, or in a loop it may go up by `scale` at every step or every few, fewer than `period` times.
number changing(writer& w, int64_t base, int64_t scale, int64_t period) {
    if (w.loops.empty() || w.d.chance(55))
        return base;
    number value(base, scale, w.d.below(w.loops.size()));
    value.divisor = w.d.pick({1, 1, 1, 2, 3, 7, 16});
    if (w.loops[value.loop] > period * value.divisor)
        value.modulus = period;
    return value;
}

subscript cut(writer& w, int64_t extent, int64_t count) {
    const int64_t step = count > 1 && 2 * count - 1 <= extent && w.d.chance(30) ? 2 : 1;
    const int64_t span = step * (count - 1);
    const number first = position(w, extent - 1 - span);
    if (w.d.chance(10))
        return range(first + span, first + -1, -step);
    return count == extent ? subscript{} : range(first, first + (span + 1), step);
}

/// Cuts `to` out of `from`, along axes that are mostly in the same order.
std::vector<lens> cuts(writer& w, const dims& from, const dims& to) {
    dims axes;
    for (const bool may_turn = w.d.chance(15); axes.size() != to.size();) {
        dims tried = oracle::spliced(w.d.shuffled(oracle::axes_of(from.size())), 0, from.size() - to.size());
        if (!may_turn)
            std::ranges::sort(tried);
        if (std::ranges::equal(oracle::picked(from, tried), to, std::greater_equal<>()))
            axes = tried;
    }
    std::vector<subscript> subscripts;
    for (const int64_t axis : oracle::axes_of(from.size())) {
        const auto* kept = std::ranges::find(axes, axis);
        subscripts.push_back(kept == axes.end() ? index(position(w, from[axis] - 1))
                                                : cut(w, from[axis], to[kept - axes.begin()]));
    }
    std::vector<lens> lenses;
    if (std::ranges::any_of(subscripts, [](const subscript& s) { return s.is != subscript::form::all; }))
        lenses.push_back(subscripted(subscripts));
    dims order;
    for (const int64_t axis : axes)
        order.push_back(std::ranges::count_if(axes, [&](int64_t other) { return other < axis; }));
    if (!std::ranges::is_sorted(order))
        lenses.push_back(transposed(order));
    return lenses;
}

field through(field whole, const std::vector<lens>& lenses) {
    whole.at.lenses.insert(whole.at.lenses.end(), lenses.begin(), lenses.end());
    return whole;
}

} // namespace

place declare(writer& w, dtype type, bool is_view) {
    w.program.variables.push_back({type, is_view});
    return {w.program.variables.size() - 1};
}

place given(writer& w, dtype type, oracle::array contents) {
    place array = declare(w, type);
    w.program.steps.push_back({.does = action::upload,
                               .places = {array},
                               .contents = std::make_shared<oracle::array>(std::move(contents))});
    return array;
}

oracle::array random_contents(writer& w, dtype type, const dims& shape) {
    return random_array(w.details, type, shape, is_floating(type) ? flavour::precise : flavour::varied);
}

field new_field(writer& w, dtype type) {
    w.results.push_back(given(w, type, random_contents(w, type, w.shape)));
    return {w.results.back(), type};
}

field any_source(writer& w) {
    if (w.last_written && w.d.chance(40))
        return *w.last_written;
    return !w.inputs.empty() && w.d.chance(30) ? w.d.pick(w.inputs) : w.d.pick(w.fields);
}

formula value_of(const writer& w, const field& source) {
    return source.type == w.type ? load(source.at) : cast(load(source.at), w.type);
}

formula factor(writer& w) {
    const int64_t base = w.details.between(0, 3);
    return is_floating(w.type) ? multiple(changing(w, 491 + base, 1, 11), 0.001)
                               : integer(changing(w, 1 + 2 * base, 2, 53));
}

formula addend(writer& w) {
    const number count = changing(w, w.details.between(0, 9), 1, 101);
    return is_floating(w.type) ? multiple(count, 0.03) : integer(count);
}

number position(writer& w, int64_t most) {
    const int64_t anywhere = w.d.between(0, most);
    if (most == 0 || w.loops.empty() || w.d.chance(80))
        return w.d.pick({int64_t{0}, most, most / 2, anywhere});
    const std::size_t loop = w.d.below(w.loops.size());
    const int64_t scale = std::min<int64_t>(most, w.d.pick({1, 1, 1, 2, 3, 4}));
    number moving = w.d.chance(70) ? number(0, scale, loop) : number(most, -scale, loop);
    if (w.loops[loop] > most / scale + 1)
        moving.modulus = most / scale + 1;
    return moving;
}

dims box(writer& w) {
    if (!w.windows.empty() && w.d.chance(40))
        return w.d.pick(w.windows).first;
    dims shape;
    for (const int64_t extent : w.shape)
        if (w.d.chance(w.shape.size() == 1 ? 90 : 75))
            shape.push_back(w.d.pick(
                {extent, extent, extent - 1, extent - 2, extent / 2, extent / 2, w.d.between(1, extent)}));
    return shape;
}

field window(writer& w, const field& whole, const dims& shape) {
    if (shape.size() == 1 && w.shape.size() == 2 && shape[0] <= std::ranges::min(w.shape) && w.d.chance(12))
        return through({whole.at.through(diagonal()), whole.type}, cuts(w, std::ranges::min(w.shape), shape));
    if (w.program.is_array(whole.at) && w.shape.size() > 1 && w.d.chance(8)) {
        dims other = w.shape;
        std::ranges::reverse(other);
        if (shape.size() < 2)
            other = oracle::size_of(w.shape);
        if (shape.size() < 2 || std::ranges::equal(other, shape, std::greater_equal<>()))
            return through({whole.at.through(reshaped(other)), whole.type}, cuts(w, other, shape));
    }
    // Windows that are just the same, or in the same place of another field, are what forwarding looks for.
    for (const auto& [earlier, lenses] : w.windows)
        if (earlier == shape && w.d.chance(30))
            return through(whole, lenses);
    return through(whole, w.windows.emplace_back(shape, cuts(w, w.shape, shape)).second);
}

formula operand(writer& w, const dims& shape) {
    const field source = any_source(w);
    if (!shape.empty() && w.d.chance(12)) {
        const std::size_t axis = w.d.below(shape.size());
        std::vector<subscript> spread(shape.size());
        spread[axis].is = subscript::form::newaxis;
        const field thin = window(w, source, oracle::spliced(shape, axis, 1));
        return value_of(w, axis == 0 ? thin : through(thin, {subscripted(spread)}));
    }
    return value_of(w, shape == w.shape && w.d.chance(80) ? source : window(w, source, shape));
}

formula mix(writer& w, const formula& a, const formula& b) {
    const formula times = factor(w);
    const formula plus = addend(w);
    if (a.text() == b.text() && w.d.chance(85))
        return is_floating(w.type) ? plus - a : a * times + plus;
    switch (w.d.below(14)) {
    case 0: return apply(w.d.pick({op::minimum, op::maximum}), a + plus, b) - times;
    case 1: return select(apply(op::greater, a, b), a * times - b, b + plus);
    case 2:
        return is_floating(w.type) ? apply(op::quotient, a, apply(op::abs, b) + integer(1)) + plus
                                   : apply(op::bitwise_xor, a, b) + plus;
    case 3: return is_floating(w.type) ? apply(op::sqrt, apply(op::abs, a * b)) - plus : a * b + a + plus;
    case 4:
    case 5: return (a - b) * times + plus;
    case 6:
    case 7:
    case 8: return is_floating(w.type) ? a - b * multiple(changing(w, 1, 1, 5), 0.003) : a - b + plus;
    default: return is_floating(w.type) ? (a + b) * times : a * times + b;
    }
}

formula mix_with_operand(writer& w, const formula& a, const dims& shape) {
    formula b = operand(w, shape);
    for (int tries = 0; tries < 3 && b.text() == a.text(); ++tries)
        b = operand(w, shape);
    return mix(w, a, b);
}

formula expression(writer& w, const dims& shape) {
    const field source = any_source(w);
    formula first = value_of(w, shape == w.shape && w.d.chance(80) ? source : window(w, source, shape));
    if (w.d.chance(12))
        return first;
    return w.d.chance(12) ? mix(w, first, first) : mix_with_operand(w, first, shape);
}

formula summable(const writer& w, const formula& a) {
    // A half keeps off -0, for which the sum's starting value would show.
    return is_floating(w.type) ? apply(op::floor, a * integer(16)) + multiple(1, 0.5) : a;
}

} // namespace fuzz::whole
