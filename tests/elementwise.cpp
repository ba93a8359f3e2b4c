// What operators, scalars, select and users' own functions mean.
#include "support.hpp"

#include <bit>
#include <climits>
#include <numeric>

using namespace support;

namespace {

template <class E, class T>
constexpr bool holds = std::same_as<fl::value_t<E>, T>;

template <class T>
const fl::array<T>& of();

// Scalars are weak; arrays promote as in NumPy 2.
static_assert(holds<decltype(of<float>() * 2.5), float>);
static_assert(holds<decltype(of<std::uint8_t>() + 1), std::uint8_t>);
static_assert(holds<decltype(of<int>() * 2.5), double>);
static_assert(holds<decltype(of<bool>() + 1), int64_t>);
static_assert(holds<decltype(of<int>() + of<float>()), double>);
static_assert(holds<decltype(of<std::int16_t>() + of<float>()), float>);
static_assert(holds<decltype(of<std::int8_t>() + of<std::uint8_t>()), std::int16_t>);
static_assert(holds<decltype(of<int64_t>() + of<std::uint64_t>()), double>);
static_assert(holds<decltype(of<int>() / of<short>()), int>);
static_assert(holds<decltype(fl::true_divide(of<int>(), 2)), double>);
static_assert(holds<decltype(of<float>() < 1), bool>);
static_assert(holds<decltype(fl::select(of<bool>(), of<float>(), 0.5)), float>);
static_assert(holds<decltype(fl::sum(of<bool>())), int64_t>);
static_assert(holds<decltype(fl::sum(of<std::uint8_t>())), std::uint64_t>);
static_assert(holds<decltype(fl::mean(of<int>())), double>);
static_assert(holds<decltype(fl::argmin(of<float>())), int64_t>);

} // namespace

TEST_CASE("integer division truncates, and is defined everywhere") {
    const fl::array<int> a = {7, -7, 7, -7, 5, INT_MIN};
    const fl::array<int> b = {2, 2, -2, -2, 0, -1};
    check_together(
        is(a / b, {3, -3, -3, 3, 0, INT_MIN}), is(a % b, {1, -1, 1, -1, 0, 0}),
        is(fl::floor_divide(a, b), {3, -4, -4, 3, 0, INT_MIN}), is(fl::mod(a, b), {1, 1, -1, -1, 0, 0}),
        is(fl::true_divide(a, b), {3.5, -3.5, -3.5, 3.5, HUGE_VAL, 0x1p31}), is(a / 0, {0, 0, 0, 0, 0, 0}));
}

TEST_CASE("the bounds of clip may lie beyond an integer type") {
    const fl::array<std::uint8_t> a = {0, 7, 255};
    check_together(is(fl::clip(a, -1, 300), {0, 7, 255}), is(fl::clip(a, 1, 300), {1, 7, 255}),
                   is(fl::clip(a, -1, 9), {0, 7, 9}));
    CHECK_ERROR(fl::error, fl::clip(a, 300, 400), "300");
}

TEST_CASE("integers wrap") {
    const fl::array<int> a = {INT_MAX, INT_MIN, -1};
    const fl::array<int> by = {32, 100, 31};
    const fl::array<std::uint8_t> bytes = {255, 128, 0};
    check_together(is(a + 1, {INT_MIN, INT_MIN + 1, 0}), is(a + 1 > a, {false, true, true}),
                   is(fl::abs(a), {INT_MAX, INT_MIN, 1}), is(a << by, {0, 0, INT_MIN}),
                   is(a >> by, {0, -1, -1}), is((bytes + bytes) / 2, {127, 0, 0}),
                   is(bytes - 1, {254, 127, 255}));
}

TEST_CASE("casts wrap integers and saturate floating values") {
    const fl::array<float> x = {-1.9, 1e20, -inf32, nan32};
    const fl::array<int> i = {256, 257, -1, 0};
    check_together(
        is(fl::cast<int>(x), {-1, INT_MAX, INT_MIN, 0}), is(fl::cast<std::uint8_t>(x), {0, 255, 0, 0}),
        is(fl::cast<std::uint8_t>(i), {0, 1, 255, 0}), is(fl::cast<bool>(i), {true, true, true, false}),
        is(fl::cast<int>(fl::cast<bool>(x)), {1, 1, 1, 1}), is(fl::cast<int>(~(i > 0)), {0, 0, 1, 1}));
}

