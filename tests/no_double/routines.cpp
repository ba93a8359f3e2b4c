// The integer routines that stand in for double, against the host's own arithmetic, bit for bit.
#include "support.hpp"

#include <bit>
#include <cstdlib>
#include <numbers>
#include <random>

using namespace support;

namespace {

using std::uint64_t;
using limits = std::numeric_limits<double>;

/// Every pair of edges, and then random numbers that are apt to tie, cancel, overflow or vanish.
class samples {
public:
    samples() {
        std::vector<double> edges{limits::quiet_NaN()};
        for (const double size : {0.0,
                                  limits::denorm_min(),
                                  limits::min() - limits::denorm_min(),
                                  limits::min(),
                                  0x1p-150,
                                  0x1.8p-149,
                                  0x1p-25,
                                  0.1,
                                  0.5,
                                  1 - 0x1p-53,
                                  1.0,
                                  1 + 0x1p-52,
                                  1.5,
                                  2.0,
                                  2.5,
                                  3.0,
                                  128.0,
                                  65520.0,
                                  0x1p31,
                                  0x1p32,
                                  0x1p52 - 0.5,
                                  0x1p53,
                                  0x1p63,
                                  0x1p64,
                                  0x1.ffffffp127,
                                  limits::max(),
                                  limits::infinity()})
            edges.insert(edges.end(), {size, -size});
        for (const double first : edges)
            for (const double second : edges)
                add(first, second, edges[below(edges.size())]);
        const char* const wanted = std::getenv("FUSEL_SAMPLES");
        for (long left = wanted != nullptr ? std::atol(wanted) : 60'000; left > 0; --left) {
            const double first = below(2) == 0 ? any() : near(1);
            const double second = below(4) == 0 ? any() : near(below(4) == 0 ? 1 : first);
            const double product = first * second;
            add(below(8) == 0 ? second * second : first, second, below(3) == 0 ? -product : near(product));
        }
    }

    std::vector<double> a, b, c;

    /// Runs of ones and of zeros, or any bits at all.
    uint64_t word() {
        uint64_t bits = below(2) == 0 ? random_() : 0;
        for (uint64_t flips = below(5); flips > 0; --flips)
            bits ^= UINT64_MAX >> below(64);
        return bits;
    }

private:
    void add(double first, double second, double third) {
        a.push_back(first);
        b.push_back(second);
        c.push_back(third);
    }

    uint64_t below(uint64_t bound) { return random_() % bound; }

    double any() {
        const uint64_t field = below(3) == 0 ? (2048 + below(64) - 32) % 2048 : below(2048);
        return std::bit_cast<double>(below(2) << 63 | field << 52 | word() >> 12);
    }

    double near(double x) {
        const uint64_t reach = std::array{0, 2, 70, 160}[below(4)];
        const uint64_t scaled = std::bit_cast<uint64_t>(x) + ((below(2 * reach + 1) - reach) << 52);
        return std::bit_cast<double>(scaled ^ below(2) << 63 ^
                                     word() >> (below(2) == 0 ? 12 : 12 + below(52)));
    }

    std::mt19937_64 random_{1};
};

template <class T>
bool differ(T actual, T expected, int ulps) {
    if constexpr (std::integral<T>) {
        return actual != expected;
    } else {
        const double x = actual;
        const double y = expected;
        return std::isnan(x) || std::isnan(y)
                   ? std::isnan(x) != std::isnan(y)
                   : std::bit_cast<uint64_t>(x) - std::bit_cast<uint64_t>(y) + ulps >
                         2 * static_cast<uint64_t>(ulps);
    }
}

/// An expression, and what the host makes of its i-th element.
template <class T>
struct routine {
    const char* name;
    fl::expr<T> subject;
    std::function<T(std::size_t)> on_host;
    int ulps;

    void check(const fl::array<T>& result) const {
        const std::vector<T> actual = fl::to_vector(result);
        std::size_t i = 0;
        while (i < actual.size() && !differ<T>(actual[i], on_host(i), ulps))
            ++i;
        CHECK_MESSAGE(i == actual.size(), std::string(name), " is wrong for sample ", i);
    }
};

template <class... T>
void check_routines(const routine<T>&... all) {
    REQUIRE(!has_double());
    std::apply([&](const auto&... results) { (all.check(results), ...); },
               fl::eval(fl::bundle(all.subject...)));
}

template <class T>
routine<T> routine_of(const char* name, const fl::expr<T>& subject, int ulps, auto on_host) {
    return {name, subject, [=](std::size_t i) { return static_cast<T>(on_host(i)); }, ulps};
}

// On the device, x, y and z are arrays. On the host, they are one element of each.
#define WITHIN(ulps, on_device, on_host)                                                                     \
    routine_of(#on_device, on_device, ulps, [&](std::size_t i) {                                             \
        [[maybe_unused]] const double x = s.a[i], y = s.b[i], z = s.c[i];                                    \
        return on_host;                                                                                      \
    })
