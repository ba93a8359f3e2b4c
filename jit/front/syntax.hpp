// Operators on untyped terms, so that a composite operation reads like its formula.
#pragma once

#include "ir/node.hpp"
#include "ir/shapes.hpp"

#include <fusel/detail/build.hpp>

#include <string_view>

namespace fusel::detail {

inline term operator+(const term& a, const term& b) {
    return apply(op::add, a, b);
}
inline term operator-(const term& a, const term& b) {
    return apply(op::subtract, a, b);
}
inline term operator*(const term& a, const term& b) {
    return apply(op::multiply, a, b);
}
inline term operator/(const term& a, const term& b) {
    return apply(op::quotient, a, b);
}
inline term operator&(const term& a, const term& b) {
    return apply(op::bitwise_and, a, b);
}
inline term operator|(const term& a, const term& b) {
    return apply(op::bitwise_or, a, b);
}
inline term operator>>(const term& a, const term& b) {
    return apply(op::right_shift, a, b);
}
inline term operator!(const term& a) {
    return apply(op::logical_not, a);
}
inline term operator==(const term& a, const term& b) {
    return apply(op::equal, a, b);
}
inline term operator<(const term& a, const term& b) {
    return apply(op::less, a, b);
}
inline term operator>=(const term& a, const term& b) {
    return apply(op::greater_equal, a, b);
}

/// A number that is part of an operation's formula: unlike a user's scalar, it is written into the source.
term literal_of(scalar value, dtype type);

/// A weak scalar becomes an array of rank 0, in its own type.
term strong(const term& a);

/// `reshape` of a strong term, to a shape that is known to have as many elements.
term reshaped(term a, const dims& shape);

term broadcast_to(const term& a, const dims& shape, const char* caller);
/// Like `broadcast_to`, but first drops leading extents of 1 that `shape` has no room for, as assignment
/// does.
term broadcast_into(const term& a, const dims& shape, const char* caller);

/// `a(..., slice(start, stop), ...)` on one axis.
term slice_along(const term& a, std::size_t axis, std::int64_t start, std::int64_t stop);

/// `source` read at `positions` along `axis`. They must be in range, or -1 if `skips`.
term gather(const term& source, const term& positions, std::size_t axis, bool skips);

} // namespace fusel::detail