TEST_CASE("scalars reach the kernel bit for bit") {
    const auto scaled_bits = [](float scalar) {
        return std::bit_cast<std::uint32_t>(fl::item(fl::ones<float>(1) * scalar));
    };
    CHECK(scaled_bits(1 / 3.F) == 0x3eaaaaab);
    CHECK(scaled_bits(-0.F) == 0x80000000);
    CHECK(scaled_bits(inf32) == 0x7f800000);
    CHECK(std::isnan(std::bit_cast<float>(scaled_bits(nan32))));

    // A double would round these.
    constexpr int64_t odd = (int64_t{1} << 53) + 1;
    const fl::array<bool> which = {true, false};
    check_together(is(fl::select(which, odd, INT64_MIN + 1), {odd, INT64_MIN + 1}),
                   is(fl::select(which, fl::zeros<std::uint64_t>(2), UINT64_MAX - 1), {0, UINT64_MAX - 1}),
                   is(fl::arange(2) + odd, {odd, odd + 1}), is(fl::arange<double>(2) * 0.1, {0, 0.1}));
}

TEST_CASE("a product fuses with an addition only when asked to") {
    // a * a is 1 + 2^-11 + 2^-24, whose last term survives only in a fused multiply-add.
    const fl::array<float> a = {1 + 0x1p-12F};
    const fl::array<float> b = {1 + 0x1p-11F};
    const fl::array<int> k = {3};
    check_together(is(a * a - b, {0}), is(fl::fma(a, a, -b), {0x1p-24F}), is(fl::fma(k, 2, k), {9}),
                   is(fl::fma(2, 0.25, fl::cast<double>(k)), {3.5}));

    fl::set_fast_math(true);
    CHECK(fl::item(a * a - b) == (fl::detail::current_profile().has_fma ? 0x1p-24F : 0));
    fl::set_strict_math(true);
    CHECK(fl::item(a * a - b) == 0);
    fl::set_strict_math(false);
    fl::set_fast_math(false);
}

TEST_CASE_TEMPLATE("whole vectors of large integers divide exactly", T, int, unsigned) {
    constexpr int count = 640;
    const auto drawn = scrambled(count, INT_MAX);
    const auto divisor = [&](int64_t i) {
        return static_cast<T>((drawn[i] >> i % 30) + 2) * (i % 320 < 160 ? 1 : -1);
    };
    const auto dividend = [&](int64_t i) { // a multiple, or one beside it
        const T most = i < 320 ? INT_MAX - 1 : INT_MIN + 1;
        return static_cast<T>(most / divisor(i) * divisor(i) + i % 3 - 1);
    };
    const auto each = [&](const auto& of) {
        return tabulate<T>(count, [&](const dims& at) { return of(at[0]); });
    };
    const auto a = each(dividend).upload(), b = each(divisor).upload();
    check_together(is(a / b, each([&](int64_t i) { return dividend(i) / divisor(i); })),
                   is(fl::fmod(a, b), each([&](int64_t i) { return dividend(i) % divisor(i); })));
}

TEST_CASE("division and roots are correctly rounded") {
    const auto x = tabulate<float>(4099, [](const dims& i) { return 0.37F + static_cast<float>(i[0]); });
    const auto on_device = x.upload();
    check_together(
        is(fl::sqrt(on_device), tabulate<float>(x.shape, [&](const dims& i) { return std::sqrt(x[i]); })),
        is(on_device / 3, tabulate<float>(x.shape, [&](const dims& i) { return x[i] / 3; })));

    const fl::array<float> d = fl::arange<float>(1, 1025);
    const auto k = d(whole, fl::newaxis);
    const fl::array<float> a = fl::random::uniform<float>({1024, 1024}, 1);
    const fl::array<float> b = fl::transpose(a);
    check_together(is(fl::count_nonzero(fl::floor(k * d / d) != k), int64_t{0}),
                   is(fl::count_nonzero((a / fl::maximum(a, b) == 1) != (a >= b)), int64_t{0}));
}

TEST_CASE("NaN and infinities are honoured, and nothing is reassociated") {
    const fl::array<float> x = {nan32, inf32, 1};
    check_together(is(x * 0, {nan32, nan32, 0}), is((x + 0x1p30F) - 0x1p30F, {nan32, inf32, 0}),
                   is(fl::isnan(x), {true, false, false}));
}

TEST_CASE("select takes arrays, expressions and scalars on either side") {
    const fl::array<float> a = {1, 4, 9};
    const fl::array<float> b = {-1, nan32, -3};
    check_together(is(fl::select(a > 1, fl::sqrt(a), 0), {0, 2, 3}).within(1e-6),
                   is(fl::select(a == 4, 7, b), {-1, 7, -3}), is(fl::select(a > 1, 1, -1), {-1, 1, 1}),
                   is(fl::select(a < 9, b, a), {-1, nan32, 9}), is(fl::select(false, b, a), {1, 4, 9}),
                   is(fl::select(a - 4, a, 0), {1, 0, 9}), is(fl::clip(a, 2, 5), {2, 4, 5}));
}

