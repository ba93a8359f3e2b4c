// Runs stretches of a trace as ordinary statements, on arrays of its own.
#pragma once

#include "gradient/adjoint.hpp"
#include "gradient/trace.hpp"

namespace fusel::detail::calculus {

using variable_set = std::unordered_set<variable_id>;

/// For each step, its adjoint; or null, if no derivative passes through it.
using adjoint_list = std::vector<const adjoint*>;

/// What a stretch is run for, besides the values of the variables that are live after it.
struct purpose {
    /// If set, for what these need: their residuals, or with `is_forward_mode` all their operands.
    const adjoint_list* adjoints = nullptr;
    bool is_forward_mode = false;
    /// From this step on, bad indices have yet to be reported.
    std::size_t first_unchecked = SIZE_MAX;
};

/// Which steps of a stretch have to run, and after which of them each variable can go.
class passage {
public:
    /// `live` comes as the variables that are needed after the stretch, and leaves as those needed before.
    passage(const trace& all, std::size_t first, std::size_t end, variable_set& live, const purpose& why);

    [[nodiscard]] bool runs(std::size_t step) const { return runs_[step - first]; }
    [[nodiscard]] bool is_last_use(std::size_t operand) const {
        return is_last_use_[operand - first_operand_];
    }

    std::size_t first;
    std::size_t end;
    const adjoint_list* adjoints;

private:
    std::size_t first_operand_;
    std::vector<bool> runs_;
    std::vector<bool> is_last_use_;
};

/// An array for each variable. Null stands for zeros, or for values that nothing needs.
class variable_values {
public:
    /// All null.
    explicit variable_values(const trace& all) : all_(all), arrays_(all.variables.size()) {}
    static variable_values at_start(const trace& all);

    held& operator[](variable_id id) { return arrays_[id]; }
    /// Takes in the variables that the trace has gained, with their initial values.
    void start_new();
    void clear() { arrays_.assign(arrays_.size(), nullptr); }
    /// An array that no one shares, so that a part of it can be written.
    held& to_write(variable_id id);
    const held& or_zeros(variable_id id) { return arrays_[id] != nullptr ? arrays_[id] : to_write(id); }

private:
    const trace& all_;
    std::vector<held> arrays_;
};

/// Runs one step. `residuals`, which is given with its adjoint, gets what that reads of it: one for each
/// input.
void run_step(const trace& all, const step& s, variable_values& values, const adjoint* kept_for = nullptr,
              std::span<held> residuals = {});
/// Lets go of the operands of a step that no later one needs.
void release_after(const trace& all, const step& s, const passage& within, variable_values& values);

/// Appends the residuals of the steps that have adjoints.
void run(const trace& all, const passage& stretch, variable_values& values, std::vector<held>& residuals);

inline std::size_t residual_count(const adjoint& a) {
    return a.uses.size() + a.extras.size();
}

} // namespace fusel::detail::calculus
