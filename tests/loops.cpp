// iterate, iterate_while, running_fold and fold_range, against plain loops on the host.
#include "support.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace loops_tests {

using namespace support;
using floats = std::vector<float>;
using ints = std::vector<int>;

/// In [1, 2).
floats between_one_and_two(int64_t count, unsigned seed = 1) {
    floats all;
    for (const int each : scrambled(count, 1024, seed).values)
        all.push_back(1 + static_cast<float>(each) / 1024);
    return all;
}

/// Checks an expression, and gives what computing it cost.
template <class E, class T>
cost checked_cost(const E& e, const std::vector<T>& expected, location where = location::current()) {
    fl::array<T> result;
    const cost spent = cost_of([&] { result = e; });
    check(is(result, e.shape(), expected, where));
    return spent;
}

TEST_CASE("independent elements take one kernel, whatever the count") {
    for (const int n : {5, 203, 4099}) {
        const floats start = between_one_and_two(n);
        const floats rate = between_one_and_two(n, 2);
        const fl::array<float> r = fl::from_host(rate);
        for (const int steps : {7, 0, 1, 1000}) {
            floats expected = start;
            for (int i = 0; i < n; ++i)
                for (int step = 0; step < steps; ++step)
                    expected[i] = expected[i] * 0.5F + rate[i] * static_cast<float>(step);
            fl::array<float> x = fl::from_host(start);
            int calls = 0;
            const cost spent = cost_of([&] {
                x = fl::iterate(x, steps, [&](auto s, auto step) {
                    ++calls;
                    return s * 0.5F + r * fl::cast<float>(step);
                });
            });
            check(is(x, n, expected));
            CHECK(calls == 1);
            CHECK(spent.launches == 1);
            CHECK(spent.programs <= (steps == 7 ? 1 : 0));
        }
    }
}

TEST_CASE("a scalar start value takes the shape that the body gives") {
    const ints sorted{1, 3, 3, 7, 10, 15, 16, 40};
    const ints wanted = scrambled(50, 45).values;
    ints expected;
    for (const int key : wanted)
        expected.push_back(static_cast<int>(std::ranges::lower_bound(sorted, key) - sorted.begin()));
    const fl::array<int> list = fl::from_host(sorted);
    const fl::array<int> keys = fl::from_host(wanted);
    const auto [low, high] = fl::iterate_while(
        std::tuple(0, 8), 10, [](auto s) { return std::get<0>(s) < std::get<1>(s); },
        [&](auto s) {
            const auto [from, to] = s;
            const auto middle = (from + to) >> 1;
            const auto is_below = fl::take(list, middle) < keys;
            return std::tuple(fl::select(is_below, middle + 1, from), fl::select(is_below, to, middle));
        });
    CHECK(checked_cost(low, expected).launches == 1);
}

TEST_CASE("states of several shapes and types, and a table that is read at the step") {
    const table<int> rows = scrambled({6, 40}, 9);
    const fl::array<int> given = rows.upload();
    ints expected(40);
    for (int step = 0; step < 6; ++step)
        for (int i = 0; i < 40; ++i)
            expected[i] = 2 * expected[i] + rows[{step, i}] * (1 << step);
    const auto [total, weight] = fl::iterate(std::tuple(0, 1), 6, [&](auto s, auto step) {
        const auto [sum, w] = s;
        return fl::bundle(2 * sum + fl::take(given, step, 0) * w, w * 2);
    });
    CHECK(checked_cost(total, expected).launches == 1);
    check_together(is(weight, 64), is(total + 0 * weight, 40, expected));

    const fl::array<int> counts{0, 1, 2, 3};
    const auto turned =
        fl::iterate(std::complex<float>(1), counts, [](auto z) { return z * std::complex<float>(0, 1); });
    check_together(is(fl::real(turned), {1, 0, -1, 0}), is(fl::imag(turned), {0, 1, 0, -1}));
}

