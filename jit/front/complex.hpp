// What the real operations hand over when they meet a complex operand.
#pragma once

#include "front/syntax.hpp"

namespace fusel::detail {

/// Throws if `a` is complex.
void require_order(const term& a, const char* caller);

/// `cast`, where `a` or `type` is complex.
term cast_complex(const term& a, dtype type);

/// An operation that `takes_complex`, computed in the complex `type`.
term apply_complex(op operation, dtype type, const term& a);
term apply_complex(op operation, dtype type, const term& a, const term& b);

/// `abs(a)` squared, for a real `a` too.
term squared_size(const term& a);

/// The products of the complex `a`, reduced or scanned as `how` says.
term complex_products(prim::accumulate how, const term& a);

} // namespace fusel::detail
