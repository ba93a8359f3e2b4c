#include "transform/slabs.hpp"

#include "front/syntax.hpp"

#include <algorithm>
#include <map>

namespace fusel::detail {
namespace {

/// Pushes one slice down the graph, as far as it goes.
class slicer {
public:
    slicer(std::int64_t first, std::int64_t count) : first_(first), count_(count) {}

    term operator()(const term& t, std::size_t axis) {
        const node& n = *t.get();
        const auto [entry, is_new] = done_.try_emplace({&n, axis});
        if (is_new) {
            const std::optional<term> below = ++depth_ < deepest ? pushed_down(n, axis) : std::nullopt;
            --depth_;
            entry->second = below ? *below : slice_along(t, axis, first_, first_ + count_);
        }
        return entry->second;
    }

private:
    static constexpr int deepest = 200;

    std::optional<term> pushed_down(const node& n, std::size_t axis) {
        term_list inputs = n.inputs;
        const auto rebuilt = [&](const primitive& is) {
            return make_node(is, n.type, with_extent(n.shape, axis, count_), inputs);
        };
        const auto slice_input = [&](std::size_t i) {
            const dims& shape = inputs[i].shape();
            if (const std::size_t own = axis + shape.size() - n.shape.size();
                own < shape.size() && shape[own] != 1)
                inputs[i] = (*this)(inputs[i], own);
        };
        const auto* accumulation = n.as<prim::accumulate>();
        const auto* gathering = n.as<prim::gather>();
        if (n.as<prim::elementwise>() != nullptr || n.as<prim::bound>() != nullptr ||
            n.as<prim::report>() != nullptr || gathering != nullptr ||
            (accumulation != nullptr && !accumulation->covers(axis) && accumulation->chunk == 0)) {
            const bool keeps_source = gathering != nullptr && std::cmp_equal(gathering->axis, axis);
            for (std::size_t i = keeps_source ? 1 : 0; i < inputs.size(); ++i)
                slice_input(i);
            return rebuilt(n.is);
        }
        if (const auto* map = n.as<prim::remap>()) {
            for (std::size_t own = 0; own < n.input(0).shape.size(); ++own)
                if (const auto [along, start, step] = map->sources[own];
                    step != 0 && std::cmp_equal(along, axis)) {
                    if (start != 0 || step != 1)
                        return std::nullopt;
                    inputs[0] = (*this)(inputs[0], own);
                }
            return rebuilt(n.is);
        }
        if (n.as<prim::reshape>() == nullptr)
            return std::nullopt;
        const dims& from = n.input(0).shape;
        const std::int64_t stride = row_major_strides(n.shape)[axis];
        for (std::size_t own = 0; own < from.size(); ++own)
            if (from[own] == n.shape[axis] && row_major_strides(from)[own] == stride) {
                inputs[0] = (*this)(inputs[0], own);
                return rebuilt(n.is);
            }
        return std::nullopt;
    }

    std::int64_t first_;
    std::int64_t count_;
    int depth_ = 0;
    std::map<std::pair<const node*, std::size_t>, term> done_;
};

} // namespace

bool allows_slabs(const statement& s) {
    return std::ranges::all_of(s.outputs, [&](const statement::output& each) {
        const auto reads_it = [&](const term& t) {
            const auto* load = t.get()->as<prim::load>();
            return load != nullptr && load->buffer == each.target.buffer;
        };
        const auto shares_buffer = [&](const statement::output& other) {
            return other.target.buffer == each.target.buffer;
        };
        return each.value.shape() == s.outputs[0].value.shape() && std::ranges::none_of(s.nodes, reads_it) &&
               std::ranges::count_if(s.outputs, shares_buffer) == 1;
    });
}

std::vector<statement::output> in_slabs(const statement& s, std::size_t axis, std::int64_t thickness) {
    std::vector<statement::output> outputs;
    const std::int64_t extent = s.outputs[0].value.shape()[axis];
    for (std::int64_t first = 0; first < extent; first += thickness) {
        slicer slice(first, std::min(thickness, extent - first));
        for (const auto& [value, target] : s.outputs)
            outputs.push_back(
                {slice(value, axis),
                 {target.buffer, target.offset + first * target.strides[axis], target.strides, 0}});
    }
    return outputs;
}

} // namespace fusel::detail
