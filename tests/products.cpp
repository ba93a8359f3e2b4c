// dot, outer, matmul and einsum.
#include "support.hpp"

#include <fusel/products.hpp>

using namespace support;

TEST_CASE("matmul of vectors, matrices and batches") {
    const auto a = counting({2, 3});
    const auto b = counting({3, 2});
    const auto v = counting(3);
    check_together(is(fl::matmul(a, b), {2, 2}, {10, 13, 28, 40}), is(fl::matmul(a, v), {5, 14}),
                   is(fl::matmul(v, b), {10, 13}), is(fl::matmul(v, v), 5),
                   is(fl::matmul(counting({2, 1, 3}), b), {2, 1, 2}, {10, 13, 28, 40}),
                   is(fl::matmul(v, counting({2, 3, 1})), {2, 1}, {5, 14}));
    CHECK(fl::matmul(fl::zeros<int>({5, 1, 2, 3}), fl::zeros<int>({4, 3, 6})).shape() == dims{5, 4, 2, 6});
}

TEST_CASE("dot and outer") {
    const auto a = counting({2, 2});
    check_together(is(fl::dot(a, counting({2, 2, 1})), {2, 2, 1}, {1, 3, 3, 13}),
                   is(fl::dot(a(1, 1), a), {2, 2}, {0, 3, 6, 9}), is(fl::dot(a, a(1)), {3, 13}),
                   is(fl::outer(a, a(1)), {4, 2}, {0, 0, 2, 3, 4, 6, 6, 9}));
}

TEST_CASE("a product keeps the common type of its operands, and an empty sum is zero") {
    const fl::array<std::int8_t> small = {100, 100, 100};
    const fl::array<bool> flags = {false, true, true};
    static_assert(std::same_as<decltype(fl::dot(small, small)), fl::expr<std::int8_t>>);
    static_assert(std::same_as<decltype(fl::dot(small, fl::ones<float>(3))), fl::expr<float>>);
    check_together(is(fl::dot(small, small), std::int8_t{48}), is(fl::dot(flags, flags), true),
                   is(fl::dot(flags, !flags), false),
                   is(fl::matmul(fl::ones<float>({2, 0}), fl::ones<float>({0, 1})), {2, 1}, {0, 0}));
}

TEST_CASE("einsum") {
    const auto a = counting({2, 2});
    check_together(is(fl::einsum("ii", a), 3), is(fl::einsum("ii->i", a), {0, 3}),
                   is(fl::einsum("ba", a), {2, 2}, {0, 2, 1, 3}), is(fl::einsum("...j -> ...", a), {1, 5}),
                   is(fl::einsum("ij, jk, k", a, a, a(1)), {13, 45}),
                   is(fl::einsum("ij,ij->j", a, a(slice(1))), {0, 4}));
}

TEST_CASE("a product of more axes than an array may have") {
    const auto a = counting({2, 2, 2, 2, 2, 2});
    const auto flat = fl::einsum("ik,jk->ji", fl::reshape(a, {8, 8}), fl::reshape(a + 1, {8, 8}));
    CHECK(fl::item(fl::all(fl::reshape(fl::einsum("abcxyz,defxyz->defabc", a, a + 1), {8, 8}) == flat)));
}

TEST_CASE("a product that does not fit says why") {
    const auto a = fl::zeros<float>({2, 3});
    CHECK_ERROR(fl::shape_error, fl::matmul(a, a), "matmul", "(2,3) and (2,3)");
    CHECK_ERROR(fl::shape_error, fl::matmul(a, a(0, slice(1))), "matmul", "(1,)");
    CHECK_ERROR(fl::shape_error, fl::matmul(a, a(0, 0)), "matmul", "at least one axis");
    CHECK_ERROR(fl::shape_error, fl::matmul(fl::zeros<int>({2, 1, 1}), fl::zeros<int>({3, 1, 1})), "batches");
    CHECK_ERROR(fl::shape_error, fl::dot(a, a), "dot", "(2,3) and (2,3)");
    CHECK_ERROR(fl::shape_error, fl::einsum("ij,jk", a), "einsum", "2 operands, not 1");
    CHECK_ERROR(fl::shape_error, fl::einsum("ij,jk", a, a), "'j' has extents 3 and 2");
    CHECK_ERROR(fl::shape_error, fl::einsum("ii", a(slice(1))), "'i' has extents 1 and 3");
    CHECK_ERROR(fl::shape_error, fl::einsum("ijk", a), "\"ijk\" does not fit operand 0, of shape (2,3)");
    CHECK_ERROR(fl::shape_error, fl::einsum("i.j", a), "only letters");
    CHECK_ERROR(fl::shape_error, fl::einsum("...i...", a), "more than one ellipsis");
    CHECK_ERROR(fl::shape_error, fl::einsum("ij->k", a), "no operand has the output's 'k'");
    CHECK_ERROR(fl::shape_error, fl::einsum("ij->ii", a), "repeats 'i'");
    CHECK_ERROR(fl::shape_error, fl::einsum("...j->j", a), "needs an ellipsis");
}

