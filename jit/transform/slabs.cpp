#include "transform/slabs.hpp"

#include "front/syntax.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace fusel::detail {
namespace {

using node_set = std::unordered_set<const node*>;

/// Pushes one slice down the graph, as far as it goes.
class slicer {
public:
    slicer(std::int64_t first, std::int64_t count, const node_set& kept_whole)
        : first_(first), count_(count), kept_whole_(kept_whole) {}

    /// The nodes that it has passed through, and along how many axes.
    [[nodiscard]] const std::map<const node*, int>& copies() const { return copies_; }

    term operator()(const term& t, std::size_t axis) {
        const node& n = *t.get();
        const auto [entry, is_new] = done_.try_emplace({&n, axis});
        if (is_new) {
            const std::optional<term> below =
                ++depth_ < deepest && !kept_whole_.contains(&n) ? pushed_down(n, axis) : std::nullopt;
            --depth_;
            if (below)
                ++copies_[&n];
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
    const node_set& kept_whole_;
    std::map<const node*, int> copies_;
    int depth_ = 0;
    std::map<std::pair<const node*, std::size_t>, term> done_;
};

/// What the pieces read, and the outputs but for the nodes that the pieces replace.
node_set still_read(const slabs& cut, const statement& s) {
    node_set read;
    const auto add_cone = [&](const term& root, std::span<const node* const> but) {
        for (std::vector pending{root.get()}; !pending.empty();) {
            const node* n = pending.back();
            pending.pop_back();
            if (std::ranges::count(but, n) == 0 && read.insert(n).second)
                std::ranges::transform(n->inputs, std::back_inserter(pending), &term::get);
        }
    };
    for (const term& piece : cut.pieces)
        add_cone(piece, {});
    for (const statement::output& output : s.outputs)
        add_cone(output.value, cut.of);
    return read;
}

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

bool merges_slabs(const node& n, std::size_t axis) {
    const auto* how = n.as<prim::accumulate>();
    return how != nullptr && how->covers(axis) && !how->is_scan() && !how->traced() &&
           how->usual_count == 0 && !how->reproducible;
}

std::optional<slabs> cut(slabs wanted, std::int64_t count, const node& large, const statement& s) {
    const node& first_node = *wanted.of[0];
    const std::int64_t extent =
        (merges_slabs(first_node, wanted.axis) ? first_node.input(0) : first_node).shape[wanted.axis];
    if (extent < 2)
        return std::nullopt;
    const std::int64_t thickness = ceil_div(extent, count);
    node_set kept_whole;
    const auto add_slab = [&](std::int64_t first) {
        slicer slice(first, std::min(thickness, extent - first), kept_whole);
        for (const node* n : wanted.of)
            wanted.pieces.push_back(
                merges_slabs(*n, wanted.axis)
                    ? make_node(n->is, n->type, n->shape, {slice(n->inputs[0], wanted.axis)})
                    : slice(share(*n), wanted.axis));
        return slice.copies();
    };
    // A copy of a sum may round otherwise than the sum itself, so one that is also read whole is not copied.
    for (bool settled = false; !settled;) {
        wanted.pieces.clear();
        std::map<const node*, int> forms = add_slab(0);
        if (!forms.contains(&large))
            return std::nullopt;
        const node_set whole = still_read(wanted, s);
        if (whole.contains(&large))
            return std::nullopt;
        settled = true;
        for (const auto& [n, copies] : forms)
            if (n->as<prim::accumulate>() != nullptr && depends_on_grouping(*n) &&
                (copies > 1 || whole.contains(n)))
                settled &= !kept_whole.insert(n).second;
    }
    for (std::int64_t first = thickness; first < extent; first += thickness)
        add_slab(first);
    return wanted;
}

} // namespace fusel::detail
