// sort, argsort, searchsorted and unique. tests/numpy has every element type.
#include "support.hpp"

#include <fusel/sorting.hpp>

#include <algorithm>
#include <numeric>
#include <random>

using namespace support;

namespace {

const auto nan_last = [](auto a, auto b) { return a < b || (std::isnan(b) && !std::isnan(a)); };

template <class T>
table<int64_t> stable_order(const table<T>& a) {
    const int64_t length = a.shape[a.shape.size() - 1];
    table<int64_t> order{a.shape, std::vector<int64_t>(a.values.size())};
    for (int64_t first = 0; first < std::ssize(a.values); first += length) {
        const auto row = order.values.begin() + first;
        std::iota(row, row + length, 0);
        std::stable_sort(row, row + length, [&](int64_t i, int64_t j) {
            return nan_last(a.values[first + i], a.values[first + j]);
        });
    }
    return order;
}

template <class T>
table<T> sorted_on_host(table<T> a) {
    const int64_t length = a.shape[a.shape.size() - 1];
    for (auto row = a.values.begin(); row != a.values.end(); row += length)
        std::sort(row, row + length, nan_last);
    return a;
}

enum class spread : std::uint8_t { even, any_bits, few_values, nested, descending, mostly_zero };

/// Each spread takes another way through the bins of a CPU's sort.
template <class T>
table<T> spread_out(spread how, const dims& shape) {
    std::mt19937_64 random(static_cast<unsigned>(how));
    const std::vector<T> special{nan32, -nan32, inf32, -inf32, 0, -T{0}, 1, -1};
    using bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    table<T> result{shape, std::vector<T>(fl::detail::element_count(shape))};
    T falling = 1000;
    std::ranges::generate(result.values, [&]() -> T {
        const auto word = static_cast<bits>(random());
        switch (how) {
        case spread::even: return static_cast<T>(word % 200000) / 7 - 10000;
        case spread::any_bits: return std::bit_cast<T>(word);
        case spread::few_values: return special[word % special.size()];
        case spread::nested: return std::bit_cast<T>(word >> (1 + random() % (8 * sizeof(T) - 1)));
        case spread::descending: return --falling;
        case spread::mostly_zero: return word % 1000 == 0 ? static_cast<T>(word % 77) - 30 : 0;
        }
        return 0;
    });
    return result;
}

} // namespace

TEST_CASE("rows of every length and spread are sorted, and equal elements keep their order") {
    const auto check_rows = [](spread how, const dims& shape) {
        INFO("shape ", shape, ", spread ", static_cast<int>(how));
        const auto narrow = spread_out<float>(how, shape);
        const auto wide = spread_out<double>(how, shape);
        check(is(fl::sort(narrow.upload()), sorted_on_host(narrow)),
              is(fl::argsort(wide.upload()), stable_order(wide)));
    };
    for (int how = 0; how <= static_cast<int>(spread::mostly_zero); ++how)
        for (const dims& shape : {dims(70, 33), dims(3, 1000), dims(50001)})
            check_rows(static_cast<spread>(how), shape);
    // Either side of where a schedule changes its way.
    for (const dims& shape : {dims(1), dims(5, 1), dims(1500, 3), dims(9, 32), dims(2048), dims(17, 2049),
                              dims(8192), dims(2, 8193)})
        check_rows(spread::any_bits, shape);
}

TEST_CASE("long rows of narrow integers") {
    const auto values = scrambled({2, 9000}, 65536);
    const table<std::int16_t> shorts{values.shape, {values.values.begin(), values.values.end()}};
    check(is(fl::argsort(shorts.upload()), stable_order(shorts)));
}

TEST_CASE("a sort keeps the bits of zeros and NaNs") {
    const std::vector<float> sorted =
        fl::to_vector(fl::sort(fl::array<float>{0.0f, -nan32, 1, -0.0f, -inf32}));
    CHECK(std::signbit(sorted[1]));
    CHECK(!std::signbit(sorted[2]));
    CHECK(std::bit_cast<unsigned>(sorted[4]) == std::bit_cast<unsigned>(-nan32));
}

TEST_CASE("a sort reads views and expressions, along any axis") {
    fl::array<float> m = {{3, 9, 2}, {7, 1, 8}};
    check(is(fl::sort(m, 0), {2, 3}, {3, 1, 2, 7, 9, 8}), is(fl::sort(m(1)), {1, 7, 8}),
          is(fl::sort(-m(0, reversed)), {-9, -3, -2}),
          is(fl::sort(fl::zeros<float>({0, 4})), {0, 4}, std::vector<float>()));
    const cost spent = cost_of([&] { m = fl::sort(m); });
    CHECK(spent.launches == 1);
    CHECK(spent.programs == 0);
    check(is(m, {2, 3}, {2, 3, 9, 1, 7, 8}));
}

TEST_CASE("a sort gives an array, and a lazy one an expression") {
    fl::array<float> a = {3, 1, 2};
    auto now = fl::sort(a);
    fl::expr<float> later = a;
    CHECK(cost_of([&] { later = fl::lazy::sort(a); }).launches == 0);
    check(is(later, {1, 2, 3}));
    a(0) = 0;
    now(0) = 7;
    check(is(now, {7, 2, 3}));
    CHECK_ERROR(fl::stale_error, fl::eval(later), "written after");
}

