// Formulas against the ordinary operations. Each text is a generic lambda, which is called once on
// placeholders and once on the arguments themselves.
#include "support.hpp"

#include "front/formula_calls.hpp"
#include "runtime/driver.hpp"
#include "runtime/statement.hpp"

#include <fusel/formula.hpp>

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>

using namespace support;

namespace formula_tests {

using namespace fl::placeholders;
using floats = fl::array<float>;
using ints = fl::array<int>;

/// All that a statement gives to the device. Equal ones run the same kernels on the same values.
struct submission {
    std::vector<std::uint64_t> words;
    std::vector<std::uint64_t> scalars;
    std::vector<const void*> buffers;

    bool operator==(const submission&) const = default;
};

submission submission_of(fl::detail::region& target, const fl::detail::term& value) {
    submission made;
    fl::detail::assignment only{&target, value, target.memory == nullptr};
    fl::detail::rehearse({&only, 1}, [&](const auto& key, const auto& bound) {
        made = {{key.words.begin(), key.words.end()},
                {bound.scalars.begin(), bound.scalars.end()},
                {bound.buffers.begin(), bound.buffers.end()}};
    });
    return made;
}

/// To a new array.
submission submission_of(const fl::detail::term& value) {
    fl::detail::region target{nullptr, value.type()};
    submission made = submission_of(target, value);
    std::ranges::replace(made.buffers, target.memory.get(), nullptr);
    return made;
}

template <class T>
bool has_graph(const fl::expr<T>& e) {
    const fl::detail::formula_call* call = fl::detail::call_in(fl::detail::access::unexpanded(e));
    return call == nullptr || call->has_graph();
}

/// Assigns `e`, and tells whether that took a graph.
template <class Target, class T>
bool takes_graph(Target&& target, const fl::expr<T>& e) {
    target = e;
    return has_graph(e);
}

template <class A>
auto as_ordinary(const A& a) {
    if constexpr (fl::array_like<A>)
        return fl::expr(a);
    else
        return a;
}

template <class... A, class Text>
auto formula_of(const Text& text) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return text(fl::placeholder<I + 1>...);
    }(std::index_sequence_for<A...>{});
}

/// Checks that a call submits what the text does. Tells whether it did without a graph.
template <class Text, class... A>
bool agrees_at_once(const Text& text, const A&... arguments) {
    const auto call = formula_of<A...>(text)(arguments...);
    const fl::expr ordinary = text(as_ordinary(arguments)...);
    static_assert(std::same_as<decltype(call), decltype(ordinary)>);
    CHECK(submission_of(fl::detail::access::unexpanded(call)) == submission_of(fl::detail::handle(ordinary)));
    return !has_graph(call);
}

/// The same twice. The second call should need no graph.
template <class Text, class... A>
bool agrees(const Text& text, const A&... arguments) {
    agrees_at_once(text, arguments...);
    return agrees_at_once(text, arguments...);
}

template <class T>
bool have_same_bits(const fl::array<T>& a, const fl::array<T>& b) {
    const std::vector<T> x = fl::to_vector(a), y = fl::to_vector(b);
    return a.shape() == b.shape() && std::memcmp(x.data(), y.data(), x.size() * sizeof(T)) == 0;
}

floats sample(const dims& shape, unsigned seed) {
    std::vector<float> values;
    for (const int each : scrambled(shape, 1000, seed).values)
        values.push_back(static_cast<float>(each) / 317 - 1);
    return fl::from_host(values, shape);
}

