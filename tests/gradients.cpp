// grad, vjp and jvp, against central differences and known values.
#include "support.hpp"

#include <fusel/opencl.hpp>

#include <algorithm>
#include <complex>
#include <numeric>
#include <thread>

using namespace support;

namespace gradients {

using field = fl::array<double>;
using function = std::function<fl::expr<double>(field&)>;

/// Between 0.5 and 1.5, with no two alike.
field noise(const dims& shape, unsigned seed = 1) {
    return tabulate<double>(shape,
                            [&](const dims& index) {
                                return 1 + 0.5 * std::sin(12.9898 * seed + 78.233 * flat(index, shape));
                            })
        .upload();
}

double host_dot(const field& a, const field& b) {
    const std::vector<double> x = fl::to_vector(a), y = fl::to_vector(b);
    REQUIRE(a.shape() == b.shape());
    return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

/// Checks `c . J v` three ways, for one `c` and one `v`.
void check_derivatives(const function& f, const field& x, location where = location::current()) {
    INFO("at line ", where.line());
    constexpr double h = 1e-6;
    const field v = noise(x.shape(), 2);
    const auto at = [&](double step) {
        std::vector<double> moved = fl::to_vector(x);
        std::ranges::transform(moved, fl::to_vector(v), moved.begin(),
                               [&](double a, double b) { return a + step * b; });
        field own = fl::from_host(moved, x.shape());
        return field(f(own));
    };
    const field above = at(h);
    const field c = noise(above.shape(), 3);
    const double forward = host_dot(c, fl::jvp(f, x, v));
    CHECK(forward == doctest::Approx((host_dot(c, above) - host_dot(c, at(-h))) / (2 * h)).epsilon(2e-7));
    CHECK(host_dot(fl::vjp(f, c, x), v) == doctest::Approx(forward).epsilon(1e-12));
}

field diffused(field& k, int steps) {
    field u = noise(k.shape(), 4), next = u;
    for (int step = 0; step < steps; ++step) {
        next(inner, inner) =
            u(inner, inner) + 0.1 * k(inner, inner) *
                                  (u(slice(2, {}), inner) + u(slice(-2), inner) + u(inner, slice(2, {})) +
                                   u(inner, slice(-2)) - 4 * u(inner, inner));
        next(0) = next(1);
        swap(u, next);
    }
    return u;
}

TEST_CASE("the slope of every elementwise function") {
    if (!has_double())
        return;
    const auto of_each = [](field& x) {
        const auto a = x(0) - 0.5, b = x(1) + 1;
        std::vector<fl::expr<double>> all;
#define FUSEL_FUNCTION(name, arity, rule, slopes, ...) FUSEL_TRY_##arity(name, slopes)
#define FUSEL_INTERNAL(...)
#define FUSEL_TRY_1(name, slopes)                                                                            \
    add([](const auto& p, const auto&) -> decltype(fl::name(p)) { return fl::name(p); }, #name, #slopes);
#define FUSEL_TRY_2(name, slopes)                                                                            \
    add([](const auto& p, const auto& q) -> decltype(fl::name(q, p)) { return fl::name(q, p); }, #name,      \
        #slopes);
        const auto add = [&](auto call, std::string_view name, std::string_view slopes) {
            if constexpr (std::is_invocable_r_v<fl::expr<double>, decltype(call), decltype(a), decltype(b)>)
                if (slopes != "()")
                    all.emplace_back(name == "acosh" ? call(b, a) : call(a, b));
        };
#include <fusel/detail/ops.def>
        all.push_back(fl::pow(a, 2.5) + fl::fma(a, b, a) + fl::floor(b) * a);
        CHECK(all.size() > 40);
        return fl::stack(all);
    };
    // Each function by itself, since a sum could hide two errors of one sign.
    const field x = {{0.8, 1.3}, {0.7, 1.1}}, v = {{1, -0.5}, {0.25, 2}};
    field above = x + 1e-6 * v, below = x - 1e-6 * v;
    const std::vector<double> high = fl::to_vector(of_each(above)), low = fl::to_vector(of_each(below));
    const std::vector<double> found = fl::to_vector(fl::jvp(of_each, x, v));
    for (std::size_t i = 0; i < found.size(); ++i)
        CHECK_MESSAGE(found[i] == doctest::Approx((high[i] - low[i]) / 2e-6).epsilon(1e-7), "function ",
                      i / 2);
}

TEST_CASE("gradients of slices, borders and windows read, and do not scatter") {
    const field x = noise({5, 6});
    const function f = [](field& a) {
        const auto e = a * a;
        return fl::roll(e, 2, 1) + fl::shift(e, -1, 0) + fl::pad(e(inner, inner), 1, fl::pad_mode::reflect) +
               fl::pad(e(slice(3), slice({}, {}, -2)), {{0, 2}, {2, 1}}, fl::pad_mode::edge) +
               fl::pad(fl::transpose(e)(slice(4), slice(1, 5)), {{1, 0}, {1, 1}}, fl::pad_mode::wrap) +
               fl::diagonal(e, 1)(whole, fl::newaxis) + e(2) +
               fl::concatenate(std::vector{e(slice(3, {})), e(slice(3)) * 2}, 0) +
               fl::convolve(e(1), e(0, slice(3)), fl::convolve_mode::same);
    };
    check_derivatives(f, x);
    fl::flush();
    const field g = fl::vjp(f, x, x);
    CHECK(fl::dump().find("scatter") == std::string::npos);
}

TEST_CASE("gradients of take and of the scatters") {
    const field x = noise({4, 3});
    const fl::array<int> flat_places = {7, 2, 7, 0, -1}, rows = {{3, 0}, {3, 1}},
                         along = {{2, 2}, {0, 1}, {1, 1}, {2, 0}};
    check_derivatives(
        [&](field& a) {
            return fl::take(a * a, rows, 0) +
                   fl::sum(fl::take(a, flat_places)) * fl::sum(fl::take_along_axis(a, along, 1));
        },
        x);
    check_derivatives(
        [&](field& a) {
            const auto values = fl::ravel(a)(slice(5)) * 1.1;
            return fl::put(a, flat_places, values) * fl::scatter_add(a, flat_places, values) +
                   fl::scatter_max(a, flat_places, values);
        },
        x);
    check_derivatives(
        [](field& a) {
            a[a > 1] *= 2;
            return fl::sum(fl::square(a[a < 1])) * fl::sort(a, 0);
        },
        x);
}

TEST_CASE("gradients of reductions, scans and products") {
    const field x = noise({3, 4, 2});
    check_derivatives(
        [](field& a) {
            return fl::var(a, {0, 2}) * fl::max(a, {0, 2}) + fl::prod(a, {0, 2});
        },
        x);
    check_derivatives([](field& a) { return fl::cumsum(a * a, 1) + fl::cumprod(a, 0); }, x);
    if (has_double())
        check_derivatives([](field& a) { return fl::tanh(fl::matmul(a(whole, whole, 0), a(0)) * 0.1); }, x);
    const field zero_inside = {2, 0, 3};
    check(is(fl::grad([](field& a) { return fl::prod(a); }, zero_inside), {0, 6, 0}));
}

TEST_CASE("gradients of users' folds and scans") {
    if (!has_double())
        return;
    const field x = noise({3, 5});
    const fl::array<int> places = {2, 0, 1, 1, 0};
    check_derivatives(
        [&](field& a) {
            const auto [p, q] = fl::running_fold(
                fl::bundle(a, places), fl::bundle(a(whole, 0), 1.0),
                [&](auto s, auto e) {
                    const auto [u, w] = s;
                    return fl::bundle(fl::sin(u * std::get<0>(e)) + w,
                                      w * fl::take(a(1), std::get<1>(e)) - u * a(whole, 2));
                },
                1);
            return p * q;
        },
        x);
    check_derivatives(
        [](field& a) {
            const auto smooth = [](auto p, auto q) { return fl::logaddexp(p, q); };
            return fl::scan(a, a(0, 0), smooth, 1, fl::scan_mode::exclusive) + fl::reduce(a, 0.0, smooth);
        },
        x);
}

TEST_CASE("gradients through plain loops, views and swaps") {
    check_derivatives([](field& k) { return diffused(k, 5); }, noise({6, 7}));
    if (!has_double())
        return;
    check_derivatives(
        [](field& a) { // sweeps, whose slices move and meet
            for (int i = 1; i < 7; ++i)
                a(i) = a(i - 1) * a(i) * 0.7 + a(0, 1);
            a(slice(2)) += fl::sin(a(slice(1, 3)));
            a(slice({}, {}, 2)) *= a(slice({}, {}, -2));
            fl::tie(a(0), a(slice(1, {}))) = fl::bundle(a(6) * 2, a(slice(-1)));
            fl::reshape_view(a, {3, 7})(whole, inner) *= fl::reshape_view(a, {3, 7})(whole, slice(2, {}));
            return a;
        },
        noise({7, 3}));
}

TEST_CASE("gradients through loop nodes") {
    const field x = noise(4);
    const fl::array<int> ends = {0, 3, 1, 4};
    if (has_double())
        check_derivatives(
            [](field& a) {
                return fl::iterate(a, 3, [&](auto s, auto step) {
                    return fl::sin(fl::roll(s, 1)) * fl::take(a, step) + fl::sum(a * s);
                });
            },
            x);
    check_derivatives(
        [&](field& a) {
            return fl::fold_range(0, ends, a, [&](auto s, auto j) {
                return fl::fold_range(j, 4, s,
                                      [&](auto t, auto k) { return t * fl::take(a, k) + fl::take(a, j); });
            });
        },
        x);
    const auto newton = [](field& a) {
        return fl::sum(fl::iterate_while(
            a, 50, [&](auto s) { return fl::abs(s * s - a) > 1e-15 * a; },
            [&](auto s) { return (s + a / s) / 2; }));
    };
    check(is(fl::grad(newton, field{4, 0.25, 1e4}), {0.25, 1, 0.005}).within(1e-12));
}

TEST_CASE(
    "the gradient by a complex array is that by its real parts, plus i times that by its imaginary parts") {
    using complex = std::complex<double>;
    const fl::array<complex> z = {complex(1, 2), complex(-3, 0.5)};
    const auto g = fl::grad(
        [](auto& w) {
            fl::imag(w) *= 2;
            return fl::sum(fl::real(w * fl::conj(w)));
        },
        z);
    CHECK(fl::to_vector(g) == std::vector{complex(2, 16), complex(-6, 4)});
}

TEST_CASE("a branch that is not chosen adds nothing, not even a NaN") {
    const field x = {-1, 0, 4};
    const auto in_steps = [](field& a) {
        const field root = fl::sqrt(a);
        return fl::sum(fl::select(a > 0, root, 0));
    };
    const auto at_once = [](field& a) { return fl::sum(fl::select(a > 0, fl::sqrt(a), 0)); };
    check(is(fl::grad(in_steps, x), {0, 0, 0.25}), is(fl::grad(at_once, x), {0, 0, 0.25}),
          is(fl::jvp(at_once, x, 1), 0.25));

    const field rows = {{1, 2}, {NAN, 3}}, w = {{1, 1}, {1, 1}};
    const fl::array<bool> valid = {{true}, {false}};
    check(is(fl::grad([&](field& m) { return fl::sum(fl::select(valid, fl::matmul(rows, m), 0)); }, w),
             {2, 2}, {1, 1, 2, 2}));

    const fl::array<int> places = {2, 9};
    check(is(
        fl::grad(
            [&](field& a) { return fl::sum(fl::select(places < 3, fl::square(fl::take(a, places)), 0)); }, x),
        {0, 0, 8}));
}

TEST_CASE("ties share a gradient, and a kink has the mean of its sides") {
    const field x = {0, 2, 2};
    const auto f = [](field& a) {
        return fl::max(a) + 10 * fl::maximum(a(0), 0) + 100 * fl::abs(a(0)) +
               fl::norm(a - fl::stop_gradient(a));
    };
    check(is(fl::grad(f, x), {5, 0.5, 0.5}));
}

TEST_CASE("value_and_grad takes several arguments, of any floating type, and leaves them alone") {
    const fl::array<float> x = {1, 2};
    const auto [value, gx, gy, unused] = fl::value_and_grad(
        [](fl::array<float> a, const field& b, const fl::view<const double>&) {
            a *= 3;
            return fl::sum(a * b * b);
        },
        x, 2.0, noise(3));
    check(is(value, 36.0), is(gx, {12, 12}), is(gy, 36.0), is(unused, {0, 0, 0}), is(x, {1, 2}));
    CHECK_ERROR(fl::shape_error, fl::grad([](auto& a) { return a * 2; }, x), "grad", "one element", "(2,)");
}

TEST_CASE("gradients nest") {
    // The residual is 0 at the first element, where the first gradient's cotangent is 0 too.
    const auto f = [](field& a) { return fl::sum(fl::square(a * a - 1)); };
    const auto gradient = [&](field& a) { return fl::grad(f, a); };
    const field x = {1, 2}, v = {1, 10};
    check(is(fl::jvp(gradient, x, v), {8, 440}), is(fl::vjp(gradient, v, x), {8, 440}));

    check_derivatives(
        [](field& k) {
            return fl::grad([](field& inner_k) { return fl::sum(fl::square(diffused(inner_k, 2))); }, k);
        },
        noise({4, 4}));
    // The inner function's own argument is the only thing that it is differentiated by.
    const auto outer = [](field& a) {
        return fl::sum(a * fl::grad([&](field& b) { return fl::sum(a * b * b); }, a));
    };
    check(is(fl::grad(outer, x), {6, 24}));
}

TEST_CASE("a function may branch on item") {
    const auto halve = [](field& a) {
        while (fl::item(fl::max(a)) > 1)
            a *= 0.5;
        return fl::sum(a * a);
    };
    check(is(fl::grad(halve, field{1, 3}), {0.125, 0.375}));
    check(is(fl::jvp([&](field& a) { return fl::grad(halve, a); }, field{1, 3}, 1), {0.125, 0.125}));
}

TEST_CASE("what a function writes outside itself is there afterwards, even if it throws") {
    field history = fl::zeros<double>(3), weight = {2, 3};
    const fl::view<double> last = history(2);
    fl::expr<double> escaped;
    const auto f = [&](field& a) {
        const field weighted = a * weight;
        weight = weight * 10;
        history(2) = fl::sum(weighted);
        escaped = weight + 1;
        return last * last;
    };
    check(is(fl::grad(f, field{1, 1}), {20, 30}));
    check(is(history, {0, 0, 5}), is(escaped, {21, 31}));

    const auto fails = [&](field& a) -> field {
        history(0) = a(0);
        throw std::runtime_error("stop");
    };
    CHECK_THROWS_AS(static_cast<void>(fl::grad(fails, field{7})), std::runtime_error);
    check(is(history, {7, 0, 5}));

    std::vector<double> host = {1, 2};
    const auto borrows = [&](field& a) {
        const field first = a * fl::borrow(host);
        host = {10, 20};
        fl::borrow_mutable(host)(0) = fl::stop_gradient(first(0)) + 4;
        return fl::sum(first + a * fl::borrow(host));
    };
    check(is(fl::grad(borrows, field{1, 1}), {6, 22}));
}

TEST_CASE("no path is dropped in silence") {
    const field x = noise(3);
    const fl::snippet<double(double)> cube("cube", {"x"}, "return x * x * x;");
    const std::string next_line = "gradients.cpp:" + std::to_string(__LINE__ + 1);
    const auto cubes = [&](field& a) { return fl::sum(cube(a)); };
    CHECK_ERROR(fl::error, fl::grad(cubes, x), "\"cube\"", next_line, "with_gradient");
    CHECK_ERROR(fl::error, fl::jvp(cubes, x, x), "\"cube\"", next_line);

    CHECK_ERROR(fl::error, fl::grad([](field& a) { return fl::sum(fl::from_host(fl::to_vector(a))); }, x),
                "to_vector", "gradients.cpp:");
    CHECK_ERROR(fl::error, fl::grad([](field& a) { return fl::sum(a / fl::item(fl::sum(a))); }, x), "item",
                "gradients.cpp:");
    CHECK_ERROR(fl::error, fl::grad([](field& a) { return a(fl::opencl::window_of(a).offset); }, x),
                "window_of");
    std::vector<double> host(3);
    CHECK_ERROR(fl::error, fl::grad([&](field& a) { return (fl::borrow_mutable(host) = a * 1, a(0)); }, x),
                "borrowed");

    std::string told;
    std::ignore = fl::grad(
        [&](field& a) {
            std::thread([&] { told = message_of<fl::error>([&] { const field b = a * 2; }); }).join();
            return a(0);
        },
        x);
    check_mentions(told, {"thread", "differentiating"});

    const fl::array<int> bad = {5};
    CHECK_ERROR(fl::index_error,
                fl::to_vector(fl::grad([&](field& a) { return fl::sum(fl::take(a, bad)); }, x)), "5");
}

TEST_CASE("a rule of the user's takes the place of a function's own derivatives") {
    if (!has_double())
        return;
    const fl::snippet<double(double)> cube("cube", {"x"}, "return x * x * x;");
    const field x = {1, 2};
    const auto f = [&](field& a) {
        const fl::with_gradient cubed([&](auto b, auto) { return cube(b) * a(0); },
                                      [first = field(a(0))](auto g, auto, auto b, auto) {
                                          return fl::bundle(3 * g * b * b * first, 0);
                                      });
        return fl::sum(cubed(a, 1) + cube(fl::stop_gradient(a)));
    };
    check(is(fl::grad(f, x), {12, 12}), is(fl::jvp(f, x, field{1, 10}), 132.0));

    const fl::with_gradient through_host(
        [](auto b) { return fl::from_host(std::vector{std::exp(fl::to_vector(b)[0])}); },
        [](auto g, auto y, auto) { return g * y; });
    const auto twice = [&](field& a) { return fl::sum(through_host(2 * a)); };
    check(is(fl::grad([&](field& a) { return fl::sum(fl::grad(twice, a)); }, field{0}), {4}));
}

TEST_CASE("jvp follows a rule that iterates until it converges") {
    const fl::with_gradient twice([](auto a) { return 2 * a; },
                                  [](auto g, auto, auto) {
                                      return fl::iterate_while(
                                          g, 100, [=](auto s) { return fl::norm(0.5 * s - g) > 1e-13; },
                                          [=](auto s) { return g + 0.5 * s; });
                                  });
    check(is(fl::jvp([&](field& a) { return twice(a); }, field{1, 2}, 1), {2, 2}).within(1e-12));
}

TEST_CASE("a second derivative refuses a function with a rule that captures its variable") {
    const auto squares = [](field& a) {
        const fl::with_gradient times([&](auto b) { return b * a; },
                                      [k = a](auto g, auto, auto) { return g * k; });
        return fl::sum(times(a));
    };
    CHECK_ERROR(fl::error, fl::jvp([&](field& a) { return fl::grad(squares, a); }, field{3}, 1), "capture");
}

TEST_CASE("an item may equal a constant of the function's") {
    const auto f = [](field& a) {
        const double third = 1.0 / 3;
        a = fl::minimum(a, third);
        CHECK(fl::item(fl::max(a)) == third);
        return fl::sum(a * third);
    };
    check(is(fl::grad(f, field{0.1, 1}), {1.0 / 3, 0}));
}

TEST_CASE("a NaN that a mask leaves out stays out of a product's derivatives") {
    const field m = {{1, 2}, {NAN, 3}}, w = {{1, 0}, {0, 1}};
    const auto masked = [&](field& a) {
        const field y = fl::matmul(m, a);
        return fl::sum(y[!fl::isnan(y)]);
    };
    const auto squares = [&](field& a) { return fl::nansum(fl::square(fl::matmul(m, a))); };
    check(is(fl::grad(masked, w), {2, 2}, {1, 1, 2, 2}),
          is(fl::vjp([&](field& a) { return fl::grad(squares, a); }, w, w), {2, 2}, {2, 4, 4, 8}));
}

TEST_CASE("the slopes of atan2 and logaddexp hold far from 1") {
    const fl::array<float> x = {{0x1p-80F, 0x1p70F, -1e9F, inf32, -inf32},
                                {0x1p-80F, 0x1p70F, -1e9F, 1, -inf32}};
    const auto f = [](auto& a) {
        return fl::sum(fl::atan2(a(0, slice(2)), a(1, slice(2)))) +
               fl::sum(fl::logaddexp(a(0, slice(2, {})), a(1, slice(2, {}))));
    };
    check(is(fl::grad(f, x)(0), {0x1p79F, 0x1p-71F, 0.5, 1, 0.5}).within(1e-6));
}

TEST_CASE("a rule shares what it captures among its calls, and may not write what the function reads") {
    field k = noise(1000);
    const fl::with_gradient times([k](auto a) { return a * k; }, [k](auto g, auto, auto) { return g * k; });
    const auto bytes = [&](int steps) {
        return cost_of([&] {
                   std::ignore = fl::to_vector(fl::grad(
                       [&](field& a) {
                           for (int step = 0; step < steps; ++step)
                               std::ignore = times(a);
                           k(slice(0)) = 0;
                           return fl::sum(a * k);
                       },
                       k));
               })
            .bytes;
    };
    CHECK(bytes(50) == bytes(5));

    const fl::with_gradient scribbles([](auto a) { return a; },
                                      [&](auto g, auto, auto) { return fl::expr<double>(k = g); });
    CHECK_ERROR(fl::stale_error, fl::grad([&](field& a) { return fl::sum(scribbles(a * k)); }, k), "rule",
                "(1000,)");
}

TEST_CASE("a rule reads what it has captured as it was at the call, or throws") {
    const auto scaled = [](bool copies) {
        return [=](field& a) {
            field k = {2, 3}, scratch = {0, 0};
            for (int step = 0; step < 2; ++step) {
                const auto own = std::make_shared<field>(k);
                const auto rule = [own, seen = copies ? (*own)() : k(), room = scratch()](auto g, auto,
                                                                                          auto) {
                    room() = g * seen;
                    return fl::expr<double>(room);
                };
                a = fl::with_gradient([&](auto b) { return b * k; }, rule)(a);
                scratch = a;
                k += 1;
            }
            return fl::sum(a * a);
        };
    };
    const field x = {1, 1};
    const auto hessian_by = [&](const auto& f) {
        return fl::vjp([&](field& a) { return fl::grad(f, a); }, x, x);
    };
    check(is(fl::grad(scaled(true), x), {72, 288}), is(fl::jvp(scaled(true), x, 1), 360),
          is(hessian_by(scaled(true)), {72, 288}));
    CHECK_ERROR(fl::stale_error, fl::grad(scaled(false), x), "after its call", "gradients.cpp");
    CHECK_ERROR(fl::stale_error, fl::jvp(scaled(false), x, 1), "after its call");
    CHECK_ERROR(fl::stale_error, hessian_by(scaled(false)), "after its call");

    field k = {2, 2}, other = {7, 7};
    const fl::with_gradient times([&](auto b) { return b * k; }, [&](auto g, auto, auto) { return g * k; });
    const auto then = [&](const std::function<void()>& change) {
        return fl::grad(
            [&](field& a) {
                const field b = times(a);
                change();
                return fl::sum(b);
            },
            x);
    };
    CHECK_ERROR(fl::stale_error, then([&] { swap(k, other); }), "after its call");
    CHECK_ERROR(fl::stale_error, then([&] { k = std::move(other); }), "after its call");
}

TEST_CASE("a gradient runs where its arrays live") {
    cl_command_queue queue = clCreateCommandQueue(fl::opencl::context_of(), fl::opencl::id_of(), 0, nullptr);
    const fl::device other = fl::opencl::attach(queue);
    clReleaseCommandQueue(queue);
    const field x = fl::to_device(field{1, 2}, other);
    const fl::with_gradient times([](auto a, auto b) { return a * b; },
                                  [](auto g, auto, auto, auto b) { return fl::bundle(g * b, 0); });
    const auto f = [&](field& a) {
        return fl::sum(fl::iterate(1.0, 2, [&](auto s) { return s * a; }) + times(a, 3.0));
    };
    const field g = fl::grad(f, x);
    CHECK(fl::device_of(g) == other);
    check(is(g, {5, 7}), is(fl::jvp(f, x, 1), 12.0));
}

TEST_CASE("the memory of a gradient grows as the root of its steps") {
    fl::detail::device_profile small = fl::detail::current_profile();
    small.memory_bytes = 32 << 16; // so that a small grid is worth checkpoints
    const scoped_profile scope(small);
    const field k = noise({32, 32});
    const auto gradient = [&](int steps) {
        return fl::grad([&](field& a) { return fl::sum(fl::square(diffused(a, steps))); }, k);
    };
    const auto bytes = [&](int steps) {
        return cost_of([&] { std::ignore = fl::to_vector(gradient(steps)); }).bytes;
    };
    const int64_t few = bytes(100), many = bytes(1600);
    CHECK(many <= 5 * few);
    CHECK(many < 200 * k.size() * 8);

    const field v = noise(k.shape(), 2);
    const double forward =
        fl::item(fl::jvp([&](field& a) { return fl::sum(fl::square(diffused(a, 100))); }, k, v));
    CHECK(host_dot(gradient(100), v) == doctest::Approx(forward).epsilon(1e-11));
}

} // namespace gradients
