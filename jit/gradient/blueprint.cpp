#include "gradient/blueprint.hpp"

#include "runtime/statement.hpp"
#include "runtime/storage.hpp"

#include <algorithm>

namespace fusel::detail::calculus {
namespace {

/// `n` as the planner should see it.
term finished(const node& n, const term_list& inputs, bool reports_indices, bool keeps_stand_ins) {
    if (const auto* map = n.as<prim::remap>())
        return remap(inputs[0], {n.shape, map->sources});
    if (n.as<prim::reshape>() != nullptr)
        return reshaped(inputs[0], n.shape);
    if (n.as<prim::argument>() != nullptr && n.as<prim::argument>()->slot < 0) // a number in a rule
        return make_constant(n.value);
    if ((is_op(n, op::stand_in) && !keeps_stand_ins) || (n.as<prim::report>() != nullptr && !reports_indices))
        return broadcast_to(inputs[0], n.shape, "grad");
    if (const auto* check = n.as<prim::bound>(); check != nullptr && check->reports && !reports_indices) {
        prim::bound quiet = *check;
        quiet.reports = false;
        return make_node(quiet, n.type, n.shape, inputs);
    }
    return with_inputs(n, inputs);
}

} // namespace

held fresh_array(dtype type, const dims& shape, const std::shared_ptr<engine>& owner) {
    held made = std::make_shared<region>(unallocated(type, shape));
    if (made->memory != nullptr)
        made->memory->owner = owner;
    return made;
}

term input_leaf(std::size_t number, dtype type, const window& place) {
    const prim::load layout{static_cast<std::int64_t>(number), 0, place.strides};
    return make_node(prim::reshape{}, type, place.shape, {make_node(layout, type, place.shape)});
}

blueprint::encoding blueprint::encoded(bool keeps_stand_ins) const {
    encoding made{{.math = math_}, {}};
    std::unordered_map<const node*, std::size_t> whole_loads;
    const auto is_known = [&](const node& n) { return known_.contains(&n); };
    std::vector<term> values(outputs_.size());
    for (const bool reports : {false, true}) {
        std::vector<term> roots;
        for (const output& each : outputs_)
            if (each.reports_indices == reports)
                roots.push_back(each.value);
        const auto rule = [&](const node& n, const term_list& inputs) {
            const node& own = is_known(n) ? *known_.at(&n).get() : n;
            term result = finished(own, is_known(n) ? own.inputs : inputs, reports, keeps_stand_ins);
            if (const auto* load = result.get()->as<prim::load>()) {
                made.inputs = std::max(made.inputs, load->buffer + 1);
                if (whole_inputs_.contains(&own))
                    whole_loads.emplace(result.get(), load->buffer);
            }
            return result;
        };
        roots = rebuilt(roots, rule, is_known);
        for (std::size_t i = 0, next = 0; i < outputs_.size(); ++i)
            if (outputs_[i].reports_indices == reports)
                values[i] = roots[next++];
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
        const std::optional<dims>& strides = outputs_[i].strides;
        const auto copied = strides ? whole_loads.end() : whole_loads.find(values[i].get());
        made.same_as.push_back(copied == whole_loads.end() ? std::nullopt : std::optional(copied->second));
        if (!made.same_as.back())
            made.graphs.outputs.push_back({values[i],
                                           {made.inputs + static_cast<std::int64_t>(i), 0,
                                            strides.value_or(row_major_strides(values[i].shape())), 0}});
    }
    made.graphs.buffers = made.inputs + std::ssize(outputs_);
    made.code = encode(made.graphs);
    return made;
}

void blueprint::run(std::span<const source> sources, std::span<const target> targets,
                    std::span<const std::uint64_t> scalars, const std::shared_ptr<engine>& owner) const {
    std::optional<encoding>& slot = encodings_[is_differentiating() ? 1 : 0];
    const encoding& own = slot ? *slot : slot.emplace(encoded(is_differentiating()));

    // No target changes until the statement has been sent, since it may be a source too.
    small_vector<held> replacements(targets.size());
    for (std::size_t i = 0; i < targets.size(); ++i)
        if (const std::optional<std::size_t> same = own.same_as[i])
            replacements[i] = *sources[*same].array;
    for (std::size_t i = 0; i < targets.size(); ++i)
        if (!own.same_as[i] && !outputs_[i].strides && targets[i].array->use_count() != 1)
            replacements[i] = fresh_array(outputs_[i].value.type(), outputs_[i].value.shape(), owner);

    signature key = own.code.key;
    bindings bound;
    for (const access_site& site : own.code.sites) {
        const std::int64_t number =
            own.code.buffers[key.words[site.word - 1]] - (site.writes ? own.inputs : 0);
        const region& array = !site.writes                      ? **sources[number].array
                              : replacements[number] != nullptr ? *replacements[number]
                                                                : **targets[number].array;
        const auto known = std::ranges::find(bound.buffers, array.memory.get());
        const std::int64_t shift = site.writes ? targets[number].offset : sources[number].offset;
        key.rebind(site, known - bound.buffers.begin(), key.layout_at(site).offset + shift,
                   array.memory->bytes / size_of(array.type));
        if (known == bound.buffers.end())
            bound.buffers.push_back(array.memory.get());
        bound.sites.push_back(site);
    }
    key.count_buffers(std::ssize(bound.buffers));
    for (const std::int64_t place : own.code.scalars)
        bound.scalars.push_back(scalars[place]);
    if (!bound.buffers.empty())
        submit(key, bound);

    for (std::size_t i = 0; i < targets.size(); ++i)
        if (replacements[i] != nullptr)
            *targets[i].array = std::move(replacements[i]);
}

} // namespace fusel::detail::calculus
