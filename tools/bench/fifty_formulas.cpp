// The programs of fifty_statements.cpp, for `fusel-bench --compile-time` to compile. Each line that ends in a
// number assigns or reads one formula.
#include <fusel/formula.hpp>

#include <cstdint>

namespace fl = fusel;
using namespace fl::placeholders;
using floats = fl::array<float>;
using doubles = fl::array<double>;
using integers = fl::array<std::int32_t>;

constexpr fl::slice all;

/// One step of training a dense layer with Adam. Returns the loss.
float train_by_formulas(const floats& batch, const integers& labels, floats& weights, floats& m, floats& v) {
    const floats centred = (_1 - fl::mean(_1, 0))(batch);                                              // 1
    const floats x = (_1 / fl::sqrt(fl::var(_2, 0) + 1e-5))(centred, batch);                           // 2
    const floats hidden = (0.5 * _1 * (1 + fl::tanh(0.79788456 * (_1 + 0.044715 * _1 * _1 * _1))))(x); // 3
    const auto noise = fl::random::uniform<float>(x.shape(), 7);
    const floats dropped = fl::select(_1 > 0.1, _2 / 0.9, 0)(noise, hidden);            // 4
    const floats logits = fl::sum(_1(all, all, fl::newaxis) * _2, 1)(dropped, weights); // 5
    constexpr auto e = fl::exp(_1 - fl::max(_1, 1, fl::keepdims));
    const floats p = (_1 / fl::sum(_1, 1, fl::keepdims))(e)(logits); // 6
    const auto wanted = labels(all, fl::newaxis);
    const floats error = (_1 - fl::cast<float>(_2 == _3))(p, fl::indices(p.shape(), 1), wanted);     // 7
    floats gradient = fl::mean(_1(all, all, fl::newaxis) * _2(all, fl::newaxis), 0)(dropped, error); // 8
    gradient = (_1 * fl::minimum(1 / fl::norm(_1), 1))(gradient);                                    // 9
    m = (0.9 * _1 + 0.1 * _2)(m, gradient);                                                          // 10
    v = (0.999 * _1 + 0.001 * _2 * _2)(v, gradient);                                                 // 11
    weights = (_1 - 1e-3 * (_2 / (fl::sqrt(_3) + 1e-8) + 0.01 * _1))(weights, m, v);                 // 12
    return fl::item((-fl::mean(fl::log(fl::take_along_axis(_1, _2, 1))))(p, wanted));                // 13
}

/// One step of the shallow-water equations. Returns the energy.
double flow_by_formulas(doubles& h, doubles& u, doubles& v, const fl::array<bool>& land, double dx) {
    constexpr fl::slice low({}, -2);
    constexpr fl::slice mid(1, -1);
    constexpr fl::slice high(2, {});
    constexpr auto along_x = _1(mid, high) - _1(mid, low);
    constexpr auto along_y = _1(high, mid) - _1(low, mid);
    const double dt = 0.4 * dx / fl::item(fl::max(fl::hypot(_1, _2) + fl::sqrt(9.81 * _3))(u, v, h)); // 14
    const double k = dt / (2 * dx);
    u(mid, mid) = (_1(mid, mid) - k * (9.81 * along_x(_2) + _1(mid, mid) * along_x))(u, h); // 15
    v(mid, mid) = (_1(mid, mid) - k * (9.81 * along_y(_2) + _1(mid, mid) * along_y))(v, h); // 16
    u = fl::select(_1, 0, _2)(land, u);                                                     // 17
    v = (_2 * !_1)(land, v);                                                                // 18
    h(mid, mid) = (_1(mid, mid) - k * (along_x(_1 * _2) + along_y(_1 * _3)))(h, u, v);      // 19
    constexpr auto around = _1(low, mid) + _1(high, mid) + _1(mid, low) + _1(mid, high);
    h(mid, mid) = (_1(mid, mid) + 0.05 * (around - 4 * _1(mid, mid)))(h);             // 20
    h(all, -1) = (2 * _1(all, -2) - _1(all, -3))(h);                                  // 21
    h = fl::maximum(_1, 1e-6)(h);                                                     // 22
    const doubles curl = (fl::roll(_2, -1, 1) - _2 - fl::roll(_1, -1, 0) + _1)(u, v); // 23
    u = (_1 / (1 + _4 * 1e-3 * fl::abs(_2) / fl::cbrt(_3)))(u, curl, h, dt);          // 24
    return fl::item(fl::sum(0.5 * _1 * (_2 * _2 + _3 * _3 + 9.81 * _1))(h, u, v));    // 25
}

