// Values, views, assignment, aliasing and staleness.
#include "support.hpp"

#include <algorithm>

using namespace support;

TEST_CASE("a copy is deep") {
    fl::array<int> a = {1, 2, 3, 4};
    const fl::array<int> constructed = a;
    const fl::array<int> from_view = a(whole);
    const fl::array<int> evaluated = fl::eval(fl::reshape(a, {2, 2}));
    fl::array<int> assigned;
    assigned = a;
    a(inner) = 0;
    check(is(a, {1, 0, 0, 4}), is(constructed, {1, 2, 3, 4}), is(from_view, {1, 2, 3, 4}),
          is(evaluated, {2, 2}, {1, 2, 3, 4}), is(assigned, {1, 2, 3, 4}));
}

TEST_CASE("a move or a swap costs nothing") {
    fl::array<int> a = {1, 2, 3};
    fl::array<int> b = {{4}, {5}};
    fl::array<int> c;
    const cost spent = cost_of([&] {
        std::swap(a, b);
        c = std::move(b);
    });
    CHECK(spent.launches == 0);
    CHECK(spent.bytes == 0);
    check(is(a, {2, 1}, {4, 5}), is(c, {1, 2, 3}));
}

TEST_CASE("a view aliases its array and never goes stale") {
    fl::array<int> a = {1, 2, 3, 4};
    fl::view<int> middle = a(inner);
    a += 10;
    check(is(middle, {12, 13}));
    a = a(reversed); // through a temporary, and still into the same elements
    check(is(middle, {13, 12}));
    middle = 0;
    check(is(a, {14, 0, 0, 11}));
}

TEST_CASE("views and expressions keep their operands alive, and no longer") {
    fl::sync();
    const int64_t before = fl::counters().live_bytes;
    {
        const auto tail = counting(4)(slice(2, {}));
        const auto doubled = [] {
            const fl::array<int> local = {1, 2};
            return local * 2;
        }();
        const fl::array<int> would_reuse_their_memory = {9, 9, 9, 9};
        CHECK(fl::counters().live_bytes > before);
        check(is(tail + doubled, {4, 7}));
    }
    fl::sync();
    CHECK(fl::counters().live_bytes == before);
}

TEST_CASE("an array takes the shape of what it is assigned, and a scalar fills") {
    fl::array<int> a = {1, 2, 3};
    a = a(whole, fl::newaxis) * a(slice(2));
    check(is(a, {3, 2}, {1, 2, 2, 4, 3, 6}));
    a = 7;
    check(is(a, {3, 2}, {7, 7, 7, 7, 7, 7}));
    a = {5, 6};
    check(is(a, {5, 6}));
    a = fl::sum(a);
    check(is(a, 11));
}

TEST_CASE("views and compound assignments broadcast and keep their shape") {
    fl::array<int> m = counting({2, 3});
    const fl::array<int> row = {10, 20, 30};
    m += row;
    check(is(m, {2, 3}, {10, 21, 32, 13, 24, 35}));
    m(whole, inner) *= -1;
    m(0) = row(reversed);
    check(is(m, {2, 3}, {30, 20, 10, 13, -24, 35}));
    fl::transpose(m) = row(slice(2));
    check(is(m, {2, 3}, {10, 10, 10, 20, 20, 20}));
    fl::diagonal(m, 1) = 0;
    check(is(m, {2, 3}, {10, 0, 10, 20, 20, 0}));
}

TEST_CASE("x += transpose(x) reads before it writes") {
    fl::array<int> small = {{0, 1}, {2, 3}};
    small += fl::transpose(small);
    check(is(small, {2, 2}, {0, 3, 3, 6}));

    const dims shape{512, 512};
    fl::array<int> x = counting(shape);
    check_mentions(fl::dump(x, x + fl::transpose(x)), {"temporary"});
    x += fl::transpose(x);
    check(is(x, tabulate<int>(shape, [&](const dims& i) {
                 return flat(i, shape) + flat({i[1], i[0]}, shape);
             })));
}

