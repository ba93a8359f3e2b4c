// From the loads and outputs of a statement to the operands of a routine.
#pragma once

#include "gradient/trace.hpp"

namespace fusel::detail::calculus {

/// The elements of a variable that one site of a signature names.
struct variable_slice {
    std::optional<variable_id> variable; ///< none if there are no elements
    window place;
};

struct call_of_routine {
    std::shared_ptr<routine> does;
    small_vector<step_operand, 8> operands;
};

/// `slices` has one for each of `sites`. Each thread keeps the routines that it has made.
call_of_routine as_call(const signature& key, std::span<const access_site> sites,
                        std::span<const variable_slice> slices, std::span<const variable> variables);

} // namespace fusel::detail::calculus
