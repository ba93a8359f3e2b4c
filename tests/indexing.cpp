// take, put, the scatters and masks.
#include "support.hpp"

using namespace support;

TEST_CASE("take") {
    const fl::array<int> a = {10, 20, 30, 40};
    const fl::array<int> m = {{1, 2, 3}, {4, 5, 6}};
    const fl::array<int> square = {{2, 0}, {-1, 1}};
    const auto positions = counting(4);
    check_together(is(fl::take(a, fl::arange<int>(4)(slice(2, {}))), {30, 40}),
                   is(fl::take(a, positions(slice(2, {}))), {30, 40}),
                   is(fl::take(a, positions(slice({}, {}, -2))), {40, 20}),
                   is(fl::take(a * 2, {-1, -4}), {80, 20}), is(fl::take(fl::transpose(m), {1, 2}), {4, 2}),
                   is(fl::take(m, 1, -1), {2, 5}), is(fl::take(a, fl::take(square, {0, 3})), {30, 20}));
    check_together(is(fl::take(a, square), {2, 2}, {30, 10, 40, 20}),
                   is(fl::take(m, {2, 0}, 1), {2, 2}, {3, 1, 6, 4}),
                   is(fl::take_along_axis(m, square, 1), {2, 2}, {3, 1, 6, 5}),
                   is(fl::take(m, square, 1), {2, 2, 2}, {3, 1, 3, 2, 6, 4, 6, 5}),
                   is(fl::take(a, fl::array<int>()), dims{0}, {}));
}

TEST_CASE("take_along_axis undoes argmax") {
    const fl::array<float> m = {{1, 9, 3}, {8, 5, 6}};
    check(is(fl::take_along_axis(m, fl::argmax(m, 1, fl::keepdims), 1), {2, 1}, {9, 8}));
}

TEST_CASE_TEMPLATE("indices sliced along each axis of a 4-D array, in a table along each axis", I,
                   std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t,
                   std::uint32_t, std::uint64_t) {
    constexpr int entries = 7;
    const auto numbers = scrambled({5, 5, 5, 5}, entries);
    const auto positions =
        tabulate<I>(numbers.shape, [&](const dims& i) { return static_cast<I>(numbers[i]); }).upload();
    const dims through{1, 2, 3, 4};
    const std::vector<fl::view<const I>> lines{positions(whole, 2, 3, 4), positions(1, whole, 3, 4),
                                               positions(1, 2, whole, 4), positions(1, 2, 3, whole)};

    // The sixteen results are stacked, so that they cost one build.
    const dims cube{entries, entries, entries, entries};
    const auto values = counting(cube);
    std::vector<fl::expr<int>> results;
    for (const auto& line : lines)
        for (const int axis : {0, 1, 2, 3}) {
            const auto along = [&](int i) { return i == axis ? whole : slice(i, i + 1); };
            const auto taken = fl::take(values(along(0), along(1), along(2), along(3)), line, axis);
            CHECK(taken.shape() == with({1, 1, 1, 1}, axis, 5));
            results.push_back(fl::ravel(taken));
        }
    check(is(fl::stack(results), tabulate<int>({16, 5}, [&](const dims& i) {
                 return flat(with({0, 1, 2, 3}, i[0] % 4, numbers[with(through, i[0] / 4, i[1])]), cube);
             })));
}

TEST_CASE("take and put along each axis of a full 4-D array") {
    const dims shape{4, 5, 6, 7};
    const auto a = counting(shape);
    const fl::array<int> picks = {3, 0, 3};
    for (const int axis : {0, 1, 2, 3}) {
        const auto taken = fl::take(a, picks, axis);
        check_together(is(taken, tabulate<int>(with(shape, axis, 3),
                                               [&](const dims& i) {
                                                   return flat(with(i, axis, i[axis] == 1 ? 0 : 3), shape);
                                               })),
                       is(fl::put(a, picks, -taken, axis - 4), tabulate<int>(shape, [&](const dims& i) {
                              return i[axis] == 0 || i[axis] == 3 ? -flat(i, shape) : flat(i, shape);
                          })));
    }
}

