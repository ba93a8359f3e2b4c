#include "generator.hpp"
#include "text.hpp"
#include "views.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fuzz {
namespace {

namespace fd = fusel::detail;
using oracle::changed;

/// More than Fusel fuses into one kernel.
constexpr std::int64_t most_parts = 12;

/// The parts are of one type more often than not.
value joined(generator& g, const std::vector<dims>& shapes, std::size_t axis, bool on_new_axis, int depth) {
    const bool same_type = g.d.chance(70);
    std::vector<value> parts;
    for (const dims& shape : shapes) {
        const value part = expression(g, shape, g.d.below(shapes.size()) == 0 ? depth : 0);
        parts.push_back(same_type && !parts.empty() ? cast(g, part, parts[0].type()) : part);
    }
    return join(g, parts, axis, on_new_axis);
}

std::int64_t random_distance(generator& g, std::int64_t extent) {
    const std::int64_t reach = g.d.chance(50) ? 2 : extent + 2;
    return (g.d.chance(50) ? g.d : g.data).between(-reach, reach);
}

} // namespace

value broadcast_to(generator& g, const value& a, const dims& shape) {
    return g.p.record(fmt::format("broadcast_to({})", a.name),
                      remap(a.term, fd::broadcasting(a.shape(), shape, "broadcast_to")),
                      broadcast_to(a.expected, shape));
}

value window(generator& g, const value& a, const dims& first, const dims& shape) {
    std::vector<oracle::stride> strides;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        strides.push_back({first[axis], 1, shape[axis]});
    return viewed(g.p, a, {slicing(g.d, a.shape(), strides)});
}

value join(generator& g, const std::vector<value>& parts, std::size_t axis, bool on_new_axis) {
    std::vector<std::string> names;
    std::vector<fd::term> terms;
    std::vector<oracle::array> arrays;
    for (const value& part : parts) {
        names.push_back(part.name);
        terms.push_back(part.term);
        arrays.push_back(part.expected);
    }
    const std::int64_t given = spelled(g.d, axis, parts[0].shape().size() + (on_new_axis ? 1 : 0));
    const std::string arguments = fmt::format("({}{})", fmt::join(names, ", "), text_of(given));
    return on_new_axis ? g.p.record("stack" + arguments, fd::stack(terms, given), stack(arrays, axis))
                       : g.p.record("concatenate" + arguments, fd::concatenate(terms, given),
                                    concatenate(arrays, axis));
}

value roll(generator& g, const value& a, std::int64_t by, oracle::optional_axis axis) {
    const fd::optional_axis given = spelled(g.d, axis, a.shape().size());
    return g.p.record(fmt::format("roll({}, {}{})", a.name, by, text_of(given)), fd::roll(a.term, by, given),
                      roll(a.expected, by, axis));
}

value shift(generator& g, const value& a, std::int64_t by, std::size_t axis, const value& fill) {
    const std::int64_t given = spelled(g.d, axis, a.shape().size());
    return g.p.record(fmt::format("shift({}, {}{}, {})", a.name, by, text_of(given), fill.name),
                      fd::shift(a.term, by, given, fill.term),
                      shift(a.expected, by, axis, fill.expected.at({})));
}

value pad(generator& g, const value& a, const std::vector<fusel::pad_width>& widths,
          std::optional<fusel::pad_mode> mode) {
    std::string text;
    for (const fusel::pad_width& width : widths)
        text += fmt::format("({}, {}), ", width.before, width.after);
    if (mode)
        return g.p.record(fmt::format("pad({}, {}{})", a.name, text, name_of(*mode)),
                          fd::pad(a.term, widths, *mode), pad(a.expected, widths, *mode));
    const value fill = scalar_for(g, a.type());
    return g.p.record(fmt::format("pad({}, {}{})", a.name, text, fill.name),
                      fd::pad(a.term, widths, fill.term), pad(a.expected, widths, fill.expected.at({})));
}

std::optional<fusel::pad_mode> random_border(dice& d) {
    const auto mode = static_cast<fusel::pad_mode>(d.drifting(3));
    return d.chance(40) ? std::nullopt : std::optional(mode);
}

attempt view_of(generator& g, const dims& shape, int depth) {
    const derivation view = random_view(g.d, shape);
    if (oracle::size_of(view.from) > 2 * g.sizes.limit)
        return {};
    return viewed(g.p, expression(g, view.from, depth), view.steps);
}

