// histogram and bincount.
#include "support.hpp"

#include <fusel/histogram.hpp>

#include <algorithm>

using namespace support;

namespace {

/// Gives each value to the last bin that starts at or before it.
template <class T>
table<int64_t> binned_on_host(const std::vector<T>& values, const std::vector<T>& edges,
                              const std::vector<int>& weights = {}) {
    table<int64_t> totals{edges.size() - 1, std::vector<int64_t>(edges.size() - 1)};
    for (std::size_t i = 0; i < values.size(); ++i)
        if (values[i] >= edges.front() && values[i] <= edges.back())
            totals.values[std::upper_bound(edges.begin(), edges.end() - 1, values[i]) - edges.begin() - 1] +=
                weights.empty() ? 1 : weights[i];
    return totals;
}

/// Every edge, its two neighbours, and values that no bin takes.
std::vector<float> around(const std::vector<float>& edges) {
    std::vector<float> values{nan32, inf32, -inf32};
    for (const float edge : edges)
        values.insert(values.end(), {std::nextafter(edge, -inf32), edge, edge, std::nextafter(edge, inf32)});
    return values;
}

} // namespace

TEST_CASE("a value on or beside an edge falls in the right bin") {
    // The bins of the last range are a few floats wide, so it is searched.
    for (const auto& [low, high] : {std::pair(-1.0, 1.0), {0.1, 0.7}, {-1e30, 3e29}, {1000.0, 1000.1}}) {
        INFO("range ", low, " to ", high);
        const std::vector<float> edges =
            fl::to_vector(fl::histogram_bin_edges(fl::zeros<float>(1), 777, {low, high}));
        CHECK(edges.front() == static_cast<float>(low));
        CHECK(edges.back() == static_cast<float>(high));
        const std::vector<float> values = around(edges);
        check(is(fl::histogram(fl::from_host(values), 777, {low, high}), binned_on_host(values, edges)));
    }
}

TEST_CASE("a histogram of an expression fuses, and allocates nothing of its size") {
    const auto values = scrambled({300, 400}, 1000);
    const auto weights = scrambled({300, 400}, 9, 2);
    const fl::array<int> a = values.upload();
    const fl::array<int> w = weights.upload();
    const std::vector<int> edges{0, 200, 400, 600, 800};
    fl::array<int> totals;
    const cost spent = cost_of([&] { totals = fl::histogram(a + 100, 4, {100, 900}, w); });
    CHECK(spent.launches == 2);
    CHECK(spent.bytes < 10000);
    check(is(totals, binned_on_host(values.values, edges, weights.values)));
}

TEST_CASE("a histogram between given edges") {
    const auto values = scrambled(5000, 100);
    const std::vector<int> edges{3, 4, 4, 10, 50, 51, 90, 90};
    const fl::array<int> a = values.upload();
    check(is(fl::histogram(a, fl::from_host(edges)), binned_on_host(values.values, edges)));
    CHECK_ERROR(fl::index_error, fl::to_vector(fl::histogram(a, fl::array<int>{3, 4, 4, 10, 9, 51, 90, 90})),
                "histogram", "edge 4");
    CHECK_ERROR(fl::shape_error, fl::histogram(a, fl::zeros<int>({2, 2})), "histogram", "(2,2)");
}

TEST_CASE("a NaN edge is refused, wherever it stands") {
    const fl::array<float> a = {0.5, 1.5};
    for (const int place : {0, 1, 3}) {
        std::vector<float> edges{0, 1, 2, 3};
        edges[place] = nan32;
        CHECK_ERROR(fl::index_error, fl::to_vector(fl::histogram(a, fl::from_host(edges))),
                    "edge " + std::to_string(place) + " is NaN");
    }
    CHECK_ERROR(fl::error, fl::histogram(a, 2, {0, nan32}), "histogram", "not finite");
}

TEST_CASE("a histogram finds its own range") {
    check(is(fl::histogram(fl::array<float>{1, 2, 2, 5}, 4), {1, 2, 0, 1}),
          is(fl::histogram(fl::array<float>{7, 7, 7, 7}, 4), {0, 0, 4, 0}),
          is(fl::histogram(fl::zeros<float>(0), 2), {0, 0}));
    CHECK_ERROR(fl::error, fl::histogram(fl::array<float>{1, nan32, 2, 3}), "histogram", "not finite");
}

TEST_CASE("bins that cannot be made are refused") {
    const auto a = fl::zeros<float>(3);
    CHECK_ERROR(fl::shape_error, fl::histogram(a, 0, {0, 1}), "histogram", "positive");
    CHECK_ERROR(fl::error, fl::histogram(a, 2, {1, 0}), "histogram", "reversed");
    CHECK_ERROR(fl::error, fl::histogram(a, 777, {1, 1.00001}), "histogram", "777 bins");
    CHECK_ERROR(fl::shape_error, fl::histogram(a, 2, {0, 1}, fl::ones<int>(4)), "histogram", "(4,)");
}

TEST_CASE("bincount") {
    const fl::array<int> a = {3, 0, 3, 1};
    check(is(fl::bincount(a), {1, 1, 0, 2}), is(fl::bincount(a, 6), {1, 1, 0, 2, 0, 0}),
          is(fl::bincount(a, fl::array<float>{0.5, 1, 2, 4}), {1, 4, 0, 2.5}),
          is(fl::bincount(fl::zeros<int>(0), 2), {0, 0}));
    CHECK_ERROR(fl::error, fl::bincount(fl::array<int>{3, -2, 3, 1}), "bincount", "-2");
    CHECK_ERROR(fl::shape_error, fl::bincount(a, -1), "bincount", "minlength");
}
