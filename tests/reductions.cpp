// The built-in reductions and running totals.
#include "support.hpp"

#include <climits>
#include <numeric>

using namespace support;

TEST_CASE("each reduction over everything") {
    const fl::array<int> a = {{3, -1, 0}, {4, -1, 4}};
    check_together(is(fl::sum(a), 9), is(fl::prod(a + 2), 360), is(fl::min(a), -1), is(fl::max(a), 4),
                   is(fl::argmin(a), 1), is(fl::argmax(a), 3), is(fl::any(a < 0), true),
                   is(fl::all(a), false), is(fl::count_nonzero(a), 5), is(fl::mean(a), 1.5),
                   is(fl::norm(a), std::sqrt(43.0)).within(1e-14), is(fl::var(a), 29.5 / 6).within(1e-14),
                   is(fl::std(a, fl::ddof(1)), std::sqrt(5.9)).within(1e-14));
}

TEST_CASE("the mean of integers does not wrap") {
    const fl::array<int> ints = {INT_MAX, INT_MAX - 1};
    const fl::array<std::uint32_t> words = {UINT32_MAX, UINT32_MAX - 1};
    const fl::array<int64_t> longs = {INT64_MAX, INT64_MAX};
    check_together(is(fl::mean(ints), INT_MAX - 0.5), is(fl::nanmean(words), UINT32_MAX - 0.5),
                   is(fl::mean(longs), 0x1p63), is(fl::isnan(fl::mean(ints(slice(0)))), true));
}

TEST_CASE("axes and keepdims") {
    const auto a = counting({2, 3, 2});
    check_together(is(fl::sum(a, 1), {2, 2}, {6, 9, 24, 27}), is(fl::sum(a, {0, -1}), {14, 22, 30}),
                   is(fl::max(a, {2, 1}, fl::keepdims), {2, 1, 1}, {5, 11}),
                   is(fl::min(a, fl::keepdims), {1, 1, 1}, {0}), is(fl::sum(a(0, 1), dims{}), {2, 3}),
                   is(fl::max(fl::sum(a, 0), 0), {14, 16}));
}

TEST_CASE("sums of bool and small integers have 64 bits") {
    constexpr int n = 70'000;
    check_together(is(fl::sum(fl::ones<bool>(n)), n),
                   is(fl::sum(fl::full<std::int8_t>(n, -128)), int64_t{-128} * n),
                   is(fl::sum(fl::full<std::uint32_t>(n, UINT32_MAX)), std::uint64_t{UINT32_MAX} * n));
}

TEST_CASE("NaN goes through min, max and argmin, and the nan- forms skip it") {
    const fl::array<float> a = {3, nan32, 1};
    const fl::array<float> only_nan = {nan32, nan32, nan32};
    check_together(is(fl::min(a), nan32), is(fl::max(a), nan32), is(fl::argmin(a), 1), is(fl::argmax(a), 1),
                   is(fl::nanargmin(a), 2), is(fl::nanargmax(a), 0), is(fl::argmin(only_nan), 0),
                   is(fl::nanmin(only_nan), nan32));
    check_together(is(fl::nanmin(a), 1), is(fl::nanmax(a), 3), is(fl::nansum(a), 4), is(fl::nanprod(a), 3),
                   is(fl::nanmean(a), 2).within(1e-6), is(fl::nanvar(a), 1).within(1e-6),
                   is(fl::nanmean(only_nan), nan32), is(fl::nancumsum(a), {3, 3, 4}));
}

