#include "ir/op_table.hpp"

#include "ir/shapes.hpp"

#include <fusel/snippet.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

namespace fusel::detail {
namespace {

struct row {
    std::string_view name;
    int arity;
    std::array<std::string_view, 3> code; // floating, signed, unsigned
};

constexpr std::array rows{
#define FUSEL_FUNCTION(name, arity, rule, slopes, ...) row{#name, arity, {__VA_ARGS__}},
#define FUSEL_INTERNAL FUSEL_FUNCTION
#include <fusel/detail/ops.def>
    row{"cast", 1, {}},
    row{"select", 3, {}},
    row{"fma", 3, {}},
    row{"make_complex", 2, {}},
};

struct snippet_registry {
    std::mutex mutex;
    std::map<snippet_definition, op> ops;
    std::vector<const snippet_definition*> definitions;
};

snippet_registry& snippets() {
    static auto* registry = new snippet_registry; // never destroyed: global arrays may outlive any static
    return *registry;
}

void require_identifier(std::string_view text) {
    constexpr std::string_view digits = "0123456789";
    const auto allowed = [&](char c) {
        return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || digits.find(c) != digits.npos;
    };
    if (text.empty() || digits.find(text[0]) != digits.npos || !std::ranges::all_of(text, allowed))
        fail<error>("snippet: '{}' is not an identifier", text);
}

} // namespace

std::string_view name_of(op operation) {
    return is_snippet(operation) ? definition_of(operation).name
                                 : rows[static_cast<std::size_t>(operation)].name;
}

std::optional<op> find_op(std::string_view name) {
    const auto* found = std::ranges::find(rows, name, &row::name);
    return found == rows.end() ? std::nullopt : std::optional(static_cast<op>(found - rows.begin()));
}

std::string_view code_of(op operation, dtype type) {
    const auto& code = rows[static_cast<std::size_t>(operation)].code;
    std::size_t column = is_floating(type) ? 0 : is_unsigned(type) ? 2 : 1;
    while (column > 0 && code[column].empty())
        --column;
    return code[column];
}

int arity_of(op operation) {
    return rows[static_cast<std::size_t>(operation)].arity;
}

bool commutes(op operation) {
    using enum op;
    constexpr std::array symmetric{add,         multiply,   minimum,     maximum,    fmin,        fmax,
                                   hypot,       logaddexp,  equal,       not_equal,  logical_and, logical_or,
                                   logical_xor, bitwise_or, bitwise_and, bitwise_xor};
    return std::ranges::count(symmetric, operation) != 0;
}

bool is_long(op operation, dtype type) {
    using enum op;
    const auto among = [&](std::initializer_list<op> ops) { return std::ranges::count(ops, operation) != 0; };
    if (operation >= cast)
        return is_snippet(operation);
    return among({floor_divide, mod, fmod, pow, scalar_power, philox}) ||
           (operation == quotient && !is_floating(type)) ||
           (typing_of(operation) == typing::floating &&
            !among({rint, sqrt, rsqrt, copysign, deg2rad, rad2deg, scale, stand_in}));
}

op define_snippet(std::string_view name, dtype result, std::span<const dtype> types,
                  std::span<const std::string_view> parameters, std::string_view body) {
    return define_snippet(name, std::span(&result, 1), types, parameters, body);
}

op define_snippet(std::string_view name, std::span<const dtype> results, std::span<const dtype> types,
                  std::span<const std::string_view> parameters, std::string_view body) {
    require_identifier(name);
    std::ranges::for_each(parameters, require_identifier);
    const auto is_plain = [](dtype type) { return type != dtype::f16 && !is_complex(type); };
    if (!std::ranges::all_of(results, is_plain) || !std::ranges::all_of(types, is_plain))
        fail<error>("snippet: '{}' cannot take or give half or complex numbers", name);
    if (body.find("return") == std::string_view::npos)
        fail<error>("snippet: the body of '{}' has no return statement", name);
    snippet_definition definition{std::string(name),
                                  {results.begin(), results.end()},
                                  {types.begin(), types.end()},
                                  {parameters.begin(), parameters.end()},
                                  std::string(body)};
    snippet_registry& registry = snippets();
    const std::scoped_lock lock(registry.mutex);
    if (const auto known = registry.ops.find(definition); known != registry.ops.end())
        return known->second;
    const std::size_t first = static_cast<std::size_t>(op::first_snippet) + registry.definitions.size();
    for (; definition.part < results.size(); ++definition.part)
        registry.definitions.push_back(
            &registry.ops.emplace(definition, static_cast<op>(first + definition.part)).first->first);
    return static_cast<op>(first);
}

const snippet_definition& definition_of(op snippet) {
    snippet_registry& registry = snippets();
    const std::scoped_lock lock(registry.mutex);
    return *registry
                .definitions[static_cast<std::size_t>(snippet) - static_cast<std::size_t>(op::first_snippet)];
}

} // namespace fusel::detail
