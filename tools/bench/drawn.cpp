// Every step is continuous and keeps its values near 1, so that rounding cannot make two plans disagree.
// Each draw of a number has a declaration to itself: the order of a call's arguments depends on the compiler.
#include "drawn.hpp"

#include "trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <string_view>

namespace bench {
namespace {

namespace fl = fusel;
using field = fl::expr<float>;
using values = drawn_step::values;
using fl::slice;
using std::int64_t, std::size_t;

/// A rough price of a root or an exponential, in multiply-adds.
constexpr double costly = 10;

/// Its text has `{0}` and `{1}` for the operands.
struct formula {
    std::string_view text;
    double operations;
    field (*compute)(const field&, const field&);
};

using in = const field&;

constexpr std::array<formula, 6> cheap_maps{{
    {"0.5 * {0} + {1}", 1, [](in a, in b) -> field { return 0.5 * a + b; }},
    {"{0} * {1}", 1, [](in a, in b) -> field { return a * b; }},
    {"{0} - 0.25 * {1}", 1, [](in a, in b) -> field { return a - 0.25 * b; }},
    {"maximum({0}, {1})", 1, [](in a, in b) -> field { return fl::maximum(a, b); }},
    {"select({0} > 0, {0}, {0} * {1})", 3, [](in a, in b) -> field { return fl::select(a > 0, a, a * b); }},
    {"{0} / (1 + {1} * {1})", 5, [](in a, in b) -> field { return a / (1 + b * b); }},
}};

constexpr std::array<formula, 9> costly_maps{{
    {"tanh({0})", costly, [](in a, in) -> field { return fl::tanh(a); }},
    {"sin({0})", costly, [](in a, in) -> field { return fl::sin(a); }},
    {"erf({0})", costly, [](in a, in) -> field { return fl::erf(a); }},
    {"exp(-{0} * {0})", costly, [](in a, in) -> field { return fl::exp(-a * a); }},
    {"log1p(abs({0}))", costly, [](in a, in) -> field { return fl::log1p(fl::abs(a)); }},
    {"sqrt(1 + {0} * {0})", costly, [](in a, in) -> field { return fl::sqrt(1 + a * a); }},
    {"{0} / (1 + exp(-{0}))", costly, [](in a, in) -> field { return a / (1 + fl::exp(-a)); }},
    {"pow(1 + abs({0}), -1.5)", costly, [](in a, in) -> field { return fl::pow(1 + fl::abs(a), -1.5); }},
    {"pow(1 + abs({0}), 0.3)", 2 * costly, [](in a, in) -> field { return fl::pow(1 + fl::abs(a), 0.3); }},
}};

struct reduction {
    std::string_view name;
    field (*compute)(const field&, const fl::dims&);
};

constexpr std::array<reduction, 4> reductions{{
    {"mean", [](in a, const fl::dims& axes) -> field { return fl::mean(a, axes, fl::keepdims); }},
    {"max", [](in a, const fl::dims& axes) -> field { return fl::max(a, axes, fl::keepdims); }},
    {"min", [](in a, const fl::dims& axes) -> field { return fl::min(a, axes, fl::keepdims); }},
    {"var", [](in a, const fl::dims& axes) -> field { return fl::var(a, axes, fl::keepdims); }},
}};

double count_of(const fl::dims& shape) {
    return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<double>());
}

std::string listed(const fl::dims& numbers) {
    return fmt::format("[{}]", fmt::join(numbers, ","));
}

field sliced(const field& e, int64_t axis, int64_t start, int64_t stop) {
    const slice all, part(start, stop);
    return axis == 0   ? e(part)
           : axis == 1 ? e(all, part)
           : axis == 2 ? e(all, all, part)
                       : e(all, all, all, part);
}

std::string sliced_text(const std::string& name, int64_t axis, int64_t start, int64_t stop) {
    return fmt::format("{}[{}{}:{}]", name, std::string(":,:,:,", 2 * axis), start, stop);
}

/// Grows a statement from its last step. A move that does not suit the shape returns false.
class drawing {
public:
    drawing(drawn_statement& made, std::uint64_t seed, double elements)
        : made_(made), random_(seed), elements_(elements) {}