TEST_CASE("a Newton iteration stops in each cell") {
    constexpr int n = 1003;
    floats squares = between_one_and_two(n);
    floats roots;
    ints steps(n);
    for (int i = 0; i < n; ++i) {
        const float a = squares[i] *= static_cast<float>(1 + i);
        float x = a;
        for (; steps[i] < 8 && std::abs(x * x - a) > 1e-4F * a; ++steps[i])
            x = 0.5F * (x + a / x);
        roots.push_back(x);
    }
    const fl::array<float> a = fl::from_host(squares);
    fl::array<float> x;
    fl::array<int> made;
    const cost spent = cost_of([&] {
        fl::tie(x, made) = fl::iterate_while(
            fl::bundle(a, 0), 8,
            [&](auto s) { return fl::abs(std::get<0>(s) * std::get<0>(s) - a) > 1e-4F * a; },
            [&](auto s) {
                return fl::bundle(0.5F * (std::get<0>(s) + a / std::get<0>(s)), std::get<1>(s) + 1);
            });
    });
    check(is(x, n, roots), is(made, n, steps));
    CHECK(spent.launches == 1);
}

TEST_CASE("a short vector in each element stays in registers") {
    for (const int n : {9, 20'000}) {
        const table<int> start = scrambled({n, 3}, 5);
        ints expected = start.values;
        for (int* v = expected.data(); v != expected.data() + expected.size(); v += 3)
            for (int step = 0; step < 4; ++step)
                for (int k = 0, sum = v[0] + v[1] + v[2]; k < 3; ++k)
                    v[k] = sum - 2 * v[k];
        const auto mixed =
            fl::iterate(start.upload(), 4, [](auto v) { return fl::sum(v, 1, fl::keepdims) - 2 * v; });
        CHECK(checked_cost(mixed, expected).launches == 1);
    }
}

TEST_CASE("a Thomas sweep") {
    constexpr int systems = 37;
    constexpr int length = 50;
    for (const int axis : {0, 1}) {
        const dims shape = axis == 0 ? dims{length, systems} : dims{systems, length};
        const floats off = between_one_and_two(std::int64_t{systems} * length);
        const floats right = between_one_and_two(std::int64_t{systems} * length, 2);
        floats expected(off.size());
        for (int system = 0; system < systems; ++system) {
            const auto at = [&](int i) { return axis == 0 ? i * systems + system : system * length + i; };
            floats c(length + 1);
            floats d(length + 1);
            for (int i = 0; i < length; ++i) {
                const float pivot = 5 - off[at(i)] * c[i];
                c[i + 1] = off[at(i)] / pivot;
                d[i + 1] = (right[at(i)] - off[at(i)] * d[i]) / pivot;
            }
            float x = 0;
            for (int i = length; i > 0; --i)
                expected[at(i - 1)] = x = d[i] - c[i] * x;
        }
        const auto [c, d] = fl::running_fold(
            fl::bundle(fl::from_host(off, shape), fl::from_host(right, shape)), std::tuple(0.F, 0.F),
            [](auto s, auto v) {
                const auto [a, b] = v;
                const auto pivot = 5 - a * std::get<0>(s);
                return std::tuple(a / pivot, (b - a * std::get<1>(s)) / pivot);
            },
            axis);
        const auto back = [](auto x, auto v) { return std::get<1>(v) - std::get<0>(v) * x; };
        const auto solved = fl::flip(
            fl::running_fold(fl::bundle(fl::flip(c, axis), fl::flip(d, axis)), 0.F, back, axis), axis);
        CHECK(checked_cost(solved, expected).launches == 1);
    }
}

TEST_CASE("a fold starts from an array, and its op reads arrays") {
    const fl::array<int> digits{{1, 2, 3}, {4, 5, 6}};
    const fl::array<int> first{7, 8};
    const fl::array<int> bases{10, 2};
    const auto decimal = [](auto s, auto v) { return s * 10 + v; };
    const auto in_bases = [&](auto s, auto v) { return s * bases + v; };
    const auto looked_up = [&](auto s, auto v) { return s + fl::take(digits, v + first - 8); };
    check_together(
        is(fl::fold(digits, first, decimal, 1), {7123, 8456}),
        is(fl::fold(digits, first(whole, fl::newaxis), decimal, 1, fl::keepdims), {2, 1}, {7123, 8456}),
        is(fl::fold(digits, digits(1), decimal, 0), {414, 525, 636}),
        is(fl::fold(digits, 0, in_bases, 1), {123, 32}), is(fl::fold(digits(0), 0, in_bases), {123, 11}),
        is(fl::fold(digits(0), 0, looked_up), {6, 9}),
        is(fl::fold(digits(whole, slice(0)), first, decimal, 1), {7, 8}));
    check_together(is(fl::running_fold(digits, first, decimal, 1), {2, 3}, {71, 712, 7123, 84, 845, 8456}),
                   is(fl::running_fold(digits(0), 0, in_bases, 0), {3, 2}, {1, 1, 12, 4, 123, 11}),
                   is(fl::running_fold(digits, 0, decimal), {1, 12, 123, 1234, 12'345, 123'456}));
    CHECK_ERROR(fl::shape_error, fl::fold(digits, digits(0), decimal, 1), "fold", "(3", "does not broadcast");
}

TEST_CASE("a neighbour search over cell lists is one kernel") {
    constexpr int cells = 150;
    ints starts{0};
    ints cell_of;
    for (const int count : scrambled(cells, 6).values) {
        cell_of.insert(cell_of.end(), count, static_cast<int>(starts.size()) - 1);
        starts.push_back(static_cast<int>(cell_of.size()));
    }
    const auto n = std::ssize(cell_of);
    const ints places = scrambled(n, 30, 2).values;
    ints expected(n);
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j)
            if (std::abs(cell_of[i] - cell_of[j]) <= 5 && std::abs(places[i] - places[j]) < 9)
                expected[i] += places[j];

    const fl::array<int> x = fl::from_host(places);
    const fl::array<int> cell = fl::from_host(cell_of);
    const fl::array<int> first = fl::from_host(starts);
    const auto over_cell = [&](const auto& own, const auto& which, const auto& start) {
        return fl::fold_range(fl::take(first, which), fl::take(first, which + 1), start,
                              [&](auto sum, auto j) {
                                  const auto other = fl::take(x, j);
                                  return sum + fl::select(fl::abs(own - other) < 9, other, 0);
                              });
    };
    const auto nested = fl::fold_range(fl::maximum(cell - 5, 0), fl::minimum(cell + 6, cells), 0,
                                       [&](auto sum, auto which) { return over_cell(x, which, sum); });
    CHECK(checked_cost(nested, expected).launches == 1);

    // The cells beyond the ends are bad indices, in a branch that is not chosen.
    const auto by_offsets = fl::fold_range(-5, 6, 0, [&](auto sum, auto offset) {
        const auto which = cell + offset;
        return fl::select(which >= 0 && which < cells, over_cell(x, which, sum), sum);
    });
    CHECK(checked_cost(by_offsets, expected).launches == 1);
    const auto near = cell(whole, fl::newaxis) + fl::arange<int>(-5, 6);
    const auto each = fl::select(near >= 0 && near < cells, over_cell(x(whole, fl::newaxis), near, 0), 0);
    CHECK(checked_cost(fl::cast<int>(fl::sum(each, 1)), expected).launches == 1);
}