TEST_CASE("overlapping reads of every kind see the old values") {
    constexpr int n = 100'003;
    const auto check_after = [](const std::function<void(fl::array<int>&)>& statement,
                                const std::function<int(int)>& expected,
                                location where = location::current()) {
        fl::array<int> x = counting(n);
        statement(x);
        check(
            is(x, tabulate<int>(n, [&](const dims& i) { return expected(static_cast<int>(i[0])); }), where));
    };
    check_after([](auto& x) { x(slice(1, {})) = x(slice(-1)); }, [](int i) { return std::max(i - 1, 0); });
    check_after([](auto& x) { x(slice(-1)) = x(slice(1, {})); },
                [](int i) { return std::min(i + 1, n - 1); });
    check_after([](auto& x) { x = x(reversed); }, [](int i) { return n - 1 - i; });
    check_after([](auto& x) { x -= x(5); }, [](int i) { return i - 5; });
    check_after([](auto& x) { x -= fl::max(x); }, [](int i) { return i - (n - 1); });
    check_after([](auto& x) { x = fl::take(x, x / 2); }, [](int i) { return i / 2; });
    check_after([](auto& x) { x = fl::roll(x, 1); }, [](int i) { return (i + n - 1) % n; });
    check_after([](auto& x) { x = fl::put(x, n - 1 - x, x); }, [](int i) { return n - 1 - i; });
}

TEST_CASE("the same or disjoint elements are updated in place") {
    constexpr int n = 100'000;
    fl::array<int> x = counting({2, n});
    const cost spent = cost_of([&] {
        x = x * 2 + 1;
        fl::flush();
        x(0) = x(1);
        fl::flush();
        x(whole, slice(0, {}, 2)) = -x(whole, slice(1, {}, 2));
    });
    CHECK(spent.launches == 3);
    CHECK(spent.bytes == 0);
    check(is(x, tabulate<int64_t>({2, n}, [](const dims& i) {
                 return (i[1] % 2 == 0 ? -1 : 1) * (2 * (n + (i[1] | 1)) + 1);
             })));
}

TEST_CASE("tie assigns simultaneously, in one pass") {
    fl::array<int> u = {1, 2, 3};
    fl::array<int> v = {10, 20, 30};
    CHECK(cost_of([&] { fl::tie(u, v) = fl::bundle(v, u + v); }).launches == 1);
    check(is(u, {10, 20, 30}), is(v, {11, 22, 33}));

    fl::tie(u(0), u(2), v) = fl::bundle(u(2), u(0), u(slice(2)));
    check(is(u, {30, 20, 10}), is(v, {10, 20}));

    fl::tie(u, v) = fl::bundle(0, fl::sum(u));
    check(is(u, {0, 0, 0}), is(v, 60));
}

TEST_CASE("one value tied to two arrays gives each its own copy") {
    const fl::array<int> a = {1, 2};
    const auto e = a + 1;
    auto [u, v] = fl::eval(fl::bundle(e, e));
    u += 1;
    check(is(u, {3, 4}), is(v, {2, 3}));
}

TEST_CASE("overlapping outputs of one tie throw") {
    fl::array<int> a = {1, 2, 3};
    CHECK_ERROR(fl::error, fl::tie(a, a) = fl::bundle(0, 1), "overlap");
    CHECK_ERROR(fl::error, fl::tie(a(slice(2)), a(slice(1, {}))) = fl::bundle(0, 1), "overlap");
    check(is(a, {1, 2, 3}));
}

TEST_CASE("a stale expression throws") {
    fl::array<int> a = {1, 2, 3};
    fl::array<int> target = {7};
    const auto e = a + 1;
    check(is(e, {2, 3, 4}), is(e, {2, 3, 4}));

    SUBCASE("after a fill") {
        a = 0;
    }
    SUBCASE("after an update") {
        a += 1;
    }
    SUBCASE("after a write through a view") {
        a(0) = 0;
    }
    SUBCASE("after a write through a temporary") {
        a = a(reversed);
    }
    SUBCASE("after a put") {
        a = fl::put(a, {0}, 5);
    }
    SUBCASE("after a new literal") {
        a = {4, 5, 6};
    }
    SUBCASE("after a change of shape") {
        a = fl::zeros<int>(5);
    }

    CHECK_ERROR(fl::stale_error, target = e, "eval", "tie");
    CHECK_THROWS_AS(static_cast<void>(fl::item(fl::sum(e(inner) * 2))), fl::stale_error);
    CHECK_THROWS_AS(target = fl::sum(a + 1) + e, fl::stale_error);
    check(is(target, {7}));
}

TEST_CASE("a[mask] goes stale like any expression") {
    fl::array<int> a = {1, 2, 3};
    const fl::array<bool> mask = {false, true, true};
    const auto chosen = a[mask];
    check(is(chosen, {2, 3}));
    a = 0;
    CHECK_ERROR(fl::stale_error, fl::eval(chosen), "written after");
}

