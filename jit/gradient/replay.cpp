#include "gradient/replay.hpp"

#include "gradient/tracer.hpp"
#include "gradient/watcher.hpp"

#include <algorithm>

namespace fusel::detail::calculus {
namespace {

/// A gradient that is taken of this one needs the rule too.
void pass_rule_on(const attached_rule& rule, std::span<const step_operand> operands,
                  variable_values& values) {
    tracer* const outer = tracer::current();
    if (outer == nullptr)
        return;
    std::vector<region> arrays;
    for (const step_operand& each : operands)
        arrays.push_back(
            *(arrays.size() < rule.arguments ? values[each.variable] : values.to_write(each.variable)));
    outer->attach(rule, arrays);
}

} // namespace

passage::passage(const trace& all, std::size_t first, std::size_t end, variable_set& live, const purpose& why)
    : first(first), end(end), adjoints(why.adjoints), runs_(end - first) {
    first_operand_ = all.operands_before(first);
    is_last_use_.resize(all.operands_before(end) - first_operand_);
    for (std::size_t at = end; at-- > first;) {
        const step& s = all.steps[at];
        const std::span<const step_operand> operands = all.operands_of(s);
        const std::vector<operand_form>& forms = s.does->forms;
        const adjoint* const back = adjoints != nullptr ? (*adjoints)[at] : nullptr;
        bool runs = (s.does->reports_indices && at >= why.first_unchecked) ||
                    (back != nullptr && (why.is_forward_mode || back->forward));
        for (std::size_t i = 0; i < operands.size(); ++i) {
            const bool is_live = live.contains(operands[i].variable);
            is_last_use_[s.first_operand + i - first_operand_] = !is_live;
            runs |= forms[i].is_written && (is_live || (back != nullptr && back->uses[i].needs_after));
        }
        runs_[at - first] = runs;
        for (std::size_t i = 0; runs && i < operands.size(); ++i)
            if (forms[i].is_written && !forms[i].is_part)
                live.erase(operands[i].variable);
        for (std::size_t i = 0; i < operands.size(); ++i)
            if ((runs && forms[i].is_read) || (back != nullptr && back->uses[i].needs_before))
                live.insert(operands[i].variable);
    }
}

variable_values variable_values::at_start(const trace& all) {
    variable_values made(all);
    made.arrays_.clear();
    made.start_new();
    return made;
}

void variable_values::start_new() {
    while (arrays_.size() < all_.variables.size())
        arrays_.push_back(all_.variables[arrays_.size()].initial);
}

held& variable_values::to_write(variable_id id) {
    held& array = arrays_[id];
    if (array.use_count() != 1) {
        const variable& like = all_.variables[id];
        held own = fresh_array(like.type, like.shape, like.owner);
        assign(*own, array != nullptr ? term(*array) : literal_of(0, like.type), false);
        array = std::move(own);
    }
    return array;
}

void run_step(const trace& all, const step& s, variable_values& values, const adjoint* kept_for,
              std::span<held> residuals) {
    const std::span<const step_operand> operands = all.operands_of(s);
    const routine& does = *s.does;
    if (does.rule)
        return pass_rule_on(*does.rule, operands, values);
    small_vector<blueprint::source, 8> sources;
    small_vector<blueprint::target> targets;
    for (std::size_t i = 0; i < operands.size(); ++i) {
        const auto [offset, id, was_active] = operands[i];
        sources.push_back({&values[id], offset});
        if (does.forms[i].is_written)
            targets.push_back({does.forms[i].is_part ? &values.to_write(id) : &values[id], offset});
    }
    const bool saves = kept_for != nullptr && kept_for->forward;
    for (std::size_t i = 0; saves && i < kept_for->extras.size(); ++i)
        if (kept_for->extras[i].is == adjoint::extra::kind::saved)
            targets.push_back({&residuals[operands.size() + i]});
    if (const std::optional<blueprint>& code = saves ? kept_for->forward : does.plain)
        code->run({sources.data(), sources.size()}, {targets.data(), targets.size()}, all.scalars_of(s),
                  all.variables[operands[0].variable].owner);
}

void release_after(const trace& all, const step& s, const passage& within, variable_values& values) {
    const std::span<const step_operand> operands = all.operands_of(s);
    for (std::size_t i = 0; i < operands.size(); ++i)
        if (within.is_last_use(s.first_operand + i))
            values[operands[i].variable].reset();
}

void run(const trace& all, const passage& stretch, variable_values& values, std::vector<held>& residuals) {
    for (std::size_t at = stretch.first; at < stretch.end; ++at) {
        const step& s = all.steps[at];
        const std::span<const step_operand> operands = all.operands_of(s);
        const adjoint* const back = stretch.adjoints != nullptr ? (*stretch.adjoints)[at] : nullptr;
        const std::size_t count = back != nullptr ? residual_count(*back) : 0;
        residuals.resize(residuals.size() + count);
        const std::span<held> own = std::span(residuals).last(count);
        for (std::size_t i = 0; back != nullptr && i < operands.size(); ++i)
            if (back->uses[i].needs_before)
                own[i] = values[operands[i].variable];
        if (stretch.runs(at))
            sweep_watcher::run_as({all, s, sweep_direction::forward, values},
                                  [&] { run_step(all, s, values, back, own); });
        for (std::size_t i = operands.size(); i < count; ++i)
            if (const auto [is, operand] = back->extras[i - operands.size()];
                is == adjoint::extra::kind::result)
                own[i] = values[operands[operand].variable];
        release_after(all, s, stretch, values);
    }
}

} // namespace fusel::detail::calculus