/// One step of particles in a periodic box. Returns their density along one axis.
floats move_by_formulas(floats& position, floats& velocity, const floats& mass, const floats& field,
                        float dt) {
    constexpr auto d = _1(fl::newaxis) - _1(all, fl::newaxis);
    constexpr auto r2 = fl::sum(_1 * _1, 2, fl::keepdims) + 0.01;
    constexpr auto pull = fl::sum(_1 * _2(all, fl::newaxis) * (fl::rsqrt(_1) / _1)(r2), 1);
    floats force = pull(d, _2)(position, mass);                                         // 26
    const integers cell = fl::cast<std::int32_t>(fl::floor(_1(all, 0) * 64))(position); // 27
    const floats part = (_1(all, 0) * 64 - fl::cast<float>(_2))(position, cell);        // 28
    constexpr auto next = (_2 + 1) % 64;
    constexpr auto between = (1 - _3) * fl::take(_1, _2) + _3 * fl::take(_1, next);
    force(all, 0) = (_4(all, 0) + between)(field, cell, part, force);                                // 29
    velocity = (_1 + dt * _2)(velocity, force);                                                      // 30
    velocity = (_1 - fl::sum(_1 * _2(all, fl::newaxis), 0) / fl::sum(_2))(velocity, mass);           // 31
    position = fl::mod(_1 + dt * _2, 1)(position, velocity);                                         // 32
    const floats speed = fl::norm(_1, 1)(velocity);                                                  // 33
    velocity = fl::put(_1, _2, 0, 0)(velocity, fl::flatnonzero(speed > 10));                         // 34
    floats density = fl::scatter_add(_1, _2, _3 * (1 - _4))(fl::zeros<float>(64), cell, mass, part); // 35
    density = fl::scatter_add(_1, next, _3 * _4)(density, cell, mass, part);                         // 36
    density = ((fl::roll(_1, 1) + 2 * _1 + fl::roll(_1, -1)) / 4)(density);                          // 37
    return density;
}

/// A summary of the risk of a portfolio, from its assets' prices by day.
doubles assess_by_formulas(doubles prices, const doubles& holdings) {
    prices = fl::select(fl::isnan(_1), 1, _1)(prices);     // 38
    doubles returns = fl::diff(fl::log(_1), 1, 0)(prices); // 39
    const doubles deviation = fl::std(_1, 0)(returns);     // 40
    constexpr auto mean = fl::mean(_1, 0);
    returns = fl::clip(_1, mean - 5 * _2, mean + 5 * _2)(returns, deviation);                         // 41
    const doubles z = ((_1 - mean) / _2)(returns, deviation);                                         // 42
    const doubles correlation = fl::mean(_1(fl::ellipsis, fl::newaxis) * _1(all, fl::newaxis), 0)(z); // 43
    const doubles exposure = (_1 * _2(-1) * _3)(holdings, prices, deviation);                         // 44
    const doubles risk = fl::sqrt(fl::sum(_1(all, fl::newaxis) * _2 * _1))(exposure, correlation);    // 45
    const doubles daily = fl::sum(fl::expm1(_1) * _2, 1)(returns, holdings);                          // 46
    const doubles wealth = fl::cumprod(1 + _1)(daily);                                                // 47
    const doubles drawdown = fl::max(1 - _1 / fl::scan(_1, 0.0, fl::maximum(_1, _2)))(wealth);        // 48
    constexpr auto is_bad = _1 < -2 * fl::std(_1);
    const doubles shortfall = (fl::sum(_1 * is_bad) / fl::count_nonzero(is_bad))(daily);   // 49
    const doubles recent = fl::sqrt(fl::fold(_1, 0.0, 0.94 * _1 + 0.06 * _2 * _2))(daily); // 50
    return fl::stack(fl::bundle(risk, drawdown, shortfall, recent));
}
