// reduce, fold and scan with ops of the user's own. Each op is written once, over terms and cells alike.
#include "generator.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <string_view>
#include <utility>

namespace fuzz {
namespace {

namespace fd = fusel::detail;
using oracle::cell;
using oracle::exactly;

struct user_op {
    std::string text;
    std::vector<value> elements;
    std::vector<cell> start;
    fd::traced_op traced;
    oracle::step in_oracle;

    [[nodiscard]] std::vector<fd::term> terms() const {
        std::vector<fd::term> list;
        std::ranges::transform(elements, std::back_inserter(list), &value::term);
        return list;
    }
    [[nodiscard]] std::vector<oracle::array> arrays() const {
        std::vector<oracle::array> list;
        std::ranges::transform(elements, std::back_inserter(list), &value::expected);
        return list;
    }
};

/// `body` gets one list: the accumulators, the elements, and `captured`, a scalar that the op holds.
template <class Body>
user_op define(std::string_view name, std::vector<value> elements, std::vector<cell> start, cell captured,
               Body body) {
    user_op result{
        fmt::format("{}({})", name, to_string(captured)), std::move(elements), std::move(start), {}, {}};
    std::vector<fd::term> arguments;
    for (const cell& first : result.start) {
        result.text += ", start=" + to_string(first);
        result.traced.start.push_back(fd::cast(to_scalar(first), first.type));
        arguments.push_back(result.traced.add_argument(first.type));
    }
    for (const value& element : result.elements) {
        result.text += ", " + element.name;
        arguments.push_back(result.traced.add_argument(element.type()));
    }
    arguments.emplace_back(to_scalar(captured));
    result.traced.results = body(arguments);
    result.in_oracle = [=](std::vector<cell> cells) {
        cells.push_back(captured);
        return body(cells);
    };
    return result;
}

template <class V>
V multiply_add(const V& a, const V& b, const V& c) {
    return apply(op::add, apply(op::multiply, a, b), c);
}

value integers_from(generator& g, const value& source) {
    return is_integer(source.type()) ? source : cast(g, source, random_integer_type(g.d));
}

/// Seldom an identity, since it counts once.
cell any_start(generator& g, dtype type) {
    return random_cell(g.data, type, g.data.pick({flavour::small, flavour::precise}));
}

// Associative ops, all exact.

user_op commutative(generator& g, const value& source) {
    const value x = integers_from(g, source);
    const op operation = g.d.pick({op::add, op::bitwise_xor, op::maximum});
    const cell start = any_start(g, x.type());
    return define(name_of(operation), {x}, {start}, start,
                  [=](const auto& v) { return std::vector{apply(operation, v[0], v[1])}; });
}

user_op last_other_than(generator& g, const value& source) {
    const cell skipped = exactly(source.type(), source.type() == dtype::b8 ? 1 : g.data.between(1, 4));
    return define("last_other_than", {source}, {any_start(g, source.type())}, skipped, [](const auto& v) {
        return std::vector{select(apply(op::not_equal, v[1], v[2]), v[1], v[0])};
    });
}

/// Composes the maps t -> a t + b. Odd slopes lose nothing, so every element and their whole order count.
user_op composition(generator& g, const value& source) {
    const value offsets = integers_from(g, source);
    const cell one = exactly(offsets.type(), 1);
    const value slopes =
        apply(g, op::bitwise_or, cast(g, leaf(g, source.shape()), offsets.type()), weak(one));
    return define("compose", {slopes, offsets}, {any_start(g, one.type), any_start(g, one.type)}, one,
                  [](const auto& v) {
                      return std::vector{apply(op::multiply, v[0], v[2]), multiply_add(v[1], v[2], v[3])};
                  });
}

/// A sum that starts again at each flag: accumulators of unlike sizes that do not commute.
user_op segmented_sum(generator& g, const value& source) {
    const value x = integers_from(g, source);
    const value flags = apply(g, op::equal, leaf(g, source.shape()), weak(oracle::truth(true)));
    const cell zero = exactly(x.type(), 0);
    return define("segmented_sum", {flags, x}, {any_start(g, dtype::b8), any_start(g, x.type())}, zero,
                  [](const auto& v) {
                      return std::vector{apply(op::logical_or, v[0], v[2]),
                                         select(v[2], v[3], apply(op::add, v[1], v[3]))};
                  });
}

user_op associative(generator& g, const value& source) {
    return g.d.pick({commutative, last_other_than, composition, composition, segmented_sum})(g, source);
}

// Ops that only a fold may take.

user_op horner(generator& g, const value& source) {
    const dtype type = g.d.chance(50) ? random_floating_type(g.d) : random_integer_type(g.d);
    const cell base =
        is_floating(type) ? oracle::rounded(type, 0.9L) : exactly(type, 2 * g.data.between(1, 15) + 1);
    return define("horner", {source}, {random_cell(g.data, type, flavour::small)}, base,
                  [=](const auto& v) { return std::vector{multiply_add(v[0], v[2], cast(v[1], type))}; });
}

/// Each accumulator reads the other's old value.
user_op fibonacci(generator& g, const value& source) {
    const dtype type = random_integer_type(g.d);
    return define(
        "fibonacci", {source}, {exactly(type, 0), exactly(type, 1)}, exactly(type, 3), [=](const auto& v) {
            return std::vector{v[1], apply(op::add, v[0], multiply_add(v[1], v[3], cast(v[2], type)))};
        });
}

/// The last accumulator. The statement may use the others too.
value results_of(generator& g, const std::string& text, const std::vector<fd::term>& terms,
                 const std::vector<oracle::array>& expected) {
    for (std::size_t i = 0; i < expected.size(); ++i)
        g.shareable.push_back(g.p.record(fmt::format("{}[{}]", text, i), terms.at(i), expected[i]));
    value last = g.shareable.back();
    if (expected.size() > 1 && g.d.chance(40))
        return apply(g, op::add, g.shareable[g.shareable.size() - 2], last);
    return last;
}

} // namespace

value reduced_by_user_op(generator& g, const reducible& what, const fd::reduce_options& options) {
    const bool in_order = g.d.chance(35);
    const user_op chosen = (in_order ? g.d.pick({horner, horner, fibonacci}) : associative)(g, what.source);
    return results_of(g, fmt::format("{}({}{})", in_order ? "fold" : "reduce", chosen.text, text_of(options)),
                      in_order ? fd::fold(chosen.terms(), chosen.traced, options)
                               : fd::reduce(chosen.terms(), chosen.traced, options),
                      fold(chosen.arrays(), chosen.start, chosen.in_oracle, what.axes, what.keep));
}

value scanned_by_user_op(generator& g, const value& source, oracle::optional_axis axis) {
    const user_op chosen = associative(g, source);
    const auto mode = static_cast<fusel::scan_mode>(g.d.drifting(2));
    const fd::optional_axis given = spelled(g.d, axis, source.shape().size());
    return results_of(g,
                      fmt::format("scan({}{}{})", chosen.text, text_of(given),
                                  mode == fusel::scan_mode::exclusive ? ", exclusive" : ""),
                      fd::scan(chosen.terms(), chosen.traced, given, mode),
                      scan(chosen.arrays(), chosen.start, chosen.in_oracle, axis, mode));
}

} // namespace fuzz
