// Complex expressions, arrays and Fourier transforms.
#include "generator.hpp"
#include "text.hpp"
#include "views.hpp"

#include <fusel/fft.hpp>
#include <fusel/products.hpp>

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace fuzz {
namespace {

namespace fd = fusel::detail;
using oracle::complex_array;

/// What the manual promises of complex functions.
constexpr oracle::real function_ulps = 16;

/// `type` is that of each part.
complex_value complex_expression(generator& g, const dims& shape, dtype type, int depth);

template <class Function, class... Arrays>
complex_array each_part(Function function, const Arrays&... z) {
    return {function(z.re...), function(z.im...)};
}

/// A new array, or a view of one.
complex_place complex_home(generator& g, const dims& shape, dtype type) {
    const derivation view = g.d.chance(50) ? derivation{shape, {}} : random_view(g.d, shape);
    const flavour kind = random_flavour(g.data);
    complex_place home = g.p.declare(complex_array{random_array(g.data, type, view.from, kind),
                                                   random_array(g.data, type, view.from, kind)});
    for (const view_step& step : view.steps) {
        home.name += step.suffix;
        home.region = remap(home.region, step.map);
    }
    return {home.name, home.region, viewed(home.re, view.steps), viewed(home.im, view.steps)};
}

complex_value complex_operand(generator& g, const dims& shape, dtype type, int depth) {
    if (g.d.chance(80))
        return complex_expression(g, g.d.chance(30) ? thinned(g.d, shape) : shape, type, depth - 1);
    const oracle::cell re = random_cell(g.data, type, flavour::precise);
    const oracle::cell im = random_cell(g.data, type, flavour::precise);
    return {fmt::format("complex({}, {})", to_string(re), to_string(im)),
            std::complex(static_cast<double>(re.low), static_cast<double>(im.low)),
            {weak_scalar(re), weak_scalar(im)}};
}

complex_value complex_arithmetic(generator& g, const complex_value& a, const complex_value& b) {
    const op operation = g.d.pick({op::add, op::subtract, op::multiply, op::multiply, op::true_divide});
    const auto in_parts = [&](const auto& x, const auto& y) { return apply(operation, x, y); };
    const auto quotient = [](auto x, auto y) { return x / y; };
    return g.p.record(
        fmt::format("{}({}, {})", name_of(operation), a.name, b.name), fd::apply(operation, a.term, b.term),
        operation == op::multiply      ? multiply(a.expected, b.expected)
        : operation == op::true_divide ? approximate(quotient, a.expected, b.expected, function_ulps)
                                       : each_part(in_parts, a.expected, b.expected));
}

// The kinds of complex expression.

complex_value from_parts(generator& g, const dims& shape, dtype type, int depth) {
    const value re = cast(g, expression(g, shape, depth), type);
    const value im = cast(g, expression(g, thinned(g.d, shape), 0), type);
    return g.p.record(fmt::format("make_complex({}, {})", re.name, im.name),
                      fd::make_complex(re.term, im.term),
                      complex_array{re.expected, broadcast_to(im.expected, shape)});
}

complex_value of_two(generator& g, const dims& shape, dtype type, int depth) {
    const complex_value a = complex_expression(g, shape, type, depth);
    return complex_arithmetic(g, a, complex_operand(g, shape, type, depth));
}

complex_value of_one(generator& g, const dims& shape, dtype type, int depth) {
    const complex_value z = complex_expression(g, shape, type, depth);
    if (g.d.chance(40))
        return g.p.record(fmt::format("conj({})", z.name), fd::conj(z.term),
                          complex_array{z.expected.re, apply(op::negative, z.expected.im)});
    using choice = std::pair<op, oracle::complex_function>;
    const auto [operation, function] =
        g.d.pick({choice(op::exp, [](auto x, auto) { return std::exp(x); }),
                  choice(op::log, [](auto x, auto) { return std::log(x); }),
                  choice(op::sqrt, [](auto x, auto) { return std::sqrt(x); })});
    if (operation != op::sqrt && lacks_functions_of(type))
        return complex_arithmetic(g, z, z);
    return g.p.record(fmt::format("{}({})", name_of(operation), z.name), fd::apply(operation, z.term),
                      approximate(function, z.expected, z.expected, function_ulps));
}

complex_value scaled_by_real(generator& g, const dims& shape, dtype type, int depth) {
    const complex_value z = complex_expression(g, shape, type, depth);
    const value size = cast(g, expression(g, thinned(g.d, shape), 0), type);
    return g.p.record(
        fmt::format("multiply({}, {})", z.name, size.name), fd::apply(op::multiply, z.term, size.term),
        each_part([&](const auto& part) { return apply(op::multiply, part, size.expected); }, z.expected));
}

complex_value in_other_width(generator& g, const dims& shape, dtype type, int depth) {
    const complex_value z = complex_expression(g, shape, type == dtype::f32 ? dtype::f64 : dtype::f32, depth);
    return g.p.record(fmt::format("cast({})", z.name), fd::cast(z.term, complex_type(type)),
                      each_part([&](const auto& part) { return cast(part, type); }, z.expected));
}

complex_value chosen_by_mask(generator& g, const dims& shape, dtype type, int depth) {
    const value mask = tested(g, expression(g, thinned(g.d, shape), 0));
    const complex_value a = complex_expression(g, shape, type, depth);
    const complex_value b = complex_operand(g, shape, type, depth);
    return g.p.record(fmt::format("select({}, {}, {})", mask.name, a.name, b.name),
                      fd::select(mask.term, a.term, b.term),
                      each_part([&](const auto& x, const auto& y) { return select(mask.expected, x, y); },
                                a.expected, b.expected));
}

/// By `roll`, `take`, `put`, `scatter_add` or `cumsum`.
complex_value along_an_axis(generator& g, const dims& shape, dtype type, int depth) {
    if (shape.empty() || oracle::size_of(shape) == 0)
        return of_two(g, shape, type, depth);
    const complex_value z = complex_expression(g, shape, type, depth);
    const std::size_t axis = g.d.below(shape.size());
    const fd::index_options options{.axis = spelled(g.d, axis, shape.size())};
    const auto done = [&](const std::string& call, const fd::term& term, auto in_oracle) {
        return g.p.record(fmt::format("{}{})", call, text_of(options.axis)), term,
                          each_part(in_oracle, z.expected));
    };
    const std::size_t form = g.d.below(4);
    if (form == 0)
        return done("running_sum(" + z.name, fd::accumulate(fd::reduction::sum, z.term, options.axis),
                    [&](const auto& part) { return accumulate(fd::reduction::sum, part, axis); });
    if (const std::int64_t by = g.d.between(-2, 2); form == 1)
        return done(fmt::format("roll({}, {}", z.name, by), fd::roll(z.term, by, options.axis),
                    [&](const auto& part) { return roll(part, by, axis); });

    const value indices =
        g.p.read(stored(g, random_integers(g.data, dtype::i32, shape[axis], -shape[axis], shape[axis] - 1)));
    if (form == 2)
        return done(fmt::format("take({}, {}", z.name, indices.name), fd::take(z.term, indices.term, options),
                    [&](const auto& part) { return take(part, indices.expected, axis); });
    const fd::update how = g.d.pick({fd::update::replace, fd::update::add});
    const complex_value values = complex_expression(g, shape, type, 0);
    const oracle::array positions = take(oracle::sequence(shape), indices.expected, axis);
    return g.p.record(
        fmt::format("{}({}, {}, {}{})", name_of(how), z.name, indices.name, values.name, text_of(options)),
        fd::scatter(how, z.term, indices.term, values.term, options),
        each_part([&](const auto& base, const auto& part) { return scatter(how, base, positions, part); },
                  z.expected, values.expected));
}

/// A sum over a new axis, or a matrix product.
complex_value complex_sum(generator& g, const dims& shape, dtype type, int depth) {
    if (shape.size() == max_rank)
        return of_two(g, shape, type, depth);
    const auto sum_over = [](const complex_array& z, std::int64_t axis) {
        return each_part([&](const auto& part) { return reduce(fd::reduction::sum, part, axis, false, 0); },
                         z);
    };
    if (shape.size() == 2 && g.d.chance(50)) {
        const std::int64_t length = g.sizes.extent(g.d, 8 * g.sizes.room(shape));
        const complex_value a = complex_expression(g, {shape[0], length}, type, 0);
        const complex_value b = complex_expression(g, {length, shape[1]}, type, 0);
        const auto with_new_axis = [&](const auto& part) { return reshape(part, {shape[0], length, 1}); };
        return g.p.record(fmt::format("matmul({}, {})", a.name, b.name), fd::matmul(a.term, b.term),
                          sum_over(multiply(each_part(with_new_axis, a.expected), b.expected), 1));
    }
    const std::int64_t axis = g.d.between(0, std::ssize(shape));
    const complex_value z = complex_expression(
        g, oracle::spliced(shape, axis, 0, g.sizes.extent(g.d, g.sizes.room(shape))), type, depth);
    return g.p.record(fmt::format("sum({}, {})", z.name, axis),
                      fd::reduce(fd::reduction::sum, z.term, {.axes = dims(axis)}),
                      sum_over(z.expected, axis));
}

complex_value complex_expression(generator& g, const dims& shape, dtype type, int depth) {
    if (depth <= 0)
        return g.d.chance(75) ? g.p.read(complex_home(g, shape, type)) : from_parts(g, shape, type, 0);
    return g.d.pick({from_parts, of_two, of_two, of_two, of_one, scaled_by_real, in_other_width,
                     chosen_by_mask, along_an_axis, along_an_axis, complex_sum, complex_sum})(g, shape, type,
                                                                                              depth - 1);
}

value real_from(generator& g, const complex_value& z) {
    if (g.d.chance(30))
        return g.p.record(fmt::format("abs({})", z.name), fd::apply(op::abs, z.term),
                          apply(op::hypot, z.expected.re, z.expected.im));
    return g.d.chance(50) ? g.p.record(fmt::format("real({})", z.name), fd::real(z.term), z.expected.re)
                          : g.p.record(fmt::format("imag({})", z.name), fd::imag(z.term), z.expected.im);
}

oracle::array cropped(const oracle::array& a, std::size_t axis, std::int64_t length) {
    return take(a, oracle::sequence(length), axis);
}

/// The whole spectrum of a real signal of `length`, from its first half.
complex_array whole_spectrum(const complex_array& half, std::size_t axis, std::int64_t length) {
    const std::int64_t missing = length - length / 2 - 1;
    const oracle::array mirror = oracle::sequence(missing, missing, -1);
    return {oracle::concatenate({half.re, take(half.re, mirror, axis)}, axis),
            oracle::concatenate({half.im, apply(op::negative, take(half.im, mirror, axis))}, axis)};
}

} // namespace

attempt from_complex(generator& g, const dims& shape, int depth) {
    const dtype type = random_floating_type(g.d);
    return real_from(g, complex_expression(g, shape, type, std::max(depth, 1)));
}

void write_complex(generator& g) {
    const dims shape = g.sizes.shape(g.d, g.sizes.limit / g.d.pick({1, 1, 8, 64}));
    const dtype type = random_floating_type(g.d);
    const complex_place target = complex_home(g, shape, type);
    const complex_value source = complex_expression(g, shape, type, g.d.pick({1, 2, 2, 3}));
    g.p.run(target, g.d.chance(40) ? complex_arithmetic(g, g.p.read(target), source) : source);
}

void write_fourier(generator& g) {
    if (!HAS_VKFFT)
        return write_complex(g);
    using fd::transform;
    const transform which = g.d.pick({transform::fft, transform::ifft, transform::rfft, transform::irfft});
    const bool inverse = which == transform::ifft || which == transform::irfft;
    const auto norm = static_cast<fusel::fft_norm>(g.d.below(3));
    const auto n = g.d.pick<std::int64_t>({1, 2, 5, 8, 12, 17, 30, 64, 77});
    const dims batch = g.sizes.shape(g.d, g.d.below(3), 30);
    const std::size_t axis = g.d.below(batch.size() + 1);
    const dims shape = oracle::spliced(batch, axis, 0, which == transform::irfft ? n / 2 + 1 : n);
    const dtype wanted = random_floating_type(g.d);
    const dtype type = lacks_functions_of(wanted) ? dtype::f32 : wanted;

    complex_value input = complex_expression(g, shape, type, g.d.pick({0, 0, 1}));
    if (which == transform::rfft)
        input = {input.name + ".real",
                 fd::real(input.term),
                 {input.expected.re, oracle::sequence(shape, 0, 0, type)}};
    const bool divides = (norm == fusel::fft_norm::backward) == inverse;
    const oracle::real scale = norm == fusel::fft_norm::ortho ? 1 / std::sqrt(1.0L * n)
                               : divides                      ? 1.0L / n
                                                              : 1;
    complex_array expected =
        fourier(which == transform::irfft ? whole_spectrum(input.expected, axis, n) : input.expected, axis,
                inverse, scale);
    if (which == transform::rfft)
        expected = each_part([&](const auto& part) { return cropped(part, axis, n / 2 + 1); }, expected);

    constexpr std::array names{"fft", "ifft", "rfft", "irfft"};
    const std::string text =
        fmt::format("{}({}, {}, axis={}, norm={})", names[static_cast<std::size_t>(which)], input.name, n,
                    axis, static_cast<int>(norm));
    const fd::term result = fd::fourier(which, input.term, n, spelled(g.d, axis, shape.size()), norm);
    if (which == transform::irfft)
        return deliver(g, g.p.record(text, result, expected.re));
    const complex_value spectrum = g.p.record(text, result, expected);
    g.p.run(complex_home(g, spectrum.shape(), type), spectrum);
}

} // namespace fuzz
