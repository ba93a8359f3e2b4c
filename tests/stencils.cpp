// Moving elements around, and the stencils built from that.
#include "support.hpp"

using namespace support;

TEST_CASE("shift, roll, flip and diff") {
    const fl::array<int> a = {1, 2, 4, 8};
    const auto longer = counting(6);
    check_together(is(fl::shift(a, 1, 0), {0, 1, 2, 4}), is(fl::shift(a, -2, 0, 9), {4, 8, 9, 9}),
                   is(fl::roll(a, 1), {8, 1, 2, 4}), is(fl::roll(a + 1, -9), {3, 5, 9, 2}),
                   is(fl::flip(a), {8, 4, 2, 1}), is(fl::diff(longer * longer * longer, 2), {6, 12, 18, 24}));
    CHECK(fl::diff(a, 5).shape() == dims{0});

    const auto m = counting({2, 3});
    check_together(
        is(fl::roll(m, 1), {2, 3}, {5, 0, 1, 2, 3, 4}), is(fl::roll(m, 1, -1), {2, 3}, {2, 0, 1, 5, 3, 4}),
        is(fl::shift(m, 1, 0, -1), {2, 3}, {-1, -1, -1, 0, 1, 2}),
        is(fl::flip(m, 0), {2, 3}, {3, 4, 5, 0, 1, 2}), is(fl::diff(m * m, 1, 0), {1, 3}, {9, 15, 21}));
}

TEST_CASE("diagonal") {
    const auto m = counting({3, 4});
    check_together(is(fl::diagonal(m), {0, 5, 10}), is(fl::diagonal(m + 1, 2), {3, 8}),
                   is(fl::diagonal(m, -1), {4, 9}),
                   is(fl::diagonal(counting({2, 2, 2}), 0, 0, 2), {2, 2}, {0, 5, 2, 7}));
    CHECK(fl::diagonal(m, 9).shape() == dims{0});
}

TEST_CASE("pad, also by more than the array's length") {
    using enum fl::pad_mode;
    const fl::array<int> a = {1, 2, 3};
    check_together(is(fl::pad(a, {{5, 1}}), {0, 0, 0, 0, 0, 1, 2, 3, 0}),
                   is(fl::pad(a, 3, edge), {1, 1, 1, 1, 2, 3, 3, 3, 3}),
                   is(fl::pad(a, {{5, 1}}, wrap), {2, 3, 1, 2, 3, 1, 2, 3, 1}),
                   is(fl::pad(a, {{5, 1}}, reflect), {2, 1, 2, 3, 2, 1, 2, 3, 2}),
                   is(fl::pad(a(slice(1)), 4, reflect), {1, 1, 1, 1, 1, 1, 1, 1, 1}),
                   is(fl::pad(a(slice(0)), {{4, 5}}, 7), {7, 7, 7, 7, 7, 7, 7, 7, 7}));

    // The border holds the constant itself, not the expression applied to it.
    const auto m = counting({2, 2});
    check_together(is(fl::pad(m + 10, {{1, 0}, {0, 1}}, -1), {3, 3}, {-1, -1, -1, 10, 11, -1, 12, 13, -1}),
                   is(fl::pad(m, {{1, 0}, {0, 1}}, wrap), {3, 3}, {2, 3, 2, 0, 1, 0, 2, 3, 2}));
}

TEST_CASE("concatenate and stack") {
    const fl::array<int> a = {1, 2};
    const fl::array<float> halves = {0.5, 1.5, 2.5, 3.5};
    const auto m = counting({2, 2});
    check_together(
        is(fl::concatenate(fl::bundle(a, fl::array<int>(), halves)), {1, 2, 0.5, 1.5, 2.5, 3.5}),
        is(fl::concatenate(fl::bundle(m, a(whole, fl::newaxis) * 10), -1), {2, 3}, {0, 1, 10, 2, 3, 20}),
        is(fl::stack(fl::bundle(a, -a, a * 3), -1), {2, 3}, {1, -1, 3, 2, -2, 6}),
        is(fl::stack(std::vector{m(1), m(0), m(1)}), {3, 2}, {2, 3, 0, 1, 2, 3}));
}

TEST_CASE("rearrangements fuse into one kernel") {
    const auto u = scrambled({131, 259}, 100);
    const auto on_device = u.upload();
    fl::array<int> out = u.upload();
    const cost spent = cost_of([&] {
        out = fl::roll(on_device, 1, 1) + fl::shift(on_device, -1, 0) + fl::flip(on_device, 1) +
              fl::diff(fl::pad(on_device, {{1, 0}, {0, 0}}, fl::pad_mode::edge), 1, 0) +
              fl::concatenate(fl::bundle(on_device(whole, slice(9, {})), fl::indices<int>({131, 9}, 0)), 1);
    });
    CHECK(spent.launches == 1);
    CHECK(spent.bytes == 0);
    check(is(out, tabulate<int64_t>(u.shape, [&](const dims& i) {
                 const int64_t y = i[0];
                 const int64_t x = i[1];
                 return u[{y, (x + 258) % 259}] + (y < 130 ? u[{y + 1, x}] : 0) + u[{y, 258 - x}] +
                        (y > 0 ? u[i] - u[{y - 1, x}] : 0) + (x < 250 ? u[{y, x + 9}] : y);
             })));
}

