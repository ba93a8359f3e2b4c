// Cuts nodes into slabs: ranges along one axis, each with only the part of the graph that it needs. What must
// be stored on the way is then as small as a slab.
#pragma once

#include "ir/signature.hpp"

#include <optional>

namespace fusel::detail {

struct slabs {
    std::vector<const node*> of;
    std::size_t axis;
    /// For each slab in turn, a piece of each node. A reduction over the axis has a partial result for each.
    std::vector<term> pieces{};
};

/// Whether the outputs can be written a slab at a time: they have one shape, and nothing reads them.
bool allows_slabs(const statement& s);

/// Whether `n` reduces over `axis` in such a way that slabs along it can be merged afterwards.
bool merges_slabs(const node& n, std::size_t axis);

/// Fills in the pieces of about `count` slabs, unless `s` would still need the whole of `large`.
std::optional<slabs> cut(slabs wanted, std::int64_t count, const node& large, const statement& s);

} // namespace fusel::detail
