#include "gradient/reach.hpp"

#include "runtime/lines.hpp"

namespace fusel::detail::calculus {
namespace {

/// The flags of a step's operands, given which variables have a cotangent after it.
operand_flags flags_of(const trace& all, const step& s, const variable_set& reached) {
    const std::span<const step_operand> operands = all.operands_of(s);
    const std::vector<operand_form>& forms = s.does->forms;
    operand_flags flags(operands.size(), 0);
    for (std::size_t i = 0; i < operands.size(); ++i) {
        const variable& array = all.variables[operands[i].variable];
        std::int64_t read = 0;
        for (std::size_t j = 0; forms[i].is_part && j < operands.size(); ++j)
            if (operands[j].variable == operands[i].variable && forms[j].is_read)
                read += element_count(forms[j].place.shape);
        const bool is_fleeting =
            forms[i].is_part && array.versions > 1 && 2 * read <= element_count(array.shape);
        flags[i] = static_cast<char>((operands[i].was_active ? operand_is::active : 0) |
                                     (reached.contains(operands[i].variable) ? operand_is::reached : 0) |
                                     (is_fleeting ? operand_is::fleeting : 0));
    }
    return flags;
}

} // namespace

adjoint_list find_adjoints(const trace& all, std::size_t first, std::span<const variable_id> results) {
    adjoint_list adjoints(all.steps.size());
    variable_set reached;
    for (const variable_id id : results)
        if (all.variables[id].is_active)
            reached.insert(id);
    masking masks = masking::not_yet;
    for (std::size_t at = all.steps.size(); at-- > first;) {
        const step& s = all.steps[at];
        const std::span<const step_operand> operands = all.operands_of(s);
        const std::vector<operand_form>& forms = s.does->forms;
        bool is_reached = false;
        for (std::size_t i = 0; i < operands.size(); ++i)
            is_reached |= forms[i].is_written && reached.contains(operands[i].variable);
        if (!is_reached)
            continue;
        try {
            adjoints[at] = &adjoint_of(*s.does, flags_of(all, s, reached), masks);
        } catch (const no_derivative& refusal) {
            fail<error>("{}{}; give it a rule with with_gradient, or leave it out with stop_gradient",
                        refusal.what(), in_statement_at(s.where));
        }
        masks = adjoints[at]->masks;
        for (std::size_t i = 0; i < operands.size(); ++i)
            if (forms[i].is_written && !(forms[i].is_part && operands[i].was_active))
                reached.erase(operands[i].variable);
        for (std::size_t i = 0; i < operands.size(); ++i)
            if (adjoints[at]->uses[i].gets_cotangent)
                reached.insert(operands[i].variable);
    }
    return adjoints;
}

} // namespace fusel::detail::calculus
