#include "gradient/owner_scope.hpp"
#include "gradient/reach.hpp"
#include "gradient/sweeps.hpp"
#include "runtime/lines.hpp"

#include <algorithm>

namespace fusel::detail::calculus {
namespace {

/// Where a rule is differentiated. A user's may iterate until it converges, which from zeros takes no step.
term any_cotangent(const attached_rule& rule, const term& result, std::uint64_t seed) {
    return rule.is_users ? cast(random_uniform(result.shape(), seed, dtype::f32) + 0.5, result.type())
                         : zeros(result.shape(), result.type());
}

/// A rule is linear in its cotangents, and the tangents follow the transpose of that.
void push_through_rule(const attached_rule& rule, std::span<const step_operand> operands,
                       variable_values& values, variable_values& tangents) {
    std::vector<term> arrays;
    std::vector<term> unknowns;
    std::vector<term> given;
    for (const step_operand& each : operands) {
        const term& array = arrays.emplace_back(*values[each.variable]);
        if (arrays.size() > rule.arguments)
            unknowns.push_back(any_cotangent(rule, array, unknowns.size()));
        else if (tangents[each.variable] != nullptr)
            given.emplace_back(*tangents[each.variable]);
    }
    if (given.empty())
        return;
    const auto linear = [&](std::span<region> cotangents) {
        const std::vector<term> all = rule(std::vector<term>(cotangents.begin(), cotangents.end()), arrays);
        std::vector<term> wanted;
        for (std::size_t i = 0; i < rule.arguments; ++i)
            if (tangents[operands[i].variable] != nullptr)
                wanted.push_back(all[i]);
        return wanted;
    };
    std::vector<region> found = pull_back(linear, unknowns, given, false, "jvp").gradients;
    for (std::size_t i = 0; i < found.size(); ++i) {
        held& sum = tangents[operands[rule.arguments + i].variable];
        sum = std::make_shared<region>(sum != nullptr ? evaluate(plus(*sum, found[i])) : std::move(found[i]));
    }
}

void push_through(const trace& all, const step& s, const adjoint& back, variable_values& values,
                  variable_values& tangents) {
    const std::span<const step_operand> operands = all.operands_of(s);
    const std::vector<operand_form>& forms = s.does->forms;
    operand_flags flags(operands.size(), 0);
    for (std::size_t i = 0; i < operands.size(); ++i)
        if (back.uses[i].gets_cotangent && tangents[operands[i].variable] != nullptr)
            flags[i] = operand_is::active;
    for (const auto& [is, i] : back.extras)
        if (is == adjoint::extra::kind::cotangent && forms[i].is_written)
            flags[i] |= operand_is::reached;
    const tangent_step& code = tangent_step_of(*s.does, flags);

    small_vector<blueprint::source, 16> sources;
    small_vector<blueprint::target> targets;
    const auto add_target = [&](variable_values& among, std::size_t i) {
        const variable_id id = operands[i].variable;
        targets.push_back({forms[i].is_part ? &among.to_write(id) : &among[id], operands[i].offset});
    };
    for (variable_values* const among : {&values, &tangents})
        for (const step_operand& each : operands)
            sources.push_back({&(*among)[each.variable], each.offset});
    for (std::size_t i = 0; i < operands.size(); ++i)
        if (forms[i].is_written)
            add_target(values, i);
    for (const std::size_t i : code.outputs)
        add_target(tangents, i);
    code.both.run({sources.data(), sources.size()}, {targets.data(), targets.size()}, all.scalars_of(s),
                  all.variables[operands[0].variable].owner);
    for (std::size_t i = 0; i < operands.size(); ++i)
        if (forms[i].is_written && (flags[i] & operand_is::reached) == 0)
            tangents[operands[i].variable].reset();
}

} // namespace

swept sweep_forward(const traced_call& f, std::vector<held> given) {
    const trace& all = f.on.recorded();
    const adjoint_list adjoints = find_adjoints(all, f.first_step, f.results);
    if (std::ranges::any_of(all.steps, [](const step& s) { return s.does->rule.has_value(); }))
        f.on.run_as_recorded(); // a rule may have captured one of the function's arrays
    variable_set live = f.on.close();
    live.insert(f.results.begin(), f.results.end());
    const passage whole(all, 0, all.steps.size(), live, {&adjoints, true, f.on.first_unchecked()});

    variable_values values = variable_values::at_start(all);
    variable_values tangents(all);
    for (std::size_t i = 0; i < f.arguments.size(); ++i)
        tangents[f.arguments[i]] = std::move(given[i]);
    for (std::size_t at = 0; at < all.steps.size(); ++at) {
        const step& s = all.steps[at];
        const replayed_line line(s.where);
        const std::optional<attached_rule>& rule = s.does->rule;
        if (adjoints[at] != nullptr && !rule)
            push_through(all, s, *adjoints[at], values, tangents);
        else if (whole.runs(at))
            run_step(all, s, values);
        if (adjoints[at] != nullptr && rule) {
            const owner_scope beside(all.variables[all.operands_of(s)[0].variable].owner);
            push_through_rule(*rule, all.operands_of(s), values, tangents);
        }
        for (std::size_t i = 0; at >= f.first_step && adjoints[at] == nullptr && i < s.does->forms.size();
             ++i)
            if (s.does->forms[i].is_written)
                tangents[all.operands_of(s)[i].variable].reset();
        release_after(all, s, whole, values);
        if (at >= f.first_step)
            release_after(all, s, whole, tangents);
    }
    f.on.write_back(values);
    swept found;
    for (const variable_id id : f.results)
        found.derivatives.push_back(tangents.or_zeros(id));
    return found;
}

} // namespace fusel::detail::calculus
