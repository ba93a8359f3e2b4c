// Elementwise operations on arrays and on plain numbers.
#pragma once

#include "language.hpp"

#include <fusel/detail/build.hpp>

#include <string_view>

namespace fusel::detail::tool {

/// Like `apply`, but numbers give a number, as they do in C++ before Fusel sees them. So `a * (1.0 / 3)`
/// keeps the type of `a`. A unary operation passes its operand twice.
term calculate(op operation, const term& a, const term& b, std::string_view where);

/// The same for an operator between two operands. `/` and `%` mean what they do in the language of the text.
term calculate_infix(op operation, const term& a, const term& b, language written_in, std::string_view where);

} // namespace fusel::detail::tool