#define AS(on_device, on_host) WITHIN(0, on_device, on_host)
#define OPERATOR(formula) AS(formula, formula)
#define FUNCTION(call) AS(fl::call, std::call)

double python_mod(double x, double y) {
    const double rest = std::fmod(x, y);
    return rest == 0 ? std::copysign(0.0, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}

double python_floor_divide(double x, double y) {
    const double rest = std::fmod(x, y);
    const double q = (x - rest) / y - (rest != 0 && (rest < 0) != (y < 0) ? 1 : 0);
    return y == 0                    ? x / y
           : q == 0                  ? std::copysign(0.0, x / y)
           : q - std::floor(q) > 0.5 ? std::ceil(q)
                                     : std::floor(q);
}

template <std::integral T>
T saturated(double x) {
    using range = std::numeric_limits<T>;
    return std::isnan(x) ? 0 : static_cast<T>(std::clamp<long double>(x, range::min(), range::max()));
}

struct operands {
    samples s;
    fl::array<double> x = fl::from_host(s.a), y = fl::from_host(s.b), z = fl::from_host(s.c);
};

} // namespace

TEST_CASE_FIXTURE(operands, "arithmetic has the host's bits") {
    using std::numbers::pi;
    check_routines(OPERATOR(x + y), OPERATOR(x - y), OPERATOR(x * y), OPERATOR(x / y), OPERATOR(-x),
                   FUNCTION(sqrt(x)), FUNCTION(fma(x, y, z)), FUNCTION(fmod(x, y)), FUNCTION(abs(x)),
                   FUNCTION(copysign(x, y)), FUNCTION(nextafter(x, y)), FUNCTION(floor(x)), FUNCTION(ceil(x)),
                   FUNCTION(trunc(x)), FUNCTION(rint(x)), AS(fl::round(x), std::rint(x)),
                   AS(fl::square(x), x * x), AS(fl::mod(x, y), python_mod(x, y)),
                   AS(fl::floor_divide(x, y), python_floor_divide(x, y)), AS(fl::deg2rad(x), x * (pi / 180)),
                   AS(fl::rad2deg(x), x * (180 / pi)), AS(fl::rsqrt(x), 1 / std::sqrt(x)),
                   WITHIN(1, fl::hypot(x, y), std::hypot(1.0L * x, y)),
                   WITHIN(1, fl::log(x), std::log(1.0L * x)));
}

TEST_CASE_FIXTURE(operands, "comparisons and choices agree with the host's") {
    check_routines(OPERATOR(x == y), OPERATOR(x != y), OPERATOR(x < y), OPERATOR(x <= y), OPERATOR(x > y),
                   OPERATOR(x >= y), FUNCTION(isnan(x)), FUNCTION(isinf(x)), FUNCTION(isfinite(x)),
                   FUNCTION(signbit(x)), AS(fl::sign(x), std::isnan(x) ? x : (x > 0) - (x < 0)),
                   AS(fl::minimum(x, y), x < y || std::isnan(x) ? x : y),
                   AS(fl::maximum(x, y), x > y || std::isnan(x) ? x : y),
                   AS(fl::fmin(x, y), x < y || std::isnan(y) ? x : y),
                   AS(fl::fmax(x, y), x > y || std::isnan(y) ? x : y));
}

TEST_CASE_FIXTURE(operands, "casts have the host's bits") {
    std::vector<uint64_t> words;
    std::vector<float> floats;
    for (std::size_t i = 0; i < s.a.size(); ++i) {
        words.push_back(s.word());
        floats.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(words[i] >> 32)));
    }
    const fl::array<uint64_t> n = fl::from_host(words);
    const fl::array<float> f = fl::from_host(floats);
#define TO_INTEGER(T) AS(fl::cast<T>(x), saturated<T>(x))
#define FROM_INTEGER(T) AS(fl::cast<double>(fl::cast<T>(n)), static_cast<T>(words[i]))
    check_routines(AS(fl::cast<float>(x), x), AS(fl::cast<fl::half>(x), x), AS(fl::cast<bool>(x), x != 0),
                   TO_INTEGER(std::int8_t), TO_INTEGER(std::uint16_t), TO_INTEGER(int), TO_INTEGER(unsigned),
                   TO_INTEGER(int64_t), TO_INTEGER(uint64_t), AS(fl::cast<double>(f), floats[i]),
                   FROM_INTEGER(bool), FROM_INTEGER(std::int8_t), FROM_INTEGER(int), FROM_INTEGER(unsigned),
                   FROM_INTEGER(int64_t), FROM_INTEGER(uint64_t));
}