constexpr auto rectified = fl::sum(fl::select(_1 > 0, _1* _2, 0), 1);
static_assert(fl::tree_hash(rectified) == fl::tree_hash(fl::sum(fl::select(_1 > 7, _1* _2, 9), 0)));
static_assert(fl::tree_hash(_1 + _2) != fl::tree_hash(_2 + _1));
static_assert(fl::tree_hash(_1 + _2) != fl::tree_hash(_1 - _2));
static_assert(fl::tree_hash(_1 + 2) != fl::tree_hash(_1 + 2.0));
static_assert(fl::tree_hash((_1 - _2) - _3) != fl::tree_hash(_1 - (_2 - _3)));
static_assert(fl::tree_hash(fl::cast<int>(_1)) != fl::tree_hash(fl::cast<float>(_1)));
static_assert(fl::tree_hash(_1(fl::newaxis)) != fl::tree_hash(_1(fl::ellipsis)));

using sum_of_two = decltype(_1 + _2);
static_assert(std::same_as<std::invoke_result_t<sum_of_two, floats, double>, fl::expr<float>>);
static_assert(std::invocable<sum_of_two, floats, ints, ints>);
static_assert(!std::invocable<sum_of_two, floats> && !std::invocable<sum_of_two> &&
              !std::invocable<sum_of_two, sum_of_two> && !std::invocable<sum_of_two, double, double>);
static_assert(!std::is_assignable_v<floats&, sum_of_two> &&
              !std::is_assignable_v<fl::view<float>, sum_of_two>);
static_assert(!std::is_constructible_v<floats, decltype(_1)> && !std::is_assignable_v<decltype(_1), floats>);

#define TEXT(...) []([[maybe_unused]] const auto& x, [[maybe_unused]] const auto& y) { return __VA_ARGS__; }

template <fl::detail::op Op>
using operands_for = fl::array<std::conditional_t<fl::detail::defined_for<Op, floats>, float, int>>;

