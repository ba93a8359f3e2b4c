// Making arrays, shapes, slices and broadcasting.
#include "support.hpp"

#include <array>
#include <numeric>

using namespace support;

TEST_CASE("literals and host ranges make the round trip") {
    const fl::array<float> a = {1, 2.5, 3};
    const fl::array<int> m = {{1, 2}, {3, 4}};
    const std::vector<std::uint64_t> extremes{0, UINT64_MAX};
    const std::array<std::int8_t, 6> six{1, -2, 3, -4, 5, -6};
    check(is(a, {1, 2.5, 3}), is(m, {2, 2}, {1, 2, 3, 4}), is(fl::from_host(extremes), {0, UINT64_MAX}),
          is(fl::from_host(six, {-1, 3}), {2, 3}, {1, -2, 3, -4, 5, -6}),
          is(fl::from_host(std::vector<bool>{true, false, true}), {true, false, true}),
          is(fl::from_host(std::array{7.5}, {}), 7.5));
    CHECK(m.size() == 4);
    CHECK(m.rank() == 2);
    CHECK(fl::item(m(1, 0)) == 3);

    std::array<int, 4> out{};
    fl::to_host(m, out);
    CHECK(out == std::array{1, 2, 3, 4});
}

TEST_CASE("from_host copies before it returns") {
    std::vector<int> values(100'000, 1);
    const fl::array<int> a = fl::from_host(values);
    values.assign(values.size(), 2);
    CHECK(fl::to_vector(a) == std::vector<int>(values.size(), 1));
}

TEST_CASE("generators") {
    check_together(is(fl::zeros<float>({2, 2}), {2, 2}, {0, 0, 0, 0}),
                   is(fl::ones<bool>(4), {true, true, true, true}),
                   is(fl::full<std::int8_t>(4, -7), {-7, -7, -7, -7}), is(fl::arange<int>(4), {0, 1, 2, 3}),
                   is(fl::arange<int>(10, 0, -3), {10, 7, 4, 1}),
                   is(fl::arange<float>(0, 1, 0.25), {0, 0.25, 0.5, 0.75}),
                   is(fl::linspace<double>(1, -2, 4), {1, 0, -1, -2}),
                   is(fl::indices<int>({2, 2}, 0), {2, 2}, {0, 0, 1, 1}),
                   is(fl::indices<int>({2, 2}, -1), {2, 2}, {0, 1, 0, 1}));
    CHECK(fl::arange<int>(5, 5).size() == 0);
    CHECK(fl::arange<int>(5, 0).size() == 0);
    check_together(is(fl::linspace<double>(0.1, 0.7, 50)(-1), 0.7), is(fl::linspace<float>(3, 9, 1), {3}));
}

TEST_CASE("a generator touches no memory, and may have more than 2^32 elements") {
    constexpr int64_t huge = int64_t{1} << 40;
    const cost spent = cost_of([] {
        const auto e = fl::arange(huge) + fl::ones<int64_t>(huge);
        check(is(e(slice(-2, {})), {huge - 1, huge}));
    });
    CHECK(spent.bytes < 1 << 16);
}

TEST_CASE("arange takes its type from its numbers") {
    static_assert(std::same_as<decltype(fl::arange(3)), fl::expr<int64_t>>);
    check_together(is(fl::arange(0, 1, 0.25), {0, 0.25, 0.5, 0.75}), is(fl::arange(1.5), {0.0, 1.0}));
}

TEST_CASE("slices follow Python") {
    CHECK(slice(0, 3, {}).step == 1);
    CHECK(dims{4, 5, 6}[-1] == 6);
    const auto a = counting(6);
    const auto m = counting({3, 4});
    check_together(is(a(slice(3)), {0, 1, 2}), is(a(slice(-3, {})), {3, 4, 5}),
                   is(a(slice(1, 100, 2)), {1, 3, 5}), is(a(slice({}, {}, -2)), {5, 3, 1}),
                   is(a(slice(2, -100, -1)), {2, 1, 0}), is(a(reversed)(slice(1, 4)), {4, 3, 2}),
                   is(m(whole, -1), {3, 7, 11}), is(m(fl::ellipsis, 1), {1, 5, 9}),
                   is(m(-2, slice(1, {})), {5, 6, 7}), is((m * 10)(reversed, 2), {100, 60, 20}));
    CHECK(a(slice(4, 2)).shape() == dims{0});
    CHECK(m(1).shape() == dims{4});
    CHECK(m(1, 1).shape() == dims{});
    CHECK(m(fl::ellipsis, fl::newaxis).shape() == dims{3, 4, 1});
    CHECK(m(fl::newaxis, inner, fl::newaxis).shape() == dims{1, 1, 1, 4});
    CHECK(fl::squeeze(fl::expand_dims(m, -2)).shape() == dims{3, 4});
}

TEST_CASE("transpose, reshape and broadcast_to compose") {
    const auto m = counting({2, 3});
    check_together(is(fl::transpose(m), {3, 2}, {0, 3, 1, 4, 2, 5}),
                   is(fl::reshape(m, {-1, 2}), {3, 2}, {0, 1, 2, 3, 4, 5}),
                   is(fl::reshape(fl::transpose(m), {2, 3}), {2, 3}, {0, 3, 1, 4, 2, 5}),
                   is(fl::transpose(fl::reshape(m + 1, {3, 2})), {2, 3}, {1, 3, 5, 2, 4, 6}),
                   is(fl::ravel(fl::broadcast_to(m(1), {2, 3})), {3, 4, 5, 3, 4, 5}));

    const dims shape{3, 4, 5};
    check(is(fl::transpose(counting(shape), {2, 0, -2}), tabulate<int>({5, 3, 4}, [&](const dims& i) {
                 return flat({i[1], i[2], i[0]}, shape);
             })));
}

TEST_CASE("reshape_view aliases its array") {
    fl::array<int> a = {1, 2, 3, 4};
    fl::view<int> m = fl::reshape_view(a, {2, -1});
    m(1) += 10;
    check(is(a, {1, 2, 13, 14}), is(m, {2, 2}, {1, 2, 13, 14}));
    static_assert(std::same_as<decltype(fl::reshape_view(std::as_const(a), 4)), fl::view<const int>>);
    CHECK(fl::reshape_view(a(slice(0)), {3, 0}).shape() == dims{3, 0});
    CHECK_ERROR(fl::shape_error, fl::reshape_view(a, 5), "reshape_view", "(4,)", "(5,)");
    CHECK_ERROR(fl::shape_error, fl::reshape_view(fl::transpose(m), 4), "reshape_view", "no strides");
}

TEST_CASE("reshape_view throws only where no strides would do") {
    const auto positions = [](const fl::detail::region& r) {
        return tabulate<int64_t>(r.shape, [&](const dims& i) {
            return std::inner_product(i.begin(), i.end(), r.strides.begin(), r.offset);
        });
    };
    const fl::array<int> a = counting({4, 6, 8});
    const slice every_other({}, {}, 2);
    for (const fl::view<const int>& v :
         {a(slice(2), slice(3), slice(4)), a(0, whole, every_other), a(reversed, reversed, 3),
          a(whole, fl::newaxis, slice(3), slice(2)), fl::transpose(a(1, slice(3))),
          a(every_other, every_other, every_other)})
        for (const dims& shape : {dims{24},
                                  {2, 12},
                                  {12, 2},
                                  {6, 1, 4},
                                  {4, 6},
                                  {3, 8},
                                  {8, 3},
                                  {2, 2, 3, 2},
                                  {1, 2, 3, 2, 2, 1}}) {
            const table<int64_t> wanted{shape, positions(fl::detail::handle(v)).values};
            fl::detail::region only{nullptr, {}, shape, shape, wanted.values[0]};
            for (std::size_t axis = 0; axis < shape.size(); ++axis)
                only.strides[axis] =
                    wanted[with(dims(std::vector(shape.size(), 0)), axis, 1 % shape[axis])] - only.offset;
            if (positions(only).values == wanted.values)
                CHECK(positions(fl::detail::handle(fl::reshape_view(v, shape))).values == wanted.values);
            else
                CHECK_ERROR(fl::shape_error, fl::reshape_view(v, shape), "no strides");
        }
}

TEST_CASE("a row-major array plus a column-major one") {
    for (const auto& shape : {dims{2, 3}, dims{259, 517}}) {
        const dims swapped{shape[1], shape[0]};
        check(is(counting(shape) + fl::transpose(counting(swapped)), tabulate<int>(shape, [&](const dims& i) {
                     return flat(i, shape) + flat({i[1], i[0]}, swapped);
                 })));
    }
}

TEST_CASE("broadcasting at rank 8") {
    const dims left{2, 1, 2, 1, 2, 1, 2, 1};
    const dims right{3, 1, 2, 1, 2, 1, 3};
    check(is(counting(left) * 100 + counting(right),
             tabulate<int>({2, 3, 2, 2, 2, 2, 2, 3}, [&](const dims& i) {
                 return flat({i[0], i[2], i[4], i[6]}, {2, 2, 2, 2}) * 100 +
                        flat({i[1], i[3], i[5], i[7]}, {3, 2, 2, 3});
             })));
}

TEST_CASE("every length and offset around a vector's width") {
    const auto a = counting<float>(200);
    for (const int length : {1, 17, 63, 64, 65})
        for (const int offset : {0, 1, 3}) {
            fl::array<float> out = counting<float>(200);
            out(slice(offset, offset + length)) = -a(slice(2 * offset, 2 * offset + length));
            check(is(out, tabulate<int64_t>(200, [&](const dims& i) {
                         return i[0] >= offset && i[0] < offset + length ? -(i[0] + offset) : i[0];
                     })));
        }
}

TEST_CASE("empty arrays keep their shape and launch nothing") {
    const fl::array<float> nothing;
    CHECK(nothing.shape() == dims{0});
    const cost spent = cost_of([&] {
        fl::array<float> e = fl::zeros<float>({3, 0}) + nothing;
        e += 1;
        check(is(e, dims{3, 0}, {}), is(fl::transpose(e) * 2, dims{0, 3}, {}));
    });
    CHECK(spent.launches == 0);
}
