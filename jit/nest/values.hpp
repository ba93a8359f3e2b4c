// A kernel's values in the loop IR. Asking for one adds whatever computes it, once for each scope.
#pragma once

#include "nest/frame.hpp"

namespace fusel::detail::nest {

val value_of(frame& f, value_id id);
/// Each is spread over `width` lanes if it has only one.
vals values_of(frame& f, const value_list& ids, int width);

/// Those of a product that may join an addition. A panel holds an operand whole, and not its factors.
value_list fusable_factors(const frame& f, value_id id);

/// Computes here what the loop that is about to open would otherwise compute on every trip.
void hoist(frame& f, const value_list& roots);

/// Makes `states` the results of `l`. They may be arrays, with an element for each unit of a strip.
void publish(frame& f, const loop& l, const vals& states);

/// Runs `body` with `roots` and `stores`, and in a branch for the interior with their counterparts, if the
/// schedule sets that apart.
void for_each_region(frame& f, const value_list& roots, const std::vector<store>& stores,
                     const std::function<void(const value_list&, const std::vector<store>&)>& body);

/// The position that the border `v` gives for the index `i`.
val brought_within(frame& f, const value& v, val i);

/// From memory.
val load(frame& f, value_id id);

/// Whether some term may divide by way of a reciprocal root.
bool uses_roots(const frame& f);
/// A quotient by way of a reciprocal root; not set if that does not apply.
val divide_by_root(frame& f, value_id id);

} // namespace fusel::detail::nest
