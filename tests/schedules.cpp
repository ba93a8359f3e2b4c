// Shortcuts that only some schedules take give the answers of the plain form.
#include "support.hpp"

#include <algorithm>

using namespace support;

namespace {

/// A sum along the rows that adds nothing but zeros to their last element.
template <class E>
auto last_by_summing(const E& rows) {
    const std::int64_t length = rows.shape()[1];
    return fl::sum(fl::select(fl::arange<int>(length) == length - 1, rows, 0), 1);
}

bool on_gpu() {
    return fl::detail::current_profile().gpu;
}

} // namespace

TEST_CASE("a division by a power of a root keeps its overflows, zeros and NaNs, in every lane") {
    // The roots of the extreme values are exact, so a subnormal divisor is the same on every device.
    const std::vector<float> radicands{0.0F,     3.0F,     0x1p-148F, 0.7F,    0x1p-100F, 0x1p-90F,
                                       0x1p-66F, 0x1p-64F, 1e9F,      0x1p62F, 0x1p64F,   0x1p90F,
                                       0x1p126F, inf32,    nan32,     -2.0F,   -0.0F};
    const dims rows{301};
    const auto for_rows = [&](const std::function<float(float)>& of) {
        return tabulate<float>(rows, [&](const dims& i) {
            return of(i[0] < 100 ? 1.5F + static_cast<float>(i[0]) : radicands[i[0] % radicands.size()]);
        });
    };
    const auto r =
        for_rows([](float x) { return x; }).upload()(whole, fl::newaxis) * fl::eval(fl::ones<float>(200));
    // The smaller one gives subnormal quotients.
    const float w = fl::detail::current_profile().keeps_subnormals ? 0x1p-20F : 1;
    constexpr double ulps = 0x1p-23;
    CHECK(dump_mentions(last_by_summing(w / fl::square(fl::sqrt(r))), "rsqrt") == on_gpu());
    check_together(
        is(last_by_summing(w / fl::sqrt(r)), for_rows([w](float x) { return w / std::sqrt(x); }))
            .within(6 * ulps),
        is(last_by_summing(w / fl::square(fl::sqrt(r))),
           for_rows([w](float x) { return w / (std::sqrt(x) * std::sqrt(x)); }))
            .within(9 * ulps),
        is(last_by_summing(w / (r * fl::sqrt(r))), for_rows([w](float x) { return w / (x * std::sqrt(x)); }))
            .within(9 * ulps));
}

TEST_CASE(
    "a double's division by the cube of a root keeps its accuracy and extremes, and by a root is exact") {
    const std::vector<double> extremes{0.0,     -0.0,    0x1p-1074, 0x1p-700, 0x1p-514,     0x1p-512,
                                       0x1p510, 0x1p512, 0x1p690,   HUGE_VAL, std::nan(""), -2.0};
    const auto for_rows = [&](const std::function<double(double)>& of) {
        return tabulate<double>(3001, [&](const dims& i) {
            const auto at = static_cast<int>(i[0]);
            return of(at < 2800 ? std::ldexp(1 + at * 0.001073, at % 1000 - 500)
                                : extremes[at % 13 % extremes.size()]);
        });
    };
    const auto r =
        for_rows([](double x) { return x; }).upload()(whole, fl::newaxis) * fl::eval(fl::ones<double>(200));
    constexpr double w = 0x1p-40;
    const auto force = last_by_summing(w / (r * fl::sqrt(r)));
    CHECK(dump_mentions(force, "rsqrt") == on_gpu());
    check(is(force, for_rows([](double x) { return w / (x * std::sqrt(x)); })).within(9 * 0x1p-52));
    check(is(last_by_summing(w / fl::sqrt(r)), for_rows([](double x) { return w / std::sqrt(x); })));
}

TEST_CASE("a division by a root that is compared has one value in all kernels") {
    const fl::array<float> x = 1 + fl::arange<float>(512) / 512;
    const auto r = x(whole, fl::newaxis) + x;
    const auto e = 1 / (r * fl::sqrt(r));
    const auto is_greatest = e == fl::max(e, 0, fl::keepdims);
    check(is(fl::sum(fl::select(is_greatest, 1.0F, 0.0F)), 512.0F));
    check(is(fl::sum(fl::eval(is_greatest)), 512));
}

TEST_CASE("stencils and transposes run in groups of one") {
    fl::detail::device_profile profile = fl::detail::miniature(fl::detail::current_profile());
    profile.max_group = 1;
    const scoped_profile tiny_groups(profile);
    const auto a = counting({100, 100});
    // Whole rows would merge into one flat map.
    const auto steps = a(slice(1, 100), slice(0, 99)) - a(slice(0, 99), slice(0, 99));
    // PoCL's handler hides a division by zero in the planner, so only the plan would show one.
    CHECK((!profile.gpu || dump_mentions(steps, "tiles of 1 x 1")));
    check(is(steps, tabulate<int>({99, 99}, [](const dims&) { return 100; })));
    check(is(a(slice(1, 100)) - a(slice(0, 99)), tabulate<int>({99, 100}, [](const dims&) { return 100; })));
    const auto odd = counting({99, 99});
    check(is(odd + fl::transpose(odd),
             tabulate<int>({99, 99}, [](const dims& i) { return static_cast<int>(100 * (i[0] + i[1])); })));
}