    void draw() {
        using move = bool (drawing::*)();
        // A move is listed as often as it should come.
        static constexpr std::array<move, 20> moves{
            &drawing::cheap_map,  &drawing::cheap_map,  &drawing::cheap_map, &drawing::costly_map,
            &drawing::costly_map, &drawing::costly_map, &drawing::stencil,   &drawing::stencil,
            &drawing::stencil,    &drawing::normalise,  &drawing::normalise, &drawing::normalise,
            &drawing::product,    &drawing::product,    &drawing::transpose, &drawing::gather,
            &drawing::join,       &drawing::stack,      &drawing::pool,      &drawing::scan};
        now_ = input(first_shape());
        for (int64_t left = 3 + below(5); left > 0;)
            left -= (this->*one_of(moves))() ? 1 : 0;

        using enum drawn_statement::ending;
        if (below(4) == 0)
            now_ = reduced();
        else
            made_.end = one_of(std::array{floats, floats, floats, floats, floats, with_sum, halves, bytes});
        made_.bytes += count() * (made_.end == bytes ? 1 : made_.end == halves ? 2 : 4);
        for (size_t i = 0; i < now_; ++i)
            if (!made_.steps[i].text.empty())
                made_.shuffled_places.push_back(i);
        shuffle(made_.shuffled_places);
    }

private:
    // The standard's distributions and shuffle differ between libraries.
    int64_t below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }

    template <class Items>
    typename Items::value_type one_of(const Items& items) {
        return items[below(std::ssize(items))];
    }

    void shuffle(auto& items) {
        for (int64_t i = std::ssize(items); i > 1; --i)
            std::swap(items[i - 1], items[below(i)]);
    }

    [[nodiscard]] fl::dims shape() const { return made_.steps[now_].shape; }
    [[nodiscard]] int64_t rank() const { return std::ssize(shape()); }
    [[nodiscard]] double count() const { return count_of(shape()); }
    [[nodiscard]] std::string name(size_t step) const { return made_.steps[step].name; }
    [[nodiscard]] bool has_room(double count) const { return count <= 2.5 * elements_; }

    fl::dims first_shape() {
        const int64_t few = 2 + below(3), some = one_of(std::array{8, 24, 64, 100, 256});
        const bool round = below(2) == 0;
        const auto root = [&](double count, int axes) {
            const int64_t extent = std::llround(std::pow(count, 1.0 / axes));
            return std::max<int64_t>(2, round && extent >= 16 ? extent / 16 * 16 : extent | 1);
        };
        const double per_few = elements_ / static_cast<double>(few),
                     per_some = elements_ / static_cast<double>(some);
        const int64_t side = root(elements_, 2), cube = root(elements_, 3), image = root(per_few, 2),
                      block = root(per_some, 3);
        return one_of(std::vector<fl::dims>{{root(elements_, 1)},
                                            {side, side},
                                            {side, side},
                                            {root(per_few, 1), few},
                                            {root(per_some, 1), some},
                                            {root(per_some, 1), some},
                                            {some, root(per_some, 1)},
                                            {cube, cube, cube},
                                            {image, image, few},
                                            {few, image, image},
                                            {root(per_some / 256, 1), 256, some},
                                            {block, some, block, block},
                                            {block, block, block, some}});
    }

    template <class T>
    size_t input_of(const char* type, const fl::dims& shape, float low, float high) {
        const std::string id = fmt::format("a{}", made_.definitions.size());
        const field value = fl::cast<float>(fl::eval(fl::cast<T>(noise(shape, next_seed(), low, high))));
        made_.definitions.push_back(fmt::format("'{}={}{}'", id, type, listed(shape)));
        made_.bytes += count_of(shape) * sizeof(T);
        values_.push_back(value);
        made_.steps.push_back({std::is_same_v<T, float> ? id : fmt::format("f32({})", id), "", shape,
                               [value](const values&) { return field(value); }});
        return values_.size() - 1;
    }

    std::uint32_t next_seed() const { return static_cast<std::uint32_t>(made_.definitions.size() + 1); }

    size_t input(const fl::dims& shape) {
        switch (below(16)) {
        case 0: return input_of<std::uint8_t>("u8", shape, 0, 3);
        case 1: return input_of<std::int16_t>("i16", shape, -2, 3);
        case 2: return input_of<fl::half>("f16", shape, -0.5F, 1);
        default: return input_of<float>("f32", shape, -0.5F, 1);
        }
    }