TEST_CASE("a bad index is reported only for a trip that is made") {
    const fl::array<int> values = counting(4);
    const auto add = [&](auto s, auto j) { return s + fl::take(values, j); };
    const auto between = [&](int last) {
        const fl::array<int> begin = fl::from_host(ints{0, 3, 100, 2, 3});
        return fl::fold_range(begin, fl::from_host(ints{4, last, 100, -7, 3}), 0, add);
    };
    const auto unless = [&](int last, int skipped) {
        return fl::select(counting(5) != skipped, between(last), -1);
    };
    check(is(between(4), {6, 3, 0, 0, 0}), is(unless(5, 1), {6, -1, 0, 0, 0}));
    CHECK_ERROR(fl::index_error, fl::to_vector(between(5)), "4");
    CHECK_ERROR(fl::index_error, fl::to_vector(unless(5, 0)), "4");

    // These two are series of launches, since each step reads the whole state.
    const auto marked = [](int end) {
        return std::get<0>(fl::iterate_while(
            fl::bundle(fl::zeros<int>(3), 0), 1000, [end](auto s) { return std::get<1>(s) < end; },
            [](auto s) {
                const auto [marks, i] = s;
                return fl::bundle(fl::put(marks, i, i + 1), i + 1);
            }));
    };
    check(is(marked(3), {1, 2, 3}));
    CHECK_ERROR(fl::index_error, fl::to_vector(marked(4)), "3");
    const auto rolled = [&](int last) {
        return fl::fold_range(fl::from_host(ints{0, 3}), fl::from_host(ints{4, last}), 0,
                              [&](auto s, auto j) { return add(fl::take(s, s & 1), j); });
    };
    check(is(rolled(4), {6, 3}));
    CHECK_ERROR(fl::index_error, fl::to_vector(rolled(5)), "4");
}

