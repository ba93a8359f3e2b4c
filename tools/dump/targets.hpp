// The left side of a sentence, and what is written to it.
#pragma once

#include "evaluator.hpp"

#include <string>
#include <vector>

namespace fusel::detail::tool {

struct output {
    std::string name; ///< as the user wrote the target, or `result`
    region target;    ///< has no memory if the result is a new array
    term value;
    bool takes_shape;
};

/// `a, b = ...` or `tie(a, b) = ...`.
bool is_tied(const sentence& s);
std::span<const syntax> targets_of(const sentence& s);
/// All values are evaluated before any name changes. For an update they are its right operands.
std::vector<std::pair<const syntax*, object>> targets_and_values(const sentence& s, evaluator& evaluate);

/// For an array, a view, or the elements that indices or a mask choose.
output written(const syntax& target, const object& given, const sentence& s, evaluator& evaluate,
               const array_source& arrays);
/// A new array for `value`, or for each of its items.
void add_results(const std::string& name, const object& value, std::vector<output>& outputs,
                 const array_source& arrays);

/// They point into `outputs`.
std::vector<assignment> assignments_to(std::vector<output>& outputs);

} // namespace fusel::detail::tool
