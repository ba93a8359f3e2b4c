// Calls that are written as NumPy's, where its function is not Fusel's of the same name.
#pragma once

#include "call.hpp"
#include "parser.hpp"

#include <vector>

namespace fusel::detail::tool {

/// The function that the call `s` means, or null. Throws if that is one of NumPy's that Fusel lacks.
const function* callee_of(const syntax& s);

/// Gives the numbers among the arguments of `s` the types that Python's have there.
void type_numbers(const syntax& s, const function& callee, std::vector<argument>& arguments);

} // namespace fusel::detail::tool
