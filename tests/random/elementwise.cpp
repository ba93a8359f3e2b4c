#include "generator.hpp"
#include "ir/profile.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

namespace fuzz {
namespace {

namespace fd = fusel::detail;

struct function {
    op operation;
    int arity;
};

constexpr std::array public_functions{
#define FUSEL_FUNCTION(name, arity, ...) function{op::name, arity},
#define FUSEL_INTERNAL(...)
#include <fusel/detail/ops.def>
    function{op::quotient, 2}};

/// Often one that keeps values exact and distinct, so that a fault beneath it shows.
op random_op(dice& d, int arity, const value& a, const value& b) {
    for (;;) {
        const function plain{d.pick({op::add, op::add, op::subtract, op::multiply}), 2};
        const function chosen =
            arity == 2 && d.chance(40) ? plain : public_functions[d.drifting(public_functions.size())];
        if (chosen.arity == arity &&
            resolve(chosen.operation, {a.type(), a.expected.weak}, {b.type(), b.expected.weak}).valid)
            return chosen.operation;
    }
}

bool is_missing(op operation, const value& a, const value& b) {
    using enum op;
    constexpr std::array emulated{rint, sqrt, rsqrt, log, deg2rad, rad2deg, hypot, copysign, nextafter};
    return (operation == pow ||
            (typing_of(operation) == fd::typing::floating && std::ranges::count(emulated, operation) == 0)) &&
           lacks_functions_of(
               resolve(operation, {a.type(), a.expected.weak}, {b.type(), b.expected.weak}).operands);
}

} // namespace

bool lacks_functions_of(dtype type) {
    return type == dtype::f64 && !fd::current_profile().has_double;
}

value cast(generator& g, const value& a, dtype type) {
    return g.p.record(fmt::format("cast({})", a.name), fd::cast(a.term, type), cast(a.expected, type));
}

value assignable(generator& g, const value& a, dtype type) {
    return tier(a.type()) <= tier(type) ? a : cast(g, a, type);
}

value apply(generator& g, op operation, const value& a) {
    if (is_missing(operation, a, a))
        return cast(g, apply(g, operation, cast(g, a, dtype::f32)), dtype::f64);
    return g.p.record(fmt::format("{}({})", name_of(operation), a.name), fd::apply(operation, a.term),
                      apply(operation, a.expected));
}

value apply(generator& g, op operation, const value& a, const value& b) {
    if (is_missing(operation, a, b)) {
        const value first = cast(g, a, dtype::f32);
        return cast(g, apply(g, operation, first, cast(g, b, dtype::f32)), dtype::f64);
    }
    return g.p.record(fmt::format("{}({}, {})", name_of(operation), a.name, b.name),
                      fd::apply(operation, a.term, b.term), apply(operation, a.expected, b.expected));
}

value select(generator& g, const value& condition, const value& a, const value& b, bool may_fault) {
    return g.p.record(fmt::format("select({}, {}, {})", condition.name, a.name, b.name),
                      fd::select(condition.term, a.term, b.term),
                      select(condition.expected, a.expected, b.expected), may_fault);
}

value transformed(generator& g, const value& a) {
    return apply(g, random_op(g.d, 1, a, a), a);
}

value combined(generator& g, const value& a, const value& b) {
    const bool swapped = g.d.drifting(2) == 0;
    return apply(g, random_op(g.d, 2, a, b), swapped ? b : a, swapped ? a : b);
}

value tested(generator& g, const value& a) {
    if (a.type() == dtype::b8)
        return a;
    const op comparison = g.d.pick({op::less, op::greater, op::less_equal, op::greater_equal, op::not_equal});
    return apply(g, comparison, a, weak(random_cell(g.data, a.type(), flavour::small)));
}

attempt unary(generator& g, const dims& shape, int depth) {
    return transformed(g, expression(g, shape, depth));
}

attempt binary(generator& g, const dims& shape, int depth) {
    const value a = expression(g, shape, depth);
    const dtype scalar_type = g.d.chance(15) ? random_floating_type(g.d) : a.type();
    value b = operand(g, shape, is_floating(a.type()) ? a.type() : scalar_type, depth);
    if (b.expected.weak && !is_floating(a.type()) && is_floating(scalar_type)) // an integer might not fit `a`
        b = weak(random_cell(g.data, scalar_type, flavour::varied));
    // Left to chance, most pairs would be promoted to double.
    return combined(g, a, !b.expected.weak && g.d.chance(50) ? cast(g, b, a.type()) : b);
}

attempt fused_product(generator& g, const dims& shape, int depth) {
    const dtype type = usual_type(g.d);
    const auto other = [&] {
        const value any = operand(g, shape, type, depth - 1);
        return any.expected.weak || (is_floating(type) && g.d.chance(20)) ? any : cast(g, any, type);
    };
    const auto [a, b, c] =
        g.d.shuffled(std::array{cast(g, expression(g, shape, depth), type), other(), other()});
    return g.p.record(fmt::format("fma({}, {}, {})", a.name, b.name, c.name), fd::fma(a.term, b.term, c.term),
                      fma(a.expected, b.expected, c.expected));
}

/// A small whole or half exponent, which may differ when a program meets its cached plans.
attempt powered(generator& g, const dims& shape, int depth) {
    const value base = expression(g, shape, depth);
    const std::int64_t halves = (g.d.chance(50) ? g.d : g.data).between(-8, 16);
    if (is_integer(base.type()) && g.d.chance(50))
        return apply(g, op::pow, base, whole_number(std::abs(halves) / 2));
    const value exponent =
        g.d.chance(25) ? whole_number(halves / 2) : weak(oracle::exactly(dtype::f64, halves / 2.0L));
    const value floating = is_floating(base.type()) ? base : cast(g, base, random_floating_type(g.d));
    return apply(g, op::pow, g.d.chance(40) ? apply(g, op::abs, floating) : floating, exponent);
}

attempt conversion(generator& g, const dims& shape, int depth) {
    const dtype type = random_type(g.d);
    return cast(g, expression(g, shape, depth), type);
}

attempt selection(generator& g, const dims& shape, int depth) {
    if (g.d.chance(50)) {
        const value condition = tested(g, expression(g, shape, depth));
        const dtype type = random_type(g.d);
        const bool scalars = g.d.chance(25);
        const value a = scalars ? scalar_for(g, type) : expression(g, thinned(g.d, shape), depth);
        return select(g, condition, a, scalars ? scalar_for(g, type) : operand(g, shape, a.type(), depth));
    }
    const value condition = expression(g, thinned(g.d, shape), depth - 1);
    const value b = expression(g, shape, depth);
    return select(g, condition, operand(g, shape, b.type(), depth), b);
}

attempt closeness(generator& g, const dims& shape, int depth) {
    constexpr double rtol = 0.25;
    constexpr double atol = 1.5;
    const dtype type = random_floating_type(g.d);
    const value a = cast(g, expression(g, shape, depth), type);
    const value b = cast(g, expression(g, thinned(g.d, shape), 0), type);
    return g.p.record(fmt::format("isclose({}, {}, {}, {})", a.name, b.name, rtol, atol),
                      fd::isclose(a.term, b.term, rtol, atol), isclose(a.expected, b.expected, rtol, atol));
}

/// More operations and scalars than one kernel may hold.
attempt long_chain(generator& g, const dims& shape, int depth) {
    if (oracle::size_of(shape) > 500 || g.d.chance(70))
        return {};
    const dtype type = random_integer_type(g.d);
    const value first = cast(g, expression(g, shape, depth), type);
    value last = first;
    for (std::int64_t links = g.d.between(100, 250); links > 0; --links)
        last = apply(g, op::add, first,
                     apply(g, op::bitwise_xor, last, weak(random_cell(g.data, type, flavour::precise))));
    return last;
}

attempt snippet_call(generator& g, const dims& shape, int depth) {
    static const op keep_if =
        fd::define_snippet("keep_if", dtype::i32, std::array{dtype::i16, dtype::b8},
                           std::array<std::string_view, 2>{"x", "keep"}, "return keep ? x : 0;");
    const value x = assignable(g, expression(g, shape, depth), dtype::i16);
    const value keep = tested(g, expression(g, thinned(g.d, shape), 0));
    return g.p.record(
        fmt::format("keep_if({}, {})", x.name, keep.name),
        fd::call_snippet(keep_if, std::array{x.term, keep.term}),
        cast(select(keep.expected, cast(x.expected, dtype::i16), weak_scalar(oracle::truth(false))),
             dtype::i32));
}

} // namespace fuzz