TEST_CASE("a stencil is planned once, and repeated") {
    constexpr int n = 100;
    const floats start = between_one_and_two(n);
    const fl::array<float> x = fl::from_host(start);
    for (const int steps : {3, 0, 1, 50}) {
        floats expected = start;
        for (int step = 0; step < steps; ++step) {
            const floats old = expected;
            for (int i = 0; i < n; ++i)
                expected[i] = 0.5F * (old[(i + n - 1) % n] + old[(i + 1) % n]) + static_cast<float>(step);
        }
        const auto swept = fl::iterate(x, steps, [](auto u, auto step) {
            return 0.5F * (fl::roll(u, 1) + fl::roll(u, -1)) + fl::cast<float>(step);
        });
        const cost spent = checked_cost(swept, expected);
        CHECK(spent.launches <= steps + 2);
        CHECK((steps == 3 || spent.programs == 0));
    }
}

TEST_CASE("a state that is handed down is not copied") {
    constexpr int n = 30;
    const ints start = scrambled(n, 9).values;
    std::array<ints, 3> past{start, ints(n, 1), ints(n, 2)};
    for (int step = 0; step < 7; ++step) {
        std::ranges::rotate(past, past.begin() + 1);
        for (int i = 0; i < n; ++i)
            past[2][i] = past[1][(i + 1) % n] - past[2][i] + 2 * past[0][i];
    }
    const auto last = fl::iterate(fl::bundle(fl::from_host(start), fl::full<int>(n, 1), fl::full<int>(n, 2)),
                                  7, [](auto s) {
                                      const auto [a, b, c] = s;
                                      return fl::bundle(b, c, fl::roll(c, -1) - a + 2 * b);
                                  });
    check_together(is(std::get<0>(last), n, past[0]), is(std::get<1>(last), n, past[1]),
                   is(std::get<2>(last), n, past[2]));
    CHECK(dump_mentions(std::get<2>(last), "reads 360 B, writes 120 B"));
}

TEST_CASE("a loop that two kernels read runs once") {
    const fl::array<int> x = counting({3, 50});
    const auto [a, b] = fl::iterate(fl::bundle(x, 1), 3, [](auto s) {
        return fl::bundle(std::get<0>(s) * 2, std::get<1>(s) + std::get<0>(s));
    });
    const auto loops_in = [](const std::string& text) {
        int count = 0;
        for (std::size_t at = 0; (at = text.find("for (long step", at)) != std::string::npos; ++at)
            ++count;
        return count;
    };
    CHECK(loops_in(fl::dump(fl::bundle(a, fl::max(b, 0)))) == loops_in(fl::dump(fl::bundle(a, b))));
    check_together(is(a(2, 49), 149 * 8), is(fl::max(b), 1 + 149 * 7));
}

