#include "front/unpacking.hpp"

#include "front/masks.hpp"
#include "ir/op_table.hpp"
#include "ir/parts.hpp"
#include "ir/shapes.hpp"
#include "ir/signature.hpp"

#include <algorithm>
#include <unordered_map>

namespace fusel::detail {
namespace {

/// Beyond this, computing the rows that are not chosen may cost more than packing the others.
constexpr std::size_t most_unpacked_nodes = 64;

bool have_same_elements(const term& a, const term& b) {
    std::array<signature, 2> keys;
    std::array<bindings, 2> bound;
    encode({&a, 1}, keys[0], bound[0]);
    encode({&b, 1}, keys[1], bound[1]);
    return keys[0] == keys[1] && bound[0].buffers == bound[1].buffers &&
           bound[0].scalars == bound[1].scalars &&
           std::ranges::equal(bound[0].loads, bound[1].loads, {}, &node::version, &node::version);
}

/// Whether each index of the first axis comes from that of its inputs alone. A user's snippet may not end for
/// the values that the mask keeps from it.
bool keeps_rows(const node& n) {
    if (const auto* how = n.as<prim::elementwise>())
        return !is_snippet(how->operation);
    const auto* map = n.as<prim::remap>();
    if ((map == nullptr && n.as<prim::reshape>() == nullptr) || n.input(0).shape.empty() ||
        n.input(0).shape[0] != n.shape[0])
        return false;
    const auto follows_rows = [](const axis_source& s) { return s.step != 0 && s.axis == 0; };
    return map == nullptr ||
           (follows_rows(map->sources[0]) && map->sources[0].step == 1 &&
            std::ranges::count_if(std::span(map->sources).first(n.input(0).shape.size()), follows_rows) == 1);
}

bool serves_all_rows(const term& input, const node& of) {
    return of.as<prim::elementwise>() != nullptr &&
           (input.shape().size() < of.shape.size() || input.shape()[0] == 1);
}

class row_unpacker {
public:
    explicit row_unpacker(const term& chosen) : chosen_(chosen) {}

    std::optional<term> operator()(const node& n) {
        const auto [entry, is_new] = done_.try_emplace(&n);
        std::optional<term>& result = entry->second;
        if (is_new && done_.size() <= most_unpacked_nodes)
            result = rebuilt(n);
        return result;
    }

private:
    /// Packing costs a few operations for each row, which is less than a long row that is seldom chosen does.
    [[nodiscard]] bool is_too_sparse(const node& n) const {
        const auto rows = static_cast<double>(chosen_.shape()[0]);
        const auto packed = static_cast<double>(element_count(n.shape));
        return rows * packed > 4 * (rows + packed) * static_cast<double>(n.shape[0]);
    }

    std::optional<term> rebuilt(const node& n) {
        if (is_too_sparse(n))
            return std::nullopt;
        if (const std::optional<compression> packed = as_compression(n))
            return have_same_elements(packed->chosen, chosen_) ? std::optional(packed->rows) : std::nullopt;
        if (!keeps_rows(n))
            return std::nullopt;
        term_list inputs;
        for (const term& input : n.inputs) {
            const std::optional<term> own = serves_all_rows(input, n) ? input : (*this)(*input.get());
            if (!own)
                return std::nullopt;
            inputs.push_back(*own);
        }
        return make_node(n.is, n.type, with_extent(n.shape, 0, chosen_.shape()[0]), std::move(inputs));
    }

    const term& chosen_;
    std::unordered_map<const node*, std::optional<term>> done_;
};

} // namespace

std::optional<term> mask_behind(const term& values) {
    const node* n = values.get();
    for (std::size_t depth = 0; depth < most_unpacked_nodes && keeps_rows(*n); ++depth) {
        const auto has_rows = [n](const term& input) { return !serves_all_rows(input, *n); };
        const auto next = std::ranges::find_if(n->inputs, has_rows);
        if (next == n->inputs.end())
            return std::nullopt;
        n = next->get();
    }
    const std::optional<compression> packed = as_compression(*n);
    return packed ? std::optional(packed->chosen) : std::nullopt;
}

std::optional<term> unpacked(const term& values, const term& chosen) {
    row_unpacker unpack(chosen);
    if (!is_complex(values.type()))
        return unpack(*values.get());
    const std::optional<term> real = unpack(*part_of(values, part::real).get());
    const std::optional<term> imaginary = unpack(*part_of(values, part::imaginary).get());
    return real && imaginary ? std::optional(make_pair_of(*real, *imaginary)) : std::nullopt;
}

} // namespace fusel::detail
