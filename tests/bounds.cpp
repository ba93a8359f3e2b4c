// No kernel touches memory out of bounds. These also run under Oclgrind, which would see it if one did.
#include "support.hpp"

#include <climits>

using namespace support;

TEST_CASE("a bad index in take is thrown by the next read, once") {
    const auto a = counting(17);
    for (const int64_t bad : {int64_t{17}, int64_t{-18}, int64_t{1} << 32, INT64_MIN}) {
        const fl::array<int> taken = fl::take(a, {1, bad});
        CHECK_ERROR(fl::index_error, fl::to_vector(taken), std::to_string(bad), "17");
        CHECK_NOTHROW(fl::sync());
    }
}

TEST_CASE("a huge unsigned index does not count from the end") {
    const auto a = counting(17);
    CHECK_ERROR(fl::index_error, fl::to_vector(fl::take(a, fl::array<std::uint32_t>{UINT32_MAX})),
                "4294967295");
    CHECK_ERROR(fl::index_error, fl::to_vector(fl::take(a, fl::array<std::uint64_t>{UINT64_MAX})), "17");
}

TEST_CASE("an index is checked against its own axis, and against its view") {
    const auto m = counting({6, 3});
    CHECK_ERROR(fl::index_error, fl::to_vector(fl::take(m, {4}, 1)), "4", "3");
    CHECK_ERROR(fl::index_error, fl::item(fl::sum(fl::take(m(slice(2)), {0, 7}))), "7", "6");
    CHECK_ERROR(fl::index_error, fl::to_vector(fl::ravel_multi_index({{0, 5}}, m.shape())), "5", "3");
}

TEST_CASE("nothing can be taken from an empty array") {
    const fl::array<int> nothing;
    for (const auto mode : {fl::index_mode::raise, fl::index_mode::wrap, fl::index_mode::clip}) {
        CHECK_ERROR(fl::index_error, fl::to_vector(fl::take(nothing, {0}, mode)), "0");
        CHECK_ERROR(fl::index_error, fl::to_vector(fl::put(nothing, {0}, 1, mode)), "0");
    }
}

TEST_CASE("a bad index in put is skipped and thrown by sync") {
    fl::array<int> a = {0, 0, 0, 0};
    a = fl::put(a, {1, 1000, 2}, {5, 6, 7});
    CHECK_ERROR(fl::index_error, fl::sync(), "1000", "4");
    check(is(a, {0, 5, 7, 0}));

    a = fl::scatter_add(a, {-5, 0}, 1);
    CHECK_ERROR(fl::index_error, fl::sync(), "-5", "4");
    check(is(a, {1, 5, 7, 0}));
}

TEST_CASE("one bad index among many is found") {
    auto positions = scrambled(40'003, 50);
    positions.values[39'999] = 777;
    const auto a = counting(50);
    CHECK_ERROR(fl::index_error, fl::item(fl::sum(fl::take(a, positions.upload()))), "777", "50");
    CHECK_ERROR(fl::index_error, fl::to_vector(fl::scatter_add(a, positions.upload(), 1)), "777", "50");
}

TEST_CASE("wrap and clip") {
    using enum fl::index_mode;
    const fl::array<int> a = {10, 20, 30};
    const fl::array<int> wild = {-1, 3, -7, INT_MAX, INT_MIN};
    const fl::array<std::uint64_t> huge = {UINT64_MAX, 4, 0, 1, 2};
    check_together(
        is(fl::take(a, wild, wrap), {30, 10, 30, 20, 20}), is(fl::take(a, wild, clip), {10, 30, 10, 30, 10}),
        is(fl::take(a, huge, wrap), {10, 20, 10, 20, 30}), is(fl::take(a, huge, clip), {30, 30, 10, 20, 30}));
    check_together(is(fl::put(a, {4, -4}, {1, 2}, wrap), {10, 1, 2}),
                   is(fl::put(a, {4, -4}, {1, 2}, clip), {2, 20, 1}));
}

TEST_CASE("an index in the branch that is not chosen is no error") {
    const fl::array<int> a = {10, 20, 30};
    const auto i = counting(5);
    const auto taken = fl::take(a, i);
    check_together(is(fl::select(i < 3, taken, 0), {10, 20, 30, 0, 0}),
                   is(fl::select(i >= 3, -1, taken + 1), {11, 21, 31, -1, -1}),
                   is(fl::select(i < 3, fl::select(i > 0, taken, 1), 2), {1, 20, 30, 2, 2}),
                   is(fl::sum(fl::select(i < 3, taken, 0)), 60));

    CHECK_ERROR(fl::index_error, fl::to_vector(fl::select(i != 3, taken, 0)), "4", "3");
    // Being guarded in one place does not excuse a use in another.
    CHECK_ERROR(fl::index_error, fl::to_vector(fl::select(i < 3, taken, 0) + taken), "3");
}

TEST_CASE("the total of an exclusive scan is not one of its indices") {
    const auto table = counting(6);
    const fl::array<int> lengths = {1, 2, 3};
    const auto starts = fl::scan(
        lengths, 0, [](auto a, auto b) { return a + b; }, 0, fl::scan_mode::exclusive);
    check(is(fl::take(table, starts), {0, 1, 3}));
}

TEST_CASE("values that are looked up for a mask raise nothing where it is false") {
    fl::array<int> a = {1, 2, 3};
    a[a > 1] = fl::take(counting(6), fl::array<int>{5, 4});
    check(is(a, {1, 5, 4}));
}

TEST_CASE("borders and joins read nothing outside their parts") {
    const auto a = counting(3);
    const auto taken = fl::take(a, a);
    check_together(is(fl::pad(taken, {{2, 1}}, -1), {-1, -1, 0, 1, 2, -1}),
                   is(fl::concatenate(fl::bundle(a(reversed), taken)), {2, 1, 0, 0, 1, 2}),
                   is(fl::shift(a, 1'000'000, 0), {0, 0, 0}));
}

TEST_CASE("a short row with gaps is not loaded as a vector") {
    const auto pairs = counting<float>({5, 2});
    const fl::array<float> ones = fl::ones<float>({8, 4096});
    check(is(fl::sum(ones * fl::reshape(pairs(slice(4, 0, -1)), {8, 1}), 0),
             tabulate<float>(4096, [](const dims&) { return 44.0F; })));
}

TEST_CASE("a bad index in a stack of many parts counts only where a select chooses it") {
    const fl::array<float> x = {1, 2, 3};
    const fl::array<int> i = {0, 7};
    std::vector<fl::expr<float>> parts;
    for (int times = 1; times <= 9; ++times)
        parts.push_back(fl::take(x, i) * times);
    check(is(fl::sum(fl::select(i < 3, fl::stack(parts), 0)), 45.0F));
    CHECK_ERROR(fl::index_error, fl::item(fl::sum(fl::select(i > 3, fl::stack(parts), 0))), "index 7");
}
