#include "gradient/adjoint.hpp"

#include <algorithm>

namespace fusel::detail::calculus {
namespace {

window packed(const dims& shape) {
    return {shape, row_major_strides(shape)};
}

class adjoint_builder {
public:
    adjoint_builder(const routine& of, const operand_flags& flags, masking masks)
        : of_(of), flags_(flags), whole_(of.whole_leaves()), forward_(of.outputs()) {
        made_.uses.resize(of.forms.size());
        made_.masks = masks;
    }

    adjoint build() && {
        std::vector<seed> seeds;
        std::vector<leaf> leaves;
        for (std::size_t i = 0; i < of_.forms.size(); ++i) {
            leaves.push_back({of_.leaves[i], is(i, operand_is::active) && !of_.forms[i].replaced});
            if (const maybe_term& result = of_.results[i]; result && is(i, operand_is::reached))
                seeds_[i] = seeds.emplace_back(seed{*result, cotangent_leaf(i)}).cotangent.get();
        }
        const std::vector<maybe_term> found = cotangents_of(seeds, leaves, made_.masks);
        for (std::size_t i = 0; i < found.size(); ++i)
            add_output(i, found[i]);
        const std::size_t own_outputs = forward_.size();
        find_what_to_keep();
        if (forward_.size() > own_outputs)
            made_.forward.emplace(std::move(forward_), of_.whole_leaves(), of_.math);
        made_.backward.emplace(std::move(backward_), std::move(whole_), of_.math, std::move(known_));
        return std::move(made_);
    }

private:
    [[nodiscard]] bool is(std::size_t operand, char flag) const { return (flags_[operand] & flag) != 0; }

    term add_extra(adjoint::extra added, dtype type, const window& place, bool is_whole) {
        term made = input_leaf(of_.forms.size() + made_.extras.size(), type, place);
        made_.extras.push_back(added);
        if (is_whole)
            whole_.insert(made.get());
        return made;
    }

    term cotangent_leaf(std::size_t operand) {
        const operand_form& form = of_.forms[operand];
        return add_extra({adjoint::extra::kind::cotangent, operand}, form.type,
                         form.meets_another ? packed(form.place.shape) : form.place,
                         !form.is_part || form.meets_another);
    }

    void add_output(std::size_t operand, const maybe_term& found) {
        const operand_form& form = of_.forms[operand];
        const bool is_in_place = form.is_part && !form.meets_another;
        adjoint::use& use = made_.uses[operand];
        use.is_cleared = !found && form.is_written && (is_in_place || (form.replaced && !form.is_part)) &&
                         is(operand, operand_is::reached) && is(operand, operand_is::active);
        use.gets_cotangent = found || (use.is_cleared && !form.is_part);
        if (!found)
            return;
        const bool adds = !form.is_written && (form.is_part ? is_in_place : is(operand, operand_is::reached));
        if (is_in_place && form.is_written && found->get() == seeds_[operand]) // as after `a(i) += b`
            return;
        made_.outputs.push_back(operand);
        backward_.push_back({adds ? plus(cotangent_leaf(operand), *found) : *found,
                             is_in_place ? form.strides_if_part() : std::nullopt});
    }

    /// A lookup of a few elements, which would otherwise keep all that it looks into.
    static bool picks_few(const node& n) {
        return n.as<prim::gather>() != nullptr && n.symbolic == 0 &&
               2 * element_count(n.shape) < element_count(n.input(0).shape);
    }

