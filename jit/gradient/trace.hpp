// The program that a function makes when it is called: its statements, over numbered arrays.
#pragma once

#include "gradient/routine.hpp"

#include <source_location>

namespace fusel::detail::calculus {

using variable_id = std::uint32_t;

/// A real array of the function's, or one part of a complex one.
struct variable {
    dtype type;
    dims shape;
    std::shared_ptr<engine> owner;
    std::weak_ptr<storage> array{}; ///< the user's
    held initial{};                 ///< if it had elements before the trace met it
    std::int64_t versions = 0;      ///< how many values it has held
    bool is_active = false;

    [[nodiscard]] std::int64_t bytes() const { return element_count(shape) * size_of(type); }
};

struct step_operand {
    std::int64_t offset = 0; ///< of a part
    variable_id variable = 0;
    bool was_active = false;
};

struct step {
    std::shared_ptr<routine> does;
    std::size_t first_operand;
    std::size_t first_scalar;
    std::source_location where;
};

struct trace {
    std::vector<variable> variables;
    std::vector<step> steps;
    std::vector<step_operand> operands;
    std::vector<std::uint64_t> scalars;

    [[nodiscard]] std::span<const step_operand> operands_of(const step& s) const {
        return std::span(operands).subspan(s.first_operand, s.does->forms.size());
    }
    [[nodiscard]] std::size_t operands_before(std::size_t step) const {
        return step < steps.size() ? steps[step].first_operand : operands.size();
    }
    [[nodiscard]] std::span<const std::uint64_t> scalars_of(const step& s) const {
        return std::span(scalars).subspan(s.first_scalar);
    }
};

} // namespace fusel::detail::calculus