TEST_CASE("a lazy sort is one step of its statement's plan") {
    fl::array<float> a = {3, 1, 2, 0};
    fl::array<float> b = fl::zeros<float>(4);
    const auto into_b = cost_of([&] { b = fl::lazy::sort(a); });
    CHECK(into_b.launches == 1);
    CHECK(into_b.bytes == 0);
    check(is(b, {0, 1, 2, 3}));

    const auto spans = [&](float scale) { // sorts once, though it reads the result twice
        const auto sorted = fl::lazy::sort(a * scale);
        return sorted - sorted(reversed);
    };
    check_mentions(fl::dump(spans(2)), {"Plan: 3 launches", "a sort reads whole rows", "// sort of float32"});
    check(is(spans(2), {-6, -2, 2, 6}));
    const cost again = cost_of([&] { b = spans(-1); });
    CHECK(again.launches == 3);
    CHECK(again.programs == 0);
    check(is(b, {-3, -1, 1, 3}));
}

TEST_CASE("a lazy sort reads before its statement writes") {
    fl::array<float> a = {3, 1, 2, 0};
    fl::array<float> b = {4, 6, 5, 7};
    fl::tie(a, b) = fl::bundle(fl::lazy::sort(b), a);
    check(is(a, {4, 5, 6, 7}), is(b, {3, 1, 2, 0}));
    b(slice(3)) = fl::lazy::sort(b(slice(1, 4)));
    check(is(b, {0, 1, 2, 0}));
    a(inner) = fl::lazy::sort(b(slice(2, 4)));
    check(is(a, {4, 0, 2, 7}));
    const fl::view<float> first = a(0);
    CHECK(cost_of([&] { a = fl::lazy::sort(a); }).launches == 1);
    check(is(a, {0, 2, 4, 7}), is(first, 0));
}

TEST_CASE("lazy sorts nest, and feed reductions and branches") {
    const fl::array<float> a = {3, 1, 2, 0};
    const auto ranks = fl::lazy::argsort(fl::lazy::argsort(a));
    check_together(is(ranks, {3, 1, 2, 0}), is(fl::sum(fl::lazy::sort(a - fl::max(a))(slice(2))), -5));
    // The sort needs every element, whichever the branch takes.
    const fl::array<int> indices = {0, 9, 1, 2};
    CHECK_ERROR(fl::index_error, fl::to_vector(fl::select(a > 2, fl::lazy::sort(fl::take(a, indices)), 0)),
                "9");
}

TEST_CASE("what cannot be sorted is refused") {
    fl::array<float> a = {2, 1};
    CHECK_ERROR(fl::shape_error, fl::sort(a, 1), "sort", "axis 1");
    CHECK_ERROR(fl::shape_error, fl::argsort(fl::zeros<float>(3'000'000'000)), "argsort", "limit");
    CHECK_ERROR(fl::shape_error, fl::searchsorted(fl::zeros<float>({2, 2}), a), "searchsorted", "(2,2)");
    const fl::expr<float> before = a;
    a = fl::sort(a)(whole);
    CHECK_ERROR(fl::stale_error, fl::sort(before), "written after");
}

TEST_CASE("searchsorted finds both sides, and fuses") {
    const auto sorted = sorted_on_host(spread_out<float>(spread::few_values, 37));
    const auto wanted = spread_out<float>(spread::few_values, {5, 8});
    const auto& list = sorted.values;
    const auto equals = tabulate<int64_t>(wanted.shape, [&](const dims& i) {
        return std::ssize(std::ranges::equal_range(list, wanted[i], nan_last));
    });
    const auto before = tabulate<int64_t>(wanted.shape, [&](const dims& i) {
        return std::ranges::lower_bound(list, wanted[i], nan_last) - list.begin();
    });
    const fl::array<float> a = sorted.upload();
    const fl::array<float> v = wanted.upload();
    const auto left = fl::searchsorted(a, v);
    const auto right = fl::searchsorted(a, v, fl::search_side::right);
    CHECK(cost_of([&] { check_together(is(left, before), is(right - left, equals)); }).launches == 1);
}

TEST_CASE("unique values, with their counts and their inverse") {
    const fl::array<double> a = {{4, nan32, 1}, {4, -2, nan32}};
    const auto [values, counts] = fl::unique_counts(fl::cast<float>(a));
    check_together(is(fl::unique(fl::cast<float>(a)), {-2, 1, 4, nan32}),
                   is(values, {-2, 1, 4, nan32, nan32}), is(counts, {1, 1, 2, 1, 1}),
                   is(std::get<1>(fl::unique_inverse(a)), {2, 3}, {2, 3, 1, 2, 0, 4}));
}

TEST_CASE("a small sort takes every kernel, for Oclgrind" * doctest::skip()) {
    const scoped_profile small(miniature(fl::detail::current_profile()));
    for (const dims& shape : {dims(3, 70), dims(fl::detail::current_profile().gpu ? 2100 : 8300)}) {
        const auto values = spread_out<float>(spread::mostly_zero, shape);
        check(is(fl::argsort(values.upload()), stable_order(values)));
    }
}
