// The typed side of the functions that are composed of others. tests/numpy judges their values.
#include "support.hpp"

#include <algorithm>
#include <complex>
#include <utility>

using namespace support;

namespace {

/// Whether both the static type and the graph's are T.
template <class T, class E>
bool gives(const E& e) {
    return std::same_as<fl::value_t<E>, T> &&
           fl::detail::term(fl::detail::handle(e)).type() == fl::detail::dtype_of<T>;
}

template <class T, class... E>
bool all_give(const E&... e) {
    return (gives<T>(e) && ...);
}

} // namespace

TEST_CASE("composed functions have the types that their graphs have") {
    using complex = std::complex<float>;
    const auto f = fl::ones<float>(4);
    const auto h = fl::ones<fl::half>(4);
    const auto i = fl::ones<std::int8_t>(4);
    const auto z = fl::ones<complex>(4);
    CHECK(all_give<float>(fl::nanmedian(h, 0, fl::keepdims), fl::nanquantile(f, {0.1, 0.9}),
                          fl::percentile(f, i, 0),
                          fl::nanpercentile(h, 5, fl::quantile_method::nearest, fl::keepdims), fl::average(h),
                          fl::average(f, 0, fl::keepdims), fl::average(h, 0, i), fl::gradient(h, i),
                          fl::trapezoid(i, f), fl::trapezoid(f, 0.5), fl::correlate(h, i), fl::reciprocal(h),
                          fl::lazy::hfft(z), fl::rfftfreq<float>(4), fl::astype<float>(i), fl::where(i, f, 0),
                          fl::tensordot(f, h, 1), fl::cumulative_prod(h, 0, true), fl::remainder(f, 2)));
    CHECK(all_give<double>(fl::median(i), fl::average(i, f), fl::cov(h), fl::corrcoef(f, i), fl::gradient(i),
                           fl::interp(f, i, h, 0, 1), fl::trapezoid(i, 0.5F), fl::divide(i, i), fl::eye(2)));
    CHECK(all_give<complex>(fl::average(f, z), fl::gradient(z, 2), fl::convolve(z, f), fl::vecdot(z, i),
                            fl::reciprocal(z), fl::nan_to_num(z), fl::lazy::ihfft(f), fl::triu(z)));
    CHECK(all_give<std::complex<double>>(fl::cov(f, z), fl::interp(0.5, f, z)));
    CHECK(all_give<fl::half>(fl::nan_to_num(h), fl::tile(h, 2), fl::repeat(h, 2), fl::full_like(h, 2),
                             fl::empty_like(h), fl::empty<fl::half>(2), fl::tril(h), fl::ifftshift(h),
                             fl::random::choice(h, 2, 0), fl::sliding_window_view(h, 2, 0),
                             std::get<1>(fl::broadcast_arrays(f, h)),
                             std::get<1>(fl::meshgrid(fl::mesh_indexing::ij, f, h))));
    CHECK(all_give<int64_t>(fl::cumulative_sum(i), fl::digitize(f, i, true), fl::random::permutation(4U, 0)));
    CHECK(all_give<std::int8_t>(fl::bitwise_invert(i), fl::bitwise_left_shift(i, 1),
                                fl::bitwise_right_shift(i, 1)));
}

TEST_CASE("moved axes and parts of an array are views of it") {
    fl::array<int> a = counting({2, 3});
    fl::swapaxes(a, 0, 1)(2, 0) = -1;
    fl::moveaxis(a, 0, -1)(0, 1) = -2;
    fl::permute_dims(a, {1, 0})(1, 1) = -3;
    fl::unstack(a)[0](0) = -4;
    fl::split(a, {2}, 1)[1](1, 0) = -5;
    check(is(a, {2, 3}, {-4, 1, -1, -2, -3, -5}));
    CHECK(fl::split(a + 1, 3, 1).size() == 3);
    CHECK(fl::split(std::as_const(a), std::vector{3}, 1).size() == 2);
}

TEST_CASE("unique_all gives values, first places, the inverse and counts") {
    const fl::array<int> a = {7, 2, 7, 5};
    const auto [values, first, inverse, counts] = fl::unique_all(a);
    check_together(is(values, {2, 5, 7}), is(first, {1, 3, 0}), is(inverse, {2, 0, 2, 1}),
                   is(counts, {1, 1, 2}), is(fl::unique_values(a), {2, 5, 7}));
}

TEST_CASE("windows are read before their array is written, in a plain loop and in iterate") {
    const auto step = [](const auto& u) {
        return fl::cast<int>(fl::median(fl::sliding_window_view(fl::pad(u, 1), 3), -1) +
                             fl::convolve(u, fl::arange<int>(3), fl::convolve_mode::same)) %
               100;
    };
    table<int> expected = scrambled(50, 100);
    const fl::array<int> start = expected.upload();
    fl::array<int> u = start;
    for (int round = 0; round < 6; ++round) {
        u = step(u);
        const table<int> old = expected;
        for (int i = 0; i < 50; ++i) {
            const int left = i > 0 ? old[i - 1] : 0, right = i < 49 ? old[i + 1] : 0;
            expected.values[i] =
                (std::clamp(old[i], std::min(left, right), std::max(left, right)) + old[i] + 2 * left) % 100;
        }
    }
    check(is(u, expected), is(fl::iterate(start, 6, step), expected));
}

TEST_CASE("the median of a long row is selected, with no room for a sorted copy") {
    const int64_t length = 1 << 22;
    // An odd factor permutes the residues.
    const fl::array<int> a = fl::arange<int>(length) * 12345 & (length - 1);
    double found = 0;
    CHECK(cost_of([&] { found = fl::item(fl::median(a)); }).bytes < length * 2);
    CHECK(found == (length - 1) / 2.0);
}