TEST_CASE("a large product is tiled however it is written, and its epilogue joins it") {
    const auto x = fl::eval(fl::zeros<float>({96, 64}));
    const auto w = fl::eval(fl::zeros<float>({64, 80}));
    const auto by_hand = fl::sum(x(whole, whole, fl::newaxis) * w, 1);
    check_mentions(fl::dump(fl::maximum(fl::matmul(x, w) + w(0), 0)), {"Plan: 1 launch", "product_0"});
    check_mentions(fl::dump(by_hand), {"Plan: 1 launch", "product_0"});
    check_mentions(fl::dump(fl::matmul(x, x(0))), {"Plan: 1 launch", "reduce_0"});
    const auto large = fl::eval(fl::zeros<float>({1024, 1024}));
    const auto scores = fl::matmul(large, large);
    check_mentions(fl::dump(scores - fl::max(scores, 1, fl::keepdims)), {"Plan: 2 launches", "product_0"});
}

TEST_CASE("a costly operand is stored once, and a cheap one is not stored") {
    const scoped_profile typical(with_two_cores());
    const auto a = fl::eval(fl::zeros<float>({1 << 18, 128}));
    check_mentions(fl::dump(fl::matmul(a, fl::pow(a(0), a(1)))),
                   {"Plan: 2 launches", "float32(128,): computing it once is quicker"});
    check_mentions(fl::dump(fl::matmul(a, 2 * a(0) + 1)), {"Plan: 1 launch"});
    check_mentions(fl::dump(fl::matmul(fl::exp(a), a(0))), {"Plan: 1 launch"});
}

TEST_CASE("sums along and across one matrix do not share a kernel") {
    const auto a = fl::eval(fl::zeros<float>({8192, 8192}));
    check_mentions(fl::dump(fl::matmul(a, a(0)) + fl::matmul(a(1), a)), {"quicker in a kernel of its own"});
}

TEST_CASE("a chain of products takes the cheap order") {
    const auto a = fl::eval(fl::zeros<float>({4096, 128}));
    check_mentions(fl::dump(fl::einsum("ij,kj,k->i", a, a, a(whole, 0))), {"float32(128,1)"});
}

TEST_CASE("a tiled product adds to its target in place, and its error does not grow with its length") {
    constexpr int depth = 50'000;
    const fl::array<float> a = fl::full<float>({33, depth}, 0.1F);
    const fl::array<float> b = fl::ones<float>({depth, 35});
    fl::array<float> c = fl::full<float>({33, 35}, 1000);
    c += fl::matmul(a, b);
    check(is(c, tabulate<float>({33, 35}, [](const dims&) { return 6000.F; })).within(2e-6));
}

namespace {

/// The sums over k of x[k, i] * y[k, j].
table<int> cross_products(const table<int>& x, const table<int>& y) {
    table<int> sums{{x.shape[1], y.shape[1]}, std::vector<int>(x.shape[1] * y.shape[1])};
    for (int64_t k = 0; k < x.shape[0]; ++k)
        for (int64_t i = 0; i < x.shape[1]; ++i)
            for (int64_t j = 0; j < y.shape[1]; ++j)
                sums.values[i * y.shape[1] + j] +=
                    x.values[k * x.shape[1] + i] * y.values[k * y.shape[1] + j];
    return sums;
}

/// With so few compute units, tiles keep their full size.
fl::detail::device_profile with_one_unit() {
    const fl::detail::device_profile device = fl::detail::current_profile();
    return tuned_for(device, device.gpu, 1);
}

} // namespace

TEST_CASE_TEMPLATE("tiled products are right with operands that lie either way", T, float, double) {
    const scoped_profile few_units(with_one_unit());
    const table<int> x = scrambled({150, 131}, 9);
    const table<int> y = scrambled({150, 141}, 9, 2);
    const table<int> expected = cross_products(x, y);
    const fl::array<T> a = fl::cast<T>(x.upload());
    const fl::array<T> b = fl::cast<T>(y.upload());
    check(is(fl::matmul(fl::eval(fl::transpose(a)), b), expected),
          is(fl::matmul(fl::transpose(a), fl::transpose(fl::eval(fl::transpose(b)))), expected));
}

// The sums are long enough for matrix cores to carry them twice, and the last band is not full.
TEST_CASE("a product that overflows the cache takes its tiles in bands") {
    fl::detail::device_profile profile = with_one_unit();
    profile.cache_bytes = 1 << 16;
    const scoped_profile small_cache(profile);
    for (const auto& [depth, rows] : {std::pair(8300, 70), std::pair(140, 1100)}) {
        const table<int> x = scrambled({depth, rows}, 9);
        const table<int> y = scrambled({depth, 131}, 9, 2);
        const auto product = fl::matmul(fl::transpose(fl::eval(fl::cast<double>(x.upload()))),
                                        fl::eval(fl::cast<double>(y.upload())));
        CHECK(dump_mentions(product, "in bands") == profile.gpu);
        check(is(product, cross_products(x, y)));
    }
}

