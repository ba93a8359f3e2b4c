// What is refused, when, and in which words.
#include "support.hpp"

using namespace support;

namespace {

using floats = fl::array<float>;
using ints = fl::array<int>;
using bools = fl::array<bool>;

static_assert(std::derived_from<fl::error, std::runtime_error>);
static_assert(std::derived_from<fl::shape_error, fl::error> &&
              std::derived_from<fl::index_error, fl::error> &&
              std::derived_from<fl::stale_error, fl::error> &&
              std::derived_from<fl::device_error, fl::error>);

// Each refusal stands beside a case that compiles, so that it cannot hold for the wrong reason.
template <class I>
concept can_index =
    requires(floats a, I i) { fl::take(a, i); } || requires(floats a, I i) { fl::put(a, i, 0); };
static_assert(can_index<ints> && can_index<fl::view<const std::uint8_t>> && can_index<int>);
static_assert(!can_index<floats> && !can_index<double> && !can_index<bools>);

template <class M>
concept can_mask =
    requires(floats a, M mask) { a[mask]; } || requires(floats a, M mask) { fl::compress(a, mask); };
static_assert(can_mask<bools> && !can_mask<ints>);

template <class A, class B>
concept can_and = requires(A a, B b) { a& b; };
static_assert(can_and<ints, bools> && !can_and<floats, ints> && !can_and<ints, double>);

template <class A, class B>
concept can_subtract = requires(A a, B b) { a - b; };
static_assert(can_subtract<bools, ints> && !can_subtract<bools, bools> && !can_subtract<ints, const char*>);

template <class A, class B>
concept can_add_to = requires(A&& a, B b) { std::forward<A>(a) += b; };
static_assert(can_add_to<floats&, ints> && can_add_to<fl::view<int>, int> && can_add_to<fl::expr<int>&, int>);
static_assert(!can_add_to<ints&, double> && !can_add_to<const ints&, int> &&
              !can_add_to<fl::view<const int>, int> && !can_add_to<fl::expr<int>, int>);

template <class A>
concept can_tie = requires(A&& a) { fl::tie(std::forward<A>(a)); };
static_assert(can_tie<ints&> && can_tie<fl::view<int>>);
static_assert(!can_tie<ints> && !can_tie<const ints&> && !can_tie<fl::expr<int>&>);

// Floating values need a cast to become integers.
static_assert(std::is_assignable_v<floats&, ints> && !std::is_assignable_v<ints&, floats>);
// A named view cannot be assigned another: that could mean "rebind" or "copy".
static_assert(std::is_assignable_v<fl::view<int>, fl::view<int>> &&
              !std::is_assignable_v<fl::view<int>&, fl::view<int>>);
static_assert(std::is_assignable_v<fl::view<int>&, int> && !std::is_assignable_v<fl::view<const int>&, int>);
// Assigning to a slice of an expression would do nothing.
static_assert(std::is_assignable_v<fl::expr<int>&, ints> && !std::is_assignable_v<fl::expr<int>, ints>);
// Where NumPy gives a view and Fusel an expression, rebinding that would pass for a write.
template <class E>
concept can_rebind = requires(E e) { e = 0; } || requires(E e) { e = e; } || requires(E e) { e = e + 1; } ||
                     requires(E e) { e += 1; } || requires(E e) { e *= e; };
template <class A>
constexpr int rebindable_rearrangements() {
    const auto count = []<class... E>(const E&...) {
        return std::integral_constant<int, (can_rebind<E> + ...)>{};
    };
    const auto all = [count](A a) {
        auto r = fl::reshape(a, {2, 2});
        return count(r, fl::ravel(a), fl::real(a), fl::imag(a), fl::broadcast_to(a, 4), fl::einsum("i", a),
                     r(0), r[r > 0], fl::transpose(r), fl::ravel(r), fl::real(r));
    };
    return std::invoke_result_t<decltype(all), A>::value;
}
static_assert(rebindable_rearrangements<ints&>() == 0 && rebindable_rearrangements<fl::view<int>>() == 0);
static_assert(rebindable_rearrangements<const ints&>() == 11 &&
              rebindable_rearrangements<fl::expr<int>>() == 11);
static_assert(std::is_convertible_v<decltype(fl::ravel(std::declval<ints&>())), fl::expr<int>>);
static_assert(std::copyable<floats>);
// `if (a == b)` has no meaning.
static_assert(!std::is_constructible_v<bool, fl::expr<bool>>);
static_assert(fl::element<double> && !fl::element<long double>);
static_assert(std::is_nothrow_move_constructible_v<floats> && std::is_nothrow_swappable_v<floats>);

const auto m = [] { return fl::zeros<float>({3, 4}); };
const auto v = [] { return fl::zeros<float>(5); };

} // namespace

