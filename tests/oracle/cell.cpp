#include "cell.hpp"

#include <boost/hana/for_each.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace oracle {
namespace {

using fusel::detail::is_floating;
using fusel::detail::scalar;

bool may_flush = false;

/// Calls `visit(T{})` for the C++ type T of `type`.
template <class Visit>
void with_type(dtype type, Visit visit) {
    boost::hana::for_each(fusel::detail::element_types, [&](auto tag) {
        using T = typename decltype(tag)::type;
        if constexpr (!fusel::detail::complex_number<T>)
            if (fusel::detail::dtype_of<T> == type)
                visit(T{});
    });
}

bool below(real a, real b) {
    return a < b || (a == b && std::signbit(a) && !std::signbit(b));
}

/// `value` on the grid of a floating type. `to_whole` rounds it, counted in the spacing of that grid.
real on_grid(dtype type, real value, real (*to_whole)(real)) {
    if (!std::isfinite(value))
        return value;
    const type_limits& limits = limits_of(type);
    const int last_place = std::ilogb(std::max(std::abs(value), limits.smallest_normal)) + 1 - limits.digits;
    const real result = std::ldexp(to_whole(std::ldexp(value, -last_place)), last_place);
    return std::abs(result) > limits.highest ? result * infinity : result;
}

cell saturated(dtype type, real value) {
    if (std::isnan(value))
        return exactly(type, 0);
    return wrapped(type,
                   bits_of(std::clamp(std::trunc(value), limits_of(type).lowest, limits_of(type).highest)));
}

cell is_nonzero(const cell& a) {
    if (a.is_nan() || a.low > 0 || a.high < 0)
        return truth(true);
    return a.low == a.high ? truth(false) : unknown(dtype::b8);
}

} // namespace

bool cell::is_exact() const {
    return !below(low, high);
}

bool cell::admits(real value) const {
    if (is_unknown())
        return true;
    if (is_nan() || std::isnan(value))
        return is_nan() && std::isnan(value);
    return !below(value, low) && !below(high, value);
}

const type_limits& limits_of(dtype type) {
    static const auto table = boost::hana::unpack(fusel::detail::element_types, [](auto... tags) {
        const auto row = []<class T>(std::numeric_limits<T> of) {
            if constexpr (!fusel::detail::complex_number<T>)
                return type_limits{real(of.lowest()), real(of.max()), real(of.min()), real(of.epsilon()),
                                   of.digits};
            else
                return type_limits{};
        };
        return std::array{row(std::numeric_limits<typename decltype(tags)::type>{})...};
    });
    return table[static_cast<std::size_t>(type)];
}

cell wrapped(dtype type, std::uint64_t bits) {
    if (type == dtype::b8)
        return truth(bits != 0);
    const int spare = 64 - 8 * fusel::detail::size_of(type);
    const std::uint64_t top = bits << spare;
    return exactly(type, fusel::detail::is_signed(type)
                             ? static_cast<real>(static_cast<std::int64_t>(top) >> spare)
                             : static_cast<real>(top >> spare));
}

std::uint64_t bits_of(real integer) {
    return integer < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(integer))
                       : static_cast<std::uint64_t>(integer);
}

cell rounded(dtype type, real value) {
    return exactly(type, on_grid(type, value, std::rint));
}

cell enclosing(dtype type, real low, real high) {
    const cell range{type, on_grid(type, low, std::floor), on_grid(type, high, std::ceil)};
    return std::isfinite(range.low) && std::isfinite(range.high) ? range : unknown(type);
}

cell hull(const cell& a, const cell& b) {
    if (a.is_nan() || b.is_nan())
        return a.is_nan() && b.is_nan() ? a : unknown(a.type);
    const cell both{a.type, std::min(a.low, b.low, below), std::max(a.high, b.high, below)};
    if (both.is_exact())
        return both;
    return is_floating(a.type) ? enclosing(a.type, both.low, both.high) : unknown(a.type);
}

cell with_either_zero(cell c) {
    if (is_floating(c.type)) {
        c.low = c.low == 0 ? -0.0L : c.low;
        c.high = c.high == 0 ? 0.0L : c.high;
    }
    return c;
}

void allow_flushing(bool allowed) {
    may_flush = allowed;
}

cell perhaps_flushed(cell c) {
    const auto is_tiny = [&](real end) {
        return end != 0 && std::abs(end) <= limits_of(c.type).smallest_normal;
    };
    if (may_flush && is_floating(c.type) && c.type != dtype::f16 && (is_tiny(c.low) || is_tiny(c.high))) {
        c.low = std::min(c.low, -0.0L, below);
        c.high = std::max(c.high, 0.0L, below);
    }
    return c;
}

cell from_scalar(scalar value) {
    cell result;
    with_type(value.type, [&]<class T>(T) { result = exactly(value.type, value.get<T>()); });
    return result;
}

scalar to_scalar(const cell& c) {
    scalar result;
    with_type(c.type, [&]<class T>(T) {
        if constexpr (std::is_arithmetic_v<T>)
            result = static_cast<T>(c.low);
        else
            result = T(static_cast<double>(c.low));
    });
    return result;
}

std::string to_string(const cell& c) {
    const auto number = [&](real value) {
        return is_floating(c.type) ? fmt::format("{}", static_cast<double>(value))
                                   : fmt::format("{:.0f}", value);
    };
    if (c.is_unknown())
        return "anything";
    return c.is_exact() ? number(c.low) : fmt::format("[{}, {}]", number(c.low), number(c.high));
}

cell cast(const cell& given, dtype type) {
    if (given.type == type)
        return given;
    const cell a = perhaps_flushed(given);
    if (a.is_unknown())
        return unknown(type);
    if (type == dtype::b8)
        return is_nonzero(a);
    if (is_floating(type))
        return perhaps_flushed(hull(rounded(type, a.low), rounded(type, a.high)));
    if (is_floating(a.type))
        return hull(saturated(type, a.low), saturated(type, a.high));
    return wrapped(type, bits_of(a.low));
}

cell select(const cell& condition, const cell& a, const cell& b) {
    const cell chosen = cast(condition, dtype::b8);
    if (chosen.is_unknown())
        return hull(a, b);
    return chosen.low != 0 ? a : b;
}

} // namespace oracle
