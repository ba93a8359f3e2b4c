// Answers comparisons and the other tests, which are alike for all types, and hands arithmetic on.
#include "arithmetic.hpp"

#include <cmath>
#include <stdexcept>

namespace oracle {
namespace {

cell verdict(bool certainly, bool certainly_not) {
    return certainly || certainly_not ? truth(certainly) : unknown(dtype::b8);
}

cell test(op operation, const cell& a, const cell& b) {
    const bool unordered = a.is_nan() || b.is_nan();
    const bool same = a.low == b.high && a.high == b.low;
    const bool apart = unordered || a.high < b.low || b.high < a.low;
    switch (operation) {
    case op::equal: return verdict(same, apart);
    case op::not_equal: return verdict(apart, same);
    case op::less: return verdict(a.high < b.low, unordered || a.low >= b.high);
    case op::less_equal: return verdict(a.high <= b.low, unordered || a.low > b.high);
    case op::greater: return test(op::less, b, a);
    case op::greater_equal: return test(op::less_equal, b, a);
    case op::isnan: return truth(a.is_nan());
    case op::isinf: return truth(std::isinf(a.low));
    case op::isfinite: return truth(std::isfinite(a.low));
    case op::signbit: // a computed NaN may have either sign
        return a.is_nan() ? unknown(dtype::b8) : verdict(std::signbit(a.high), !std::signbit(a.low));
    default: throw std::logic_error("the oracle lacks a test");
    }
}

} // namespace

cell apply(op operation, const cell& a, const cell& b) {
    const bool is_test = fusel::detail::typing_of(operation) == fusel::detail::typing::test;
    if (a.is_unknown() || b.is_unknown())
        return unknown(is_test ? dtype::b8 : a.type);
    if (is_test)
        return test(operation, perhaps_flushed(a), perhaps_flushed(b));
    return fusel::detail::is_floating(a.type)
               ? perhaps_flushed(float_arithmetic(operation, perhaps_flushed(a), perhaps_flushed(b)))
               : integer_arithmetic(operation, a, b);
}

cell apply(op operation, const cell& a) {
    return apply(operation, a, a);
}

} // namespace oracle