TEST_CASE("strict mode divides by a root as written") {
    const fl::array<float> x = fl::arange<float>(512);
    const auto potential = fl::sum(1 / fl::sqrt(x + x(whole, fl::newaxis)), 1);
    CHECK(dump_mentions(potential, "rsqrt") == on_gpu());
    fl::set_strict_math(true);
    CHECK_FALSE(dump_mentions(potential, "rsqrt"));
    fl::set_strict_math(false);
}

TEST_CASE_TEMPLATE("short rows that all points share may start anywhere", T, float, double) {
    const auto points = scrambled({300, 8}, 9);
    const auto centres = scrambled({70, 12}, 9, 2);
    const fl::array<T> p = fl::cast<T>(points.upload());
    const fl::array<T> c = fl::cast<T>(centres.upload());
    for (const int first : {0, 1, 4}) {
        const auto nearest = tabulate<T>(300, [&](const dims& i) {
            int least = 1 << 20;
            for (int centre = 0; centre < 70; ++centre) {
                int distance = 0;
                for (int k = 0; k < 8; ++k)
                    distance += std::abs(points[{i[0], k}] - centres[{centre, first + k}]);
                least = std::min(least, distance);
            }
            return static_cast<T>(least);
        });
        check(is(fl::min(fl::sum(fl::abs(p(whole, fl::newaxis) - c(whole, slice(first, first + 8))), 2), 1),
                 nearest));
    }
}

