// Arrays, scalars and generators.
#include "generator.hpp"
#include "text.hpp"
#include "views.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fuzz {
namespace {

namespace fd = fusel::detail;

/// A target itself, which may run in place, or another window on its array, which may not.
std::optional<place> aliasing_a_target(generator& g, const dims& shape) {
    const place& target = g.d.pick(g.targets);
    if (g.d.drifting(2) == 0 && target.positions.shape == shape)
        return target;
    return window_on(g, *target.owner, shape);
}

value filled(generator& g, const dims& shape, dtype type) {
    const value number = scalar_for(g, type);
    return g.p.record(fmt::format("full({})", number.name), fd::full(shape, number.term, type),
                      broadcast_to(cast(number.expected, type), shape));
}

value uniform(generator& g, const dims& shape) {
    const dtype type = random_floating_type(g.d);
    const std::uint64_t seed = g.data.bits();
    return g.p.record(fmt::format("uniform(seed={})", seed), fd::random_uniform(shape, seed, type),
                      oracle::random_uniform(shape, seed, type));
}

value uniform_integers(generator& g, const dims& shape) {
    const dtype type = random_integer_type(g.d);
    const std::uint64_t seed = g.data.bits();
    const std::int64_t low = g.data.between(is_signed(type) ? -100 : 0, 20);
    const std::int64_t count = g.data.between(1, size_of(type) < 4 ? 100 : 2'000'000'000);
    return g.p.record(fmt::format("integers(seed={}, {}, {})", seed, low, low + count),
                      fd::random_integers(shape, seed, low, low + count, type),
                      oracle::random_between(shape, seed, low, count, type));
}

/// The steps are exact, so that any formula gives the same elements.
value evenly_spaced(generator& g, std::int64_t count) {
    const dtype type = g.d.pick({dtype::i32, dtype::i64, dtype::f32, dtype::f64});
    const double unit = is_floating(type) ? 0.25 : 1;
    const double start = unit * static_cast<double>(g.data.between(-20, 20));
    const double step = unit * g.data.pick({1, 1, 2, 3, -1, -4});
    const double stop = start + step * static_cast<double>(count);
    oracle::array expected = oracle::sequence(count, start, step, type);
    if (g.d.chance(30)) {
        std::ranges::transform(expected.cells, expected.cells.begin(), oracle::with_either_zero);
        return g.p.record(fmt::format("linspace({}, {})", start, stop - step),
                          fd::linspace(start, stop - step, count, type), expected);
    }
    const auto typed = [&](double number) { return to_scalar(oracle::exactly(type, number)); };
    return g.p.record(fmt::format("arange({}, {}, {})", start, stop, step),
                      fd::arange(typed(start), typed(stop), typed(step), type), expected);
}

} // namespace

place stored(generator& g, const oracle::array& contents) {
    if (g.d.chance(50))
        return place(g.p.declare(contents));
    const derivation view = random_view(g.d, contents.shape);
    oracle::array positions = oracle::sequence(view.from);
    for (const view_step& step : view.steps)
        positions = step.in_oracle(positions);
    const oracle::array surroundings = random_array(g.data, contents.type, view.from, flavour::precise);
    return viewed(place(g.p.declare(scatter(oracle::update::replace, surroundings, positions, contents))),
                  view.steps);
}

std::optional<place> window_on(generator& g, variable& owner, const dims& shape) {
    const std::optional<view_steps> steps = random_window(g.d, owner.contents.shape, shape);
    return steps ? std::optional(viewed(place(owner), *steps)) : std::nullopt;
}

value leaf(generator& g, const dims& shape) {
    std::optional<place> source;
    auto& variables = g.p.variables();
    if (!g.targets.empty() && g.d.chance(50))
        source = aliasing_a_target(g, shape);
    if (!source && !variables.empty() && g.d.chance(40))
        source = window_on(g, variables[g.d.drifting(variables.size())], shape);
    if (source)
        return g.p.read(*source);
    const dtype type = random_type(g.d);
    return g.p.read(stored(g, random_array(g.data, type, shape, random_flavour(g.data))));
}

value plain(generator& g, const dims& shape, dtype type) {
    const flavour kind = g.data.pick({flavour::small, flavour::varied, flavour::precise});
    return g.p.read(stored(g, random_array(g.data, type, shape, kind)));
}

value weak(const oracle::cell& number) {
    return {fmt::format("{}({})", name_of(number.type), to_string(number)), to_scalar(number),
            weak_scalar(number)};
}

value whole_number(std::int64_t number) {
    return weak(oracle::exactly(dtype::i64, number));
}

value scalar_for(generator& g, dtype type) {
    const oracle::cell number = random_cell(g.data, type, random_flavour(g.data));
    if (type == dtype::b8 || g.d.chance(50))
        return weak(number);
    if (is_floating(type) && g.d.chance(50))
        return weak(random_cell(g.data, g.d.pick({dtype::i32, dtype::f64}), flavour::varied));
    return weak(cast(number, is_floating(type) ? dtype::f64 : is_signed(type) ? dtype::i64 : dtype::u64));
}

attempt generated(generator& g, const dims& shape, int /*depth*/) {
    if (shape.size() == 1 && g.d.chance(50))
        return evenly_spaced(g, shape[0]);
    if (g.d.chance(25))
        return g.d.chance(70) ? uniform(g, shape) : uniform_integers(g, shape);
    const dtype type = random_type(g.d);
    const std::size_t axis = shape.empty() ? 0 : g.d.drifting(shape.size());
    if (shape.empty() || g.d.chance(25) || shape[axis] - 1 > oracle::limits_of(type).highest)
        return filled(g, shape, type);
    return g.p.record(fmt::format("indices(axis={})", axis),
                      fd::index_along(shape, spelled(g.d, axis, shape.size()), type),
                      oracle::index_along(shape, axis, type));
}

} // namespace fuzz
