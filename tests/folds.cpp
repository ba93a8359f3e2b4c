// reduce, fold and scan with the user's own op.
#include "support.hpp"

using namespace support;

namespace {

/// Composes the maps x -> scale * x + offset: associative, but wrong in any other order. Serves host and
/// device.
const auto compose = [](auto first, auto second) {
    const auto& [scale, offset] = first;
    const auto& [next_scale, next_offset] = second;
    return std::tuple(scale * next_scale, offset * next_scale + next_offset);
};
/// No identity: the maps start from x -> 5 x + 7.
constexpr unsigned seed = 7;
const std::tuple first_map(5U, seed);

/// Neither associative nor commutative.
const auto hash_step = [](auto state, auto value) { return state * 31U + value; };

/// The offsets of the maps x -> 31 x + value, composed along `axis` up to each element.
table<unsigned> running_hashes(const table<int>& values, std::size_t axis) {
    table<unsigned> result{values.shape, {}};
    for_each_index(values.shape, [&](const dims& i) {
        result.values.push_back(
            hash_step(i[axis] == 0 ? seed : result[with(i, axis, i[axis] - 1)], values[i]));
    });
    return result;
}

template <class E, class Start, class Op>
concept folds = requires(E e, Start start, Op op) { fl::fold(e, start, op); };
template <class E, class Start, class Op>
concept reduces_or_scans = requires(E e, Start start, Op op) { fl::reduce(e, start, op); } ||
                           requires(E e, Start start, Op op) { fl::scan(e, start, op); };

using halving = decltype([](auto a, auto b) { return (a + b) * 0.5; });
using count_and_sum =
    decltype([](auto s, auto v) { return fl::bundle(std::get<0>(s) + 1, std::get<1>(s) + v); });

static_assert(!folds<fl::array<float>, int, std::plus<>> && folds<fl::array<double>, float, std::plus<>>);
static_assert(!folds<fl::array<std::complex<float>>, float, std::plus<>> &&
              !folds<fl::array<int>, bool, std::plus<>>);
static_assert(!folds<fl::array<float>, std::tuple<int, int>, count_and_sum>);
static_assert(folds<fl::array<float>, std::tuple<int, float>, count_and_sum>);
static_assert(!reduces_or_scans<fl::array<int>, int, halving> &&
              reduces_or_scans<fl::array<int>, double, halving>);

/// Hashes along `axis` with reduce, fold and scan, which must all agree with the host.
void check_hashes(const dims& shape, std::size_t axis) {
    INFO("shape ", shape, ", axis ", axis);
    const auto values = scrambled(shape, 1000);
    const auto running = running_hashes(values, axis);
    const auto last = tabulate<unsigned>(with(shape, axis, 1), [&](const dims& i) {
        return shape[axis] == 0 ? seed : running[with(i, axis, shape[axis] - 1)];
    });
    const auto offsets = fl::cast<unsigned>(values.upload());
    const auto maps = fl::bundle(fl::full<unsigned>(shape, 31), offsets);
    check_together(is(std::get<1>(fl::reduce(maps, first_map, compose, axis, fl::keepdims)), last),
                   is(fl::fold(offsets, seed, hash_step, axis, fl::keepdims), last),
                   is(std::get<1>(fl::scan(maps, first_map, compose, axis)), running));
}

} // namespace

TEST_CASE("reduce, fold and scan keep the order at every length") {
    for (const int length : {0, 1, 2, 97, 257, 1025, 100'003, 100'004})
        check_hashes(length, 0);
}