TEST_CASE("compress keeps the order at every density") {
    fl::detail::device_profile profile = fl::detail::current_profile();
    profile.shuffles = profile.gpu;
    const scoped_profile with_shuffles(profile);
    const auto values = scrambled(40'004, 100);
    const auto a = values.upload();
    for (const int percent : {1, 50, 70, 100}) {
        table<int> kept;
        std::ranges::copy_if(values.values, std::back_inserter(kept.values),
                             [&](int v) { return v < percent; });
        kept.shape = dims(kept.values.size());
        check(is(fl::compress(a, a < percent), kept));
    }
}

TEST_CASE_TEMPLATE("rows that start anywhere in a cache line are stored whole, and no further", T, float,
                   double) {
    fl::detail::device_profile profile = fl::detail::miniature(fl::detail::current_profile());
    const scoped_profile small_cache(profile);
    constexpr std::int64_t rows = 70;
    // An odd pitch starts the rows at every lane.
    for (const std::int64_t columns : {64, 65, 79}) {
        const auto values = scrambled({rows, columns}, 100);
        const auto flipped = scrambled({columns, rows}, 100, 2);
        const fl::array<T> a = fl::cast<T>(values.upload());
        const fl::array<T> b = fl::cast<T>(flipped.upload());
        const dims padded{rows, (columns + 4) | 1};
        const auto inside_margins = [&](const std::function<int(std::int64_t, std::int64_t)>& of) {
            return tabulate<T>(padded, [&](const dims& i) {
                return static_cast<T>(i[1] >= 1 && i[1] <= columns ? of(i[0], i[1] - 1) : -1);
            });
        };
        fl::array<T> target = fl::full<T>(padded, -1);
        target(whole, slice(1, columns + 1)) = a * 2;
        check(is(target, inside_margins([&](auto y, auto x) { return 2 * values[{y, x}]; })));
        target(whole, slice(1, columns + 1)) = a + fl::transpose(b);
        check(is(target, inside_margins([&](auto y, auto x) { return values[{y, x}] + flipped[{x, y}]; })));
        CHECK(dump_mentions(a + fl::transpose(b), "rows realigned") ==
              (profile.pocl && !profile.gpu && columns != 64));
    }
}

TEST_CASE_TEMPLATE("records of each length are written whole, up to a ragged end", T, std::uint8_t, float,
                   double) {
    const scoped_profile small(fl::detail::miniature(fl::detail::current_profile()));
    const auto values = scrambled(1003, 40);
    const fl::array<T> a = fl::cast<T>(values.upload());
    for (const int fields : {3, 6}) {
        std::vector<fl::expr<T>> parts;
        parts.reserve(fields);
        for (int field = 0; field < fields; ++field)
            parts.push_back(a + field);
        check(is(fl::stack(parts, 1), tabulate<T>({1003, fields}, [&](const dims& i) {
                     return static_cast<T>(values[i[0]] + i[1]);
                 })));
    }
}

// A driver takes minutes to build a few thousand branches.
TEST_CASE("a ragged end has a branch for each record, however many fields that has") {
    const scoped_profile small(fl::detail::miniature(fl::detail::current_profile()));
    const fl::array<float> a = fl::linspace<float>(0, 1, 15);
    const auto branches = [&](int fields, int step) {
        std::vector<fl::expr<float>> parts;
        parts.reserve(fields);
        for (int field = 0; field < fields; ++field)
            parts.push_back(a + field);
        fl::array<float> target = fl::zeros<float>({15, step * fields});
        return count_of(fl::dump(target(fl::slice(), fl::slice({}, {}, step)), fl::stack(parts, 1)), "if (");
    };
    CHECK(branches(60, 1) == branches(30, 1));
    if (!on_gpu()) // whose few lanes make few branches
        CHECK(branches(60, 2) == branches(30, 2));
}

TEST_CASE("a join that is reshaped is written as records, and read back in either direction") {
    const scoped_profile small(fl::detail::miniature(fl::detail::current_profile()));
    const auto values = scrambled(1006, 1000);
    const fl::array<int> a = values.upload();
    const auto woven =
        fl::ravel(fl::stack(fl::bundle(a(slice(-1, {}, -2)), a(slice(-2, {}, -2)) + a(slice({}, {}, 2))), 1));
    CHECK(!dump_mentions(woven, "magic"));
    check(is(woven, tabulate<int>(1006, [&](const dims& i) {
                 return values[1005 - i[0]] + (i[0] % 2 == 0 ? 0 : values[i[0] - 1]);
             })));
}

TEST_CASE("a fold loads several steps at once, and ends a row one by one") {
    const scoped_profile small(fl::detail::miniature(fl::detail::current_profile()));
    const auto hash = [](auto state, auto value) { return state * 31U + value; };
    for (const int length : {48, 53}) {
        const auto values = scrambled({20, length}, 1000);
        const auto backwards = fl::flip(
            fl::running_fold(fl::flip(fl::eval(fl::cast<unsigned>(values.upload())), 1), 7U, hash, 1), 1);
        CHECK(dump_mentions(backwards, "steps loaded at once") == on_gpu());
        check(is(backwards, tabulate<unsigned>({20, length}, [&](const dims& i) {
                     unsigned state = 7;
                     for (std::int64_t k = length - 1; k >= i[1]; --k)
                         state = hash(state, static_cast<unsigned>(values[{i[0], k}]));
                     return state;
                 })));
    }
}

TEST_CASE("stores that run across the loads are written whole") {
    const scoped_profile small(fl::detail::miniature(fl::detail::current_profile()));
    const auto a = counting({45, 2, 71});
    const auto steps = fl::transpose(a + fl::roll(a, 1, 2) + fl::roll(a, -1, 2));
    CHECK(dump_mentions(steps, "records exchanged") == on_gpu());
    check(is(steps, tabulate<int>({71, 2, 45}, [](const dims& i) {
                 return static_cast<int>((2 * i[2] + i[1]) * 3 * 71 + i[0] + (i[0] + 1) % 71 +
                                         (i[0] + 70) % 71);
             })));
}

TEST_CASE("a statement whose temporary dwarfs its arrays runs a slab at a time") {
    fl::detail::device_profile profile = fl::detail::current_profile();
    profile.cache_bytes = profile.gpu ? 20 << 10 : 400 << 10;
    profile.memory_bytes = 8 << 20;
    const scoped_profile little_memory(profile);
    const auto left = scrambled({5, 300, 16}, 4);
    const auto right = scrambled({5, 16, 300}, 4, 2);
    const fl::array<float> a = fl::cast<float>(left.upload()), b = fl::cast<float>(right.upload());
    const auto score = [&](const dims& i, int j) {
        int sum = 0;
        for (int k = 0; k < 16; ++k)
            sum += left[{i[0], i[1], k}] * right[{i[0], k, j}];
        return sum;
    };
    const auto scores = fl::matmul(a, b);
    fl::array<float> got;
    const cost spent = cost_of([&] { got = fl::matmul(scores - fl::max(scores, 2, fl::keepdims), a); });
    CHECK(spent.bytes < 5 * 300 * 300 * 4 / 2);
    check(is(got(whole, slice(290, {})), tabulate<float>({5, 10, 16}, [&](const dims& i) {
                 const dims at{i[0], i[1] + 290};
                 int top = 0;
                 int sum = 0;
                 for (int j = 0; j < 300; ++j)
                     top = std::max(top, score(at, j));
                 for (int j = 0; j < 300; ++j)
                     sum += (score(at, j) - top) * left[{i[0], j, i[2]}];
                 return static_cast<float>(sum);
             })));
}
