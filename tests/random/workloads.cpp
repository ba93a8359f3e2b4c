#include "generator.hpp"

#include <algorithm>

namespace fuzz {
namespace {

using oracle::changed;

dims origin_of(const dims& shape) {
    return std::vector<int>(shape.size(), 0);
}

/// A few elementwise steps over `a` and other arrays.
value mapped(generator& g, value a) {
    for (int left = g.d.pick({0, 1, 1, 2}); left > 0; --left) {
        const dims shape = g.d.chance(70) ? a.shape() : thinned(g.d, a.shape());
        a = g.d.chance(25) ? transformed(g, a) : combined(g, a, plain(g, shape, a.type()));
    }
    return a;
}

/// Offsets into a box that is `reach` + 1 wide: a star about its centre, or any of its points.
std::vector<dims> random_taps(dice& d, const dims& reach, std::size_t most) {
    dims box = reach;
    for (std::int64_t& n : box)
        ++n;
    const bool star = d.chance(50);
    std::vector<dims> taps;
    for (std::int64_t position = 0; position < oracle::size_of(box); ++position) {
        const dims tap = oracle::unravel(position, box);
        const auto off_centre = [&](std::int64_t axis) { return tap[axis] != reach[axis] / 2; };
        if (!star || std::ranges::count_if(oracle::axes_of(box.size()), off_centre) <= 1)
            taps.push_back(tap);
    }
    while (taps.size() > most)
        taps.erase(taps.begin() + d.between(0, std::ssize(taps) - 1));
    return taps;
}

/// A sum of neighbours, which are windows on `source` or on `source` padded, or else are rolled or shifted.
value filtered(generator& g, const value& source, std::size_t most_taps) {
    enum class edges : std::uint8_t { dropped, padded, rolled, shifted };
    const edges form =
        g.d.pick({edges::dropped, edges::padded, edges::padded, edges::rolled, edges::shifted});
    dims shape = source.shape();
    dims reach = origin_of(shape);
    std::vector<fusel::pad_width> widths;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        reach[axis] = std::min(g.d.pick<std::int64_t>({0, 1, 2, 2, 2, 2, 4}), shape[axis] - 1);
        widths.push_back({reach[axis] / 2, reach[axis] - reach[axis] / 2});
        shape[axis] -= form == edges::dropped ? reach[axis] : 0;
    }
    const value whole = form == edges::padded ? pad(g, source, widths, random_border(g.d)) : source;
    const value fill = scalar_for(g, source.type());
    const auto neighbour = [&](const dims& tap) {
        if (form == edges::dropped || form == edges::padded)
            return window(g, whole, tap, shape);
        value moved = source;
        for (std::size_t axis = 0; axis < shape.size(); ++axis)
            if (const std::int64_t by = widths[axis].before - tap[axis]; by != 0)
                moved = form == edges::rolled ? roll(g, moved, by, axis) : shift(g, moved, by, axis, fill);
        return moved;
    };

    const bool weighted = g.d.chance(60);
    const op gather = g.d.chance(85) ? op::add : op::maximum;
    attempt sum;
    for (const dims& tap : random_taps(g.d, reach, most_taps)) {
        value term = neighbour(tap);
        if (weighted)
            term = apply(g, op::multiply, term, weak(random_cell(g.data, term.type(), flavour::precise)));
        sum = sum ? apply(g, gather, *sum, term) : term;
    }
    return *sum;
}

} // namespace

void write_stencils(generator& g) {
    const dims shape = g.sizes.block(g.d, g.d.pick({1, 2, 2, 2, 3}));
    const place home = stored(g, random_array(g.data, usual_type(g.d), shape, random_flavour(g.data)));
    const value start = g.p.read(home);
    const int stages = g.d.pick({1, 2, 2, 2, 3});
    value field = start;
    for (int stage = 0; stage < stages; ++stage) {
        field = filtered(g, field, stages == 1 ? 27 : stages == 2 ? 7 : 4);
        if (g.d.chance(30))
            field = g.d.chance(50) && field.shape() == shape ? combined(g, field, start) : mapped(g, field);
    }
    if (field.shape() == shape && g.d.chance(30))
        g.p.run({{home, assignable(g, field, start.type())}});
    else
        deliver(g, field);
}

