#include "mpi/reach.hpp"

#include "ir/op_table.hpp"
#include "ir/shapes.hpp"

namespace fusel::detail::mpi {
namespace {

template <class... Primitives>
bool is_one_of(const node& n) {
    return (std::holds_alternative<Primitives>(n.is) || ...);
}

/// The bounds of an index along the split axis, less the row that is written. With no such axis, the index is
/// 0.
struct offsets {
    std::int64_t low;
    std::int64_t high;
    bool wraps = false;

    /// Of the index that `source` makes of this one, which is among `indices`.
    [[nodiscard]] offsets through(const axis_source& source, interval indices) const {
        const std::int64_t first = source.start + (source.step - 1) * indices.first;
        const std::int64_t last = source.start + (source.step - 1) * (indices.end - 1);
        return {low + std::min(first, last), high + std::max(first, last), wraps};
    }
};

class reach_finder {
public:
    reach_finder(const survey& graph, std::int64_t extent)
        : graph_(graph), extent_(extent), read_at_(graph.entries().size()) {}

    std::optional<small_vector<reach, 8>> find(const term& value, const split_view& target) {
        const std::optional<std::size_t> axis = placement_of(target).axis;
        const axis_source row = target.map().sources[target.array().axis];
        if ((axis && row.step != 1) ||
            !broadcast(graph_.index_of(value), {-row.start, -row.start}, value.shape(), axis))
            return std::nullopt;
        for (std::size_t i = read_at_.size(); i-- > 0;)
            if (const std::optional<offsets> at = read_at_[i]; at && !follow(graph_.entries()[i], *at))
                return std::nullopt;
        return found_;
    }

private:
    static interval indices_of(const dims& shape, std::optional<std::size_t> axis) {
        return {0, axis ? shape[*axis] : 1};
    }

    void read(std::size_t entry, offsets at) {
        const offsets known = read_at_[entry].value_or(at);
        read_at_[entry] = {std::min(known.low, at.low), std::max(known.high, at.high),
                           known.wraps || at.wraps};
    }

    /// Reads `entry` for a result of `shape` that is split along `axis`.
    bool broadcast(std::size_t entry, offsets at, const dims& shape, std::optional<std::size_t> axis) {
        const survey::entry& input = graph_.entries()[entry];
        if (input.lies.axis && *input.lies.axis + shape.size() - input.n->shape.size() != axis)
            return false;
        if (input.lies.reads_split)
            read(entry, input.lies.axis ? at : at.through({}, indices_of(shape, axis)));
        return true;
    }

    bool follow(const survey::entry& e, offsets at) {
        const node& n = *e.n;
        const interval indices = indices_of(n.shape, e.lies.axis);
        if (n.as<prim::load>() != nullptr) {
            const split_view view(n);
            return arrive(view.array(), at.through(view.map().sources[view.array().axis], indices));
        }
        const std::optional<std::size_t> input_axis = graph_.entries()[e.inputs[0]].lies.axis;
        if (const auto* map = n.as<prim::remap>()) {
            read(e.inputs[0], input_axis ? at.through(map->sources[*input_axis], indices) : at);
            return true;
        }
        if (const auto* gather = n.as<prim::gather>()) {
            if (graph_.entries()[e.inputs[1]].lies.reads_split)
                return false;
            if (input_axis == static_cast<std::size_t>(gather->axis))
                return follow_gather(e, at);
        }
        return n.as<prim::reshape>() == nullptr && std::ranges::all_of(e.inputs, [&](std::size_t input) {
                   return broadcast(input, at, n.shape, e.lies.axis);
               });
    }

    bool follow_gather(const survey::entry& e, offsets at) {
        const node& n = *e.n;
        if (const std::optional<std::int64_t> turn = turn_of(n)) {
            read(e.inputs[0], {at.low - *turn, at.high - *turn, true});
            return n.input(0).shape[n.as<prim::gather>()->axis] == extent_;
        }
        const std::optional<std::vector<run>> runs = runs_of(n);
        if (!runs)
            return false;
        for (const run& each : *runs)
            read(e.inputs[0], at.through(each.position, each.indices));
        return true;
    }

    bool arrive(const split_array& array, offsets rows) {
        // A rank's first row in the longer of two arrays is later by at most the difference.
        const std::int64_t longer = array.shape[array.axis] - extent_;
        if (const std::int64_t laps = floor_div(rows.low + extent_ / 2, extent_); laps != 0 && longer == 0)
            rows = {rows.low - laps * extent_, rows.high - laps * extent_, true};
        found_.push_back({&array,
                          std::max(std::max<std::int64_t>(longer, 0) - rows.low,
                                   rows.high - std::min<std::int64_t>(longer, 0)),
                          rows.wraps});
        return array.is_even && (longer == 0 || !rows.wraps);
    }

    const survey& graph_;
    std::int64_t extent_; ///< of the target's array
    std::vector<std::optional<offsets>> read_at_;
    small_vector<reach, 8> found_;
};

} // namespace

bool is_repeatable(const survey& graph) {
    return std::ranges::all_of(graph.entries(), [](const survey::entry& each) {
        if (const auto* elementwise = each.n->as<prim::elementwise>())
            return !is_snippet(elementwise->operation);
        return is_one_of<prim::load, prim::argument, prim::constant, prim::extent, prim::iota, prim::border,
                         prim::remap, prim::reshape, prim::gather>(*each.n);
    });
}

std::optional<small_vector<reach, 8>> reaches_of(const survey& graph, const term& value,
                                                 const split_view& target) {
    return reach_finder(graph, target.array().shape[target.array().axis]).find(value, target);
}

} // namespace fusel::detail::mpi