TEST_CASE("put broadcasts one value, and cycles several only when told to") {
    const auto zeros = fl::zeros<int>(4);
    check(is(fl::put(zeros, {3, 1}, {48}), {0, 48, 0, 48}), is(fl::put(zeros, {0, 2}, {7}), {7, 0, 7, 0}),
          is(fl::put(zeros, {-1, 0}, 5), {5, 0, 0, 5}), is(fl::put(zeros, {2, 1}, {8, 9}), {0, 9, 8, 0}),
          is(fl::put(zeros, {1, 2, 3}, {48, 32}, fl::repeat_values), {0, 48, 32, 48}),
          is(fl::put(zeros, {2, 3, 1}, {48, 32}, fl::repeat_values), {0, 48, 48, 32}),
          is(fl::put(zeros, fl::array<int>(), 1), {0, 0, 0, 0}));
    CHECK_ERROR(fl::shape_error, fl::put(zeros, {1, 2, 3}, {48, 32}), "put", "(3,)", "(2,)", "repeat_values");
    CHECK_ERROR(fl::shape_error, fl::put(zeros, {1}, {48, 32}), "put", "(1,)", "(2,)");
    CHECK_ERROR(fl::shape_error, fl::put(zeros, {1}, fl::array<int>(), fl::repeat_values), "put");
}

TEST_CASE("put is pure, and composes") {
    const auto a = counting(6);
    const auto patched = fl::put(a, a(slice(1, {}, 2)) - 1, a(slice({}, {}, -2)) * 10);
    check_together(is(patched + 1, {51, 2, 31, 4, 11, 6}), is(fl::sum(patched), 99),
                   is(fl::put(patched, {0}, -1), {-1, 1, 30, 3, 10, 5}));
    check(is(a, {0, 1, 2, 3, 4, 5}));
}

TEST_CASE("flat indices count through a view in its own order") {
    fl::array<int> m = counting({2, 3});
    fl::transpose(m) = fl::put(fl::transpose(m), {1, 4}, {-1, -2});
    check(is(m, {2, 3}, {0, 1, -2, -1, 4, 5}));
}

TEST_CASE("put along an axis, and put_along_axis") {
    const auto m = counting({2, 3});
    const fl::array<int> columns = {{2}, {0}};
    check(is(fl::put(m, {2, 0}, {-1, -2}, 1), {2, 3}, {-2, 1, -1, -2, 4, -1}),
          is(fl::put_along_axis(m, columns, columns + 10, 1), {2, 3}, {0, 1, 12, 10, 4, 5}));
}

TEST_CASE("a = put(a, ...) costs only the indices") {
    fl::array<float> a = counting<float>(1 << 20);
    const fl::array<int> positions = {5, 1 << 19, 5};
    const fl::array<float> values = {-1, -2, -3};
    CHECK(cost_of([&] { a = fl::put(a, positions, values); }).bytes < 1 << 16);
    const std::vector<float> result = fl::to_vector(a);
    CHECK(result[4] == 4);
    CHECK(result[5] == -3);
    CHECK(result[1 << 19] == -2);
}

