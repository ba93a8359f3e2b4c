#include "trials.hpp"

#include "../bench/timing.hpp"
#include "ir/profile.hpp"
#include "ir/shapes.hpp"
#include "measure.hpp"

#include <fusel/fusel.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <random>

namespace fusel::detail::tool {
namespace {

namespace fl = fusel;

/// Enough for the schedules of large arrays, and no multiple of a vector's width.
constexpr int trial_length = 1'000'003;
constexpr int trial_side = 1001;

template <class T = double>
std::vector<T> listed(int count, const std::invocable<int> auto& element) {
    std::vector<T> values(count);
    for (int i = 0; i < count; ++i)
        values[i] = static_cast<T>(element(i));
    return values;
}

/// Whole numbers below `bound`. Small ones add up exactly in any order.
template <class T>
std::vector<T> drawn(int count, unsigned bound, unsigned seed = 1) {
    std::minstd_rand bits(seed);
    return listed<T>(count, [&](int) { return bits() % bound; });
}

template <array_like E>
void require(std::string_view what, const E& got, const std::vector<double>& expected, double tolerance = 0) {
    const auto values = fl::to_vector(got);
    require_values(what, std::vector<double>(values.begin(), values.end()), expected, tolerance);
}

/// `make` gives an array.
std::string timed(std::string_view what, const std::invocable auto& make) {
    const double seconds = bench::seconds_per_call([&] { bench::started(make()); }, fl::sync);
    return fmt::format("{}: {:.3f} ms", what, 1e3 * seconds);
}

std::string try_maps() {
    const auto a = listed<float>(trial_length, [](int i) { return 1 + i * 1e-3; });
    const auto b = drawn<float>(trial_length, 1000);
    const auto x = fl::from_host(a);
    const auto y = fl::from_host(b);
    const auto formula = [&] { return fl::eval(y / x + fl::sqrt(x)); };
    require("b / a + sqrt(a)", formula(),
            listed(trial_length, [&](int i) { return b[i] / a[i] + std::sqrt(a[i]); }));
    require("exp(sin(a)) + log(a)", fl::exp(fl::sin(x)) + fl::log(x),
            listed(trial_length, [&](int i) { return std::exp(std::sin(double{a[i]})) + std::log(a[i]); }),
            1e-5);
    require("long integers", (fl::cast<std::int64_t>(y) - 500) * 3'000'000'019 / 7,
            listed(trial_length,
                   [&](int i) { return (static_cast<std::int64_t>(b[i]) - 500) * 3'000'000'019 / 7; }));
    return timed("b / a + sqrt(a) of 1e6", formula);
}

std::string try_subnormals() {
    const std::vector<float> tiny{0x1p-127F, 0x1p-140F, -0x1p-148F};
    const auto x = fl::from_host(tiny);
    require("a flip", fl::flip(x), {tiny[2], tiny[1], tiny[0]});
    const std::vector<double> halves{0x1p-128, 0x1p-141, -0x1p-149};
    if (current_profile().keeps_subnormals) {
        require("a / 2", x * 0.5F, halves);
        return "kept";
    }
    require("a / 2", x * 0.5F, halves, halves[0]);
    return fl::to_vector(x * 0.5F)[0] == 0 ? "flushed to zero"
                                           : "kept, though the driver does not promise it";
}

std::string try_doubles() {
    const auto a = listed(trial_length, [](int i) { return 1 + i * 1e-3; });
    const auto x = fl::from_host(a);
    const auto formula = [&] { return fl::eval(1 / x + fl::sqrt(x)); };
    require("1 / a + sqrt(a)", formula(),
            listed(trial_length, [&](int i) { return 1 / a[i] + std::sqrt(a[i]); }));
    return timed("1 / a + sqrt(a) of 1e6", formula);
}

std::string try_reductions() {
    auto a = drawn<float>(trial_side * trial_side, 8);
    constexpr int peak = 777'777;
    a[peak] = 9;
    std::vector<double> rows(trial_side);
    std::vector<double> columns(trial_side);
    for (std::size_t i = 0; i < a.size(); ++i) {
        rows[i / trial_side] += a[i];
        columns[i % trial_side] += a[i];
    }
    const auto x = fl::from_host(a, {trial_side, trial_side});
    require("sum", fl::sum(x), {std::reduce(rows.begin(), rows.end())});
    require("sums of rows", fl::sum(x, 1), rows);
    require("sums of columns", fl::sum(x, 0), columns);
    require("argmax", fl::argmax(x), {peak});
    return timed("sum of 1e6", [&] { return fl::eval(fl::sum(x)); });
}

std::string try_scans() {
    const auto a = drawn<int>(trial_length, 100);
    const auto x = fl::from_host(a);
    double total = 0;
    require("cumsum", fl::cumsum(x), listed(trial_length, [&](int i) { return total += a[i]; }));
    std::vector<double> chosen;
    std::ranges::copy_if(a, std::back_inserter(chosen), [](int value) { return value > 60; });
    require("a[a > 60]", fl::compress(x, x > 60), chosen);
    return timed("cumsum of 1e6", [&] { return fl::eval(fl::cumsum(x)); });
}

std::string try_scatters() {
    constexpr int slots = 100'000;
    const auto at = drawn<int>(trial_length, slots);
    const auto a = drawn<float>(trial_length, 8, 2);
    std::vector<double> sums(slots);
    std::vector<double> lasts(slots);
    std::vector<double> counts(8);
    for (int i = 0; i < trial_length; ++i) {
        sums[at[i]] += lasts[at[i]] = a[i];
        ++counts[static_cast<int>(a[i])];
    }
    const auto places = fl::from_host(at);
    const auto x = fl::from_host(a);
    const auto add = [&] { return fl::eval(fl::scatter_add(fl::zeros<float>(slots), places, x)); };
    require("take", fl::take(x, places), listed(trial_length, [&](int i) { return a[at[i]]; }));
    require("scatter_add", add(), sums);
    require("put", fl::put(fl::zeros<float>(slots), places, x), lasts);
    require("counts", fl::scatter_add(fl::zeros<std::int64_t>(8), fl::cast<int>(x), 1), counts);
    return timed("scatter_add of 1e6", add);
}

std::string try_bad_indices() {
    try {
        static_cast<void>(fl::to_vector(fl::take(fl::array<int>{1, 2, 3}, fl::array<int>{0, 3})));
    } catch (const index_error&) {
        return "reported";
    }
    throw error("index 3 of 3 elements went unreported");
}

std::string try_stencils() {
    constexpr int n = trial_side;
    const auto a = drawn<float>(n * n, 1000);
    const auto u = fl::from_host(a, {n, n});
    const auto laplacian = [&] {
        return fl::eval(fl::roll(u, 1, 0) + fl::roll(u, -1, 0) + fl::roll(u, 1, 1) + fl::roll(u, -1, 1) -
                        4 * u);
    };
    require("a periodic Laplacian", laplacian(), listed(n * n, [&](int i) {
                const auto near = [&](int down, int right) {
                    return a[(i / n + down + n) % n * n + (i % n + right + n) % n];
                };
                return near(-1, 0) + near(1, 0) + near(0, -1) + near(0, 1) - 4 * a[i];
            }));
    require("a transpose", fl::transpose(u), listed(n * n, [&](int i) { return a[i % n * n + i / n]; }));
    return timed("5 points of 1001 x 1001", laplacian);
}

std::string try_loops() {
    constexpr int n = 2000;
    constexpr int steps = 1000;
    auto a = drawn<int>(n, 1000);
    const auto start = fl::from_host(a);
    require("iterate",
            fl::iterate(start, steps, [](const auto& x, const auto&) { return (5 * x + 1) & 1023; }),
            listed(n, [&](int i) {
                int x = a[i];
                for (int step = 0; step < steps; ++step)
                    x = (5 * x + 1) & 1023;
                return x;
            }));
    // Each step needs all of the one before, so they can only share a resident kernel.
    const auto run = [&] {
        fl::array<int> x = start;
        for (int step = 0; step < steps; ++step)
            x = (fl::flip(x) + fl::max(x) + step) % 1009;
        return x;
    };
    for (int step = 0; step < steps; ++step) {
        const int most = std::ranges::max(a);
        a = listed<int>(n, [&](int i) { return (a[n - 1 - i] + most + step) % 1009; });
    }
    require("a plain loop", run(), {a.begin(), a.end()});
    return timed("1000 short steps", run);
}

std::string try_sorts() {
    constexpr int n = 200'003;
    const auto a = drawn<float>(n, 100'000);
    const auto x = fl::from_host(a);
    auto order = listed<int>(n, std::identity());
    std::ranges::stable_sort(order, {}, [&](int i) { return a[i]; });
    require("sort", fl::sort(x), listed(n, [&](int i) { return a[order[i]]; }));
    require("argsort", fl::argsort(x), {order.begin(), order.end()});
    return timed("sort of 2e5", [&] { return fl::sort(x); });
}

std::string try_products() {
    const int n = std::max(500, static_cast<int>(current_profile().blas_side));
    const auto a = drawn<float>(n * n, 8);
    const auto b = drawn<float>(n * n, 8, 2);
    const auto x = fl::from_host(a, {n, n});
    const auto y = fl::from_host(b, {n, n});
    const auto product = [&] { return fl::eval(fl::matmul(x, y)); };
    // The host would take long over the whole product, so both sides are applied to a vector.
    const auto times = [n](const std::vector<float>& matrix, const std::vector<double>& v) {
        return listed(n, [&](int row) {
            return std::inner_product(v.begin(), v.end(), &matrix[std::int64_t{row} * n], 0.0);
        });
    };
    const auto probe = listed(n, [](int i) { return i + 1; });
    require_values("matmul, times a vector", times(fl::to_vector(product()), probe),
                   times(a, times(b, probe)), 0);
    return timed(fmt::format("matmul of {0} x {0}", n), product);
}

/// Checks the transforms of 100 rows of length `n`, each a wave of its own frequency, and returns the rows.
fl::array<std::complex<float>> checked_waves(int n) {
    constexpr int rows = 100;
    auto waves = fl::from_host(listed<std::complex<float>>(rows * n,
                                                           [n](int i) {
                                                               const int turns = i / n * (i % n);
                                                               return std::polar(1.0, 2 * std::numbers::pi *
                                                                                          turns / n);
                                                           }),
                               {rows, n});
    const auto spectra = fl::to_vector(fl::fft(waves));
    require_values(
        "fft's error",
        listed(rows * n,
               [&](int i) { return std::abs(spectra[i] - static_cast<float>(i / n == i % n ? n : 0)); }),
        std::vector<double>(spectra.size()), 1e-6 * n);
    return waves;
}

std::string try_transforms() {
    if (!HAS_VKFFT)
        return "Fusel was built without VkFFT";
    checked_waves(128); // short rows share a work-group, which some drivers get wrong
    const auto waves = checked_waves(1000);
    return timed("100 transforms of 1000", [&] { return fl::fft(waves); });
}

std::string try_memory() {
    const auto a = listed<int>(4 << 20, std::identity());
    std::vector<int> back(a.size());
    fl::array<int> x;
    const auto rate = [&](const bench::action& copy) {
        return 4e-9 * static_cast<double>(a.size()) / bench::seconds_per_call(copy, fl::sync);
    };
    const double up = rate([&] { x = fl::from_host(a); });
    const double down = rate([&] { fl::to_host(x, back); });
    if (back != a)
        throw error("a download differs from its upload");
    return fmt::format("copy {:.1f} GB/s, upload {:.1f}, download {:.1f}", 1e-9 * copy_bandwidth(), up, down);
}

std::string try_launches() {
    fl::array<int> count = {0};
    double launched = 0;
    const auto launch = [&] {
        count += 1;
        fl::flush();
        ++launched;
    };
    const double streamed = bench::seconds_per_call(launch, fl::sync);
    const double awaited = bench::seconds_per_call([&] { launch(), fl::sync(); }, [] {});
    require("a count of launches", count, {launched});
    return fmt::format("{:.1f} µs each, or {:.1f} with a wait", 1e6 * streamed, 1e6 * awaited);
}

} // namespace

void require_values(std::string_view what, std::span<const double> got, std::span<const double> expected,
                    double tolerance) {
    if (got.size() != expected.size())
        fail<error>("{} has {} elements, not {}", what, got.size(), expected.size());
    std::size_t wrong = 0;
    std::size_t first = 0;
    for (std::size_t i = 0; i < got.size(); ++i)
        if (!(std::abs(got[i] - expected[i]) <= tolerance) && wrong++ == 0)
            first = i;
    if (wrong != 0)
        fail<error>("{}: {} of {} elements are wrong; element {} is {}, not {}", what, wrong, got.size(),
                    first, got[first], expected[first]);
}

std::vector<device_trial> device_trials() {
    return {{"memory", try_memory},         {"launches", try_launches}, {"maps", try_maps},
            {"subnormals", try_subnormals}, {"double", try_doubles},    {"reductions", try_reductions},
            {"scans", try_scans},           {"scatters", try_scatters}, {"bad indices", try_bad_indices},
            {"stencils", try_stencils},     {"loops", try_loops},       {"sort", try_sorts},
            {"products", try_products},     {"FFT", try_transforms}};
}

} // namespace fusel::detail::tool