    /// The values of the statement that the adjoint reads. All else is computed again from those.
    void find_what_to_keep() {
        std::vector<term> roots;
        std::ranges::transform(forward_, std::back_inserter(roots), &blueprint::output::value);
        const std::vector<const node*> nodes = nodes_under(roots);
        const node_set of_statement(nodes.begin(), nodes.end());
        // Saved from a branch, a value would have its indices checked even where that is not chosen.
        const bool may_report =
            std::ranges::none_of(nodes, [](const node* n) { return is_op(*n, op::select); });
        std::unordered_map<const node*, std::size_t> before;
        std::unordered_map<const node*, std::size_t> after;
        for (std::size_t i = 0; i < of_.forms.size(); ++i) {
            before.emplace(of_.leaves[i].get(), i);
            if (const maybe_term& result = of_.results[i];
                result && !of_.forms[i].is_part && !result->get()->inputs.empty())
                after.emplace(result->get(), i);
        }
        const auto is_kept = [&](const node& n) {
            return before.contains(&n) || after.contains(&n) ||
                   (of_statement.contains(&n) && element_count(n.shape) != 0 &&
                    (is_costly(n) || picks_few(n)));
        };
        roots.clear();
        std::ranges::transform(backward_, std::back_inserter(roots), &blueprint::output::value);
        for (const node* n : nodes_under(roots, is_kept)) {
            const auto operand = before.find(n);
            if (operand != before.end() && !is(operand->second, operand_is::fleeting)) {
                made_.uses[operand->second].needs_before = true;
            } else if (const auto result = after.find(n); result != after.end() && operand == before.end()) {
                made_.uses[result->second].needs_after = true;
                known_[n] = add_extra({adjoint::extra::kind::result, result->second}, n->type,
                                      packed(n->shape), true);
            } else if (is_kept(*n)) {
                known_[n] = add_extra({adjoint::extra::kind::saved}, n->type, packed(n->shape), true);
                forward_.push_back({share(*n), {}, may_report});
                made_.saved_bytes += element_count(n->shape) * size_of(n->type);
            }
        }
    }

    const routine& of_;
    const operand_flags& flags_;
    adjoint made_;
    std::unordered_map<std::size_t, const node*> seeds_;
    node_set whole_;
    std::unordered_map<const node*, term> known_;
    std::vector<blueprint::output> forward_;
    std::vector<blueprint::output> backward_;
};

/// A rule gets all its arguments and results. Those keep their cotangents, for what its function captured.
adjoint adjoint_of_rule(const routine& of, const operand_flags& flags, masking masks) {
    adjoint made;
    made.masks = masks;
    for (std::size_t i = 0; i < of.forms.size(); ++i) {
        const bool is_result = of.forms[i].is_written;
        const char wanted = is_result ? operand_is::active | operand_is::reached : operand_is::active;
        made.uses.push_back({!is_result, is_result, (flags[i] & wanted) == wanted});
        if (is_result)
            made.extras.push_back({adjoint::extra::kind::result, i});
    }
    return made;
}

} // namespace

const adjoint& adjoint_of(routine& of, const operand_flags& flags, masking masks) {
    std::shared_ptr<const adjoint>& known = of.adjoints[flags + static_cast<char>(masks)];
    if (known == nullptr)
        known = std::make_shared<adjoint>(of.rule ? adjoint_of_rule(of, flags, masks)
                                                  : adjoint_builder(of, flags, masks).build());
    return *known;
}

const tangent_step& tangent_step_of(routine& of, const operand_flags& flags) {
    std::shared_ptr<const tangent_step>& known = of.tangent_steps[flags];
    if (known != nullptr)
        return *known;
    const std::size_t count = of.forms.size();
    node_set whole = of.whole_leaves();
    std::vector<maybe_term> given(count);
    std::vector<std::size_t> reached;
    std::vector<term> results;
    for (std::size_t i = 0; i < count; ++i) {
        if ((flags[i] & operand_is::active) != 0)
            if (const term& tangent =
                    given[i].emplace(input_leaf(count + i, of.forms[i].type, of.forms[i].place));
                !of.forms[i].is_part)
                whole.insert(tangent.get());
        if (const maybe_term& result = of.results[i]; result && (flags[i] & operand_is::reached) != 0) {
            reached.push_back(i);
            results.push_back(*result);
        }
    }
    const std::vector<maybe_term> found = tangents_of(results, of.leaves, given);
    std::vector<blueprint::output> outputs = of.outputs();
    for (std::size_t k = 0; k < reached.size(); ++k) {
        const operand_form& form = of.forms[reached[k]];
        outputs.push_back({found[k].value_or(zeros(form.place.shape, form.type)), form.strides_if_part()});
    }
    known = std::make_shared<tangent_step>(
        tangent_step{std::move(reached), blueprint(std::move(outputs), std::move(whole), of.math)});
    return *known;
}

} // namespace fusel::detail::calculus
