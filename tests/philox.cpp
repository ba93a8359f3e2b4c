// Random arrays.
#include "support.hpp"

#include <numbers>

using namespace support;

namespace {

using block = std::array<std::uint32_t, 4>;

constexpr block philox4x32_10(block x, std::uint64_t key) {
    auto k0 = static_cast<std::uint32_t>(key);
    auto k1 = static_cast<std::uint32_t>(key >> 32);
    for (int round = 0; round < 10; ++round, k0 += 0x9e3779b9, k1 += 0xbb67ae85) {
        const std::uint64_t p = std::uint64_t{0xd2511f53} * x[0];
        const std::uint64_t q = std::uint64_t{0xcd9e8d57} * x[2];
        x = {static_cast<std::uint32_t>(q >> 32) ^ x[1] ^ k0, static_cast<std::uint32_t>(q),
             static_cast<std::uint32_t>(p >> 32) ^ x[3] ^ k1, static_cast<std::uint32_t>(p)};
    }
    return x;
}

// The known answers that come with Random123.
constexpr std::uint64_t pi_key = 0x299f31d0a4093822;
static_assert(philox4x32_10({}, 0) == block{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
static_assert(philox4x32_10({~0U, ~0U, ~0U, ~0U}, UINT64_MAX) ==
              block{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
static_assert(philox4x32_10({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, pi_key) ==
              block{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});

/// The two 64-bit words of a block.
std::array<std::uint64_t, 2> words_on_host(int64_t counter, std::uint64_t seed) {
    const block x =
        philox4x32_10({static_cast<std::uint32_t>(counter), static_cast<std::uint32_t>(counter >> 32)}, seed);
    return {std::uint64_t{x[1]} << 32 | x[0], std::uint64_t{x[3]} << 32 | x[2]};
}

/// Box and Muller's transform, on the host's own functions.
template <class T>
T normal_on_host(int64_t i, std::uint64_t seed) {
    const auto [first, second] = words_on_host(i, seed);
    const int digits = std::numeric_limits<T>::digits;
    const std::uint64_t steps = (sizeof(T) == 4 ? second << 32 : second) >> (64 - digits);
    const long double radius = std::sqrt(-2 * std::log(static_cast<T>(first | 1) * 0x1p-64L));
    const long double turn = std::ldexp(steps + 0.5L, -digits) - 0.5L;
    return static_cast<T>(radius * std::sin(std::numbers::pi_v<long double> * turn));
}

template <class T>
std::uint64_t fingerprint(const fl::expr<T>& e) {
    std::uint64_t hash = 0;
    for (const T value : fl::to_vector(e))
        hash = hash * 31 + fl::detail::scalar(value).bits;
    return hash;
}

float uniform_on_host(int64_t i, std::uint64_t seed) {
    const block words =
        philox4x32_10({static_cast<std::uint32_t>(i >> 2), static_cast<std::uint32_t>(i >> 34)}, seed);
    return static_cast<float>(words[i % 4] >> 8) * 0x1p-24F;
}

} // namespace

TEST_CASE("random::uniform is the Philox4x32-10 stream of its seed") {
    check(is(fl::random::uniform<float>(4, 0), {0x0.6627e8p0F, 0x0.e169c5p0F, 0x0.bc57acp0F, 0x0.9b00dbp0F}));

    const dims shape{37, 101};
    for (const std::uint64_t seed : {pi_key, UINT64_MAX})
        check(is(fl::random::uniform<float>(shape, seed), tabulate<float>(shape, [&](const dims& i) {
                     return uniform_on_host(flat(i, shape), seed);
                 })));

    constexpr int64_t far = (int64_t{1} << 36) - 7;
    check(is(fl::random::uniform<float>(far + 20, pi_key)(slice(far, {})),
             tabulate<float>(20, [](const dims& i) { return uniform_on_host(far + i[0], pi_key); })));
}

TEST_CASE("random doubles are uniform in [0, 1)") {
    const auto u = fl::random::uniform<double>(1 << 18, 5);
    // Each tolerance is about five standard errors.
    check_together(is(fl::all(u >= 0 && u < 1), true), is(fl::mean(u), 0.5).within(0.006),
                   is(fl::mean(u * u), 1.0 / 3).within(0.009));
}

TEST_CASE_TEMPLATE("random::normal is the Box-Muller transform of the stream", T, float, double) {
    if (std::same_as<T, double> && !has_double())
        return;
    const int64_t count = 100'003;
    const auto expected = tabulate<T>(count, [](const dims& i) { return normal_on_host<T>(i[0], pi_key); });
    check(is(fl::random::normal<T>(count, pi_key), expected).within(4 * std::numeric_limits<T>::epsilon()));
}

TEST_CASE("normal deviates have the same bits on every device, and in every release") {
    CHECK(fingerprint(fl::random::normal<float>(100'003, pi_key)) == 9996761733098513703U);
    if (has_double())
        CHECK(fingerprint(fl::random::normal<double>(100'003, pi_key)) == 6954707704039308784U);
}

TEST_CASE("random::integers scales a whole block to the range") {
    __extension__ using wide = unsigned __int128;
    const auto offset = [](int64_t i, std::uint64_t count) {
        const auto [lower, upper] = words_on_host(i, 9);
        return static_cast<std::uint64_t>((wide{upper} * count + (wide{lower} * count >> 64)) >> 64);
    };
    const int count = 1001;
    check_together(
        is(fl::random::integers(count, 9, -3, 4),
           tabulate<int64_t>(count,
                             [&](const dims& i) { return static_cast<int64_t>(offset(i[0], 7)) - 3; })),
        is(fl::random::integers<std::uint8_t>(count, 9, 0, 256),
           tabulate<std::uint8_t>(count, [&](const dims& i) { return offset(i[0], 256); })),
        is(fl::random::integers<std::uint64_t>(count, 9, 5, UINT64_MAX),
           tabulate<std::uint64_t>(count, [&](const dims& i) { return 5 + offset(i[0], UINT64_MAX - 5); })),
        is(fl::random::integers(count, 9, INT64_MIN, std::uint64_t{1} << 63),
           tabulate<int64_t>(count, [&](const dims& i) { return words_on_host(i[0], 9)[1] + INT64_MIN; })));
    CHECK_ERROR(fl::error, fl::random::integers(3, 1, 4, 4), "from 4 up to 4 is empty");
    CHECK_ERROR(fl::error, fl::random::integers<std::uint8_t>(3, 1, 0, 257), "does not fit uint8");
    CHECK_ERROR(fl::error, fl::random::integers<unsigned>(3, 1, -1, 2), "does not fit uint32");
}

TEST_CASE("a Monte Carlo sum stores none of its samples") {
    const auto moment = [](int64_t count) {
        return fl::mean(fl::square(fl::random::normal<float>(count, 3)));
    };
    const int64_t count = 1 << 20;
    CHECK(cost_of([&] { check(is(moment(count), 1.0F).within(0.007)); }).bytes < count / 16);
}