    /// `operations` is for each element of the result.
    size_t add(std::string text, double operations, std::function<field(const values&)> compute) {
        values_.push_back(compute(values_));
        const fl::dims shape = values_.back().shape();
        made_.operations += operations * count_of(shape);
        made_.steps.push_back(
            {fmt::format("t{}", values_.size() - 1), std::move(text), shape, std::move(compute)});
        return values_.size() - 1;
    }

    size_t add(const formula& f, size_t a, size_t b) {
        return add(fmt::format(fmt::runtime(f.text), name(a), name(b)), f.operations,
                   [=](const values& v) { return f.compute(v[a], v[b]); });
    }

    /// Another value of the present shape: an earlier one, which is then used twice, or a new input.
    size_t partner() {
        std::vector<size_t> earlier;
        for (size_t i = 0; i < now_; ++i)
            if (made_.steps[i].shape == shape())
                earlier.push_back(i);
        return earlier.empty() || below(3) == 0 ? input(shape()) : one_of(earlier);
    }

    /// At least one.
    fl::dims some_axes() {
        const int64_t mask = below(2) == 0 ? int64_t{1} << below(rank()) : 1 + below((1 << rank()) - 1);
        fl::dims axes;
        for (int64_t axis = 0; axis < rank(); ++axis)
            if ((mask >> axis & 1) != 0)
                axes.push_back(axis);
        return axes;
    }

    size_t reduced() {
        const reduction r = one_of(reductions);
        const fl::dims axes = some_axes();
        made_.operations += count();
        return add(fmt::format("{}({}, {}, keepdims=True)", r.name, name(now_), listed(axes)), 0,
                   [=, a = now_](const values& v) { return r.compute(v[a], axes); });
    }

    bool cheap_map() {
        fl::dims broadcast = shape();
        for (const int64_t axis : some_axes())
            broadcast[axis] = 1;
        const size_t other = below(3) == 0 ? input(broadcast) : partner();
        now_ = add(one_of(cheap_maps), now_, other);
        return true;
    }

    bool costly_map() {
        now_ = add(one_of(costly_maps), now_, now_);
        return true;
    }

    /// A reduction that is broadcast back.
    bool normalise() {
        const size_t statistic = reduced();
        now_ = add(one_of(cheap_maps), now_, statistic);
        return true;
    }

    /// A line of taps, or a cross of two lines. What lies past the ends wraps, is 0 or repeats the edge.
    bool stencil() {
        const int64_t reach = one_of(std::array{1, 1, 1, 2, 4, 7}), border = below(3);
        const fl::dims extents = shape();
        fl::dims axes = below(rank());
        if (const int64_t second = below(rank()); second != axes[0] && reach <= 2)
            axes.push_back(second);
        if (std::ranges::any_of(axes, [&](int64_t axis) { return extents[axis] <= 2 * reach; }))
            return false;

        std::vector<std::string> texts{"0.5 * " + name(now_)};
        const double weight = 1.0 / static_cast<double>(2 * reach * std::ssize(axes));
        const auto weight_at = [=](int64_t by) { return by > 0 ? weight : 0.5 * weight; };
        std::vector<std::function<field(const field&)>> taps;
        for (const int64_t axis : axes) {
            const int64_t extent = extents[axis];
            std::vector<fl::pad_width> padding(rank(), {0, 0});
            std::vector<std::string> padding_text(rank(), "[0,0]");
            padding[axis] = {reach, reach};
            padding_text[axis] = fmt::format("[{0},{0}]", reach);
            const std::string padded =
                fmt::format("pad({}, [{}], mode=edge)", name(now_), fmt::join(padding_text, ","));
            for (int64_t by = -reach; by <= reach; by += by == -1 ? 2 : 1) {
                const std::string tap =
                    border == 2
                        ? sliced_text(padded, axis, reach - by, reach - by + extent)
                        : fmt::format("{}({}, {}, {})", border == 0 ? "roll" : "shift", name(now_), by, axis);
                texts.push_back(fmt::format("{:.3} * {}", weight_at(by), tap));
                taps.emplace_back([=](const field& e) -> field {
                    if (border == 2)
                        return weight_at(by) * sliced(fl::pad(e, padding, fl::pad_mode::edge), axis,
                                                      reach - by, reach - by + extent);
                    return weight_at(by) * (border == 0 ? fl::roll(e, by, axis) : fl::shift(e, by, axis));
                });
            }
        }
        now_ = add(fmt::format("{}", fmt::join(texts, " + ")), static_cast<double>(texts.size()),
                   [taps, a = now_](const values& v) {
                       field total = 0.5 * v[a];
                       for (const auto& tap : taps)
                           total += tap(v[a]);
                       return total;
                   });
        return true;
    }

