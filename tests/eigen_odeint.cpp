// Eigen and Boost.Odeint.
#include "support.hpp"

#include <fusel/eigen.hpp>
#include <fusel/odeint.hpp>

#include <boost/numeric/odeint/integrate/integrate_const.hpp>
#include <boost/numeric/odeint/stepper/controlled_runge_kutta.hpp>
#include <boost/numeric/odeint/stepper/dense_output_runge_kutta.hpp>
#include <boost/numeric/odeint/stepper/modified_midpoint.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta4_classic.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>

#include <numeric>

using namespace support;
namespace odeint = boost::numeric::odeint;

namespace {

using by_rows = Eigen::Matrix<int, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using any_strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;

template <class M>
concept can_borrow = requires { fl::borrow_eigen(std::declval<M>()); };
static_assert(can_borrow<Eigen::MatrixXi&> && can_borrow<Eigen::Map<Eigen::MatrixXi>>);
static_assert(!can_borrow<Eigen::MatrixXi>);

template <class M>
concept can_fill = requires(fl::array<int> a) { fl::to_eigen(a, std::declval<M>()); };
static_assert(can_fill<Eigen::MatrixXi&> && can_fill<Eigen::Map<Eigen::MatrixXi>>);
static_assert(!can_fill<const Eigen::MatrixXi&> && !can_fill<Eigen::Map<const Eigen::MatrixXi>>);
static_assert(!can_fill<Eigen::MatrixXf&>);

using state = fl::array<double>;

/// x' = -2 t x^2, whose solution is 1 / (1 / x(0) + t^2).
void decay(const state& x, state& slope, double t) {
    slope = -2 * t * x * x;
}

state initial_state() {
    return {{0.25, 0.5, 1}, {1.25, 1.5, 2}};
}

double error_at(double t, const state& x) {
    REQUIRE(x.shape() == dims{2, 3});
    const std::vector<double> start = fl::to_vector(initial_state());
    const std::vector<double> values = fl::to_vector(x);
    double total = 0;
    for (std::size_t i = 0; i < start.size(); ++i)
        total += std::abs(values[i] - 1 / (1 / start[i] + t * t));
    return total;
}

/// The order of accuracy that halving the step shows.
template <class Stepper>
double order_of(const Stepper& stepper) {
    const auto error_with = [&](double step) {
        state x = initial_state();
        odeint::integrate_const(stepper, decay, x, 0.0, 1.0, step);
        return error_at(1, x);
    };
    return std::round(std::log2(error_with(1.0 / 32) / error_with(1.0 / 64)));
}

} // namespace

TEST_CASE("from_eigen keeps each element at its row and column") {
    const Eigen::MatrixXi m{{1, 2, 3}, {4, 5, 6}};
    const by_rows r = m;
    check(is(fl::from_eigen(m), {2, 3}, {1, 2, 3, 4, 5, 6}),
          is(fl::from_eigen(r), {2, 3}, {1, 2, 3, 4, 5, 6}),
          is(fl::from_eigen(m.transpose()), {3, 2}, {1, 4, 2, 5, 3, 6}),
          is(fl::from_eigen(r.rightCols(2)), {2, 2}, {2, 3, 5, 6}), is(fl::from_eigen(m.row(1)), {4, 5, 6}),
          is(fl::from_eigen(m.col(1)), {2, 5}), is(fl::from_eigen(r.row(0).array() > 1), {false, true, true}),
          is(fl::from_eigen(Eigen::MatrixXi(0, 3)), {0, 3}, std::vector<int>()));
}

TEST_CASE("borrow_eigen follows any strides") {
    const Eigen::MatrixXi m{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
    const Eigen::Map<const Eigen::MatrixXi, 0, any_strides> backward(m.data() + 8, 2, 2, any_strides(-6, -1));
    check_together(is(fl::borrow_eigen(m.block(1, 1, 2, 2)), {2, 2}, {5, 6, 8, 9}),
                   is(fl::borrow_eigen(backward), {2, 2}, {9, 7, 6, 4}),
                   is(fl::borrow_eigen(m.row(2)), {7, 8, 9}));
}

TEST_CASE("to_eigen makes a matrix, or fills a part of one") {
    const fl::array<int> a = {{1, 2, 3}, {4, 5, 6}};
    const Eigen::MatrixXi expected{{1, 2, 3}, {4, 5, 6}};
    CHECK(fl::to_eigen<Eigen::MatrixXi>(a).cwiseEqual(expected).all());
    CHECK(fl::to_eigen<by_rows>(a).cwiseEqual(expected).all());
    CHECK(fl::to_eigen<Eigen::Array2i>(a(1, slice(2)))[1] == 5);
    CHECK(fl::to_eigen<Eigen::MatrixXi>(a(slice(0))).cols() == 3);

    Eigen::MatrixXi m = Eigen::MatrixXi::Zero(3, 4);
    fl::to_eigen(a, m.block(1, 0, 2, 3));
    fl::to_eigen(a(1), m.col(3));
    CHECK(std::vector(m.data(), m.data() + m.size()) == std::vector{0, 1, 4, 0, 2, 5, 0, 3, 6, 4, 5, 6});

    CHECK_ERROR(fl::shape_error, fl::to_eigen(a, m), "to_eigen", "(2,3)", "(3,4)");
    CHECK_ERROR(fl::shape_error, fl::to_eigen<Eigen::Array2i>(a(0)), "(3,)", "(2,1)");
    CHECK_ERROR(fl::shape_error, fl::to_eigen<Eigen::MatrixXi>(a(0)), "(3,)", "rank 2");
}

TEST_CASE("fixed steps converge at their order") {
    CHECK(order_of(odeint::runge_kutta4_classic<state>()) == 4);
    CHECK(order_of(odeint::modified_midpoint<state>()) == 2);
}

TEST_CASE("the stages of a step fuse with an elementwise system, and later steps compile nothing") {
    odeint::runge_kutta4_classic<state> stepper;
    state x = initial_state();
    stepper.do_step(decay, x, 0.0, 0.125);
    const cost later = cost_of([&] { stepper.do_step(decay, x, 0.125, 0.25); });
    CHECK(later.launches == 1);
    CHECK(later.programs == 0);
    CHECK(later.bytes == 0);
}

TEST_CASE("adaptive steps and dense output meet their tolerance") {
    using controlled = odeint::controlled_runge_kutta<odeint::runge_kutta_dopri5<state>>;
    const controlled::error_checker_type tolerances(1e-10, 1e-10);
    odeint::dense_output_runge_kutta<controlled> stepper{controlled(tolerances)};
    stepper.initialize(initial_state(), 0.0, 1.0); // far too long a step, so it is rejected
    state between = initial_state();
    const auto advance = [&] {
        const auto [from, to] = stepper.do_step(decay);
        stepper.calc_state((from + to) / 2, between);
        CHECK(error_at((from + to) / 2, between) < 1e-8);
    };
    advance();
    const cost later = cost_of([&] {
        while (stepper.current_time() < 2)
            advance();
    });
    CHECK(later.programs == 0);
    CHECK(error_at(stepper.current_time(), stepper.current_state()) < 1e-8);
}