namespace {

/// The seven-point Laplacian over the last three of four axes.
int laplacian(const table<int>& u, const dims& i) {
    int total = -6 * u[i];
    for (const int axis : {1, 2, 3})
        total += u[with(i, axis, i[axis] - 1)] + u[with(i, axis, i[axis] + 1)];
    return total;
}

} // namespace

TEST_CASE("the interior of all blocks of a 4-D array is one launch") {
    const auto u = scrambled({3, 19, 23, 41}, 100);
    const auto c = u.upload();
    fl::array<int> out = u.upload();
    const slice low(-2);
    const slice high(2, {});
    const cost spent = cost_of([&] {
        out(whole, inner, inner, inner) = c(whole, low, inner, inner) + c(whole, high, inner, inner) +
                                          c(whole, inner, low, inner) + c(whole, inner, high, inner) +
                                          c(whole, inner, inner, low) + c(whole, inner, inner, high) -
                                          6 * c(whole, inner, inner, inner);
    });
    CHECK(spent.launches == 1);
    CHECK(spent.bytes == 0);
    check(is(out, tabulate<int>(u.shape, [&](const dims& i) {
                 const auto is_inside = [&](int axis) { return i[axis] > 0 && i[axis] < u.shape[axis] - 1; };
                 return is_inside(1) && is_inside(2) && is_inside(3) ? laplacian(u, i) : u[i];
             })));
}

TEST_CASE("a statement over a list of points touches only those") {
    const auto u = scrambled({3, 19, 23, 41}, 100);
    const auto c = u.upload();
    fl::array<int> out = u.upload();
    const fl::array<int> points = {{0, 1, 1, 1}, {2, 17, 21, 39}, {1, 5, 6, 7}};
    const cost spent = cost_of([&] {
        const auto centre = fl::ravel_multi_index(points, u.shape);
        fl::expr<int> total = -6 * fl::take(c, centre);
        for (const int stride : {1, 41, 23 * 41})
            total += fl::take(c, centre - stride) + fl::take(c, centre + stride);
        out = fl::put(out, centre, total, fl::unique_indices);
    });
    CHECK(spent.launches == 1);
    CHECK(spent.bytes == 0);

    auto expected = u;
    for (const dims& point : {dims{0, 1, 1, 1}, dims{2, 17, 21, 39}, dims{1, 5, 6, 7}})
        expected.values[flat(point, u.shape)] = laplacian(u, point);
    check(is(out, expected));
}

TEST_CASE("boundary stencils from a table stay in the interior's kernel") {
    // Twice the second-order first derivative. The rows are the left edge, the interior and the right edge.
    const fl::array<int> weights = {{0, 0, -3, 4, -1}, {0, -1, 0, 1, 0}, {1, -4, 3, 0, 0}};
    const dims shape{40, 1001};
    const auto squares =
        tabulate<int>(shape, [](const dims& i) { return static_cast<int>(i[0] + i[1] * i[1]); }).upload();
    const auto x = fl::indices<int>(shape, 1);
    const auto row = fl::select(x == 0, 0, fl::select(x == shape[1] - 1, 2, 1));
    fl::expr<int> derivative;
    for (int k = 0; k < 5; ++k)
        derivative += fl::take(weights(whole, k), row) * fl::shift(squares, 2 - k, 1);

    fl::array<int> out;
    CHECK(cost_of([&] { out = derivative; }).launches == 1);
    check(is(out, tabulate<int64_t>(shape, [](const dims& i) { return 4 * i[1]; })));
}

