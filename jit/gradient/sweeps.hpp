// The two ways through a finished trace. Each leaves the user's arrays as the function would have.
#pragma once

#include "gradient/tracer.hpp"

namespace fusel::detail::calculus {

/// A function as its tracer has it.
struct traced_call {
    tracer& on;
    std::size_t first_step; ///< after those that set the arguments
    std::vector<variable_id> arguments;
    std::vector<variable_id> results;
};

struct swept {
    std::vector<held> values; ///< of the results, if they are wanted
    std::vector<held> derivatives;
};

/// From the cotangent of each result to that of each argument.
swept sweep_back(const traced_call& f, std::vector<held> cotangents, bool wants_values);
/// From the tangent of each argument to that of each result.
swept sweep_forward(const traced_call& f, std::vector<held> given);

} // namespace fusel::detail::calculus