TEST_CASE("a shape error is thrown where the expression is built, and names the shapes") {
    CHECK_ERROR(fl::shape_error, fl::select(m() > 0, v(), 0),
                "select: shapes (3,4) and (5,) do not broadcast");
    CHECK_ERROR(fl::shape_error, m() + v(), "add: shapes (3,4) and (5,) do not broadcast");
    CHECK_ERROR(fl::shape_error, fl::broadcast_to(m(), {3, 1}), "broadcast_to", "(3,4)", "(3,1)");
    CHECK_ERROR(fl::shape_error, fl::reshape(m(), {5, -1}), "reshape", "(3,4)", "(5,-1)");
    CHECK_ERROR(fl::shape_error, fl::reshape(m(), {-1, -1}), "reshape");
    CHECK_ERROR(fl::shape_error, fl::concatenate(fl::bundle(m(), fl::transpose(m()))), "concatenate", "(3,4)",
                "(4,3)");
    CHECK_ERROR(fl::shape_error, fl::stack(fl::bundle(m(), v())), "stack", "(3,4)", "(5,)");
    CHECK_ERROR(fl::shape_error, fl::compress(m(), v() > 0), "(3,4)", "(5,)");
    CHECK_ERROR(fl::shape_error, fl::take_along_axis(m(), fl::zeros<int>(5), 0), "take_along_axis", "(3,4)",
                "(5,)");
    CHECK_ERROR(fl::shape_error, fl::pad(m(), -1), "pad");
    CHECK_ERROR(fl::shape_error, fl::from_host(std::vector<int>(5), {2, 3}), "from_host", "5", "(2,3)");
    CHECK_ERROR(fl::shape_error, fl::item(m()), "item", "(3,4)");
    CHECK_ERROR(fl::shape_error, (ints{{1, 2}, {3}}), "ragged");
}

TEST_CASE("bad axes") {
    CHECK_ERROR(fl::shape_error, fl::sum(m(), 2), "sum", "axis 2");
    CHECK_ERROR(fl::shape_error, fl::cumsum(m(), -3), "cumsum", "axis -3");
    CHECK_ERROR(fl::shape_error, fl::sum(m(), {1, -1}), "sum");
    CHECK_ERROR(fl::shape_error, fl::transpose(m(), {0, 0}), "transpose");
    CHECK_ERROR(fl::shape_error, fl::take(m(), 0, 2), "take", "axis 2");
    CHECK_ERROR(fl::shape_error, fl::squeeze(m(), 0), "squeeze");
}

TEST_CASE("impossible shapes") {
    constexpr int64_t huge = int64_t{1} << 40;
    CHECK_ERROR(fl::shape_error, fl::zeros<int>({2, -3}), "(2,-3)");
    CHECK_ERROR(fl::shape_error, fl::zeros<int>({huge, huge}), std::to_string(huge));
    CHECK_ERROR(fl::shape_error, fl::zeros<int>({huge, 1}) + fl::zeros<int>(huge), std::to_string(huge));
    CHECK_ERROR(fl::shape_error, fl::zeros<int>({1, 1, 1, 1, 1, 1, 1, 1})(fl::newaxis), "8");
    CHECK_ERROR(fl::error, fl::arange<int>(0, 5, 0), "arange", "step");
}

TEST_CASE("bad subscripts") {
    CHECK_ERROR(fl::index_error, m()(0, 7), "7", "4");
    CHECK_ERROR(fl::index_error, m()(-4), "-4", "3");
    CHECK_ERROR(fl::index_error, m()(SIZE_MAX), "3");
    CHECK_ERROR(fl::error, m()(0, 0, 0), "(3,4)");
    CHECK_ERROR(fl::error, m()(fl::ellipsis, fl::ellipsis), "ellipsis");
    CHECK_ERROR(fl::error, m()(slice(0, 2, 0)), "step");
}

TEST_CASE("a braced list of indices holds integers") {
    CHECK_ERROR(fl::error, fl::take(v(), {true, false}), "mask", "compress");
    CHECK_ERROR(fl::error, fl::put(v(), {{1, 2}, {3, 4.0}}, 0), "floating indices need a cast");
}

TEST_CASE("a snippet must return") {
    CHECK_ERROR(fl::error, fl::snippet<float(float)>("twice", {"x"}, "x * 2;"), "'twice' has no return");
}

TEST_CASE("an integer scalar must fit the array's type") {
    fl::array<std::uint8_t> bytes = {1, 2};
    CHECK_ERROR(fl::error, bytes + 256, "256", "uint8");
    CHECK_ERROR(fl::error, bytes * -1, "-1", "uint8");
    CHECK_ERROR(fl::error, bytes = 300, "300", "uint8");
    CHECK_ERROR(fl::error, fl::put(bytes, 0, 300), "300", "uint8");
    CHECK_ERROR(fl::error, fl::select(bytes > 1, bytes, 300), "300", "uint8");
    CHECK_ERROR(fl::error, (fl::array<std::int8_t>{1, 128}), "128", "int8");
    check(is(bytes, {1, 2}));
}

TEST_CASE("a failed statement leaves its targets as they were") {
    floats a = {1, 2, 3};
    floats b = {4, 5};
    const auto built_before = a + 1;
    CHECK_ERROR(fl::shape_error, a += v(), "(3,)", "(5,)");
    CHECK_ERROR(fl::shape_error, a += fl::zeros<float>({2, 3}), "(3,)", "(2,3)");
    CHECK_ERROR(fl::shape_error, a(inner) = b, "(1,)", "(2,)");
    CHECK_ERROR(fl::shape_error, fl::tie(a, b(whole)) = fl::bundle(m(), v()), "(2,)", "(5,)");
    CHECK_ERROR(fl::device_error, a = fl::zeros<float>(int64_t{1} << 46), "bytes");
    check(is(a, {1, 2, 3}), is(b, {4, 5}), is(built_before, {2, 3, 4}));
}

// CMakeLists.txt runs these two on their own, each in the environment that it needs.

TEST_CASE("no device" * doctest::skip()) {
    CHECK((m() + 1).shape() == dims{3, 4});
    for (int attempt = 0; attempt < 2; ++attempt)
        CHECK_ERROR(fl::device_error, fl::eval(m()), "install", "pocl-opencl-icd");
}

TEST_CASE("unknown device" * doctest::skip()) {
    CHECK_ERROR(fl::device_error, fl::device_info(), "FUSEL_DEVICE", "abacus");
}