    /// With a matrix of weights, or of each matrix with the transpose of a partner.
    bool product() {
        const int64_t terms = shape().back();
        const double rows = count() / static_cast<double>(terms);
        const bool by_weights = rank() < 3 || below(2) == 0;
        const int64_t columns =
            by_weights ? one_of(std::array<int64_t, 5>{terms, terms, 16, 64, 200}) : shape()[-2];
        const double results = rows * static_cast<double>(columns);
        if (rows < 16 || !has_room(results) || !has_room(count_of({terms, columns})) ||
            !has_room(results * static_cast<double>(terms) / 128))
            return false;

        const size_t other = by_weights ? input_of<float>("f32", {terms, columns}, -1, 1) : partner();
        fl::dims order;
        for (int64_t axis = 0; axis < rank(); ++axis)
            order.push_back(axis);
        std::swap(order[-1], order[-2]);
        // Weights have mean 0, and a partner need not.
        const double scale = std::pow(static_cast<double>(terms), by_weights ? -0.5 : -1.0);
        const std::string right =
            by_weights ? name(other) : fmt::format("transpose({}, {})", name(other), listed(order));
        now_ =
            add(fmt::format("matmul({}, {}) * {:.3}", name(now_), right, scale), static_cast<double>(terms),
                [=, a = now_](const values& v) {
                    return fl::matmul(v[a], by_weights ? v[other] : fl::transpose(v[other], order)) * scale;
                });
        return true;
    }

    bool transpose() {
        fl::dims order;
        for (int64_t axis = 0; axis < rank(); ++axis)
            order.push_back(axis);
        shuffle(order);
        if (std::ranges::is_sorted(order))
            return false;
        now_ = add(fmt::format("transpose({}, {})", name(now_), listed(order)), 0,
                   [=, a = now_](const values& v) { return fl::transpose(v[a], order); });
        return true;
    }

    /// Or a scatter, along one axis.
    bool gather() {
        const int64_t axis = below(2) == 0 ? 0 : below(rank()), extent = shape()[axis];
        const std::string id = fmt::format("k{}", made_.definitions.size());
        const fl::expr<int> indices =
            fl::eval(fl::cast<int>(noise(extent, next_seed(), 0, 1) * extent) % extent);
        made_.definitions.push_back(fmt::format("'{0}=mod(i32({1} * uniform({1}, 1)), {1})'", id, extent));
        made_.bytes += 4 * static_cast<double>(extent);
        const size_t a = now_;
        if (below(3) != 0) {
            now_ = add(fmt::format("take({}, {}, {})", name(a), id, axis), 0,
                       [=](const values& v) { return fl::take(v[a], indices, axis); });
        } else {
            const size_t base = partner();
            now_ = add(fmt::format("scatter_add({}, {}, {}, {})", name(base), id, name(a), axis), 1,
                       [=](const values& v) { return fl::scatter_add(v[base], indices, v[a], axis); });
        }
        return true;
    }

    /// The end of the present value, and then the start of a partner.
    bool join() {
        const int64_t axis = below(rank()), extent = shape()[axis];
        if (extent < 2)
            return false;
        const int64_t cut = below(2) == 0 ? extent / 2 : 1 + below(extent / 2);
        const size_t a = now_, b = partner();
        now_ = add(fmt::format("concatenate([{}, {}], {})", sliced_text(name(a), axis, cut, extent),
                               sliced_text(name(b), axis, 0, cut), axis),
                   0, [=](const values& v) {
                       return fl::concatenate(
                           fl::bundle(sliced(v[a], axis, cut, extent), sliced(v[b], axis, 0, cut)), axis);
                   });
        return true;
    }

