// What statements cost: launches, builds and memory.
#include "support.hpp"

#include <algorithm>
#include <numeric>

using namespace support;

namespace {

constexpr int n = 1 << 20;
constexpr int64_t array_bytes = n * sizeof(float);

/// A reduction takes one launch for partial results and one to combine them, and holds nothing like its
/// input.
void check_is_one_pass(const cost& spent) {
    CHECK(spent.launches <= 2);
    CHECK(spent.programs == 1);
    CHECK(spent.bytes < array_bytes / 8);
}

} // namespace

TEST_CASE("building and dumping an expression run nothing") {
    const fl::array<float> a = {1, 2, 3};
    std::string text;
    const cost spent = cost_of([&] { text = fl::dump(fl::sum(fl::select(a > 1, fl::tanh(a), 0))); });
    CHECK(spent.launches == 0);
    CHECK(spent.programs == 0);
    CHECK(spent.bytes == 0);
    check_mentions(text, {"kernel void", "tanh("});
}

TEST_CASE("an elementwise statement is one kernel with no temporary") {
    const auto a = counting<float>(n);
    fl::array<float> y;
    const cost spent = cost_of([&] { y = fl::select(a > 5, fl::abs(3 - a) * 2, a(reversed)); });
    CHECK(spent.launches == 1);
    CHECK(spent.programs == 1);
    CHECK(spent.bytes == array_bytes);
    check(
        is(y, tabulate<int64_t>(n, [](const dims& i) { return i[0] > 5 ? (i[0] - 3) * 2 : n - 1 - i[0]; })));
}

TEST_CASE("select and take fuse into a sum") {
    const fl::array<float> signs = {-1, 1, -1, -1};
    const auto positions = scrambled(n, 4);
    const auto i = positions.upload();
    const auto a = fl::from_host(std::vector<float>(n, 2));
    const auto b = fl::from_host(std::vector<float>(n, 3));
    fl::array<float> total;
    check_is_one_pass(cost_of([&] { total = fl::sum(fl::select(fl::take(signs, i) > 0, a * b, 0)); }));
    check(is(total, 6 * static_cast<float>(std::count(positions.values.begin(), positions.values.end(), 1))));
}

TEST_CASE("several reductions share one pass") {
    const auto a = counting(n);
    fl::array<int> low;
    fl::array<int> high;
    fl::array<int64_t> total;
    check_is_one_pass(cost_of(
        [&] { fl::tie(low, high, total) = fl::bundle(fl::min(a - 1), fl::max(a - 1), fl::sum(a - 1)); }));
    check(is(low, -1), is(high, n - 2), is(total, int64_t{n} * (n - 3) / 2));
}

TEST_CASE("an outer product is reduced without being stored") {
    const auto a = counting(1024);
    fl::array<int64_t> columns;
    check_is_one_pass(cost_of([&] { columns = fl::sum(a(whole, fl::newaxis) * a, 0); }));
    check(is(columns, tabulate<int64_t>(1024, [](const dims& i) { return i[0] * 1023 * 512; })));
}

TEST_CASE("a reduction that is broadcast back over its row stays in the kernel") {
    const auto numbers = scrambled({256, 1000}, 8);
    const auto x = fl::cast<float>(numbers.upload());
    const auto weights = fl::exp(x - fl::max(x, 1, fl::keepdims));
    fl::array<float> softmax;
    CHECK(cost_of([&] { softmax = weights / fl::sum(weights, 1, fl::keepdims); }).launches == 1);

    std::vector<double> totals(256);
    for_each_index(numbers.shape, [&](const dims& i) { totals[i[0]] += std::exp(numbers[i]); });
    check(is(softmax, tabulate<double>(numbers.shape,
                                       [&](const dims& i) { return std::exp(numbers[i]) / totals[i[0]]; }))
              .within(2e-6));
}

TEST_CASE("a scan and a scatter fuse with what feeds them") {
    const scoped_profile typical(with_two_cores());
    const auto a = counting(n);
    fl::array<int64_t> running;
    CHECK(cost_of([&] { running = fl::cumsum(a % 2 * 3); }).bytes < 2 * array_bytes + array_bytes / 8);
    check(is(running, tabulate<int64_t>(n, [](const dims& i) { return (i[0] + 1) / 2 * 3; })));

    fl::array<int> bins = {0, 0};
    CHECK(cost_of([&] { bins = fl::scatter_add(bins, a % 2, a % 4); }).bytes < array_bytes / 8);
    check(is(bins, {n / 2, n}));
}

TEST_CASE("new scalars, new data and new large extents build nothing") {
    const auto step = [](int length, float scalar) {
        const fl::array<float> y = fl::maximum(counting<float>(length), scalar) - scalar;
        CHECK(fl::to_vector(y).back() == static_cast<float>(length - 1) - scalar);
    };
    CHECK(cost_of([&] { step(100'000, 3); }).programs == 1);
    CHECK(cost_of([&] {
              step(100'000, 0);
              step(200'000, 1);
              step(300'000, -2.5);
          }).programs == 0);
}

TEST_CASE("a loop whose scalar and slice bounds change builds a handful of programs") {
    constexpr int length = 5000;
    fl::array<int> a = counting(length);
    table<int> expected{length, fl::to_vector(a)};
    const cost spent = cost_of([&] {
        for (int step = 0; step < 1000; ++step) {
            a(slice(step, 3 * step + 1)) ^= step;
            for (int i = step; i <= 3 * step; ++i)
                expected.values[i] ^= step;
        }
    });
    CHECK(spent.programs <= 8);
    check(is(a, expected));
}

TEST_CASE("the cache tells statements apart by which operands are the same") {
    const fl::array<int> a = {1, 2};
    const fl::array<int> b = {10, 20};
    const auto combine = [](const auto& x, const auto& y, const auto& z) { return x * y - z; };
    check(is(combine(a, a, a), {0, 2}), is(combine(a, b, a), {9, 38}), is(combine(a, b, b), {0, 20}));
}

TEST_CASE("a map and a sum of it read their operands once") {
    const scoped_profile typical(with_two_cores());
    const auto step = scrambled(n, 5).upload();
    fl::array<int> r = scrambled(n, 7, 2).upload();
    const auto expected = fl::to_vector(r - 2 * step);
    fl::array<int64_t> squares;
    const auto next = r - 2 * step;
    check_is_one_pass(cost_of([&] { fl::tie(r, squares) = fl::bundle(next, fl::sum(next * next)); }));
    check(is(r, table<int>{n, expected}),
          is(squares, std::inner_product(expected.begin(), expected.end(), expected.begin(), int64_t{0})));
}

TEST_CASE("a stack of many parts is one kernel") {
    const auto a = counting(1000);
    std::vector<fl::expr<int>> parts;
    while (parts.size() < 40)
        parts.push_back(a * static_cast<int>(parts.size()));
    for (const int axis : {0, 1}) {
        fl::array<int> stacked;
        CHECK(cost_of([&] { stacked = fl::stack(parts, axis); }).launches == 1);
        check(is(stacked, tabulate<int64_t>(stacked.shape(), [](const dims& i) { return i[0] * i[1]; })));
    }
}