/// Several windows on one expression.
attempt stencil(generator& g, const dims& shape, int depth) {
    dims from = shape;
    for (const std::int64_t axis : some_of(g.d, oracle::axes_of(shape.size())))
        from[axis] += 2;
    if (oracle::size_of(from) > 2 * g.sizes.limit)
        return {};
    const value source = expression(g, from, depth);
    attempt result;
    for (std::int64_t left = g.d.between(2, 4); left > 0; --left) {
        if (const auto steps = random_window(g.d, from, shape)) {
            const value window = viewed(g.p, source, *steps);
            result = result ? combined(g, *result, window) : window;
        }
    }
    return result;
}

attempt broadcast(generator& g, const dims& shape, int depth) {
    return broadcast_to(g, expression(g, thinned(g.d, shape), depth), shape);
}

attempt reshaped(generator& g, const dims& shape, int depth) {
    const value source = expression(g, regrouped(g.d, shape), depth);
    const bool infer = g.d.chance(30) && !shape.empty() && oracle::size_of(shape) > 0;
    const dims given = infer ? changed(shape, g.d.below(shape.size()), -1) : shape;
    return g.p.record(fmt::format("reshape({}, {})", source.name, to_string(given)),
                      fd::reshape(source.term, given), reshape(source.expected, shape));
}

attempt concatenated(generator& g, const dims& shape, int depth) {
    if (shape.empty())
        return {};
    const std::size_t axis = g.d.below(shape.size());
    std::vector<dims> shapes;
    std::int64_t rest = shape[axis];
    for (auto cuts = g.d.pick<std::int64_t>({0, 1, 1, 1, 1, 2, 2, 3, most_parts}); cuts > 0; --cuts) {
        const std::int64_t length = cuts > 3 || g.d.chance(40)
                                        ? rest / (cuts + 1)
                                        : static_cast<std::int64_t>(g.d.drifting(rest + 1));
        shapes.push_back(changed(shape, axis, length));
        rest -= length;
    }
    shapes.push_back(changed(shape, axis, rest));
    return joined(g, shapes, axis, false, depth);
}

attempt stacked(generator& g, const dims& shape, int depth) {
    for (const std::int64_t axis : g.d.shuffled(oracle::axes_of(shape.size())))
        if (shape[axis] >= 1 && shape[axis] <= most_parts)
            return joined(g, std::vector<dims>(shape[axis], oracle::spliced(shape, axis, 1)), axis, true,
                          depth);
    return {};
}

attempt rolled(generator& g, const dims& shape, int depth) {
    const value source = expression(g, shape, depth);
    const auto axis = shape.empty() || g.d.chance(25) ? oracle::optional_axis() : g.d.drifting(shape.size());
    return roll(g, source, random_distance(g, axis ? shape[*axis] : oracle::size_of(shape)), axis);
}

attempt shifted(generator& g, const dims& shape, int depth) {
    if (shape.empty())
        return {};
    const value source = expression(g, shape, depth);
    const std::size_t axis = g.d.drifting(shape.size());
    const std::int64_t by = random_distance(g, shape[axis]);
    return shift(g, source, by, axis, scalar_for(g, source.type()));
}

attempt padded(generator& g, const dims& shape, int depth) {
    if (shape.empty())
        return {};
    const auto mode = oracle::size_of(shape) == 0 ? std::nullopt : random_border(g.d);
    dims from = shape;
    std::vector<fusel::pad_width> widths(shape.size(), {0, 0});
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const std::int64_t spare =
            !mode && g.d.chance(10) ? shape[axis] : std::max<std::int64_t>(shape[axis] - 1, 0);
        const std::int64_t added = g.d.between(0, std::min(spare, g.d.pick<std::int64_t>({0, 2, 4, spare})));
        const auto before = static_cast<std::int64_t>(g.d.drifting(added + 1));
        widths[axis] = {before, added - before};
        from[axis] -= added;
    }
    return pad(g, expression(g, from, depth), widths, mode);
}

attempt differenced(generator& g, const dims& shape, int depth) {
    if (shape.empty())
        return {};
    const std::size_t axis = g.d.below(shape.size());
    const std::int64_t order = g.d.between(1, 3);
    const value source = expression(g, changed(shape, axis, shape[axis] + order), depth);
    const std::int64_t given = spelled(g.d, axis, shape.size());
    return g.p.record(fmt::format("diff({}, {}{})", source.name, order, text_of(given)),
                      fd::diff(source.term, order, given), diff(source.expected, order, axis));
}

} // namespace fuzz
