// Statements that compute in double, named or not, on a device that has none.
#include "support.hpp"

#include <fusel/linalg.hpp>
#include <fusel/npy.hpp>

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

using namespace support;

TEST_CASE("floats and integers meet in double, with NumPy's types") {
    REQUIRE(!has_double());
    const fl::array<float> x = {-1, 0.5, 2.5, 4};
    const fl::array<int> k = {1, 2, 16'777'217, -5};
    static_assert(std::same_as<fl::value_t<decltype(fl::mean(k))>, double>);
    check_together(is(fl::linspace<float>(0, 1, 4), {0, 1.0F / 3, 2.0F / 3, 1}),
                   is(fl::mean(k), 4'194'303.75), is(fl::mean(x > 0), 0.75),
                   is(k * x, {-1, 1, 41'943'042.5, -20}), is(k < 1.5, {true, false, false, true}),
                   is(fl::sum(x) / fl::count_nonzero(x), 1.5),
                   is(fl::select(x > 0, 1.0, 0.0) * x, {-0.0, 0.5, 2.5, 4}));
    check_together(is(fl::searchsorted(x, 2.5), int64_t{2}), is(fl::cov(x), 14.5 / 3).within(1e-15),
                   is(fl::interp(x, fl::array<float>{0, 4}, fl::array<float>{1, 9}), {1, 2, 6, 9}),
                   is(fl::quantile(x, fl::array<float>{0.5, 1}), {1.5, 4}));
    check(is(fl::histogram(x, 2, {0, 4}), {1, 2}),
          is(fl::bincount(fl::array<int>{1, 0, 1, 3}, x), {0.5, 1.5, 0, 4}),
          is(fl::sort(fl::random::choice(4, 2, 7, false, fl::array<float>{0, 0.5, 0, 0.5})), {1, 3}));
}

TEST_CASE("an array of double is copied, cast and loaded") {
    const fl::array<double> d = {0.1, -1e-300, 3};
    const fl::array<double> copy = d;
    const std::filesystem::path path = "no double " + std::to_string(getpid()) + ".npy";
    fl::save(path, d);
    check(is(copy, {0.1, -1e-300, 3}), is(fl::cast<float>(d), {0.1F, 0, 3}),
          is(fl::load<float>(path), {0.1F, 0, 3}));
    std::filesystem::remove(path);
}

TEST_CASE("strict math divides floats") {
    fl::detail::device_profile profile = fl::detail::current_profile();
    profile.rounds_division = false;
    const scoped_profile limited(profile);
    fl::set_strict_math(true);
    check(is(fl::array<float>{1, 5, 7} / 3, {1.0F / 3, 5.0F / 3, 7.0F / 3}));
    fl::set_strict_math(false);
}

TEST_CASE("doubles are reduced, scanned, sorted, scattered and multiplied") {
    const scoped_profile small(fl::detail::miniature(fl::detail::current_profile()));
    // Every sum of these is exact in double, and none in float.
    constexpr int count = 40 * 40;
    const table<int> keys = scrambled(count, 7);
    const auto values =
        tabulate<double>(count, [&](const dims& i) { return keys[i] - 3 + 0x1p-30 * flat(i, count); });
    table<double> running = values, sorted = values, bins{7, std::vector<double>(7)};
    std::partial_sum(values.values.begin(), values.values.end(), running.values.begin());
    std::ranges::sort(sorted.values);
    for (int i = 0; i < count; ++i)
        bins.values[keys[i]] += values[i];
    const auto product = tabulate<double>({40, 40}, [&](const dims& at) {
        double sum = 0;
        for (int64_t k = 0; k < 40; ++k)
            sum += values[40 * at[0] + k] * keys[40 * k + at[1]];
        return sum;
    });

    const fl::array<double> d = values.upload();
    const fl::array<int> k = keys.upload();
    check_together(is(fl::sum(d), running.values.back()), is(fl::min(d), sorted.values.front()),
                   is(fl::cumsum(d), running), is(fl::scatter_add(fl::zeros<double>(7), k, d), bins),
                   is(fl::matmul(fl::reshape(d, {40, 40}), fl::reshape(k, {40, 40})), product));
    check(is(fl::sort(d), sorted));
}

TEST_CASE("a loop in double has the host's bits") {
    std::vector<double> u{0.1, 0.7, 0.2, 0.9, 0.4};
    fl::array<double> v = fl::from_host(u);
    for (int step = 0; step < 200; ++step) {
        v = (v + fl::roll(v, 1)) / 2.01;
        const std::vector<double> old = u;
        for (std::size_t i = 0; i < u.size(); ++i)
            u[i] = (old[i] + old[(i + 4) % 5]) / 2.01;
    }
    CHECK(fl::to_vector(v) == u);
}

TEST_CASE("a gradient of floats may pass through double") {
    const fl::array<int> k = {3, 0};
    const auto loss = [&](fl::array<float>& x) { return fl::mean(fl::square(k * x)); };
    check(is(fl::grad(loss, fl::array<float>{0.5, 2}), {4.5, 0}));
}

TEST_CASE("a function that needs double names itself and its line") {
    const fl::array<int> k = {1, 2, 3, 4};
    fl::array<double> d = {1, 2, 3, 4};
    const std::string line = "statements.cpp:" + std::to_string(__LINE__ + 1);
    CHECK_ERROR(fl::device_error, d = fl::exp(k) + 1, "exp: needs double", line);
    CHECK_ERROR(fl::device_error, fl::item(fl::sum(fl::sin(d))), "sin: needs double", "statements.cpp:");
    CHECK_ERROR(fl::device_error, fl::to_vector(fl::pow(d, 0.3)), "pow: needs double", "statements.cpp:");
    CHECK_ERROR(fl::device_error, d = fl::random::normal<double>(4, 1), "random::normal: needs double");
    const fl::snippet<double(double)> twice("twice", {"x"}, "return 2 * x;");
    CHECK_ERROR(fl::device_error, d = twice(d), "snippet 'twice': needs double", "statements.cpp:");
    if (HAS_VKFFT)
        CHECK_ERROR(fl::device_error, fl::fft(k), "fft: needs double", "statements.cpp:");
    CHECK_ERROR(fl::device_error, fl::linalg::inv(fl::exp(fl::eye<int>(9))), "exp: needs", "statements.cpp:");
    CHECK_ERROR(fl::device_error, fl::dump(fl::exp(k)), "exp: needs double", "cast<float>");
    check(is(d, {1, 2, 3, 4}));
}
