// The operators of the text form: C++'s with their precedence, and those of Python that C++ lacks.
#pragma once

#include <fusel/detail/ops.hpp>

#include <string_view>

namespace fusel::detail::tool {

struct operator_row {
    std::string_view symbol;
    op operation;
    int binding;                 ///< higher is tighter
    std::string_view function{}; ///< called in place of the operation
};

inline constexpr int comparison_binding = 7;
inline constexpr int prefix_binding = 11;

// clang-format off
inline constexpr operator_row infix_operators[]{
    {"||", op::logical_or, 1},   {"or", op::logical_or, 1},
    {"&&", op::logical_and, 2},  {"and", op::logical_and, 2},
    {"|", op::bitwise_or, 4},    {"^", op::bitwise_xor, 5},    {"&", op::bitwise_and, 6},
    {"==", op::equal, 7},        {"<", op::less, 7},           {"<=", op::less_equal, 7},
    {"!=", op::not_equal, 7},    {">", op::greater, 7},        {">=", op::greater_equal, 7},
    {"<<", op::left_shift, 8},   {">>", op::right_shift, 8},
    {"+", op::add, 9},           {"-", op::subtract, 9},
    {"*", op::multiply, 10},     {"/", op::quotient, 10},      {"%", op::fmod, 10},  {"//", op::floor_divide, 10},
    {"@", op::multiply, 10, "matmul"},
    {"**", op::pow, 12}};

inline constexpr operator_row prefix_operators[]{
    {"not", op::logical_not, 3},
    {"+", op::positive, 11},     {"-", op::negative, 11},      {"~", op::invert, 11}, {"!", op::logical_not, 11}};
// clang-format on

} // namespace fusel::detail::tool