TEST_CASE("a stencil that overwrites most of its own array copies only the border") {
    const scoped_profile small(fl::detail::miniature(fl::detail::current_profile()));
    const auto before = scrambled({60, 62, 64}, 100);
    const auto is_inside = [&](const dims& i, std::size_t axes) {
        for (std::size_t axis = 0; axis < axes; ++axis)
            if (i[axis] == 0 || i[axis] == before.shape[axis] - 1)
                return false;
        return true;
    };
    const auto stepped = [&](std::size_t axes) {
        return tabulate<int>(before.shape, [&](const dims& i) {
            return is_inside(i, axes) ? before[with(i, 0, i[0] - 1)] + 1 : before[i];
        });
    };
    fl::array<int> u = before.upload();
    const slice low(-2);
    const auto replaces = [&](const std::function<void()>& step) {
        const cost spent = cost_of(step);
        return spent.launches == 2 && spent.bytes == u.size() * int64_t{sizeof(int)};
    };

    SUBCASE("before and after the rows") {
        CHECK(replaces([&] { u(inner) = u(low) + 1; }));
        check(is(u, stepped(1)));
    }
    SUBCASE("on every face, and other views follow") {
        const auto seen = u(whole);
        CHECK(replaces([&] { u(inner, inner, inner) = u(low, inner, inner) + 1; }));
        check(is(seen, stepped(3)));
    }
    SUBCASE("through a view that is reversed and transposed") {
        const slice backward(-2, 0, -1);
        CHECK(replaces([&] { fl::transpose(u(inner, backward)) = fl::transpose(u(low, backward)) + 1; }));
        check(is(u, stepped(2)));
    }
    SUBCASE("of each of many blocks") {
        fl::array<int> blocks = fl::broadcast_to(u(slice(2)), {2, 2, 2, 2, 2, 2, 62, 64});
        const auto expected =
            fl::to_vector(fl::concatenate(fl::bundle(blocks(fl::ellipsis, slice(1), slice(1, {})),
                                                     blocks(fl::ellipsis, slice(-1), slice(-1))),
                                          -2));
        CHECK(cost_of([&] {
                  blocks(fl::ellipsis, slice(1, {}), slice(1, {})) =
                      blocks(fl::ellipsis, slice(-1), slice(-1));
              }).launches == 2);
        CHECK(fl::to_vector(blocks(fl::ellipsis, slice(1, {}))) == expected);
    }
    SUBCASE("but not when the statement writes the border too") {
        fl::tie(u(slice(1, {})), u(0)) = fl::bundle(u(slice(-1)), u(-1));
        check(is(u, tabulate<int>(before.shape,
                                  [&](const dims& i) { return before[with(i, 0, (i[0] + 59) % 60)]; })));
    }
}

TEST_CASE("a stencil over a flat vector is walked by the rows of its grid") {
    const dims grid{9, 70, 61};
    const auto x = scrambled(9 * 70 * 61, 100);
    const auto flat = x.upload();
    const auto u = fl::reshape(flat, grid);
    const auto next = flat + fl::ravel(fl::shift(u, 1, 2) + fl::roll(u, 1, 1));
    check(is(next, tabulate<int>(x.shape, [&](const dims& at) {
                 const int64_t i = at[0];
                 return x[i] + (i % 61 == 0 ? 0 : x[i - 1]) + x[i / 61 % 70 == 0 ? i + 69 * grid[2] : i - 61];
             })));
    CHECK(!dump_mentions(next, "load_near"));
}

TEST_CASE("an update in place ends each row with any count of lanes") {
    for (int columns = 17; columns < 32; ++columns) {
        const auto before = scrambled({3, columns + 2}, 100);
        fl::array<int> u = before.upload();
        u(whole, inner) += u(whole, inner);
        check(is(u, tabulate<int>(before.shape, [&](const dims& at) {
                     return before[at] * (at[1] == 0 || at[1] > columns ? 1 : 2);
                 })));
    }
}

TEST_CASE("a vector that crosses the end of a row takes nothing from the next row") {
    constexpr int rows = 1500;
    for (const int n : {16, 21, 40}) {
        const fl::array<int> all = counting({rows, n + 3});
        const auto a = all(slice(), slice(1, n + 1));
        const auto at = [n](int row, int column) { return row * (n + 3) + 1 + column; };
        for (const int by : {1, -2, 17, -n - 3}) {
            CAPTURE(n);
            CAPTURE(by);
            const int width = std::abs(by);
            const auto padded = fl::pad(a, {{0, 0}, {width, width}}, fl::pad_mode::edge);
            const auto [rolled, shifted, clamped] =
                fl::eval(fl::bundle(fl::roll(a, by, 1), fl::shift(a, by, 1, -1),
                                    padded(slice(), slice(width - by, width - by + n))));
            std::vector<int> wrapped, filled, repeated;
            for (int row = 0; row < rows; ++row)
                for (int from = -by; from < n - by; ++from) {
                    wrapped.push_back(at(row, (from + 2 * n) % n));
                    filled.push_back(from >= 0 && from < n ? at(row, from) : -1);
                    repeated.push_back(at(row, std::clamp(from, 0, n - 1)));
                }
            CHECK(fl::to_vector(rolled) == wrapped);
            CHECK(fl::to_vector(shifted) == filled);
            CHECK(fl::to_vector(clamped) == repeated);
        }
    }
}
