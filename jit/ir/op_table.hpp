// What is known about each elementwise operation at run time: the rows of ops.def, and users' snippets.
#pragma once

#include <fusel/detail/build.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusel::detail {

std::string_view name_of(op operation);
/// The row of ops.def with this name.
std::optional<op> find_op(std::string_view name);
/// The OpenCL C of a row of ops.def for operands of `type`.
std::string_view code_of(op operation, dtype type);
int arity_of(op operation);
bool commutes(op operation);
/// Whether it is dozens of instructions for operands of `type`, and not a few.
bool is_long(op operation, dtype type);

/// The op that `how` combines the old and the new value by; not `replace`.
constexpr op combining_op(update how) {
    return how == update::add ? op::add : how == update::min ? op::minimum : op::maximum;
}

constexpr bool is_snippet(op operation) {
    return operation >= op::first_snippet;
}

struct snippet_definition {
    std::string name;
    std::vector<dtype> results;
    std::vector<dtype> types;
    std::vector<std::string> parameters;
    std::string body;
    std::uint8_t part = 0; ///< which of the results this op gives

    friend auto operator<=>(const snippet_definition&, const snippet_definition&) = default;
};

/// Definitions live as long as the process, and equal ones share an op, so an op can stand in a signature.
const snippet_definition& definition_of(op snippet);

} // namespace fusel::detail
