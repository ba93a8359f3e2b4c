// Complex arrays through the typed API. tests/numpy judges the values of their functions.
#include "support.hpp"

#include <algorithm>
#include <complex>

using namespace support;
using namespace std::complex_literals;

namespace {

using c64 = std::complex<float>;
using c128 = std::complex<double>;

template <class E>
concept has_extremes = requires(E e) { fl::max(e); } || requires(E e) { e < e; };

/// Whole parts, so that a few sums and products are exact.
template <class T>
std::vector<T> gaussian_integers(std::size_t count, unsigned seed) {
    const std::vector<int> parts = scrambled({static_cast<int64_t>(count), 2}, 9, seed).values;
    std::vector<T> numbers(count);
    for (std::size_t i = 0; i < count; ++i)
        numbers[i] = T(parts[2 * i] - 4, parts[2 * i + 1] - 4);
    return numbers;
}

} // namespace

static_assert(std::same_as<decltype(fl::array<float>() * 1i), fl::expr<c64>>);
static_assert(std::same_as<decltype(fl::array<int>() * 1i), fl::expr<c128>>);
static_assert(std::same_as<decltype(fl::array<c64>() + fl::array<double>()), fl::expr<c128>>);
static_assert(std::same_as<decltype(abs(fl::array<c64>())), fl::expr<float>>);
static_assert(std::same_as<decltype(fl::var(fl::array<c128>())), fl::expr<double>>);
static_assert(has_extremes<fl::array<float>> && !has_extremes<fl::array<c64>>);
static_assert(!fl::assignable_to<fl::array<c64>, double> && !fl::index_like<fl::array<c64>>);

TEST_CASE_TEMPLATE("complex statements agree with std::complex", T, c64, c128) {
    const std::size_t count = 1031;
    const std::vector<T> p = gaussian_integers<T>(count, 1);
    const std::vector<T> q = gaussian_integers<T>(count, 2);
    const std::vector<int> at = scrambled(count, count).values;
    const fl::array<T> b = fl::from_host(q);
    const fl::array<int> i = fl::from_host(at);
    fl::array<T> a = fl::from_host(p);

    std::vector<T> expected = p;
    T total = 0;
    for (std::size_t k = 0; k < count; ++k) {
        expected[k] = p[k] * q[k] + T(0, 2) * std::conj(p[k]);
        total += q[k].real() > 0 ? expected[k] * q[at[k]] : T(1, -1);
    }
    const cost in_place = cost_of([&] { a = a * b + 2i * fl::conj(a); });
    CHECK(in_place.launches == 1);
    CHECK(in_place.bytes == 0);
    CHECK(fl::to_vector(a) == expected);
    CHECK(fl::item(fl::sum(fl::select(fl::real(b) > 0, a * fl::take(b, i), 1.0 - 1i))) == total);

    a = fl::put(fl::flip(a), i, b);
    std::ranges::reverse(expected);
    for (std::size_t k = 0; k < count; ++k)
        expected[at[k]] = q[k];
    CHECK(fl::to_vector(a) == expected);
}

TEST_CASE("a whole power is exact, and its exponent is an argument of one kernel") {
    const fl::array<c64> z = {-5, 1.0 + 1i};
    CHECK(fl::to_vector(fl::pow(z, 3)) == std::vector<c64>{-125, {-2, 2}});
    const cost again = cost_of([&] { CHECK(fl::to_vector(fl::pow(z, 8)) == std::vector<c64>{390625, 16}); });
    CHECK(again.programs == 0);
    CHECK(again.launches == 1);
}

TEST_CASE("the parts of a complex array are views") {
    fl::array<c64> z = {1.0 + 2i, 3i, 4};
    fl::imag(z)(slice(1, {})) += 10;
    fl::tie(fl::real(z), fl::imag(z)) = fl::bundle(fl::imag(z), fl::real(z));
    CHECK(fl::to_vector(z) == std::vector<c64>{{2, 1}, {13, 0}, {10, 4}});
    CHECK(fl::to_vector(z(slice(1, {}))) == std::vector<c64>{{13, 0}, {10, 4}});
    CHECK(fl::to_vector(fl::make_complex(fl::imag(z), fl::real(z)))[0] == c64(1, 2));
    CHECK_ERROR(fl::error, fl::tie(z, fl::imag(z)) = fl::bundle(1, 2), "overlap");
    const auto before = z + 1;
    fl::real(z) = 0;
    CHECK_ERROR(fl::stale_error, fl::eval(before), "written after");
}

TEST_CASE("a user's op takes and gives complex numbers") {
    const fl::array<c64> z = {1.0 + 1i, 2, -1i};
    const auto horner = [](auto s, auto v) { return s * 1i + v; };
    const auto [value, sizes, running] = fl::eval(fl::bundle(
        fl::fold(z, c64(0), horner), fl::fold(z, 0.0F, [](auto s, auto v) { return s + fl::imag(v * v); }),
        fl::scan(z, 1, [](auto s, auto v) { return s * v; })));
    CHECK(fl::item(value) == c64(-1, 0));
    CHECK(fl::item(sizes) == 2);
    CHECK(fl::to_vector(running) == std::vector<c64>{{1, 1}, {2, 2}, {2, -2}});
}

TEST_CASE("complex host memory need be aligned only as its parts are") {
    struct alignas(8) {
        float padding = 0;
        std::array<c64, 1 << 15> numbers;
    } static host;
    std::ranges::copy(gaussian_integers<c64>(host.numbers.size(), 3), host.numbers.begin());
    CHECK(std::ranges::equal(fl::to_vector(fl::borrow(host.numbers)), host.numbers));
}

TEST_CASE("complex mistakes name their cause") {
    const fl::array<c64> z = {1i, 2};
    CHECK_ERROR(fl::shape_error, z * fl::zeros<c64>(3), "multiply: shapes (2,) and (3,)");
    CHECK_ERROR(fl::error, fl::array<float>({1i}), "complex scalar (0+1j) does not fit float32");
    CHECK_ERROR(fl::index_error, fl::to_vector(fl::take(z, {2})), "index 2");
}
