// Conditions on the contents of an array. Kernels check them as they check indices, so the host need not
// wait, and a branch that select does not choose breaks none.
#pragma once

#include <fusel/detail/term.hpp>

#include <cstdint>

namespace fusel::detail {

enum class condition : std::uint8_t {
    quantile_in_range,
    weights_that_add_up,
    probabilities,
    monotonic_edges,
    rising_edges,
    rising_offsets,
    number_for_nanargmin,
    number_for_nanargmax,
    regular_for_solve,
    regular_for_inv,
    regular_for_tridiagonal,
    definite_for_cholesky,
};

/// `holds`. Where that is false, computing it records the broken condition, and `culprit` for the message.
/// That is an integer which is not negative there.
term checked(const term& holds, condition which, const term& culprit);
/// The culprit is the row-major place.
term checked(const term& holds, condition which);

/// `a`, as the operand of a long routine that reads all of it. Its checks then count whatever the routine's
/// selects choose, and a graph that is too large is cut here before it is cut inside the routine.
term whole_operand(const term& a);
bool is_whole_operand(const node& n);

/// Throws index_error or linalg_error if the fault that a kernel recorded is a broken condition.
void throw_if_condition(std::int64_t extent, std::int64_t index);

} // namespace fusel::detail
