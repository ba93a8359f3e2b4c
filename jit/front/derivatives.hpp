// What a composed function can tell fusel::grad, where the derivatives of its own steps would be wrong or
// slow.
#pragma once

#include <fusel/detail/derivatives.hpp>

#include <concepts>

namespace fusel::detail {

/// Whether this thread is in a function that is being differentiated.
bool is_differentiating();

/// `value`, with the derivatives of `smooth`.
term stand_in(const term& value, const term& smooth);

/// For a formula that takes a short cut at some points, as at a zero. `smooth()` is the same function without
/// any, and is built only for a gradient.
template <std::invocable Make>
term differentiated_as(const term& value, const Make& smooth) {
    return is_differentiating() ? stand_in(value, smooth()) : value;
}

/// In a rule: whether the cotangent is that of a result which nothing reads. Under `jvp` none is.
bool is_unused(const term& cotangent);

/// The cotangent of an operand of shape `shape`, from that of its broadcast to `whole`.
term summed_to(const term& cotangent, const dims& whole, const dims& shape);

} // namespace fusel::detail
