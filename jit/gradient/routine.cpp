#include "gradient/routine.hpp"

#include "ir/op_table.hpp"
#include "transform/overlay.hpp"

#include <algorithm>

namespace fusel::detail::calculus {
namespace {

bool covers_in_order(const window& slice, const operand_form& whole) {
    return element_count(slice.shape) == element_count(whole.place.shape) &&
           is_contiguous(slice.shape, slice.strides);
}

maybe_term read_through(const term& leaf, const operand_form& form, const window& slice) {
    const window distinct = without_repeats(slice);
    if (form.is_part || covers_in_order(distinct, form))
        return broadcast_to(reshape(leaf, distinct.shape), slice.shape, "grad");
    const std::optional<axis_map> map = map_within(slice, form.place);
    return map ? maybe_term(remap(leaf, *map)) : std::nullopt;
}

maybe_term written_through(const term& leaf, const operand_form& form, const window& slice,
                           const term& value) {
    if (form.is_part || covers_in_order(slice, form))
        return reshape(value, form.place.shape);
    const std::optional<axis_map> map = map_within(slice, form.place);
    return map ? maybe_term(overlaid(leaf, form.place.shape, value, *map)) : std::nullopt;
}

std::vector<term> present(std::span<const maybe_term> terms) {
    std::vector<term> all;
    for (const maybe_term& each : terms)
        if (each)
            all.push_back(*each);
    return all;
}

} // namespace

std::shared_ptr<routine> routine::of(const statement& code, std::vector<operand_form> forms) {
    auto made = std::make_shared<routine>();
    for (const operand_form& form : forms)
        made->leaves.push_back(input_leaf(made->leaves.size(), form.type, form.place));
    std::vector<term> values;
    std::ranges::transform(code.outputs, std::back_inserter(values), &statement::output::value);
    bool fits = true;
    std::vector<bool> is_loaded(forms.size());
    values = rebuilt(values, [&](const node& n, const term_list& inputs) {
        const auto* check = n.as<prim::bound>();
        const auto* elementwise = n.as<prim::elementwise>();
        made->reports_indices |= n.as<prim::report>() != nullptr || (check != nullptr && check->reports);
        made->has_snippet |= elementwise != nullptr && is_snippet(elementwise->operation);
        const auto* load = n.as<prim::load>();
        if (load == nullptr)
            return with_inputs(n, inputs);
        if (element_count(n.shape) == 0)
            return zeros(n.shape, n.type);
        const maybe_term read = read_through(made->leaves[load->buffer], forms[load->buffer],
                                             {n.shape, load->strides, load->offset});
        fits &= read.has_value();
        is_loaded[load->buffer] = true;
        return read.value_or(share(n));
    });
    made->results.resize(forms.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
        const destination& to = code.outputs[i].target;
        maybe_term& result = made->results[to.buffer];
        result = written_through(made->leaves[to.buffer], forms[to.buffer],
                                 {values[i].shape(), to.strides, to.offset}, values[i]);
        fits &= result.has_value();
        if (operand_form& form = forms[to.buffer];
            !is_loaded[to.buffer] &&
            (form.is_part || element_count(values[i].shape()) < element_count(form.place.shape)))
            form.replaced = {values[i].shape(), to.strides, to.offset};
    }
    if (!fits)
        return nullptr;

    const std::vector<const node*> nodes = nodes_under(present(made->results));
    const node_set used(nodes.begin(), nodes.end());
    for (std::size_t i = 0; i < forms.size(); ++i) {
        forms[i].is_read = used.contains(made->leaves[i].get());
        forms[i].is_written = made->results[i].has_value();
    }
    made->forms = std::move(forms);
    made->math = code.math;
    made->plain.emplace(made->outputs(), made->whole_leaves(), code.math);
    return made;
}

std::shared_ptr<routine> routine::of(attached_rule rule, std::vector<operand_form> forms) {
    auto made = std::make_shared<routine>();
    for (std::size_t i = 0; i < forms.size(); ++i) {
        forms[i].is_read = true;
        forms[i].is_written = i >= rule.arguments;
    }
    made->forms = std::move(forms);
    made->rule = std::move(rule);
    return made;
}

const routine::activity& routine::activity_for(const operand_flags& active) {
    const auto [entry, is_new] = activities_.try_emplace(active);
    activity& found = entry->second;
    if (!is_new)
        return found;
    if (rule) {
        for (const operand_form& form : forms)
            found.of_results.push_back(is_floating(form.type) &&
                                       std::ranges::any_of(active, std::identity()));
        return found;
    }
    node_set sources;
    for (std::size_t i = 0; i < leaves.size(); ++i)
        if (active[i] != 0)
            sources.insert(leaves[i].get());
    const node_set nodes =
        active_among(nodes_under(present(results)), [&](const node& n) { return sources.contains(&n); });
    for (const maybe_term& result : results)
        found.of_results.push_back(result && nodes.contains(result->get()));
    found.has_active_loop =
        std::ranges::any_of(nodes, [](const node* n) { return n->as<prim::repeat>() != nullptr; });
    return found;
}

node_set routine::whole_leaves() const {
    node_set whole;
    for (std::size_t i = 0; i < forms.size(); ++i)
        if (!forms[i].is_part)
            whole.insert(leaves[i].get());
    return whole;
}

std::vector<blueprint::output> routine::outputs() const {
    std::vector<blueprint::output> all;
    for (std::size_t i = 0; i < forms.size(); ++i)
        if (const maybe_term& result = results[i])
            all.push_back({*result, forms[i].strides_if_part(), true});
    return all;
}

} // namespace fusel::detail::calculus