/// Over leading axes, several axes, a short last axis or a few long rows.
void write_reductions(generator& g) {
    const std::size_t form = g.d.below(4);
    const std::int64_t few = g.d.between(2, 4);
    const sizer rest{g.sizes.room(few), g.sizes.stretch};
    const dims shape = form == 0   ? oracle::spliced(rest.block(g.d, 1), 0, 0, few)
                       : form == 1 ? oracle::spliced(few, 0, 0, rest.block(g.d, 1 + g.d.below(2)))
                                   : g.sizes.block(g.d, 2 + g.d.below(3));
    const std::size_t rank = shape.size();
    dims axes = oracle::axes_of(1 + g.d.below(rank - 1));
    if (form < 2 && g.d.chance(75))
        axes = static_cast<std::int64_t>(rank - 1);
    else if (form == 3)
        axes = oracle::axes_of(rank, static_cast<std::int64_t>(g.d.below(rank)));

    const reducible what{mapped(g, plain(g, shape, usual_type(g.d))), axes, g.d.chance(30)};
    const value summary = g.d.chance(60) ? reduce(g, what) : reduce(g, oracle::reduction::sum, what);
    std::vector outputs{into_new_array(g, what.keep ? combined(g, what.source, summary) : summary)};
    if (g.d.chance(25))
        outputs.push_back(into_new_array(g, reduce(g, what)));
    g.p.run(std::move(outputs));
}

/// Many parts, which share a value and are each made differently.
void write_parts(generator& g) {
    const auto count = g.d.pick<std::int64_t>({3, 5, 9, 9, 13, 19, 27, 40});
    const dims shape = sizer{2 * g.sizes.room(count), g.sizes.stretch}.block(g.d, 1 + g.d.below(2));
    const bool on_new_axis = g.d.chance(60);
    const std::size_t axis = g.d.below(shape.size() + (on_new_axis ? 1 : 0));
    const dtype type = usual_type(g.d);
    const value common = cast(g, mapped(g, plain(g, shape, type)), type);
    std::vector<value> parts;
    while (std::ssize(parts) < count) {
        value part = g.d.chance(40) ? plain(g, shape, type) : common;
        if (g.d.chance(25))
            part = roll(g, part, g.d.between(-1, 1), g.d.below(shape.size()));
        part = apply(g, g.d.pick({op::add, op::multiply}), part,
                     g.d.chance(30) ? common : weak(random_cell(g.data, type, flavour::varied)));
        if (!on_new_axis && g.d.chance(30))
            part = window(g, part, origin_of(shape), changed(shape, axis, g.d.between(0, shape[axis])));
        parts.push_back(part);
    }
    deliver(g, join(g, parts, axis, on_new_axis));
}

void write_powers(generator& g) {
    const dims shape = g.sizes.block(g.d, 1 + g.d.below(2));
    const value power = *powered(g, shape, 0);
    deliver(g, g.d.chance(60) ? power : combined(g, power, *powered(g, shape, 0)));
}

/// A step of an iteration, perhaps in place, and the size of its change.
void write_map_and_sum(generator& g) {
    const dims shape = g.sizes.block(g.d, 1 + g.d.below(3));
    const place home = stored(g, random_array(g.data, usual_type(g.d), shape, flavour::varied));
    const value before = g.p.read(home);
    const value after =
        cast(g, mapped(g, combined(g, before, plain(g, shape, before.type()))), before.type());
    const dims all = oracle::axes_of(shape.size());
    const value terms =
        g.d.chance(40) ? after : apply(g, op::multiply, after, g.d.chance(50) ? after : before);
    const value total = reduce(g, oracle::reduction::sum, {terms, g.d.chance(60) ? all : some_of(g.d, all)});
    g.p.run(g.d.shuffled(std::vector{g.d.chance(50) ? output{home, after} : into_new_array(g, after),
                                     into_new_array(g, total)}));
}

} // namespace fuzz
