// Differentiation, over untyped terms.
#pragma once

#include <fusel/detail/term.hpp>

#include <functional>
#include <source_location>
#include <span>
#include <vector>

namespace fusel::detail {

/// It owns its arguments, and may write to them.
using traced_function = std::function<std::vector<term>(std::span<region> arguments)>;

struct pulled_back {
    std::vector<region> values;    ///< of the results, if they were asked for
    std::vector<region> gradients; ///< one for each argument
};

/// `cotangents` has one for each result. With none, the one result must have one element.
pulled_back pull_back(const traced_function& f, std::span<const term> arguments,
                      std::span<const term> cotangents, bool wants_values, const char* caller);
/// The tangent of each result.
std::vector<region> push_forward(const traced_function& f, std::span<const term> arguments,
                                 std::span<const term> tangents);

term stop_gradient(const term& a);

using term_function = std::function<std::vector<term>(std::span<const term> arguments)>;
/// Gives the cotangent of each argument, in its shape. A weak scalar broadcasts.
using gradient_rule = std::function<std::vector<term>(
    std::span<const term> cotangents, std::span<const term> results, std::span<const term> arguments)>;

/// `f(arguments)`. A gradient reaches the arguments through `rule`, and not through `f`. Arguments that
/// depend on the state of a loop node have no values to give a rule, so with those it is just `f`.
std::vector<term> with_rule(std::span<const term> arguments, const term_function& f,
                            const gradient_rule& rule);
/// The same, but with such arguments it throws.
std::vector<term> with_users_rule(std::span<const term> arguments, const term_function& f,
                                  const gradient_rule& rule);

} // namespace fusel::detail
