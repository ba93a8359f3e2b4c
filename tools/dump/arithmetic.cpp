#include "arithmetic.hpp"

#include "ir/op_table.hpp"
#include "ir/scalars.hpp"
#include "mistake.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace fusel::detail::tool {
namespace {

/// With the sign of the divisor.
double python_mod(double a, double b) {
    const double rest = std::fmod(a, b);
    return rest == 0 ? std::copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

std::optional<double> on_host(op operation, double a, double b) {
    switch (operation) {
    case op::positive: return a;
    case op::negative: return -a;
    case op::add: return a + b;
    case op::subtract: return a - b;
    case op::multiply: return a * b;
    case op::quotient:
    case op::true_divide: return a / b;
    case op::floor_divide: return std::round((a - python_mod(a, b)) / b);
    case op::mod: return python_mod(a, b);
    case op::fmod: return std::fmod(a, b);
    case op::pow: return std::pow(a, b);
    case op::left_shift: return a * std::exp2(b);
    case op::right_shift: return std::floor(a / std::exp2(b));
    case op::abs: return std::abs(a);
    case op::sqrt: return std::sqrt(a);
    case op::exp: return std::exp(a);
    case op::log: return std::log(a);
    case op::sin: return std::sin(a);
    case op::cos: return std::cos(a);
    default: return std::nullopt;
    }
}

scalar narrowest(std::int64_t value) {
    return try_convert(value, dtype::i32).value_or(value);
}

scalar folded_complex(op operation, scalar a, scalar b, std::string_view where) {
    const auto x = convert(a, dtype::c128).get<std::complex<double>>();
    const auto y = convert(b, dtype::c128).get<std::complex<double>>();
    switch (operation) {
    case op::positive: return x;
    case op::negative: return -x;
    case op::add: return x + y;
    case op::subtract: return x - y;
    case op::multiply: return x * y;
    case op::quotient:
    case op::true_divide: return x / y;
    default:
        throw mistake(where, fmt::format("{} needs an array, and has only numbers", name_of(operation)),
                      "write its value, or make one of them an array: c64(2j)");
    }
}

scalar folded(op operation, scalar a, scalar b, std::string_view where) {
    if (is_complex(a.type) || is_complex(b.type))
        return folded_complex(operation, a, b, where);
    if (operation == op::negative && is_integer(a.type) && a.bits <= std::uint64_t{1} << 63 &&
        to_double(a) > 0)
        return narrowest(static_cast<std::int64_t>(-a.bits));
    const op_types types = resolve(operation, {a.type, true}, {b.type, true});
    const std::optional<double> result = on_host(operation, to_double(a), to_double(b));
    if (!result || !types.valid)
        throw mistake(where, fmt::format("{} needs an array, and has only numbers", name_of(operation)),
                      "write its value, or make one of them an array: f32(2)");
    if (is_inexact(types.result))
        return convert(*result, types.result);
    if (!(std::max({std::abs(to_double(a)), std::abs(to_double(b)), std::abs(*result)}) < 0x1p53))
        throw mistake(where, "arithmetic on plain integers must stay finite and below 2^53",
                      "write its value");
    if (*result != std::trunc(*result))
        throw mistake(where, fmt::format("this is {} in C++ and {} in Python", std::trunc(*result), *result),
                      "write 1.0 / 3 or 1 // 3");
    return narrowest(static_cast<std::int64_t>(*result));
}

bool may_be_negative(const term& a) {
    return a.is_weak() ? to_double(a.weak_value()) < 0 : is_signed(a.type()) || is_inexact(a.type());
}

} // namespace

term calculate_infix(op operation, const term& a, const term& b, language written_in,
                     std::string_view where) {
    const bool truncates = operation == op::quotient && !is_inexact(a.type()) && !is_inexact(b.type());
    const bool keeps_sign = operation == op::fmod && (may_be_negative(a) || may_be_negative(b));
    if (written_in == language::python && (truncates || keeps_sign))
        return calculate(truncates ? op::true_divide : op::mod, a, b, where);
    // A quotient of two numbers is refused only if it has a fraction.
    if (written_in != language::cpp && (keeps_sign || (truncates && !(a.is_weak() && b.is_weak()))))
        throw mistake(where,
                      truncates ? "'/' of integers truncates in C++, and gives a float in NumPy"
                                : "'%' has the sign of the dividend in C++, and of the divisor in NumPy",
                      fmt::format("write {}; text that is all C++ and ends with ; has C++'s meaning",
                                  truncates ? "true_divide(a, b) or a // b" : "fmod(a, b) or mod(a, b)"));
    return calculate(operation, a, b, where);
}

term calculate(op operation, const term& a, const term& b, std::string_view where) {
    if (a.is_weak() && b.is_weak())
        return folded(operation, a.weak_value(), b.weak_value(), where);
    if (operation == op::bitwise_xor && (is_floating(a.type()) || is_floating(b.type())))
        throw mistake(where, "exclusive or is not defined for floating types", "a power is a ** 2");
    return blaming(where,
                   [&] { return arity_of(operation) == 1 ? apply(operation, a) : apply(operation, a, b); });
}

} // namespace fusel::detail::tool