TEST_CASE("select broadcasts three strided 4-D views") {
    const auto flags = scrambled({6, 1, 5, 1}, 2);
    const dims yes_shape{4, 1, 38};
    const dims no_shape{19, 5, 4, 3};
    const auto chosen =
        fl::select(flags.upload()(slice({}, {}, 2)) == 1,
                   counting(yes_shape)(reversed, whole, slice(1, {}, 2)), -fl::transpose(counting(no_shape)));
    check(is(chosen, tabulate<int>({3, 4, 5, 19}, [&](const dims& i) {
                 return flags[{2 * i[0], 0, i[2], 0}] == 1 ? flat({3 - i[1], 0, 1 + 2 * i[3]}, yes_shape)
                                                           : -flat({i[3], i[2], i[1], i[0]}, no_shape);
             })));
}

TEST_CASE("lambdas and snippets fuse like built-in functions") {
    const auto cube = [](auto v) { return v * v * v; };
    const fl::snippet<int(int, int)> gcd("gcd", {"a", "b"},
                                         "while (b != 0) {\n"
                                         "    const int rest = a % b;\n"
                                         "    a = b, b = rest;\n"
                                         "}\n"
                                         "return a;");
    const fl::snippet<bool(float)> is_large("is_large", {"x"}, "return x > 2.5f;");
    const auto a = counting(1001);
    fl::array<int> result;
    CHECK(cost_of([&] { result = fl::select(is_large(gcd(a, 12)), cube(gcd(a + 1, 10)), -1); }).launches ==
          1);
    check(is(result, tabulate<int64_t>(1001, [&](const dims& i) {
                 return std::gcd(i[0], 12) > 2 ? cube(std::gcd(i[0] + 1, 10)) : -1;
             })));
}

TEST_CASE("a snippet may print, also in a long series of launches") {
    const fl::snippet<int(int)> traced("traced", {"x"},
                                       R"(if (x == 300) printf("a snippet met %d\n", x); return x + 1;)");
    fl::array<int> a = {0, 9};
    for (int step = 0; step < 300; ++step)
        a(step % 2) = traced(a(1 - step % 2));
    check(is(a, {308, 309}));
}

TEST_CASE("snippets of one name keep their own bodies") {
    const fl::snippet<int(int)> twice("scale", {"x"}, "return 2 * x;");
    const fl::snippet<int(int)> thrice("scale", {"x"}, "return 3 * x;");
    const fl::array<int> a = {1, 2};
    check(is(twice(a), {2, 4}), is(thrice(a), {3, 6}), is(twice(thrice(a)), {6, 12}));
}

TEST_CASE("a snippet that does not compile gives the driver's log with its line") {
    const fl::snippet<float(float)> broken("broken", {"x"},
                                           "float y = x;\n"
                                           "y += 1;\n"
                                           "return y + undeclared;");
    fl::array<float> a = {1, 2};
    CHECK_ERROR(fl::device_error, a = broken(a), "undeclared", "broken:3:");
    CHECK_ERROR(fl::device_error, a = broken(fl::ones<float>(5)), "undeclared");
    check(is(a, {1, 2}));
}

TEST_CASE("a negative number that became unsigned stays large as a floating one") {
    const auto small = fl::eval(fl::full<std::int8_t>(64, -1));
    check_together(is(fl::min(fl::cast<double>(fl::cast<std::uint32_t>(small))), 0x1p32 - 1),
                   is(fl::min(fl::cast<float>(fl::cast<std::uint64_t>(small))), 0x1p64F));
}

// PoCL 3.1 could not compile this for AVX-512.
TEST_CASE("several scalar conditions meet a long mask") {
    const fl::array<double> x = {1}, y = {0};
    const fl::array<std::int64_t> n = {2}, zero = {0}, two = {2};
    const fl::array<int> one = {1};
    const auto holds = [](const auto& e) { return fl::cast<bool>(e); };
    const auto mask = fl::eval(fl::arange(4099) % 4 == 0);
    const auto same = (mask * holds(x / 3.0)) == holds(fl::cast<std::int64_t>(one));
    const auto chosen = fl::eval(fl::cast<float>((holds(y / n) | (holds(zero) | same)) * holds(two)));
    CHECK(fl::item(fl::sum(chosen)) == 1025);
}

// Clang took time that doubled with each select.
TEST_CASE("a long chain of selects between the same two values builds") {
    const fl::array<int> first = {1}, second = {2}, bit = {0};
    fl::expr<int> a = first, b = second;
    for (int swap = 0; swap < 45; ++swap)
        std::tie(a, b) = std::pair(fl::select(bit == 0, b, a), fl::select(bit == 0, a, b));
    check(is(a * 10 + b, {21}));
}