TEST_CASE("the first index wins a tie, however the work is split") {
    std::vector<float> values(300'007, 1);
    for (const int position : {70'001, 70'016, 200'000, 300'006}) {
        values[position] = 2;
        values[position - 3] = 0;
    }
    const auto check_extremes = [&](int64_t lowest, int64_t highest) {
        const auto a = fl::from_host(values);
        check_together(is(fl::argmin(a), lowest), is(fl::argmax(a), highest));
    };
    check_extremes(69'998, 70'001);
    values[250'001] = values[299'000] = nan32;
    check_extremes(250'001, 250'001);
}

TEST_CASE("extremes of negated integers keep the sign") {
    const auto a = fl::eval(counting(1000) + 1);
    const auto far = fl::eval(a + 5000);
    check(is(fl::min(-a), -1000), is(fl::max(-a), -1), is(fl::max(fl::abs(a - 800)), 799),
          is(fl::sum(fl::minimum(fl::minimum(-a, far), far + 1)), -500'500),
          is(fl::sum(fl::maximum(fl::maximum(-a, -far), -far - 1)), -500'500));
}

TEST_CASE("a sum stops at the end of a short last part") {
    const scoped_profile small(miniature(fl::detail::current_profile()));
    const auto plenty = fl::eval(fl::ones<int64_t>(5000));
    for (const int n : {2053, 4099})
        check(is(fl::sum(plenty(slice(n))), n));
}

TEST_CASE("reductions of nothing") {
    const fl::array<float> nothing = fl::zeros<float>({0, 2});
    check_together(is(fl::sum(nothing), 0), is(fl::prod(nothing), 1), is(fl::any(nothing), false),
                   is(fl::all(nothing), true), is(fl::mean(nothing), nan32), is(fl::sum(nothing, 0), {0, 0}),
                   is(fl::max(nothing, 1), dims{0}, {}));
    CHECK_ERROR(fl::shape_error, fl::max(nothing), "max", "(0,2)");
    CHECK_ERROR(fl::shape_error, fl::argmin(nothing, 0), "argmin", "(0,2)");
}

TEST_CASE("sums along each axis of tall, wide and deep arrays") {
    for (const dims& shape : {dims{40'009, 3}, dims{3, 40'009}, dims{257, 521}, dims{37, 41, 43}}) {
        const auto numbers = scrambled(shape, 100);
        const auto a = numbers.upload();
        for (std::size_t axis = 0; axis < shape.size(); ++axis)
            check(is(fl::sum(a, axis, fl::keepdims), tabulate<int>(with(shape, axis, 1), [&](const dims& i) {
                         int total = 0;
                         for (int64_t k = 0; k < shape[axis]; ++k)
                             total += numbers[with(i, axis, k)];
                         return total;
                     })));
    }
}

TEST_CASE("floating sums are as accurate as pairwise summation") {
    // Pairwise summation errs by at most about log2(n) roundings. Adding these in order errs by 4%.
    constexpr int n = 1 << 22;
    constexpr double tolerance = 22 * 0x1p-24;
    const fl::array<float> tenths = fl::from_host(std::vector<float>(n, 0.1F));
    check(is(fl::sum(tenths), 0.1F * n).within(tolerance),
          is(fl::sum(fl::reshape(tenths, {-1, 2}), 0), {0.05F * n, 0.05F * n}).within(tolerance),
          is(fl::sum(fl::reshape(tenths, {2, -1}), 1), {0.05F * n, 0.05F * n}).within(tolerance));
}

TEST_CASE("a float sum of 2^28 values is within 4 ulp") {
    constexpr int n = 1 << 28;
    // Multiples of 2^-24, so that integers give the exact sum.
    const auto steps = fl::cast<unsigned>(fl::arange<int>(n)) * 2654435761U >> 8;
    const double exact = static_cast<double>(fl::item(fl::sum(steps))) * 0x1p-24;
    CHECK(std::abs(fl::item(fl::sum(fl::cast<float>(steps) * 0x1p-24F)) - exact) <= 4 * exact * 0x1p-24);
    // The number of cores decides how the sum is cut up.
    const fl::detail::device_profile usual = fl::detail::current_profile();
    for (const auto& profile : {tuned_for(usual, usual.gpu, 132), usual}) {
        const scoped_profile cores(profile);
        check(is(fl::sum(fl::full<float>(n, 0.1F)), 0.1F * 0x1p28F).within(4 * 0x1p-24));
    }
}

TEST_CASE("variance survives a large mean") {
    const fl::array<float> a = {10'000, 10'001, 10'002, 10'003};
    check(is(fl::var(a), 1.25).within(1e-6));
}

TEST_CASE("floating results repeat from run to run") {
    const fl::array<float> a = fl::random::uniform<float>(1'000'003, 1) - 0.5;
    const float total = fl::item(fl::sum(a));
    const std::vector<float> running = fl::to_vector(fl::cumsum(a));
    for (int run = 0; run < 5; ++run) {
        CHECK(fl::item(fl::sum(a)) == total);
        CHECK(fl::to_vector(fl::cumsum(a)) == running);
    }
}

TEST_CASE("cumsum and cumprod") {
    const fl::array<std::int8_t> m = {{100, 2, 3}, {100, 5, 6}};
    check_together(is(fl::cumsum(m), {100, 102, 105, 205, 210, 216}),
                   is(fl::cumsum(m, 0), {2, 3}, {100, 2, 3, 200, 7, 9}),
                   is(fl::cumprod(m, -1), {2, 3}, {100, 200, 600, 100, 500, 3000}),
                   is(fl::cumsum(fl::array<int>()), dims{0}, {}));

    const auto numbers = scrambled(1'000'003, 10);
    table<int> expected = numbers;
    std::partial_sum(numbers.values.begin(), numbers.values.end(), expected.values.begin());
    check(is(fl::cumsum(numbers.upload()), expected));
}

TEST_CASE("a long scan feeds another scan and a reduction") {
    // On a GPU the second length, a multiple of the vector's, is scanned in one pass.
    for (const int length : {300'001, 300'000}) {
        const auto numbers = scrambled(length, 10);
        table<int64_t> twice{length, {numbers.values.begin(), numbers.values.end()}};
        for (int pass = 0; pass < 2; ++pass)
            std::partial_sum(twice.values.begin(), twice.values.end(), twice.values.begin());
        const auto once = fl::cumsum(numbers.upload());
        check(is(fl::cumsum(once), twice), is(fl::sum(once), twice.values.back()));
    }
}

TEST_CASE("a long scan is read by two kernels, at two rows, and broadcast") {
    constexpr int n = 1 << 18;
    const auto running = fl::cumsum(fl::ones<int64_t>({2, n}) + counting<int64_t>({2, 1}), 1);
    const auto steps = fl::arange<int64_t>(1, n + 1);
    CHECK(fl::item(fl::all(fl::eval(running + fl::flip(running, 0)) == 3 * steps)));
    const auto [once, thrice] = fl::eval(fl::bundle(running, running + fl::zeros<int64_t>({3, 1, 1})));
    CHECK(fl::item(fl::all(once(1) == 2 * steps) & fl::all(thrice == once)));
}

TEST_CASE("a short reduction is hoisted out of a scan down long columns") {
    const fl::array<int> few = {1, 2, 3};
    const auto columns = fl::eval(fl::cumsum(fl::eval(fl::ones<int>({512, 512})), 0) + fl::sum(few));
    CHECK(fl::item(fl::all(columns == fl::arange<int>(7, 519)(whole, fl::newaxis))));
}
