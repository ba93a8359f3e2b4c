// Cuts a statement into slabs: ranges along one axis of its outputs, each with only the part of the graph
// that it needs. What must be stored on the way is then as small as a slab.
#pragma once

#include "ir/signature.hpp"

namespace fusel::detail {

/// Whether the outputs can be written a slab at a time: they have one shape, and nothing reads them.
bool allows_slabs(const statement& s);

/// The outputs of `s` for the first `thickness` indices along `axis`, then for the next, and so on.
std::vector<statement::output> in_slabs(const statement& s, std::size_t axis, std::int64_t thickness);

} // namespace fusel::detail
