#include "mpi/localizer.hpp"

#include "ir/shapes.hpp"

namespace fusel::detail::mpi {
namespace {

/// The part of an operand of `shape` that broadcasts to `place`.
box broadcast_from(const dims& shape, const box& place) {
    box read = all_of(shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        if (shape[axis] != 1)
            read[axis] = place[axis + place.size() - shape.size()];
    return read;
}

axis_map map_of(const node& remapping) {
    return {remapping.shape, remapping.as<prim::remap>()->sources};
}

/// Calls `visit(map, part)` for each part of `place` over which a gather is one map.
template <class Visit>
void for_each_slice(const survey::entry& gather, const box& place, const Visit& visit) {
    for (const run& each : gather.runs) {
        const std::size_t axis = each.position.axis;
        const interval rows = intersection(each.indices, place[axis]);
        axis_map map = identity_map();
        map.sources[axis] = each.position;
        if (!rows.empty())
            visit(map, with_rows(place, axis, rows));
    }
}

/// A reshape gives a box of its result from whole rows of each group of axes, of which it may need to drop
/// some elements at either end.
struct reshape_cut {
    reshape_cut(const node& n, const box& place) : input(all_of(n.input(0).shape)), output(all_of(n.shape)) {
        for (const axis_group& group : groups_of(n.input(0).shape, n.shape)) {
            const interval rows = output[group.output] = place[group.output];
            const interval flat{rows.first * group.output_row, rows.end * group.output_row};
            const interval read{flat.first / group.input_row, ceil_div(flat.end, group.input_row)};
            input[group.input] = read;
            flat_input.push_back({read.first * group.input_row, read.end * group.input_row});
            flat_output.push_back(flat);
        }
    }

    [[nodiscard]] term apply(term part, const box& place) const {
        if (flat_input != flat_output)
            part = cropped(reshape(part, extents_of(flat_input)), flat_input, flat_output);
        return cropped(reshape(part, extents_of(output)), output, place);
    }

    box input, output;
    box flat_input, flat_output; ///< with one axis for each group
};

/// `place`, but all of `shape` along the axes that an accumulation runs over.
box along_covered(const node& accumulation, box place, const dims& shape) {
    for (std::size_t axis = 0; axis < place.size(); ++axis)
        if (accumulation.as<prim::accumulate>()->covers(axis))
            place[axis] = {0, shape[axis]};
    return place;
}

} // namespace

localizer::localizer(const survey& graph, std::span<const piece> pieces, bool on_ghosts)
    : graph_(graph), on_ghosts_(on_ghosts), tasks_(pieces.empty() ? 0 : graph.entries().size()) {
    for (const auto& [value, place] : pieces)
        pieces_.push_back(volume_of(place) != 0 ? std::optional(add(graph.index_of(value), place))
                                                : std::nullopt);
    for (std::size_t entry = tasks_.size(); entry-- > 0;)
        for (std::size_t number = 0; number < tasks_[entry].size(); ++number)
            if (!cut_at_ends({entry, number}) && graph.entries()[entry].lies.reads_split)
                follow(graph.entries()[entry], tasks_[entry][number]);
}

std::optional<std::int64_t> localizer::turn_along_split(const survey::entry& e) const {
    const auto* gather = e.n->as<prim::gather>();
    return on_ghosts_ && gather != nullptr &&
                   graph_.entries()[e.inputs[0]].lies.axis == static_cast<std::size_t>(gather->axis)
               ? turn_of(*e.n)
               : std::nullopt;
}

/// Whether what lies beyond an end of `e` comes from what lies beyond that of its inputs.
bool localizer::reads_beyond_ends(const survey::entry& e, std::size_t axis) const {
    const node& n = *e.n;
    if (e.lies.axis != axis)
        return false;
    if (n.as<prim::load>() != nullptr) {
        const split_view view(n);
        return keeps_axis(view.map(), view.array().shape, view.array().axis);
    }
    if (n.as<prim::remap>() != nullptr)
        return keeps_axis(map_of(n), n.input(0).shape, graph_.entries()[e.inputs[0]].lies.axis.value_or(0));
    if (const auto* gather = n.as<prim::gather>())
        return static_cast<std::size_t>(gather->axis) != axis ||
               (turn_along_split(e) && n.shape[axis] == n.input(0).shape[axis]);
    return n.as<prim::elementwise>() != nullptr;
}

bool localizer::cut_at_ends(task_id id) {
    const survey::entry& e = graph_.entries()[id.entry];
    const box place = at(id).place;
    for (std::size_t axis = 0; axis < place.size(); ++axis) {
        const std::int64_t extent = e.n->shape[axis];
        if (interval{0, extent}.contains(place[axis]) || reads_beyond_ends(e, axis))
            continue;
        small_vector<task_id, 3> parts;
        for (interval rest = place[axis]; !rest.empty();) {
            const std::int64_t first = floor_mod(rest.first, extent);
            const interval part{first, std::min(first + rest.size(), extent)};
            parts.push_back(add(id.entry, with_rows(place, axis, part)));
            rest.first += part.size();
        }
        tasks_[id.entry][id.number] = {place, parts, axis};
        return true;
    }
    return false;
}

localizer::task_id localizer::add(std::size_t entry, const box& place) {
    std::vector<task>& known = tasks_[entry];
    const std::size_t number = std::ranges::find(known, place, &task::place) - known.begin();
    if (number == known.size())
        known.push_back({place});
    return {entry, number};
}

void localizer::follow(const survey::entry& e, task& t) {
    const node& n = *e.n;
    const auto read = [&](std::size_t input, const box& place) {
        t.inputs.push_back(add(e.inputs[input], place));
    };
    if (const std::optional<std::int64_t> turn = turn_along_split(e)) {
        const std::size_t axis = graph_.entries()[e.inputs[0]].lies.axis.value_or(0);
        return read(0, with_rows(t.place, axis, moved(t.place[axis], -*turn)));
    }
    if (!e.runs.empty())
        return for_each_slice(e, t.place, [&](const axis_map& map, const box& part) {
            read(0, image(map, part.size(), part));
        });
    if (n.as<prim::remap>() != nullptr)
        return read(0, image(map_of(n), n.input(0).shape.size(), t.place));
    if (n.as<prim::reshape>() != nullptr)
        return read(0, reshape_cut(n, t.place).input);
    for (std::size_t i = 0; i < n.inputs.size(); ++i) {
        const dims& shape = n.input(i).shape;
        box place = broadcast_from(shape, t.place);
        if (const auto* gather = n.as<prim::gather>(); gather != nullptr && i == 0)
            place[gather->axis] = {0, shape[gather->axis]};
        read(i, n.as<prim::accumulate>() != nullptr ? along_covered(n, place, shape) : place);
    }
}

void localizer::order_from(exchange& source) const {
    for (std::size_t entry = 0; entry < tasks_.size(); ++entry) {
        const node& n = *graph_.entries()[entry].n;
        if (split_of(n.memory) == nullptr)
            continue;
        const split_view view(n);
        for (const task& each : tasks_[entry])
            source.want(view.array(), view.reach(each.place));
    }
}

std::vector<term> localizer::build(const exchange* source) {
    for (std::size_t entry = 0; entry < tasks_.size(); ++entry)
        for (const bool joins : {false, true})
            for (task& each : tasks_[entry])
                if (each.cut.has_value() == joins)
                    each.result = build(graph_.entries()[entry], each, source);
    std::vector<term> results;
    results.reserve(pieces_.size());
    for (const std::optional<task_id>& id : pieces_)
        results.push_back(id ? at(*id).result : term());
    return results;
}

term localizer::build(const survey::entry& e, const task& t, const exchange* source) const {
    const node& n = *e.n;
    if (t.cut) {
        std::vector<term> parts;
        parts.reserve(t.inputs.size());
        for (const task_id id : t.inputs)
            parts.push_back(at(id).result);
        return concatenate(parts, static_cast<std::int64_t>(*t.cut));
    }
    if (!e.lies.reads_split)
        return cropped(share(n), all_of(n.shape), t.place);
    if (n.as<prim::load>() != nullptr) {
        const split_view view(n);
        return source != nullptr ? view.within(source->find(view.array(), view.reach(t.place)), t.place)
                                 : view.at_hand(t.place);
    }
    if (turn_along_split(e))
        return at(t.inputs[0]).result;
    if (!e.runs.empty()) {
        std::vector<term> slices;
        for_each_slice(e, t.place, [&](const axis_map& map, const box& part) {
            const task& input = at(t.inputs[slices.size()]);
            slices.push_back(remap(input.result, narrowed(map, part, input.place)));
        });
        return concatenate(slices, n.as<prim::gather>()->axis);
    }
    const task& first = at(t.inputs[0]);
    if (n.as<prim::remap>() != nullptr)
        return remap(first.result, narrowed(map_of(n), t.place, first.place));
    if (n.as<prim::reshape>() != nullptr)
        return reshape_cut(n, t.place).apply(first.result, t.place);
    term_list inputs;
    for (const task_id id : t.inputs)
        inputs.push_back(at(id).result);
    const box computed = n.as<prim::accumulate>() != nullptr ? along_covered(n, t.place, n.shape) : t.place;
    return cropped(rebuilt(n, extents_of(computed), std::move(inputs)), computed, t.place);
}

term rebuilt(const node& n, const dims& shape, term_list inputs) {
    if (const auto* elementwise = n.as<prim::elementwise>())
        return make_elementwise(elementwise->operation, n.type, shape, {inputs.data(), inputs.size()});
    return make_node(n.is, n.type, shape, std::move(inputs));
}

std::vector<term> localize(channel& over, std::span<const piece> pieces, bool moves_rows,
                           const std::string& purpose) {
    std::vector<term> values;
    for (const piece& each : pieces)
        values.push_back(each.value);
    const survey graph(over, values);
    localizer local(graph, pieces);
    if (!moves_rows)
        return local.build();
    exchange source(over, graph);
    local.order_from(source);
    source.run(purpose);
    return local.build(&source);
}

} // namespace fusel::detail::mpi
