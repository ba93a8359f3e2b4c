#include "data.hpp"

#include <algorithm>
#include <cmath>

namespace fuzz {
namespace {

using oracle::cell;
using oracle::dtype;
using oracle::real;

cell random_integer(dice& d, dtype type, real low, real high) {
    const oracle::type_limits& limits = oracle::limits_of(type);
    return oracle::exactly(type, d.between(static_cast<std::int64_t>(std::max(low, limits.lowest)),
                                           static_cast<std::int64_t>(std::min(high, limits.highest))));
}

cell special_value(dice& d, dtype type) {
    const oracle::type_limits& limits = oracle::limits_of(type);
    if (is_floating(type))
        return oracle::rounded(type, d.pick<real>({oracle::not_a_number, oracle::not_a_number,
                                                   oracle::infinity, -oracle::infinity, -0.0L, 0, 1e10, -3e19,
                                                   limits.highest, limits.smallest_normal / 4}));
    return oracle::wrapped(type, oracle::bits_of(d.pick<real>({limits.lowest, limits.highest, -1, 0})));
}

} // namespace

dtype random_type(dice& d) {
    if (d.chance(8))
        return dtype::b8;
    if (d.chance(6))
        return dtype::f16;
    return d.chance(50) ? random_floating_type(d) : random_integer_type(d);
}

dtype usual_type(dice& d) {
    return d.chance(70) ? random_floating_type(d) : random_type(d);
}

dtype random_integer_type(dice& d) {
    using enum oracle::dtype;
    return d.pick({i8, i16, i32, i32, i32, i64, i64, u8, u16, u32, u64});
}

dtype random_floating_type(dice& d) {
    return d.pick({dtype::f32, dtype::f32, dtype::f64});
}

flavour random_flavour(dice& d) {
    using enum flavour;
    return d.pick({small, small, varied, varied, varied, precise, precise, hostile});
}

cell random_cell(dice& d, dtype type, flavour kind) {
    if (kind == flavour::hostile && d.chance(10))
        return special_value(d, type);
    if (kind == flavour::small)
        return random_integer(d, type, -4, 4);
    if (!is_floating(type))
        return kind == flavour::precise && type != dtype::b8 ? oracle::wrapped(type, d.bits())
                                                             : random_integer(d, type, -100, 100);
    if (kind == flavour::precise)
        return oracle::rounded(type, std::ldexp(static_cast<real>(d.bits()), -62) - 2);
    return oracle::exactly(type, static_cast<real>(d.between(-128, 128)) / 16);
}

oracle::array random_array(dice& d, dtype type, const fusel::dims& shape, flavour kind) {
    return oracle::tabulate(type, shape, [&](const fusel::dims&) { return random_cell(d, type, kind); });
}

oracle::array random_integers(dice& d, dtype type, const fusel::dims& shape, std::int64_t low,
                              std::int64_t high) {
    return oracle::tabulate(type, shape,
                            [&](const fusel::dims&) { return random_integer(d, type, low, high); });
}

} // namespace fuzz
