// What the library knows of a formula: some words of memory, and a function that builds its graph from them.
#pragma once

#include <fusel/detail/term.hpp>
#include <fusel/options.hpp>

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace fusel::detail {

/// Where each number came from, while the graph of a formula is built.
class number_trail;

using host_operator = scalar (*)(const scalar&, const scalar&);

// Each gives a number with an origin of its own, to be used once.

/// `value` lies `at` an address within the formula.
scalar held_number(number_trail& trail, scalar value, const void* at);
scalar computed_number(number_trail& trail, host_operator compute, const scalar& a, const scalar& b);
scalar repeated_number(number_trail& trail, const scalar& earlier);

/// For one type of formula, and of each argument.
struct formula_code {
    std::uint64_t hash;
    /// The size of the formula. It is 0 if its bytes do not say all that it does, and then no call is cached.
    std::size_t words;
    term (*build)(const void* formula, const term* arguments, number_trail& trail);
};

/// Throws what `code.build` would. The result may have yet to be `expanded`. Moves from `arguments`.
term call_formula(const formula_code& code, const void* formula, std::span<term> arguments);

// The text of a formula.

/// `name` is that of a function, or the sign of an operator, or empty to call the first part with the others.
std::string text_of_node(const std::string& name, std::initializer_list<std::string> parts);
std::string text_of(const scalar& number);
std::string text_of(dtype type);
std::string text_of(const dims& list);
std::string text_of(const slice& range);
std::string text_of(ddof delta);
std::string text_of(index_mode mode);
std::string text_of(pad_mode mode);
std::string text_of(scan_mode mode);
std::string text_of(keepdims_t);
std::string text_of(repeat_values_t);
std::string text_of(unique_indices_t);
std::string text_of(ellipsis_t);
std::string text_of(newaxis_t);

} // namespace fusel::detail