TEST_CASE("every elementwise function and operator is a node") {
    const std::tuple<floats, ints> a{{1, 2}, {3, 4}}, b{{5, 6}, {7, 8}};
#define FUSEL_OPERANDS_1 x
#define FUSEL_OPERANDS_2 x, y
#define FUSEL_FUNCTION(name, arity, ...)                                                                     \
    CHECK(agrees(TEXT(fl::name(FUSEL_OPERANDS_##arity)), std::get<operands_for<fl::detail::op::name>>(a),    \
                 std::get<operands_for<fl::detail::op::name>>(b)));
#define FUSEL_INTERNAL(...)
#include <fusel/detail/ops.def>
#undef FUSEL_OPERANDS_1
#undef FUSEL_OPERANDS_2

    const ints &i = std::get<ints>(a), &j = std::get<ints>(b);
    CHECK(agrees(TEXT(((+x + y - 1) * -x / y % 3 & ~x) | ((y ^ 2) << 1 >> x)), i, j));
    CHECK(agrees(TEXT(((x == y && x != 1) || !(x < y)) + (x <= 2) + (3 > y) + (x >= y)), i, j));
    CHECK(agrees(TEXT(fl::arcsin(x) + fl::arccos(x) + fl::arctan(x) + fl::arcsinh(y) + fl::arccosh(y) +
                      fl::arctanh(y) + fl::arctan2(x, y) + fl::power(x, 3)),
                 i, j));
}

TEST_CASE("every reduction is a node") {
    const floats a = sample({3, 4}, 1);
#define FUSEL_REDUCTION(name, ...) CHECK(agrees([](const auto& x) { return fl::name(x, 1); }, a));
#define FUSEL_RUNNING FUSEL_REDUCTION
#include <fusel/detail/reductions.def>
    CHECK(agrees(TEXT(fl::sum(x) + fl::max(x, fl::keepdims) + fl::var(y, {0, 1}, fl::ddof(1))), a, a));
}

TEST_CASE("each other kind of node gives the bits of the ordinary operation") {
    const floats a = sample({4, 4}, 1);
    const ints at = {3, 0, 3, 1};
    const auto runs_alike = [&](const auto& text) {
        CHECK(agrees(text, a, at));
        floats result;
        CHECK(!takes_graph(result, formula_of<floats, ints>(text)(a, at)));
        CHECK(have_same_bits(result, floats(text(a, at))));
    };
    runs_alike(TEXT(fl::select(fl::isclose(x, 0.5, 0.3), fl::fma(x, x, 0.1), fl::clip(fl::sqrt(x), 0, 1)) +
                    fl::cast<float>(y) / 3 + x(reversed, 1, fl::newaxis) + x(fl::ellipsis, slice(1)) +
                    fl::roll(x, 1, 0) + fl::shift(x, -1, 1, 2.5) + fl::take(x, y, 1, fl::index_mode::wrap) +
                    fl::transpose(fl::flip(x, 0), {1, 0}) + fl::diff(fl::pad(x, 1, 7))(inner, slice(1, {}))));
    runs_alike(TEXT(fl::put(x, y, 0.5) + fl::scatter_add(x, y, 1, 0) +
                    fl::scatter_min(fl::scatter_max(x, y, x(0)), y, -1)));
    runs_alike(TEXT(fl::cumsum(x, 1) + fl::mean(x, 0) + fl::reduce(x, 1.0F, _1 * _2, {1}, fl::keepdims) +
                    fl::fold(x, 0.0F, _1 * 0.5 + _2, 0) + fl::scan(x, 0.0F, fl::maximum(_1, _2), 0)));

    CHECK(agrees(
        TEXT(fl::matmul(x, fl::outer(fl::diagonal(x), fl::dot(x, x(0)))) + fl::reshape(fl::ravel(x), {4, 4}) +
             fl::broadcast_to(fl::squeeze(x(slice(1))), {4, 4}) +
             fl::put_along_axis(x, fl::expand_dims(y, 0), fl::take_along_axis(x, y(fl::newaxis), 0), 0) +
             fl::pad(x, 1, fl::pad_mode::edge)(inner, inner)),
        a, at));
    CHECK(agrees(TEXT(fl::make_complex(fl::angle(fl::conj(y * x)), fl::real(y * x) + fl::imag(y * x))), a,
                 std::complex(1.0, 2.0)));
}

TEST_CASE("new numbers, arrays and offsets need no graph") {
    const floats a = sample({6, 4}, 1), b = sample({6, 4}, 2);
    const auto held = [](double k, int n) { return [=](const auto& x) { return fl::pow(x * k, n) + 1; }; };
    CHECK(!agrees_at_once(held(0.1, 2), a));
    CHECK(agrees_at_once(held(0.1, 3), b));
    CHECK(agrees_at_once(held(-1e300, -7), a));

    const auto computed = TEXT(x * (0.5 * y * y - 1) + -y + fl::shift(x, 1, 0, y));
    CHECK(agrees(computed, a, 0.3));
    CHECK(agrees_at_once(computed, b, 0.7));
    CHECK(agrees(computed, a, 3));
    CHECK(agrees(TEXT(x * y), a, std::complex(1.0, 2.0)));

    const auto scaled = TEXT(x(slice(1, {})) * y + y);
    CHECK(agrees(scaled, a(0), std::complex(1.0, 2.0)));
    CHECK(agrees_at_once(scaled, b(4), std::complex(1.0, -3.0)));
    CHECK(agrees(scaled, a(0) * 2 + 3, fl::sum(b(1) + 4)));
    CHECK(agrees_at_once(scaled, b(3) * 5 + 6, fl::sum(a(0) + 7)));
    CHECK(agrees(scaled, a(1), a(0, 2)));
    CHECK(agrees_at_once(scaled, a(5), a(4, 2)));
    CHECK(!agrees_at_once(scaled, a(5), a(1, 2)));
    CHECK(!agrees_at_once(scaled, a(whole, 0)(slice(4)), a(1, 2)));
}

TEST_CASE("a number that shapes the graph is part of the key") {
    const floats a = sample({3, 4}, 1);
    const auto moved = TEXT(fl::roll(x, y + 1, 1) * y + fl::shift(x, y, 0) + fl::sum(x, y % 2, fl::keepdims));
    const auto chosen = TEXT(fl::select(y, x, 0) * y + (x && y));
    for (const int n : {0, 1, 2, 0, 1}) {
        CHECK(agrees(moved, a, n));
        CHECK(agrees(chosen, a, n));
        CHECK(agrees([=](const auto& x) { return fl::roll(x(slice(n, {})), n, 1); }, a));
        CHECK(agrees([=](const auto& x) { return fl::isclose(x, 1, n) + fl::var(x, fl::ddof(n)); }, a));
    }
    CHECK(agrees_at_once(moved, a, 2));
}

TEST_CASE("an integer that does not fit") {
    const fl::array<std::uint8_t> bytes = {0, 44, 255};
    const auto compared = TEXT(x < y);
    const auto clipped = TEXT(fl::clip(x, -y, y) + (x == y));
    for (const int n : {300, 44, -1, 0, 300, 45}) {
        CHECK(agrees(compared, bytes, n));
        if (n >= 0)
            CHECK(agrees(clipped, bytes, n));
    }
    CHECK(agrees(TEXT(x + y), bytes, 255));
    for (int attempt = 0; attempt < 2; ++attempt) {
        static_cast<void>((_1 + _2)(bytes, 1));
        CHECK_ERROR(fl::error, (_1 + _2)(bytes, 256), "the scalar 256 does not fit uint8");
    }
    CHECK(agrees(TEXT(fl::put(x > 0, y, 1)), bytes, 2));
}

TEST_CASE("arguments that are one another, or the target") {
    constexpr auto f = _1(reversed) * 10 + _2;
    ints a = {1, 2, 3}, b = {4, 5, 6}, c = {0, 0, 0};
    for (const bool is_first : {true, false}) {
        a = {1, 2, 3};
        b = {4, 5, 6};
        CHECK(takes_graph(c, f(a, b)) == is_first);
        check(is(c, {34, 25, 16}));
        CHECK(takes_graph(c, f(a, a)) == is_first);
        check(is(c, {31, 22, 13}));
        CHECK(takes_graph(a, f(a, b)) == is_first);
        check(is(a, {34, 25, 16}));
        CHECK(takes_graph(b, f(c, b)) == is_first);
        check(is(b, {134, 225, 316}));
    }
}

TEST_CASE("random views, numbers and targets submit what the ordinary operations do") {
    std::array<floats, 2> reals{sample({3, 3}, 1), sample({3, 3}, 2)};
    fl::array<std::complex<double>> wide = reals[0];
    std::mt19937 random(1);
    const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
    const auto line_of = [&](auto& a) { return below(4) == 0 ? a(whole, below(3)) : a(below(3)); };
    const auto text = [](const auto& x, const auto& y, const auto& k, const auto& n) {
        return fl::roll(x, n, 0) * (k * k - n) + fl::select(y > k, y(reversed) * 2 + n, fl::sum(x * y));
    };
    constexpr int calls = 10'000;
    int without_graph = 0, wrong = 0;
    for (int i = 0; i < calls; ++i) {
        const fl::view<float> x = line_of(reals[below(2)]), other = line_of(reals[below(2)]);
        // A rehearsal counts as a write, so each gets an expression of its own.
        const auto y = [&, by = below(6)] { return by < 2 ? other * by : fl::expr(other); };
        const double k = below(3);
        const int n = below(2);
        fl::detail::region target =
            below(4) == 0 ? fl::detail::handle(line_of(wide)) : fl::detail::handle(line_of(reals[below(2)]));
        const auto call = text(_1, _2, _3, _4)(x, y(), k, n);
        const submission by_formula = submission_of(target, fl::detail::access::unexpanded(call));
        wrong += by_formula != submission_of(target, fl::detail::handle(text(fl::expr(x), y(), k, n)));
        without_graph += !has_graph(call);
    }
    CHECK(wrong == 0);
    CHECK(without_graph > calls / 4);
}

TEST_CASE("a known call runs where its arguments are") {
    constexpr auto f = _1 * 2 + _2;
    const fl::device second = fresh_device();
    const ints here = {1, 2, 3}, there = fl::to_device(here, second);
    ints near = f(here, here + 1);
    ints far;
    CHECK(!takes_graph(far, f(there, there + 2)));
    CHECK(fl::device_of(far) == second);
    check(is(near, {4, 7, 10}), is(far, {5, 8, 11}));
    CHECK_ERROR(fl::device_error, near = f(there, there + 2), "two devices");
}

TEST_CASE("threads share a formula") {
    static constexpr auto f = _1 * 2 + _2;
    std::array<std::vector<int>, 3> results;
    {
        std::array<std::jthread, 3> threads;
        for (int t = 0; t < 3; ++t)
            threads[t] = std::jthread([t, &results] {
                ints a = {1, 2, 3};
                for (int step = 0; step < 4; ++step)
                    a = f(a, t * step);
                results[t] = fl::to_vector(a);
            });
    }
    for (int t = 0; t < 3; ++t)
        CHECK(results[t] == std::vector{16 + 11 * t, 32 + 11 * t, 48 + 11 * t});
}

TEST_CASE("targets that convert, broadcast, move and take a new shape") {
    constexpr auto f = _1 * _2 + 1;
    ints rows = {{1, 2}, {0, 0}, {0, 0}, {0, 0}};
    for (int i = 1; i < 4; ++i)
        CHECK(takes_graph(rows(i), f(rows(i - 1), i)) == (i == 1));
    check(is(rows, {4, 2}, {1, 2, 2, 3, 5, 7, 16, 22}));

    fl::array<std::complex<double>> wide = fl::zeros<std::complex<double>>({2, 2, 2});
    for (int i = 0; i < 2; ++i)
        CHECK(takes_graph(wide(i), f(rows(i), 3)) == (i == 0));
    CHECK(fl::to_vector(wide) == std::vector<std::complex<double>>{4, 7, 4, 7, 7, 10, 7, 10});

    for (int i = 0; i < 2; ++i) {
        ints grown = {0};
        fl::view<int> old = grown;
        grown = f(rows(i), 1);
        check(is(grown, {2 + i, 3 + i}));
        CHECK_ERROR(fl::stale_error, old = f(rows(i), 1), "took another shape");
        CHECK_ERROR(fl::shape_error, rows(whole, 0) = f(rows(i), 1), "assignment", "(2,)", "(4,)");
        CHECK(ints(f(ints(), 1)).shape() == dims(0));
    }
}

TEST_CASE("a call is an expression like any other") {
    constexpr auto f = _1 * 2 + _2;
    ints a = {1, 2, 3}, b = a;
    b = f(a, 1);
    auto e = f(a, 1);
    CHECK(e.shape() == dims(3));
    CHECK(!has_graph(e));
    CHECK(fl::dump(e) == fl::dump(a * 2 + 1));
    e += f(a, 0)(0);
    b[a > 0] = f(a, 0);
    b += f(a, 0);
    check_together(is(e, {5, 7, 9}), is(b, {4, 8, 12}), is(f(f(a, 0), a), {5, 10, 15}));
    CHECK(have_same_bits(ints(f(a[a > 1], 1)), ints{5, 7}));

    fl::expr<int> chain = a;
    for (int step = 0; step < 20'000; ++step)
        chain = f(chain, 1);
    CHECK(chain.shape() == dims(3));

    std::vector<int> host = {1, 2, 3};
    for (const int first : {1, 5}) {
        host[0] = first;
        b = f(fl::borrow(host), 1);
        check(is(b, {2 * first + 1, 5, 7}));
    }
    const auto shared = f(a, 1);
    std::thread([&] { b = shared; }).join();
    check(is(b, {3, 5, 7}));
}

TEST_CASE("a known call has the errors of a new one") {
    constexpr auto f = fl::take(_1, _2) + _3;
    ints a = {1, 2, 3}, at = {0, 1}, out = {0, 0};
    for (int attempt = 0; attempt < 2; ++attempt) {
        at = {0, 1};
        out = f(a, at, 1);
        const auto stale = f(a, at, 1);
        at = {0, 3};
        CHECK_ERROR(fl::stale_error, out = stale, "shape (2,)", "formulas.cpp:" + std::to_string(__LINE__));
        CHECK_ERROR(fl::shape_error, f(a, at, a), "add: shapes (2,) and (3,) do not broadcast");
        const std::string line = "formulas.cpp:" + std::to_string(__LINE__ + 1);
        out = f(a, at, 1);
        CHECK_ERROR(fl::index_error, fl::sync(), "index 3", line);
    }
}

TEST_CASE("a call follows the math mode in which it is assigned") {
    const floats a = sample(8, 1);
    const auto text = TEXT(fl::sum(x * y));
    CHECK(agrees(text, a, a));
    for (const auto set : {fl::set_fast_math, fl::set_strict_math}) {
        set(true);
        CHECK(!agrees_at_once(text, a, a));
        CHECK(agrees_at_once(text, a, a));
        set(false);
    }
    CHECK(agrees_at_once(text, a, a));
}

TEST_CASE("calls join the pending program as ordinary statements do") {
    const auto run = [](const auto& step) {
        ints a = {1, 2, 3}, b = a;
        fl::flush();
        const cost spent = cost_of([&] {
            for (int i = 0; i < 40; ++i) {
                b = step(a, i);
                a = b % 1000 - 1;
            }
        });
        return std::tuple(fl::to_vector(a), spent.launches, spent.programs);
    };
    const auto [values, launches, programs] = run(TEXT(x * 3 + y));
    CHECK(run(_1 * 3 + _2) == std::tuple(values, launches, 0));
}

TEST_CASE("formulas compose, and serve as ops") {
    const ints a = {1, 2, 3};
    constexpr auto square_plus = _1 * _1 + _2;
    constexpr auto composed = square_plus(_2 - 1, square_plus(_1, 5));
    CHECK(agrees([&](const auto& x, const auto& y) { return square_plus(y - 1, square_plus(x, 5)); }, a, a));
    check_together(is(composed(a, 3), {10, 13, 18}), is(fl::reduce(a, 1, _1 * _2), 6),
                   is(fl::fold(a, 0, square_plus), 12), is(fl::iterate(a, 3, _1 * 2), {8, 16, 24}),
                   is(fl::iterate(fl::cast<int64_t>(a), 2, square_plus), {2, 17, 82}));

    static int factor = 0;
    const auto with_lambda = fl::fold(_1, 0, [](auto state, auto x) { return state * factor + x; });
    for (factor = 1; factor <= 2; ++factor)
        CHECK(fl::item(with_lambda(a)) == (factor == 1 ? 6 : 11));
}

TEST_CASE("a known call keeps no array alive") {
    fl::sync();
    const int64_t before = fl::counters().live_bytes;
    {
        ints a = {1, 2, 3};
        a = (_1 * 2 + _2)(a, 1);
    }
    fl::sync();
    CHECK(fl::counters().live_bytes == before);
}

TEST_CASE("the text of a formula") {
    CHECK(fl::dump(rectified) == "sum(select(_1 > 0, _1 * _2, 0), 1)");
    CHECK(fl::dump((-_1 + 0.5)(inner, fl::newaxis) * fl::cast<float>(fl::var(_2, {0, 1}, fl::ddof(1)))) ==
          "((-_1) + 0.5)(slice(1, -1), newaxis) * cast<float32>(var(_2, {0, 1}, ddof(1)))");
    CHECK(fl::dump(fl::take(_1, _2, fl::index_mode::clip)(_2, _1)) ==
          "take(_1, _2, index_mode::clip)(_2, _1)");
}

#undef TEXT

} // namespace formula_tests
