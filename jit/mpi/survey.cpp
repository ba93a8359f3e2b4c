#include "mpi/survey.hpp"

#include "ir/shapes.hpp"
#include "runtime/statement.hpp"

#include <boost/container_hash/hash.hpp>

namespace fusel::detail::mpi {
namespace {

[[noreturn]] void refuse(std::string_view what) {
    fail<error>("mpi: {} is not supported; use mpi::local, mpi::allgather, or mpi::split along another axis",
                what);
}

/// Of a result of `shape` that reads the split axis of `input` at `source`.
placement through(placement input, const axis_source& source, const dims& shape) {
    const std::int64_t step = source.step != 0 && shape[source.axis] > 1 ? source.step : 0;
    if (std::optional<alignment>& aligned = input.aligned)
        aligned = {aligned->rows, aligned->start + aligned->step * source.start, aligned->step * step};
    input.local = preimage({0, source.start, step}, input.local, step != 0 ? shape[source.axis] : 1);
    input.axis.reset();
    if (step != 0)
        input.axis = source.axis;
    return input;
}

placement reshaped(placement input, const dims& from, const dims& to) {
    if (!input.axis)
        return input;
    const auto groups = groups_of(from, to);
    const axis_group group = *std::find_if(groups.rbegin(), groups.rend(),
                                           [&](const axis_group& each) { return each.input <= *input.axis; });
    const bool leads = group.input == *input.axis;
    if (!leads || group.input_row != group.output_row)
        input.aligned.reset();
    if (input.is_all_local(from))
        input.local = {0, to[group.output]};
    else if (leads)
        input.local =
            intersection({ceil_div(input.local.first * group.input_row, group.output_row), INT64_MAX},
                         {0, input.local.end * group.input_row / group.output_row});
    else
        input.local = {};
    input.axis = group.output;
    return input;
}

/// Of a result of `shape` that reads both at its own index.
placement merged(placement a, placement b, const dims& shape) {
    if (!a.reads_split || !b.reads_split)
        return a.reads_split ? a : b;
    if (!a.axis)
        std::swap(a, b);
    if (a.axis != b.axis || a.aligned != b.aligned)
        a.aligned.reset();
    if (a.axis == b.axis)
        a.local = intersection(a.local, b.local);
    else if (!b.is_all_local(shape))
        a.local = {};
    return a;
}

} // namespace

box placement::local_box(const dims& shape) const {
    if (axis)
        return with_rows(all_of(shape), *axis, local);
    return all_of(local.empty() ? dims(0) : shape);
}

placement placement_of(const split_view& view) {
    const split_array& array = view.array();
    placement stored{true, array.axis, array.rows_of(array.over->rank())};
    if (array.is_even)
        stored.aligned = {array.shape[array.axis], 0, 1};
    return through(stored, view.map().sources[array.axis], view.map().shape);
}

void require_channel(const split_array& array, const channel& ranks) {
    if (array.over.get() != &ranks)
        fail<error>("mpi: a statement mixes arrays of two communicators");
}

survey::survey(const channel& over, std::span<const term> roots)
    : over_(over), roots_(roots.begin(), roots.end()) {
    std::vector<std::pair<const node*, std::size_t>> path; // with the next input to visit
    const auto enter = [&](const node* n) {
        if (!indices_.contains(n))
            path.emplace_back(n, 0);
    };
    for (const term& root : roots) {
        for (enter(root.get()); !path.empty();) {
            if (auto& [n, next] = path.back(); next < n->inputs.size()) {
                enter(n->inputs[next++].get());
            } else {
                add(*n);
                path.pop_back();
            }
        }
    }
}

placement survey::of(std::span<const term> operands, const dims& shape) const {
    placement result;
    for (const term& operand : operands) {
        placement each = of(operand);
        if (each.axis)
            *each.axis += shape.size() - operand.shape().size();
        result = merged(result, each, shape);
    }
    return result;
}

void survey::add(const node& n) {
    entry e{&n};
    bool reads_split = false;
    for (const term& input : n.inputs) {
        const entry& known = entries_[e.inputs.emplace_back(index_of(input))];
        reads_split |= known.lies.reads_split;
        e.awaits_reduction |= known.awaits_reduction;
    }
    if (reads_split && (n.symbolic > 1 || n.as<prim::repeat>() != nullptr))
        fail<error>(
            "mpi: iterate, iterate_while and fold_range cannot read a split array; write a plain loop, "
            "or use mpi::local");
    if (reads_split || split_of(n.memory) != nullptr) {
        e.lies = place(e);
        const auto* elementwise = n.as<prim::elementwise>();
        boost::hash_combine(fingerprint_, elementwise != nullptr ? elementwise->operation : op{});
        boost::hash_combine(fingerprint_, n.is.index());
        boost::hash_combine(fingerprint_, n.type);
        boost::hash_range(fingerprint_, n.shape.begin(), n.shape.end());
    }
    indices_.emplace(&n, entries_.size());
    entries_.push_back(std::move(e));
}

placement survey::place(entry& e) {
    const node& n = *e.n;
    if (n.as<prim::load>() != nullptr)
        return place_load(n);
    if (n.as<prim::elementwise>() != nullptr || n.as<prim::bound>() != nullptr ||
        n.as<prim::report>() != nullptr)
        return of({n.inputs.data(), n.inputs.size()}, n.shape);
    const placement& input = of(n.inputs[0]);
    if (const auto* map = n.as<prim::remap>())
        return input.axis ? through(input, map->sources[*input.axis], n.shape) : input;
    if (n.as<prim::reshape>() != nullptr)
        return reshaped(input, n.input(0).shape, n.shape);
    if (n.as<prim::gather>() != nullptr)
        return place_gather(e);
    if (n.as<prim::accumulate>() != nullptr)
        return place_accumulation(e);
    if (const auto* call = n.as<prim::call>())
        fail<error>("{}: a split array cannot be {}; gather it first", name_of(call->to),
                    call->sorts() ? "sorted" : "transformed");
    refuse("moving the elements of a split array to computed places, as put and compress do,");
}

placement survey::place_load(const node& load) {
    refuse_stale(load);
    const split_view view(load);
    const split_array& array = view.array();
    require_channel(array, over_);
    const auto number = std::ranges::find(arrays_, &array) - arrays_.begin();
    if (number == std::ssize(arrays_))
        arrays_.push_back(&array);
    boost::hash_combine(fingerprint_, number);
    boost::hash_combine(fingerprint_, array.axis);
    boost::hash_combine(fingerprint_, load.as<prim::load>()->offset);
    boost::hash_range(fingerprint_, array.shape.begin(), array.shape.end());
    return placement_of(view);
}

placement survey::place_gather(entry& e) const {
    const node& n = *e.n;
    const placement& source = of(n.inputs[0]);
    if (source.axis != static_cast<std::size_t>(n.as<prim::gather>()->axis))
        return of({n.inputs.data(), n.inputs.size()}, n.shape);
    std::optional<std::vector<run>> runs = runs_of(n);
    if (!runs)
        refuse("indexing the split axis by an array, as take does,");
    const std::int64_t extent = n.shape[*source.axis];
    placement result{true, extent > 1 ? source.axis : std::nullopt, {0, extent}};
    if (source.is_all_local(n.input(0).shape))
        return result;
    // Within one run the gather is a plain slice, so the interior keeps to one.
    result.local = {};
    for (const run& each : *runs) {
        const interval local = intersection(each.indices, preimage(each.position, source.local, extent));
        if (local.size() > result.local.size())
            result.local = local;
    }
    e.runs = std::move(*runs);
    return result;
}

placement survey::place_accumulation(entry& e) {
    const node& n = *e.n;
    const auto& how = *n.as<prim::accumulate>();
    const placement inputs = of({n.inputs.data(), n.inputs.size()}, n.input(0).shape);
    if (how.chunk != 0)
        refuse("reducing a split array in parts");
    if (!inputs.axis || !how.covers(*inputs.axis))
        return inputs;
    if (how.is_scan() || how.order == ordering::sequential)
        refuse("a scan or a fold along the split axis");
    for (std::size_t axis = 0; how.order != ordering::commutative && axis < *inputs.axis; ++axis)
        if (how.covers(axis) && n.input(0).shape[axis] > 1)
            refuse("reducing over the split axis and an earlier one, by an op that may not commute,");
    if (!std::exchange(e.awaits_reduction, true))
        ready_reductions_.push_back(&n);
    return {};
}

} // namespace fusel::detail::mpi