TEST_CASE("reduce, fold and scan keep the order along every axis") {
    for (const std::size_t axis : {0, 1, 2})
        check_hashes({13, 257, 19}, axis);
    check_hashes({20'011, 3}, 0);
    check_hashes({3, 20'011}, 1);
    check_hashes({5, 0}, 1);
}

TEST_CASE("a reduce or a fold keeps its order in the kernel of a scan that reads it") {
    const dims shape{4, 2053};
    const auto values = scrambled(shape, 1000);
    const auto running = running_hashes(values, 1);
    const auto expected = tabulate<unsigned>(shape, [&](const dims& i) {
        return running[{i[0], 2052}] * (i[1] + 1);
    });
    const auto offsets = fl::cast<unsigned>(values.upload());
    const auto maps = fl::bundle(fl::full<unsigned>(shape, 31), offsets);
    const auto summed = [&](const auto& hashes) {
        return fl::cast<unsigned>(fl::cumsum(hashes + offsets * 0U, 1));
    };
    check(is(summed(std::get<1>(fl::reduce(maps, first_map, compose, 1, fl::keepdims))), expected),
          is(summed(fl::fold(offsets, seed, hash_step, 1, fl::keepdims)), expected));
}

TEST_CASE("scans by shuffles keep the order in one warp, in a team and along a chain") {
    const fl::detail::device_profile usual = fl::detail::current_profile();
    fl::detail::device_profile shuffling = miniature(tuned_for(usual, true, 1));
    shuffling.shuffles = true;
    const scoped_profile scope(shuffling);
    for (const dims& shape : {dims{100}, dims{9, 1028}, dims{20'004}})
        check_hashes(shape, shape.size() - 1);
    if (usual.shuffles) // emulated, a scan across the warp for each element takes PoCL long to build
        check_hashes(20'003, 0);
}

TEST_CASE("the start value and its type") {
    const fl::array<std::uint8_t> digits = {{1, 2, 3}, {4, 5, 6}};
    const auto append = [](auto number, auto digit) { return number * 10 + digit; };
    const auto larger = [](auto a, auto b) { return fl::maximum(a, b); };
    const auto plus = [](auto a, auto b) { return a + b; };
    static_assert(std::same_as<decltype(fl::fold(digits, 0.5, append)), fl::expr<double>>);

    check_together(
        is(fl::fold(digits, 9, append), 9'123'456), is(fl::fold(fl::transpose(digits), 0, append), 142'536),
        is(fl::fold(digits, 0.5, append, 1), {623, 956}), is(fl::reduce(digits, -inf32, larger, -1), {3, 6}),
        is(fl::reduce(digits * 40, 0, plus), 840), is(fl::fold(digits(slice(0)), 7, append), 7));
}

TEST_CASE("the start value counts once at every size") {
    using enum fl::scan_mode;
    // Seen through the second form, nothing says that the op has an identity.
    const auto plain = [](auto a, auto b) { return a + b; };
    const auto disguised = [](auto a, auto b) { return a - (-b); };
    for (const int n : {1, 100, 1'000'000}) {
        const auto ones = fl::ones<int>(n);
        const auto before = tabulate<int>(n, [](const dims& i) { return 10 + i[0]; });
        check_together(is(fl::reduce(ones, 10, plain), n + 10), is(fl::reduce(ones, 10, disguised), n + 10),
                       is(fl::scan(ones, 10, plain) - 1, before),
                       is(fl::scan(ones, 10, plain, 0, exclusive), before),
                       is(fl::scan(ones, 10, disguised, 0, exclusive), before));
    }
}

TEST_CASE("the start value counts once in each state, whatever the op reads") {
    const fl::array<int> m = counting({3, 70}) % 5;
    const auto each_its_own = [](auto a, auto b) {
        return fl::bundle(std::get<0>(a) * std::get<0>(b), std::get<1>(b) ^ std::get<1>(a),
                          fl::maximum(std::get<2>(a), std::get<2>(b)));
    };
    const auto [product, bits, most] =
        fl::reduce(fl::bundle(fl::select(m == 4, 2.0, 1.0), m, m), std::tuple(3.0, 9, 2), each_its_own, 1);
    const fl::array<int> sums_modulo_3 = {0, 1, 2, 0, 1};
    const auto looked_up = [&](auto a, auto b) { return fl::take(sums_modulo_3, a + b); };
    const auto leftmost = [](auto a, auto) { return a; };
    check_together(is(product, {49152, 49152, 49152}), is(bits, {9, 9, 9}), is(most, {4, 4, 4}),
                   is(fl::reduce(m % 3, 1, looked_up, 1), {0, 0, 0}), is(fl::reduce(m, 8, leftmost), 8));
}

TEST_CASE("a start value costs no launch, no memory and no new kernel") {
    const fl::array<unsigned> a = fl::ones<unsigned>({300, 1000});
    fl::array<unsigned> out = a;
    const auto last_odd = [](auto x, auto y) { return fl::select(y % 2U == 1U, y, x); };
    const auto cost_from = [&](unsigned start) {
        return cost_of([&] { out = fl::scan(a, start, last_odd, 1); });
    };
    const cost first = cost_from(0);
    CHECK(first.launches == 1);
    CHECK(first.bytes == 0);
    CHECK(cost_from(3).programs == 0);
    CHECK(cost_of([&] { out = fl::reduce(a, 3U, last_odd); }).launches ==
          cost_of([&] { out = fl::max(a); }).launches);
}

TEST_CASE("an op may capture scalars, which are not compiled in") {
    const fl::array<double> a = {1, 1, 1};
    const auto horner = [&](double x) {
        return fl::item(fl::fold(a, 0.0, [x](auto s, auto v) { return s * x + v; }));
    };
    CHECK(horner(3) == 13);
    CHECK(cost_of([&] { CHECK(horner(10) == 111); }).programs == 0);
}

TEST_CASE("an op inside another cannot use the outer one's arguments") {
    const fl::array<int> a = {1, 2, 3};
    const auto outer = [&](auto s, auto v) {
        return s + fl::fold(a, 0, [&](auto p, auto q) { return p + q * v; });
    };
    CHECK_ERROR(fl::error, fl::fold(a, 0, outer), "fold", "an argument of another op");
}

TEST_CASE("fold adds strictly in order") {
    std::vector<float> values(100'001, 1);
    values[0] = 0x1p24F; // each 1 is then lost to rounding
    check(is(fl::fold(fl::from_host(values), 0.F, [](auto s, auto v) { return s + v; }), 0x1p24F));
}

TEST_CASE("Welford's variance, with a tuple as the accumulator") {
    constexpr int n = 10'007;
    const auto x = counting<double>(n) + 1e6;
    const auto step = [](auto state, auto value) {
        const auto& [count, mean, squares] = state;
        const auto next_mean = mean + (value - mean) / (count + 1);
        return fl::bundle(count + 1, next_mean, squares + (value - mean) * (value - next_mean));
    };
    const auto merge = [](auto a, auto b) {
        const auto& [count_a, mean_a, squares_a] = a;
        const auto& [count_b, mean_b, squares_b] = b;
        const auto share = fl::true_divide(count_b, fl::maximum(count_a + count_b, 1));
        const auto gap = mean_b - mean_a;
        return fl::bundle(count_a + count_b, mean_a + gap * share,
                          squares_a + squares_b + gap * gap * count_a * share);
    };
    const std::tuple start(0, 0.0, 0.0);
    for (const auto& [count, mean, squares] :
         {fl::fold(x, start, step),
          fl::reduce(fl::bundle(fl::ones<int>(n), x, fl::zeros<double>(n)), start, merge)})
        check_together(is(count, n), is(mean, 1e6 + (n - 1) / 2.0).within(1e-12),
                       is(squares / count, (1.0 * n * n - 1) / 12).within(1e-10));
}

TEST_CASE("inclusive and exclusive scans") {
    using enum fl::scan_mode;
    const fl::array<int> m = {{3, 1, 4}, {1, 5, 2}};
    const auto larger = [](auto a, auto b) { return fl::maximum(a, b); };
    check_together(is(fl::scan(m, -1, larger), {3, 3, 4, 4, 5, 5}),
                   is(fl::scan(m, -1, larger, {}, exclusive), {-1, 3, 3, 4, 4, 5}),
                   is(fl::scan(m, -1, larger, 0, exclusive), {2, 3}, {-1, -1, -1, 3, 1, 4}),
                   is(fl::scan(m * 2, -1, larger, -1, exclusive) + 1, {2, 3}, {0, 7, 7, 0, 3, 11}));
}
