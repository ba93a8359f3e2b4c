// The derivatives of a routine, as statements of their own.
#pragma once

#include "gradient/chain_rule.hpp"
#include "gradient/routine.hpp"

namespace fusel::detail::calculus {

/// The flags that an adjoint is made for.
namespace operand_is {
inline constexpr char active = 1;   ///< before the statement, it depends on an argument of the function
inline constexpr char reached = 2;  ///< after the statement, its array has a cotangent
inline constexpr char fleeting = 4; ///< a part that is cheaper to copy than its array is to keep
} // namespace operand_is

/// Takes the cotangents of a statement's results to those of its operands. The first inputs of `backward` are
/// the operands as they were before the statement, and `extras` are the rest.
struct adjoint {
    struct use {
        bool needs_before = false;
        bool needs_after = false;
        bool gets_cotangent = false;
        /// It keeps its cotangent, with zeros where it was written. `backward` does not see to that.
        bool is_cleared = false;
    };
    struct extra {
        enum class kind : std::uint8_t {
            result,    ///< the operand after the statement
            saved,     ///< one more output of `forward`
            cotangent, ///< of the operand
        };
        kind is;
        std::size_t operand = 0;
    };

    std::vector<use> uses;
    std::vector<extra> extras;
    /// The operand whose cotangent each output of `backward` is. If that meets another, it is only what has
    /// to be added, in an array of its own.
    std::vector<std::size_t> outputs;
    std::int64_t saved_bytes = 0;
    masking masks;                    ///< after it
    std::optional<blueprint> forward; ///< if anything is saved
    std::optional<blueprint> backward;
};

/// It lives as long as the routine. Throws no_derivative.
const adjoint& adjoint_of(routine& of, const operand_flags& flags, masking masks);

/// A statement together with its tangents. Its inputs are the operands and then their tangents, and likewise
/// its outputs.
struct tangent_step {
    std::vector<std::size_t> outputs; ///< the operands that get a tangent
    blueprint both;
};

/// `operand_is::active` marks those that have a tangent.
const tangent_step& tangent_step_of(routine& of, const operand_flags& flags);

} // namespace fusel::detail::calculus