TEST_CASE("conjugate gradients stop at the first state that is close enough") {
    constexpr int n = 60;
    const fl::array<double> b = fl::eval(fl::cast<double>(fl::from_host(between_one_and_two(n))));
    const auto times_matrix = [](const auto& p) {
        return 2.5 * p - fl::shift(p, 1, 0) - fl::shift(p, -1, 0);
    };
    const auto step = [&](auto s) {
        const auto [x, r, p, squares, count] = s;
        const auto alpha = squares / fl::sum(p * times_matrix(p));
        const auto rest = r - alpha * times_matrix(p);
        const auto left = fl::sum(rest * rest);
        return fl::bundle(x + alpha * p, rest, rest + left / squares * p, left, count + 1);
    };
    const auto start = fl::bundle(0.0, b, b, fl::sum(b * b), 0);
    const auto solve = [&](int64_t most) {
        return fl::eval(fl::iterate_while(
            start, most, [](auto s) { return std::get<3>(s) > 1e-18; }, step));
    };
    const auto [x, r, p, squares, count] = solve(100'000);
    CHECK(fl::item(fl::max(fl::abs(times_matrix(x) - b))) < 1e-9);
    CHECK(fl::item(squares) <= 1e-18);
    const int steps = fl::item(count);
    CHECK(fl::item(std::get<3>(solve(steps - 1))) > 1e-18);
    CHECK(fl::to_vector(std::get<0>(solve(steps))) == fl::to_vector(x));
    CHECK(cost_of([&] { static_cast<void>(solve(100'000)); }).launches < 8 * (steps + 10));
}

TEST_CASE("loops of launches nest, sort, and test a reduction") {
    const ints start = scrambled(40, 100).values;
    ints expected = start;
    while (std::ranges::max(expected) < 5000) {
        for (int step = 0; step < 3; ++step) {
            std::ranges::rotate(expected, expected.end() - 1);
            for (int i = 0; i < 40; ++i)
                expected[i] += i + start[i];
        }
        std::ranges::sort(expected);
    }
    const fl::array<int> x = fl::from_host(start);
    const auto grown = fl::iterate_while(
        x, INT64_MAX, [](auto s) { return fl::max(s) < 5000; },
        [&](auto s) {
            return fl::lazy::sort(
                fl::iterate(s, 3, [&](auto t) { return fl::roll(t, 1) + fl::arange<int>(40) + x; }));
        });
    check(is(grown, 40, expected));
}

TEST_CASE("a very long loop is cut into launches") {
    constexpr int64_t steps = 30'000'000;
    std::vector<std::uint32_t> expected{1, 2};
    const fl::array<std::uint32_t> seeds = fl::from_host(expected);
    for (std::uint32_t& each : expected)
        for (int64_t step = 0; step < steps; ++step)
            each = each * 1'664'525U + static_cast<std::uint32_t>(step);
    const auto last = fl::iterate(
        seeds, steps, [](auto s, auto step) { return s * 1'664'525U + fl::cast<std::uint32_t>(step); });
    CHECK(dump_mentions(last, "a loop of launch"));
    CHECK(checked_cost(last, expected).launches < 10);
    const auto halved = fl::iterate_while(
        fl::array<int>{1000, 3}, INT64_MAX, [](auto s) { return s > 5; }, [](auto s) { return s >> 1; });
    check(is(halved, {3, 3}));

    const auto squared = [](const auto& start) {
        return fl::iterate(start, 1 << 23, [](auto s) { return s * s; });
    };
    CHECK(!dump_mentions(squared(fl::array<float>{0, 1}), "a loop of launch"));
    CHECK(dump_mentions(squared(fl::array<double>{0, 1}), "a loop of launch"));
}

TEST_CASE("a snippet gives a tuple") {
    const fl::snippet<std::tuple<int, float, bool>(int, int)> divide(
        "divide", {"a", "b"}, "if (b == 0) return {0, 0, false};\nreturn {a / b, a % b + 0.5f, true};");
    const auto [whole_part, rest, defined] = divide(fl::array<int>{7, 9, 4}, fl::array<int>{2, 0, 4});
    check_together(is(whole_part, {3, 0, 1}), is(rest, {1.5F, 0, 0.5F}), is(defined, {true, false, true}));
}

TEST_CASE("what a loop cannot do") {
    const fl::array<int> a = counting(4);
    const auto same = [](auto s) { return s; };
    CHECK_ERROR(fl::error, fl::iterate(a, -1, same), "iterate", "negative");
    CHECK_ERROR(fl::shape_error, fl::iterate(a, 2, [](auto s) { return s(slice(3)); }), "iterate", "(4",
                "(3");
    CHECK_ERROR(fl::shape_error, fl::iterate(0, 2, [&](auto s) { return a + fl::cumsum(s); }),
                "broadcast the start value");
    CHECK_ERROR(fl::error, fl::iterate(a, 2, [](auto s) { return fl::eval(s); }), "a body cannot assign");
    CHECK_ERROR(fl::error, fl::fold(a, 0, [&](auto s, auto) { return fl::iterate(s, 2, same); }),
                "cannot run a loop");
    fl::expr<int> leaked;
    static_cast<void>(fl::iterate(a, 2, [&](auto s) { return leaked = s; }));
    CHECK_ERROR(fl::error, fl::iterate(a, 2, [&](auto s) { return s + leaked; }), "has ended");
}

} // namespace loops_tests