TEST_CASE("a scalar updates under a mask in one launch, and a list fills a view") {
    fl::array<int> m = {{1, 2}, {3, 4}};
    CHECK(cost_of([&] { m[m(whole, 0) > 1] *= 10; }).launches <= 2); // the mask reads what is written
    CHECK(cost_of([&] { m[m < 35] += 1; }).launches == 1);
    check(is(m, {2, 2}, {2, 3, 31, 40}));
    m(0) = {8, 9};
    check(is(m, {2, 2}, {8, 9, 31, 40}));
}

TEST_CASE("a view is whole after a move") {
    fl::array<int> a = {1, 2};
    auto first = a();
    const auto second = std::move(first); // NOLINT(performance-move-const-arg)
    first = 7;                            // NOLINT(bugprone-use-after-move)
    check(is(second, {7, 7}));
}

TEST_CASE("an expression follows its storage through a swap") {
    fl::array<int> a = {1, 2, 3};
    fl::array<int> b = {4, 5, 6};
    const auto e = a + 1;
    std::swap(a, b);
    a = 0;
    check(is(e, {2, 3, 4}));
}

TEST_CASE("an assignment of the same shape reaches the views") {
    fl::array<int> a = {3, 1, 2};
    fl::view<int> front = a(slice(2));
    const auto before = a + 1;
    SUBCASE("from a sort") {
        a = fl::sort(a);
    }
    SUBCASE("from a temporary array, with no copy") {
        CHECK(cost_of([&] { a = fl::from_host(std::vector{1, 2, 3}); }).launches == 0);
    }
    SUBCASE("from an array that has a view and an expression of its own") {
        fl::array<int> b = {1, 2, 3};
        fl::view<int> of_b = b;
        const fl::expr<int> kept = b;
        a = std::move(b);
        check(is(kept, {1, 2, 3}));
        CHECK_ERROR(fl::stale_error, of_b = 0, "would not change");
    }
    check(is(front, {1, 2}));
    front = 0;
    check(is(a, {0, 0, 3}));
    CHECK_ERROR(fl::stale_error, fl::eval(before), "written after");
}

TEST_CASE("a move into an array with no views leaves its expressions as they were") {
    fl::array<int> a = {1, 2, 3};
    const auto tail = a(slice(1, {})) + 1;
    a = fl::from_host(std::vector{4, 5, 6});
    check(is(tail, {3, 4}), is(a, {4, 5, 6}));
}

TEST_CASE("a view follows its elements through a swap and the moves of a container") {
    std::vector<fl::array<int>> list{{1, 2}, {3, 4}};
    fl::view<int> first = list[0];
    fl::view<int> second = list[1];
    const cost spent = cost_of([&] {
        swap(list[0], list[1]);
        list.reserve(100);
        std::swap(list[0], list[1]);
        list.emplace(list.begin());
        std::ranges::rotate(list, list.begin() + 2);
    });
    CHECK(spent.launches == 0);
    first = 7;
    second = 8;
    check(is(list[0], {8, 8}), is(list[2], {7, 7}));
}

TEST_CASE("a view that a new shape left behind can be read, but not written") {
    fl::array<int> a = {1, 2, 3};
    fl::view<int> old = a(slice(2));
    fl::array<int> other = {0, 0};
    SUBCASE("by a statement") {
        a = fl::zeros<int>(5);
    }
    SUBCASE("by a move") {
        a = fl::from_host(std::vector<int>(5));
    }
    SUBCASE("by an empty list") {
        a = {};
    }
    CHECK_ERROR(fl::stale_error, old = 9, "(2,)", "another shape");
    CHECK_ERROR(fl::stale_error, old(0) += 1, "another shape");
    CHECK_ERROR(fl::stale_error, old[old > 1] = 9, "another shape");
    CHECK_ERROR(fl::stale_error, fl::tie(other, old) = fl::bundle(9, 9), "another shape");
    check(is(old, {1, 2}), is(other, {0, 0}));
}

TEST_CASE("recorded copies of two arrays are each read in another shape") {
    const fl::array<int> a = {{1, 2}, {3, 4}};
    const fl::array<int> b = {{10, 20}, {30, 40}};
    fl::array<int> sum;
    {
        const fl::array<int> copy_of_a = a;
        const fl::array<int> copy_of_b = b;
        sum = fl::ravel(copy_of_a) + fl::ravel(copy_of_b);
    }
    CHECK(fl::to_vector(sum) == std::vector({11, 22, 33, 44}));
}