    /// Of multiples of the present value.
    bool stack() {
        const int64_t parts = one_of(std::array{2, 3, 4, 9, 16}), axis = below(2) == 0 ? 0 : rank();
        if (rank() == 4 || !has_room(count() * static_cast<double>(parts)))
            return false;
        const auto factor = [](int64_t part) { return 1 - static_cast<double>(part) / 32; };
        std::vector<std::string> texts(parts);
        for (int64_t k = 0; k < parts; ++k)
            texts[k] = fmt::format("{} * {}", factor(k), name(now_));
        now_ = add(fmt::format("stack([{}], {})", fmt::join(texts, ", "), axis), 1,
                   [=, a = now_](const values& v) {
                       values multiples(parts);
                       for (int64_t k = 0; k < parts; ++k)
                           multiples[k] = factor(k) * v[a];
                       return fl::stack(multiples, axis);
                   });
        return true;
    }

    /// The largest of each few neighbours along an axis.
    bool pool() {
        const int64_t axis = below(rank()), window = 2 + below(3), extent = shape()[axis] / window;
        if (extent < 2)
            return false;
        fl::dims split;
        for (int64_t k = 0; k < rank(); ++k) {
            split.push_back(k == axis ? extent : shape()[k]);
            if (k == axis)
                split.push_back(window);
        }
        now_ = add(fmt::format("max(reshape({}, {}), {})", sliced_text(name(now_), axis, 0, extent * window),
                               listed(split), axis + 1),
                   static_cast<double>(window - 1), [=, a = now_](const values& v) {
                       return fl::max(fl::reshape(sliced(v[a], axis, 0, extent * window), split), axis + 1);
                   });
        return true;
    }

    bool scan() {
        const int64_t axis = below(rank()), extent = shape()[axis];
        now_ = add(fmt::format("cumsum({}, {}) / {}", name(now_), axis, extent), 2,
                   [=, a = now_](const values& v) { return fl::cumsum(v[a], axis) / extent; });
        return true;
    }

    drawn_statement& made_;
    std::mt19937_64 random_;
    double elements_;
    values values_;
    size_t now_ = 0;
};

} // namespace

drawn_statement::drawn_statement(std::uint64_t seed, double elements) {
    drawing(*this, seed, elements).draw();
}

values drawn_statement::run(const places& stored) const {
    values all;
    for (const drawn_step& step : steps) {
        const field value = step.compute(all);
        all.push_back(std::ranges::count(stored, all.size()) != 0 ? field(fl::eval(value)) : value);
    }
    const field& last = all.back();
    switch (end) {
    case ending::halves: return {fl::cast<float>(fl::eval(fl::cast<fl::half>(last)))};
    // The offset keeps 0 and 1 away from a step of the truncation.
    case ending::bytes: return {fl::cast<float>(fl::eval(fl::cast<std::uint8_t>(64 * last + 100.37)))};
    case ending::with_sum: {
        const auto [whole, sum] = fl::eval(fl::bundle(last, fl::sum(last * last)));
        return {whole, sum};
    }
    default: return {fl::eval(last)};
    }
}

std::vector<places> drawn_statement::sets_of_places(size_t count) const {
    // A further `eval` costs a build and a pass over memory, which may hide the gain of the first.
    std::vector<places> sets(std::min(count, shuffled_places.size()));
    for (size_t i = 0; i < std::min(2 * sets.size(), shuffled_places.size()); ++i)
        sets[i % sets.size()].push_back(shuffled_places[i]);
    for (places& set : sets)
        std::ranges::sort(set);
    return sets;
}

std::string drawn_statement::text() const {
    std::string sentences;
    for (const drawn_step& step : steps)
        if (!step.text.empty())
            sentences += fmt::format("{} = {}; ", step.name, step.text);
    constexpr std::array endings{"{0}", "f16({0})", "u8(64 * {0} + 100.37)", "{0}, sum({0} * {0})"};
    const std::string results =
        fmt::format(fmt::runtime(endings.at(static_cast<size_t>(end))), steps.back().name);
    return fmt::format("'{}{}' {}", sentences, results, fmt::join(definitions, " "));
}

} // namespace bench
