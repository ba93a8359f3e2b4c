// The functions whose own steps a gradient cannot follow, or should not, each with a rule. The others of that
// kind are declared in <fusel/linalg.hpp>.
#pragma once

#include "linalg/decompositions.hpp"

#include <functional>

namespace fusel::detail::algebra {

// The operands are those of the same names in linalg/decompositions.hpp.
term large_solve(const term& a, const term& b, const char* caller);
term large_cholesky(const term& a, bool upper);
determinants large_determinants(const term& a, const char* caller);

/// `invert(a)` gives the pseudo-inverse. Unlike that of the SVD, this rule holds at equal singular values.
term with_rule_of_pinv(const term& a, const std::function<term(const term&)>& invert);

} // namespace fusel::detail::algebra
