// Graph rewrites that spread serial work over the device. Each is a composition of the ordinary primitives.
#pragma once

#include "ir/node.hpp"

#include <cstdint>
#include <vector>

namespace fusel::detail {

struct split_accumulation {
    std::vector<term> partials;     ///< one result for each part, to be stored first
    std::vector<term> replacements; ///< for each state
};

/// A reduction becomes the reduction of its parts' results. A scan starts each part from the scan of those.
split_accumulation split(const node& accumulation, std::int64_t chunk);

/// A scan becomes one whose parts wait for one another, so that its input is read once.
split_accumulation chain(const node& scan, std::int64_t chunk);

struct last_writers {
    term table; ///< if not weak, a hash table to be stored first
    term positions;
};

/// `positions` with -1 wherever a later element along `axis` has the same one, so that the rest are unique.
last_writers keep_last_duplicates(const term& positions, std::size_t axis, std::int64_t extent, bool can_hash,
                                  std::int64_t few_pairs);

/// A list of updates in the order of its positions, where each run of equal ones can be combined.
class sorted_updates {
public:
    sorted_updates(const term& positions, std::size_t axis);

    /// The positions in order. They are read several times, so they are best stored.
    [[nodiscard]] const term& sorted() const { return sorted_; }
    /// -1 for all but the last of each run, so that the rest are unique.
    [[nodiscard]] term unique_positions() const;
    /// At the last of each run, all its `values` combined.
    [[nodiscard]] term totals(const term& values, op combine) const;

private:
    [[nodiscard]] term equals_neighbour(std::int64_t by) const;

    std::size_t axis_;
    term order_;
    term sorted_;
};

} // namespace fusel::detail