TEST_CASE("the last duplicate wins") {
    for (const int slots : {13, 50'021}) {
        const auto positions = scrambled(200'003, slots);
        table<int> expected{slots, std::vector<int>(slots, -1)};
        for (int i = 0; i < positions.shape[0]; ++i)
            expected.values[positions.values[i]] = i;
        check(is(fl::put(fl::full<int>(slots, -1), positions.upload(), fl::arange<int>(positions.shape[0])),
                 expected));
    }
}

TEST_CASE("several arrays put through one index list are one launch") {
    fl::array<int> a = {1, 2, 3, 4};
    fl::array<float> b = {5, 6, 7, 8};
    const fl::array<int> positions = {3, 0};
    const fl::array<int> values = {-1, -2};
    CHECK(cost_of([&] {
              fl::tie(a, b) = fl::bundle(fl::put(a, positions, values), fl::put(b, positions, values * 0.5));
          }).launches == 1);
    check(is(a, {-2, 2, 3, -1}), is(b, {-1, 6, 7, -0.5}));
}

TEST_CASE("unique indices make a large put one launch") {
    constexpr int n = 100'003;
    fl::array<int> a = counting(n);
    const auto positions = counting(n);
    const cost spent = cost_of([&] { a = fl::put(a, positions(reversed), positions, fl::unique_indices); });
    CHECK(spent.launches == 1);
    CHECK(spent.bytes == 0);
    check(is(a, tabulate<int64_t>(n, [](const dims& i) { return n - 1 - i[0]; })));
}

TEST_CASE("scatters count every duplicate") {
    const fl::array<float> a = {5, 5, 5};
    const fl::array<int> positions = {1, 2, 1};
    check(is(fl::scatter_add(fl::zeros<int>(3), positions, 1), {0, 2, 1}),
          is(fl::scatter_min(a, positions, {-1, 9, 3}), {5, -1, 5}),
          is(fl::scatter_max(a, positions, {nan32, 9, 7}), {5, nan32, 9}),
          is(fl::scatter_add(counting({2, 3}), positions, 10, 1), {2, 3}, {0, 21, 12, 3, 24, 15}));
}

TEST_CASE_TEMPLATE("scatter_add under contention", T, std::uint8_t, int64_t, float, double) {
    for (const int bins : {5, 70'001}) {
        const auto positions = scrambled(200'003, bins);
        const auto weights = scrambled(positions.shape, 4, 2);
        table<T> expected{bins, std::vector<T>(bins, 1)};
        for (std::size_t i = 0; i < positions.values.size(); ++i)
            expected.values[positions.values[i]] += static_cast<T>(weights.values[i]);
        check(is(fl::scatter_add(fl::ones<T>(bins), positions.upload(), fl::cast<T>(weights.upload())),
                 expected));
    }
}

TEST_CASE("scatter_add keeps subnormals in its target, its updates and its sums") {
    if (!fl::detail::current_profile().keeps_subnormals)
        return;
    constexpr int bins = 70'001;
    constexpr float tiny = 0x1p-140F;
    const std::pair<float, float> starts_and_updates[]{{tiny, 0}, {0, tiny}, {0x1p-126F, -tiny}};
    const auto positions = scrambled(200'003, bins);
    for (const auto& [start, update] : starts_and_updates) {
        table<float> expected{bins, std::vector<float>(bins, start)};
        for (const auto position : positions.values)
            expected.values[position] += update;
        check(is(fl::scatter_add(fl::full<float>(bins, start), positions.upload(), update), expected));
    }
}

TEST_CASE("a mask chooses elements and is never read as indices") {
    fl::array<int> a = {1, 5, 2, 4, 3};
    check(is(a[a > 2], {5, 4, 3}), is(fl::compress(a, a > 9), dims{0}, {}));
    a[a > 9] = -1;
    check(is(a, {1, 5, 2, 4, 3}));
    a[a > 2] = 0;
    check(is(a, {1, 0, 2, 0, 0}));
    a[a == 0] = fl::arange<int>(7, 10);
    check(is(a, {1, 7, 2, 8, 9}));
    a[a > 7] += 10;
    check(is(a, {1, 7, 2, 18, 19}));
    CHECK_ERROR(fl::shape_error, a[a > 2] = fl::arange<int>(2), "3", "2");
}

TEST_CASE("what a mask chose goes back under it without being packed") {
    const auto rows = counting({3, 2});
    const fl::array<bool> outer = {true, false, true}, upper = {true, true, false};
    const auto assigned = [&](const fl::expr<bool>& mask, const fl::expr<int>& values, bool packs) {
        fl::array<int> a = fl::zeros_like(rows);
        fl::sync();
        a[mask] = values;
        CHECK((fl::dump().find("scatter") != std::string::npos) == packs);
        return fl::to_vector(a);
    };
    using list = std::vector<int>;
    const auto odd = [&] { return rows % 2 == 1; };
    CHECK(assigned(odd(), 10 * rows[odd()] + (rows + 1)[odd()], false) == list{0, 12, 0, 34, 0, 56});
    CHECK(assigned(outer, rows[outer] * rows(1) + rows[outer](whole, 1, fl::newaxis), false) ==
          list{1, 4, 0, 0, 13, 20});
    CHECK(assigned(outer, rows(whole, 1)[outer](whole, fl::newaxis), false) == list{1, 1, 0, 0, 5, 5});

    CHECK(assigned(odd(), rows[rows % 2 == 0], true) == list{0, 0, 0, 2, 0, 4});
    CHECK(assigned(outer, rows[upper], true) == list{0, 1, 0, 0, 2, 3});
    CHECK(assigned(odd(), rows[odd()](reversed), true) == list{0, 5, 0, 3, 0, 1});
    CHECK(assigned(outer, fl::transpose(rows[outer]), true) == list{0, 4, 0, 0, 1, 5});
    CHECK(assigned(odd(), rows[odd()] + fl::arange<int>(3), true) == list{0, 1, 0, 4, 0, 7});

    fl::array<int> a = rows;
    fl::array<bool> mask = outer;
    const auto earlier = rows[mask];
    mask = upper;
    CHECK_ERROR(fl::stale_error, a[mask] = earlier, "written after");
}

TEST_CASE("what a mask chose is reduced without being packed") {
    const fl::array<float> x = {{-1, 4}, {nan32, inf32}, {-3, 2}};
    const fl::array<bool> outer = {true, false, true};
    const auto chosen = x[fl::isfinite(x)];
    const auto spread = fl::max(fl::abs(chosen - fl::mean(chosen)));
    CHECK(!dump_mentions(spread, "scatter"));
    CHECK(!dump_mentions(fl::sum(x[outer], 0), "scatter"));
    check_together(is(spread, 3.5F), is(fl::var(chosen), 7.25F), is(fl::prod(chosen), 24.0F),
                   is(fl::max(x[x < 0]), -1.0F), is(fl::nanmin(x[fl::isnan(x)]), nan32),
                   is(fl::all(chosen < 5), true), is(fl::any(chosen > 5), false), is(fl::argmin(chosen), 2),
                   is(fl::sum(x[outer], 0), {-4, 6}), is(fl::sum(x[outer], 1), {3, -1}),
                   is(fl::sum(x[x < 0] * x[x > 0 && x < 5]), -10.0F));
    CHECK(dump_mentions(fl::sum(counting({40, 40})[fl::arange<int>(40) < 2]), "scatter"));
}

TEST_CASE("a snippet sees only what a mask chose") {
    const fl::snippet<int(int)> halvings("halvings", {"x"},
                                         "int n = 0; for (; x != 1; x /= 2) ++n; return n;");
    fl::array<int> a = {8, 0, 4};
    check(is(fl::sum(halvings(a[a > 0])), 5));
    a[a > 0] = halvings(a[a > 0]);
    check(is(a, {3, 0, 2}));
}

TEST_CASE("compress and nonzero in two dimensions") {
    const fl::array<int> m = {{0, 7, 0}, {8, 0, 9}};
    const fl::array<bool> rows = {false, true};
    const auto coordinates = fl::nonzero(m);
    REQUIRE(coordinates.size() == 2);
    check_together(is(coordinates[0], {0, 1, 1}), is(coordinates[1], {1, 0, 2}),
                   is(fl::flatnonzero(m), {1, 3, 5}), is(fl::argwhere(m), {3, 2}, {0, 1, 1, 0, 1, 2}),
                   is(fl::compress(m, rows), {1, 3}, {8, 0, 9}),
                   is(fl::compress(fl::transpose(m), fl::transpose(m) > 0), {8, 7, 9}));
}

TEST_CASE("compress keeps the order of a large array") {
    const auto numbers = scrambled(300'007, 1000);
    std::vector<int> expected;
    for (const int number : numbers.values)
        if (number % 3 == 0)
            expected.push_back(number * 2);
    const auto a = numbers.upload();
    check(is(fl::compress(a, a % 3 == 0) * 2, expected.size(), expected));
}

TEST_CASE("the position of a number among NaNs alone is an error, unless select passes it over") {
    const fl::array<float> f = {10, 20, 30};
    const fl::array<float> m = {{1, 5, nan32}, {nan32, nan32, nan32}};
    CHECK_ERROR(fl::index_error, fl::item(fl::take(f, fl::nanargmax(m(1)))), "nanargmax", "NaN");
    CHECK_ERROR(fl::index_error, fl::to_vector(fl::nanargmin(m, 1)), "nanargmin", "result 1");
    check(is(fl::select(fl::all(fl::isnan(m), 1), 0, fl::take(f, fl::nanargmax(m, 1))), {20, 0}));
}

TEST_CASE("a coordinate does not count from the end") {
    const fl::array<int> points = {{1, 2}, {1, -2}};
    const auto places = fl::ravel_multi_index(points, {2, 3});
    CHECK_ERROR(fl::index_error, fl::to_vector(places), "ravel_multi_index", "-2");
    check(is(fl::select(fl::all(points >= 0, 1), places, -7), {5, -7}));
}
