// The gradient of a text, which is taken as a function of some of its inputs.
#pragma once

#include "interpreter.hpp"

namespace fusel::detail::tool {

/// What the output calls the derivative by the array `name`.
std::string gradient_name(std::string_view name);

/// As `fusel::grad` of the last sentence's value, by the inputs `by`. Returns each gradient under its name.
/// Unless `as_program`, the other sentences only name expressions.
scope differentiate(const std::vector<sentence>& text, bool as_program, std::span<const std::string> by,
                    scope inputs, array_source& arrays, statement_sink& sink);

} // namespace fusel::detail::tool
