#include "formula.hpp"

#include "../text.hpp"

#include <fusel/sorting.hpp>

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace fuzz::whole {
namespace {

namespace fd = fusel::detail;
using terms = formula::terms;
using arrays = formula::arrays;

std::string text_of(const subscript& s) {
    switch (s.is) {
    case subscript::form::all: return "slice()";
    case subscript::form::newaxis: return "newaxis";
    case subscript::form::index: return s.start.text();
    case subscript::form::range: break;
    }
    return fmt::format("slice({}, {}{})", s.start.text(),
                       s.stop.scale == 0 && s.stop.base < 0 ? "{{}}" : s.stop.text(),
                       s.step == 1 ? "" : fmt::format(", {}", s.step));
}

fd::any_subscript spelled_at(const subscript& s, const counters& at) {
    switch (s.is) {
    case subscript::form::all: return fusel::slice();
    case subscript::form::newaxis: return fusel::newaxis;
    case subscript::form::index: return s.start(at);
    case subscript::form::range: break;
    }
    return fusel::slice(s.start(at), s.stop(at) < 0 ? std::nullopt : std::optional(s.stop(at)), s.step);
}

oracle::stride stride_at(const subscript& s, const counters& at, int64_t extent) {
    if (s.is == subscript::form::all)
        return {0, 1, extent};
    const int64_t start = s.start(at);
    const int64_t count =
        s.is == subscript::form::index ? 1 : (s.stop(at) - start - (s.step > 0 ? 1 : -1)) / s.step + 1;
    const int64_t last = start + s.step * (count - 1);
    require(count > 0 && std::min(start, last) >= 0 && std::max(start, last) < extent,
            "a subscript is out of range");
    return {start, s.step, count};
}

void require_axis(const oracle::array& a, int64_t axis) {
    require(std::cmp_less(axis, a.rank()) && !a.cells.empty(), "an axis is missing");
}

void require_common_shape(arrays operands) {
    dims shape;
    for (const oracle::array& each : operands)
        shape = oracle::broadcast_shapes(shape, each.shape);
    for (const oracle::array& each : operands)
        require(broadcasts(each.shape, shape), "shapes do not broadcast");
    require(!std::ranges::all_of(operands, &oracle::array::weak), "no operand is an array");
}

oracle::array in_any_order(oracle::array result, situation& now) {
    now.order_shows |= !result.is_exact();
    return result;
}

/// Those that `indices` mean on the first axis of `a`. They are unknown for a bad index.
oracle::array positions_in(const oracle::array& a, const oracle::array& indices, fusel::index_mode mode,
                           situation& now) {
    require_axis(a, 0);
    require(indices.is_exact() && indices.rank() == 1, "the indices are in doubt");
    oracle::array positions = oracle::take(oracle::sequence(a.shape), indices, 0, mode);
    now.bad_index |= !positions.is_exact();
    return positions;
}

std::string axis_and(fusel::index_mode mode) {
    return mode == fusel::index_mode::raise ? "0" : fmt::format("0, index_mode::{}", name_of(mode));
}

} // namespace

void require(bool holds, const char* otherwise) {
    if (!holds)
        throw unfit(otherwise);
}

bool broadcasts(const dims& from, const dims& to) {
    return from.size() <= to.size() && std::equal(from.begin(), from.end(), to.end() - from.size(),
                                                  [](int64_t a, int64_t b) { return a == b || a == 1; });
}

char counter_name(std::size_t loop) {
    return "ijk"[loop];
}

int64_t number::operator()(const counters& at) const {
    const int64_t count = at[loop] / divisor;
    return base + scale * (modulus == 0 ? count : count % modulus);
}

number number::operator+(int64_t more) const {
    number sum = *this;
    sum.base += more;
    return sum;
}

std::string number::text() const {
    if (scale == 0)
        return fmt::to_string(base);
    return fmt::format("{}{}{}{}{}",
                       base == 0 && scale > 0 ? "" : fmt::format("{} {} ", base, scale > 0 ? '+' : '-'),
                       counter_name(loop), divisor == 1 ? "" : fmt::format(" / {}", divisor),
                       modulus == 0 ? "" : fmt::format(" % {}", modulus),
                       std::abs(scale) == 1 ? "" : fmt::format(" * {}", std::abs(scale)));
}

subscript index(number at) {
    return {subscript::form::index, at};
}

subscript range(number start, number stop, int64_t step) {
    return {subscript::form::range, start, stop, step};
}

lens subscripted(const std::vector<subscript>& subscripts) {
    std::vector<std::string> texts(subscripts.size());
    std::ranges::transform(subscripts, texts.begin(), [](const subscript& s) { return text_of(s); });
    while (!texts.empty() && texts.back() == text_of(subscript{}))
        texts.pop_back();
    return {fmt::format("{{}}({})", fmt::join(texts, ", ")),
            [=](const fd::region& r, const counters& at) {
                std::vector<fd::any_subscript> spelled;
                spelled.reserve(subscripts.size());
                for (const subscript& s : subscripts)
                    spelled.push_back(spelled_at(s, at));
                return remap(r, fd::slicing(r.shape, spelled));
            },
            [=](const oracle::array& a, const counters& at) {
                std::vector<oracle::stride> strides;
                dims shape;
                for (const subscript& s : subscripts) {
                    if (s.is != subscript::form::newaxis) {
                        require(strides.size() < a.rank(), "too many subscripts");
                        strides.push_back(stride_at(s, at, a.shape[strides.size()]));
                    }
                    if (s.is != subscript::form::index)
                        shape.push_back(s.is == subscript::form::newaxis ? 1 : strides.back().count);
                }
                require(strides.size() == a.rank(), "too few subscripts");
                return reshape(slice(a, strides), shape);
            }};
}

lens transposed(const dims& order) {
    return {fmt::format("transpose({{}}, {{{{{}}}}})", fmt::join(order, ", ")),
            [=](const fd::region& r, const counters&) { return remap(r, fd::transposing(r.shape, order)); },
            [=](const oracle::array& a, const counters&) {
                require(a.rank() == order.size(), "a transpose has the wrong rank");
                return transpose(a, order);
            }};
}

lens diagonal() {
    return {"diagonal({})",
            [](const fd::region& r, const counters&) { return remap(r, fd::diagonal_of(r.shape, 0, 0, 1)); },
            [](const oracle::array& a, const counters&) {
                require_axis(a, 1);
                return oracle::diagonal(a, 0, 0, 1);
            }};
}

lens reshaped(const dims& shape) {
    return {fmt::format("reshape_view({{}}, {{{{{}}}}})", fmt::join(shape, ", ")),
            [=](const fd::region& r, const counters&) { return reshape_view(r, shape); },
            [=](const oracle::array& a, const counters&) {
                require(oracle::size_of(a.shape) == oracle::size_of(shape), "a reshape has the wrong size");
                return reshape(a, shape);
            }};
}

lens part(bool imaginary) {
    return {imaginary ? "imag({})" : "real({})",
            [=](const fd::region& r, const counters&) { return imaginary ? imag(r) : real(r); },
            [=](const oracle::array& a, const counters&) {
                require_axis(a, 1);
                return oracle::tabulate(a.type, oracle::spliced(a.shape, a.rank() - 1, 1), [&](dims i) {
                    i.push_back(imaginary ? 1 : 0);
                    return a.at(i);
                });
            }};
}

place place::through(lens next) const {
    place view = *this;
    view.lenses.push_back(std::move(next));
    return view;
}

std::string place::text() const {
    std::string text = fmt::format("a{}", variable);
    for (const lens& each : lenses)
        text = fmt::format(fmt::runtime(each.pattern), text);
    return text;
}

std::string formula::text() const {
    if (source)
        return source->text();
    fmt::dynamic_format_arg_store<fmt::format_context> texts;
    for (const formula& each : operands) {
        const bool is_bare = pattern.starts_with("{}") && each.pattern.starts_with("{}");
        texts.push_back(is_bare ? '(' + each.text() + ')' : each.text());
    }
    return fmt::vformat(pattern, texts);
}

formula load(const place& source) {
    return {.pattern = {}, .source = source};
}

formula integer(number value) {
    return {value.scale == 0 ? value.text() : '(' + value.text() + ')',
            {},
            [=](terms, const counters& at) { return fd::term(value(at)); },
            [=](arrays, situation& now) { return weak_scalar(oracle::exactly(dtype::i64, value(now.at))); }};
}

formula multiple(number count, double unit) {
    const auto value = [=](const counters& at) { return static_cast<double>(count(at)) * unit; };
    return {count.scale == 0 ? fmt::format("{:#g}", value({}))
                             : fmt::format("(({}) * {})", count.text(), unit),
            {},
            [=](terms, const counters& at) { return fd::term(value(at)); },
            [=](arrays, situation& now) { return weak_scalar(oracle::exactly(dtype::f64, value(now.at))); }};
}

formula cast(const formula& a, dtype type) {
    return {fmt::format("cast<{}>({{}})", name_of(type)),
            {a},
            [=](terms x, const counters&) { return fd::cast(x[0], type); },
            [=](arrays x, situation&) {
                require_common_shape(x);
                return oracle::cast(x[0], type);
            }};
}

formula apply(op operation, const formula& a) {
    return {fmt::format("{}({{}})", name_of(operation)),
            {a},
            [=](terms x, const counters&) { return fd::apply(operation, x[0]); },
            [=](arrays x, situation&) {
                require_common_shape(x);
                return oracle::apply(operation, x[0]);
            },
            {0}};
}

formula apply(op operation, const formula& a, const formula& b) {
    static const std::map<op, char> symbols{{op::add, '+'},      {op::subtract, '-'},    {op::multiply, '*'},
                                            {op::quotient, '/'}, {op::bitwise_xor, '^'}, {op::greater, '>'}};
    return {symbols.contains(operation) ? fmt::format("{{}} {} {{}}", symbols.at(operation))
                                        : fmt::format("{}({{}}, {{}})", name_of(operation)),
            {a, b},
            [=](terms x, const counters&) { return fd::apply(operation, x[0], x[1]); },
            [=](arrays x, situation&) {
                require_common_shape(x);
                return oracle::apply(operation, x[0], x[1]);
            },
            operation == op::greater ? std::vector<std::size_t>{} : std::vector<std::size_t>{0, 1}};
}

formula select(const formula& condition, const formula& a, const formula& b) {
    return {"select({}, {}, {})",
            {condition, a, b},
            [](terms x, const counters&) { return fd::select(x[0], x[1], x[2]); },
            [](arrays x, situation&) {
                require_common_shape(x);
                return oracle::select(x[0], x[1], x[2]);
            },
            {1, 2}};
}

formula roll(const formula& a, number by, int64_t axis) {
    return {fmt::format("roll({{}}, {}, {})", by.text(), axis),
            {a},
            [=](terms x, const counters& at) { return fd::roll(x[0], by(at), axis); },
            [=](arrays x, situation& now) {
                require_axis(x[0], axis);
                return oracle::roll(x[0], by(now.at), axis);
            },
            {0}};
}

formula shift(const formula& a, number by, int64_t axis) {
    return {fmt::format("shift({{}}, {}, {}, 1)", by.text(), axis),
            {a},
            [=](terms x, const counters& at) { return fd::shift(x[0], by(at), axis, 1); },
            [=](arrays x, situation& now) {
                require_axis(x[0], axis);
                return oracle::shift(x[0], by(now.at), axis, oracle::exactly(dtype::i32, 1));
            },
            {0}};
}

formula concatenate(const formula& a, const formula& b) {
    return {"concatenate(bundle({}, {}))",
            {a, b},
            [](terms x, const counters&) { return fd::concatenate(x, 0); },
            [](arrays x, situation&) {
                require_axis(x[0], 0);
                require_axis(x[1], 0);
                require(oracle::spliced(x[0].shape, 0, 1) == oracle::spliced(x[1].shape, 0, 1),
                        "shapes do not join");
                return oracle::concatenate({x[0], x[1]}, 0);
            }};
}

formula reduce(oracle::reduction which, const formula& a, std::optional<int64_t> axis) {
    const fd::reduce_options options{axis, axis.has_value()};
    return {fmt::format("{}({{}}{})", name_of(which), axis ? fmt::format(", {}, keepdims", *axis) : ""),
            {a},
            [=](terms x, const counters&) { return fd::reduce(which, x[0], options); },
            [=](arrays x, situation& now) {
                require_axis(x[0], axis.value_or(0));
                const dims axes = options.axes.value_or(oracle::axes_of(x[0].rank()));
                return in_any_order(oracle::reduce(which, x[0], axes, options.keep, 0), now);
            }};
}

formula cumsum(const formula& a, int64_t axis) {
    return {fmt::format("cumsum({{}}, {})", axis),
            {a},
            [=](terms x, const counters&) { return fd::accumulate(oracle::reduction::sum, x[0], axis); },
            [=](arrays x, situation& now) {
                require_axis(x[0], axis);
                return in_any_order(oracle::accumulate(oracle::reduction::sum, x[0], axis), now);
            },
            {0}};
}

formula sort(const formula& a, int64_t axis) {
    return {fmt::format("lazy::sort({{}}, {})", axis),
            {a},
            [=](terms x, const counters&) { return fd::sort(x[0], axis); },
            [=](arrays x, situation&) {
                require_axis(x[0], axis);
                require(x[0].is_exact(), "the order is in doubt");
                return oracle::sort(x[0], axis);
            },
            {0}};
}

formula take(const formula& a, const formula& indices, fusel::index_mode mode) {
    return {fmt::format("take({{}}, {{}}, {})", axis_and(mode)),
            {a, indices},
            [=](terms x, const counters&) {
                return fd::take(x[0], x[1], {0, mode});
            },
            [=](arrays x, situation& now) {
                oracle::array result = positions_in(x[0], x[1], mode, now);
                result.type = x[0].type;
                for (oracle::cell& c : result.cells)
                    c = c.is_unknown() ? oracle::exactly(result.type, 0) : x[0].cells[oracle::bits_of(c.low)];
                return result;
            },
            {0}};
}

formula scatter(oracle::update how, const formula& a, const formula& indices, const formula& values,
                fusel::index_mode mode) {
    return {fmt::format("{}({{}}, {{}}, {{}}, {})", name_of(how), axis_and(mode)),
            {a, indices, values},
            [=](terms x, const counters&) {
                return fd::scatter(how, x[0], x[1], x[2], {0, mode});
            },
            [=](arrays x, situation& now) {
                const oracle::array positions = positions_in(x[0], x[1], mode, now);
                require(broadcasts(x[2].shape, positions.shape), "the values do not fit the indices");
                return in_any_order(
                    oracle::scatter(how, x[0], positions, broadcast_to(x[2], positions.shape)), now);
            },
            {0}};
}

} // namespace fuzz::whole
