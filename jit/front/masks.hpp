// The parts of `compress`.
#pragma once

#include "ir/node.hpp"

#include <optional>

namespace fusel::detail {

/// A scatter that defines every element, as `compress` makes.
inline bool fills_its_base(const node& n) {
    const auto* scatter = n.as<prim::scatter>();
    return scatter != nullptr && scatter->axis == prim::scatter::flat &&
           n.input(0).as<prim::unset>() != nullptr;
}

struct compression {
    term rows;
    term chosen; ///< a vector, with an element for each row
};

/// What `compress` made `n` of, if it did.
std::optional<compression> as_compression(const node& n);

// Its two steps, for those who know how much room it needs. Both take vectors that are not empty.

/// How many elements are true, in each of the chunks that one work-group packs.
term counts_in_chunks(const term& mask);

/// `base`, with as much of `compress(a, mask)` as fits at its start. `counts` are those of the mask's chunks.
/// It enqueues their running total, but does not wait.
term compress_into(const term& base, const term& a, const term& mask, const term& counts);

} // namespace fusel::detail
