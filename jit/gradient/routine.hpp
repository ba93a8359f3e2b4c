// What the like statements of a trace share: a function from some real arrays to others.
#pragma once

#include "gradient/blueprint.hpp"

#include <map>
#include <string>

namespace fusel::detail::calculus {

/// How a statement uses one array. Slices of over half of it become slices in the graph of the whole, so that
/// their cotangents add up in one pass. A smaller one is a *part*: it may move, and costs only its own size.
struct operand_form {
    dtype type;
    window place; ///< at offset 0
    bool is_part = false;
    /// It is a part that shares elements with another operand.
    bool meets_another = false;
    bool is_read = false;
    bool is_written = false;
    /// The elements that it gives new values, if it reads none of the old ones but to keep the rest.
    std::optional<window> replaced{};

    [[nodiscard]] std::optional<dims> strides_if_part() const {
        return is_part ? std::optional(place.strides) : std::nullopt;
    }
};

/// A byte of flags for each operand.
using operand_flags = std::string;

struct adjoint;
struct tangent_step;

/// The arguments of a function with a rule, and then its results. It computes nothing.
struct attached_rule {
    gradient_rule pull;
    std::size_t arguments;
    bool is_users;

    [[nodiscard]] std::vector<term> operator()(std::span<const term> cotangents,
                                               std::span<const term> arrays) const {
        return pull(cotangents, arrays.subspan(arguments), arrays.first(arguments));
    }
};

class routine {
public:
    struct activity {
        std::vector<bool> of_results; ///< for each operand that is written
        bool has_active_loop = false;
    };

    /// The buffers of `code` number the operands, and the offsets of parts are 0. Null if a slice of a whole
    /// operand is none that subscripts could give.
    static std::shared_ptr<routine> of(const statement& code, std::vector<operand_form> forms);
    static std::shared_ptr<routine> of(attached_rule rule, std::vector<operand_form> forms);

    /// Given the operands that have derivatives, which results do.
    const activity& activity_for(const operand_flags& active);

    [[nodiscard]] node_set whole_leaves() const;
    /// The statement itself, with a target for each operand that is written.
    [[nodiscard]] std::vector<blueprint::output> outputs() const;

    std::vector<operand_form> forms;
    std::vector<term> leaves;        ///< for each operand, its elements before the statement
    std::vector<maybe_term> results; ///< and after it, if it is written
    math_mode math = math_mode::standard;
    bool reports_indices = false;
    bool has_snippet = false;
    std::optional<blueprint> plain;
    std::optional<attached_rule> rule;

    // Made as they are needed.
    std::map<operand_flags, std::shared_ptr<const adjoint>> adjoints;
    std::map<operand_flags, std::shared_ptr<const tangent_step>> tangent_steps;

private:
    std::map<operand_flags, activity> activities_;
};

} // namespace fusel::detail::calculus