TEST_CASE_TEMPLATE("a symmetric product skips tiles, but its epilogue sees every point", T, float, double) {
    const scoped_profile few_units(with_one_unit());
    constexpr int n = 403;
    const table<int> x = scrambled({130, n}, 9);
    const table<int> gram = cross_products(x, x);
    const fl::array<T> a = fl::cast<T>(x.upload() + 1);
    fl::array<T> c = counting<T>({n, n});
    const auto centred = a - 1;
    const auto updated = fl::matmul(fl::transpose(centred), centred) - c;
    check_mentions(fl::dump(updated), {"symmetric"});
    c = updated;
    check(is(c, tabulate<int>({n, n}, [&](const dims& at) { return gram[at] - flat(at, gram.shape); })));
}

TEST_CASE("a product that is nearly symmetric is computed whole") {
    const auto a = fl::eval(fl::zeros<float>({401, 401}));
    const auto is_halved = [](const auto& x, const auto& y) {
        return dump_mentions(fl::matmul(x, fl::transpose(y)), "symmetric");
    };
    CHECK(is_halved(a * a(0), a * a(0)));
    CHECK(!is_halved(a, fl::eval(a)));
    CHECK(!is_halved(a, fl::transpose(a)));
    CHECK(!is_halved(a(slice(1, {})), a(slice(0, -1))));
    CHECK(!is_halved(a * a(0), a * a(1)));
    CHECK(!is_halved(a - 1, a - 2));
    CHECK(!is_halved(a - a(0), a(0) - a));
}

TEST_CASE("the taps of a convolution take turns in one kernel, and are added as written") {
    const auto x = scrambled({5, 21, 32}, 7);
    const auto w = scrambled({3, 32, 20}, 7, 2);
    const fl::array<float> image = fl::cast<float>(x.upload()), weight = fl::cast<float>(w.upload());
    const auto padded = fl::pad(image, {{0, 0}, {1, 1}, {0, 0}});
    // Each addition to so large a start rounds.
    constexpr float start = 0x1p26F;
    fl::expr<float> total = start + fl::matmul(padded(whole, slice(0, 21)), weight(0));
    for (int tap = 1; tap < 3; ++tap)
        total += fl::matmul(padded(whole, slice(tap, tap + 21)), weight(tap));
    CHECK(dump_mentions(total, "in turn"));
    check(is(total - start, tabulate<float>({5, 21, 20}, [&](const dims& i) {
                 float sum = start;
                 for (int tap = 0; tap < 3; ++tap) {
                     const int64_t at = i[1] + tap - 1;
                     int product = 0;
                     for (int k = 0; k < 32 && at >= 0 && at < 21; ++k)
                         product += x[{i[0], at, k}] * w[{tap, k, i[2]}];
                     sum += static_cast<float>(product);
                 }
                 return sum - start;
             })));
}

TEST_CASE("a symmetric product with a ragged last tile stays within its result") {
    const auto p = scrambled({402, 201}, 5);
    const fl::array<float> a = fl::cast<float>(p.upload());
    check(is(fl::matmul(fl::transpose(a), a), tabulate<float>({201, 201}, [&](const dims& i) {
                 int sum = 0;
                 for (int64_t k = 0; k < 402; ++k)
                     sum += p.values[k * 201 + i[0]] * p.values[k * 201 + i[1]];
                 return static_cast<float>(sum);
             })));
}

TEST_CASE("a product among the operands of a tiled product stays whole") {
    const auto p = scrambled({40, 30}, 5), q = scrambled({70, 30}, 5, 2);
    const fl::array<float> a = fl::cast<float>(p.upload()), b = fl::cast<float>(q.upload());
    const auto pairs = [&](const std::function<int(int, int)>& term) {
        return tabulate<float>({40, 70}, [&](const dims& i) {
            int sum = 0;
            for (int k = 0; k < 30; ++k)
                sum += term(p[{i[0], k}], q[{i[1], k}]);
            return static_cast<float>(sum);
        });
    };
    const auto rows = a(whole, fl::newaxis);
    check_together(
        is(fl::sum(rows * b, 2), pairs([](int x, int y) { return x * y; })),
        is(fl::sum(fl::broadcast_to(3 * b, {40, 70, 30}), 2), pairs([](int, int y) { return 3 * y; })));
    fl::set_fast_math(true);
    check(is(fl::sum(fl::abs(3 * rows - b), 2), pairs([](int x, int y) { return std::abs(3 * x - y); })));
    fl::set_fast_math(false);
}
