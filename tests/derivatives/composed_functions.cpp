// Derivatives of the composed functions, at the points where their formulas take short cuts.
#include "derivatives/differences.hpp"

using namespace support;

namespace composed_functions {

using namespace differences;

#define FUSEL_HOLOMORPHIC(each)                                                                              \
    each(sqrt) each(exp) each(log) each(log10) each(sin) each(cos) each(tan) each(sinh) each(cosh)           \
        each(tanh) each(asin) each(acos) each(atan) each(asinh) each(acosh) each(atanh)

TEST_CASE("the complex functions have their derivatives on the axes, and on each side of a cut") {
    if (!has_double())
        return;
    std::vector<complex> points{{0.3, -0.7}, {-1.5, 2}};
    for (const double along : {-2.0, -0.5, 0.5, 2.0})
        for (const double zero : {0.0, -0.0})
            points.insert(points.end(), {{along, zero}, {zero, along}});
    using on_host = complex (*)(complex);
    using on_device = fl::expr<complex> (*)(const fl::expr<complex>&);
    const std::vector<std::tuple<std::string, on_host, on_device>> functions{
#define FUSEL_ROW(name, host, device)                                                                        \
    {name, [](complex z) { return host; },                                                                   \
     [](const fl::expr<complex>& z) -> fl::expr<complex> { return device; }},
#define FUSEL_NAMED(name) FUSEL_ROW(#name, std::name(z), fl::name(z))
        // clang-format off
        FUSEL_HOLOMORPHIC(FUSEL_NAMED)
        FUSEL_ROW("rsqrt", 1.0 / std::sqrt(z), fl::rsqrt(z))
        FUSEL_ROW("exp2", std::exp(z * std::log(2)), fl::exp2(z))
        FUSEL_ROW("expm1", std::exp(z), fl::expm1(z))
        FUSEL_ROW("log2", std::log(z) / std::log(2), fl::log2(z))
        FUSEL_ROW("log1p", std::log(1.0 + z), fl::log1p(z))
        FUSEL_ROW("quotient", (z + 3.0) / z, (z + 3.0) / z)
        FUSEL_ROW("power", std::pow(z, z), fl::pow(z, z))
        // clang-format on
    };
    const auto each_on_its_row = [&](fl::array<complex>& z) {
        std::vector<fl::expr<complex>> rows;
        rows.reserve(functions.size());
        for (const auto& [name, host, device] : functions)
            rows.push_back(device(z(std::ssize(rows))));
        return fl::stack(rows);
    };
    const dims shape{std::ssize(functions), std::ssize(points)};
    const complex seed(0.6, -0.8);
    const std::vector<complex> found = fl::to_vector(
        fl::vjp(each_on_its_row, seed,
                tabulate<complex>(shape, [&](const dims& i) { return points[i[1]]; }).upload()));
    for_each_index(shape, [&](const dims& i) {
        const auto& [name, host, device] = functions[i[0]];
        const complex z = points[i[1]];
        const complex slope = (host(z * (1 + 1e-6)) - host(z * (1 - 1e-6))) / (2e-6 * z); // along the axis
        const double error = std::abs(found[flat(i, shape)] - seed * std::conj(slope));
        const std::string& label = name;
        CHECK_MESSAGE(error < 1e-7, label, " at ", z.real(), ", ", z.imag());
    });
}

#undef FUSEL_HOLOMORPHIC
#undef FUSEL_NAMED
#undef FUSEL_ROW

TEST_CASE("complex powers of zero, and operands whose squares overflow, have derivatives") {
    using small = std::complex<float>;
    const fl::array<small> z = {small(0), small(0), small(0, 0x1p80F), small(100, 0), small(2, 0)};
    const auto f = [](fl::array<small>& w) {
        return fl::sum(fl::imag(fl::pow(w(slice(2)), fl::array<float>{1, 2}))) + fl::real(0x1p100F / w(2)) +
               fl::imag(fl::tanh(w(3)) + fl::sign(w(4)));
    };
    const float t = fl::item(fl::tanh(fl::real(z(3)))); // a driver's may stop an ulp short of 1
    CHECK(fl::to_vector(fl::grad(f, z)) ==
          std::vector<small>{{0, 1}, 0, 0x1p-60F, {0, (1 - t) * (1 + t)}, {0, 0.5}});
}

TEST_CASE("interp has the slope of the next piece at a knot") {
    const auto f = [](field& x, field& xp, field& fp) { return fl::sum(fl::interp(x, xp, fp)); };
    const auto [by_x, by_xp, by_fp] = fl::grad(f, field{0, 1, 3}, field{0, 1, 3}, field{1, 3, 9});
    check(is(by_x, {2, 3, 3}), is(by_xp, {-2, -3, -3}), is(by_fp, {1, 1, 1}));
}

TEST_CASE("equal ranks share the gradient of a quantile, and a whole rank has a slope") {
    const field tied =
        tabulate<double>(40, [](const dims& i) { return flat(i, 40) - (i[0] == 20 ? 1 : 0); }).upload();
    const field g = fl::grad([](field& a) { return fl::median(a) + 8 * fl::quantile(a, 19.25 / 39); }, tied);
    check(is(g(slice(19, 21)), {6.5, 2.5}).within(1e-12));
    const field a = {5, 1, 2};
    check(is(fl::grad([&](field& q) { return fl::sum(fl::quantile(a, q)); }, field{0, 0.5, 1}), {2, 6, 6}));
}

TEST_CASE("functions that skip NaN, or read their operand's range, have gradients") {
    const auto skipping = [](field& a) {
        return fl::nanstd(a) + 10 * fl::nanmax(a) + 100 * fl::nanmedian(a);
    };
    check(is(fl::grad(skipping, field{1, NAN, 3}), {49.5, 0, 60.5}));
    const auto binned = [](field& a) {
        return fl::histogram(a, 2, {}, a * a)(1) + fl::histogram_bin_edges(a, 4)(1);
    };
    check(is(fl::grad(binned, field{0, 3, 4}), {0.75, 6, 8.25}));
}

TEST_CASE("the gradient of a small determinant is its cofactors, even if it is singular") {
    const field singular = {{{1, 2, 3}, {4, 5, 6}, {5, 7, 9}},
                            {{0, 2, 3}, {0, 5, 6}, {0, 1, 1}},
                            {{1, 2, 3}, {2, 4, 6}, {4, 8, 12}}};
    const auto [value, g] =
        fl::value_and_grad([](field& a) { return fl::sum(fl::linalg::det(a)); }, singular);
    CHECK(std::abs(fl::item(value)) < 1e-14);
    CHECK(distance(fl::to_vector(g), {3,  -6, 3, 3, -6, 3, -3, 6, -3, //
                                      -1, 0,  0, 1, 0,  0, -3, 0, 0,  //
                                      0,  0,  0, 0, 0,  0, 0,  0, 0}) < 1e-14);
}

TEST_CASE("the logarithm of a determinant of zero has no gradient") {
    const auto logarithm = [](field& a) { return std::get<1>(fl::linalg::slogdet(a)); };
    CHECK(std::isnan(fl::to_vector(fl::grad(logarithm, field{{2, 4}, {1, 2}}))[0]));
}

TEST_CASE("the gradient of a tridiagonal solve is the transposed solve") {
    check_slopes(
        [](fl::array<complex>& a) {
            a(0, 0, 0) = NAN; // which is ignored
            return fl::linalg::solve_tridiagonal(a(0, whole, slice(1)), a(1), fl::real(a(2, 0, 0)), a(3), 0);
        },
        noise<complex>({4, 5, 2}));
}

TEST_CASE("the gradient of a reduction over segments is a lookup") {
    const fl::array<int> offsets = {1, 1, 3, 3, 600, 601};
    const auto sums = [&](field& a) { return fl::segment_sum(a, offsets); };
    check_slopes(sums, noise({603, 2}), modes::both);
    const fl::array<int> few = {1, 4, 4, 5};
    const field weights = {2, 3, 5};
    check(is(fl::vjp([&](field& a) { return fl::segment_max(a, few); }, weights, field{0, 7, 1, 7, 0, 0}),
             {0, 1, 0, 1, 5, 0}));

    const field values = noise(4000), ones = fl::ones<double>(1000);
    const fl::array<int> fours = fl::arange<int>(0, 4001, 4);
    const auto gradient = [&] {
        CHECK(fl::to_vector(fl::vjp([&](field& a) { return fl::segment_sum(a, fours); }, ones, values)) ==
              std::vector<double>(4000, 1));
    };
    CHECK(cost_of(gradient).bytes < 8 * 4000 * 8);
}

} // namespace composed_functions
