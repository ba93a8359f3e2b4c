// Which ghost rows are up to date, and the exchange that renews them.
//
// The ranks never compare their ledgers before they act on them, so all in one follows from the statements
// alone. In particular an array stays listed when it dies, which may be at another time on each rank.
#pragma once

#include "mpi/split_array.hpp"

#include <unordered_map>

namespace fusel::detail::mpi {

struct ghost_state {
    /// How many rows on each side equal the neighbours'.
    std::int64_t valid = 0;
    /// Those beyond the ends of the array do too.
    bool wraps = false;
    /// A hash of the writes since the last exchange. Ghosts are right only if it is the same on all ranks.
    std::size_t recipe = 0;
};

class ghost_ledger {
public:
    /// Until a stencil has run, no array is listed.
    [[nodiscard]] bool is_open() const { return !exchanges_.empty(); }
    /// Lists `array` for the next renewal. The result lasts until the next call.
    ghost_state& use(const split_array& array);
    [[nodiscard]] ghost_state state_of(const split_array& array) const;
    void invalidate(const split_array& array);

    /// How often in a row the stencil with this fingerprint has needed an exchange.
    std::uint64_t& exchanges_of(std::size_t fingerprint);

    /// Follows a meeting. Fills the ghosts of all arrays of about `extent` rows that were used since their
    /// last renewal, so that coupled fields share one exchange. It fills none if the ranks' recipes differ.
    void renew(channel& over, std::int64_t extent, bool wraps);

private:
    struct entry {
        std::weak_ptr<block> part;
        std::size_t identity;
        std::int64_t extent;
        std::int64_t depth; ///< that it has or would have
        ghost_state state{};
        bool is_used = true;
    };

    [[nodiscard]] std::size_t find(const split_array& array) const;

    std::vector<entry> entries_; ///< the last used is the last
    std::unordered_map<std::size_t, std::uint64_t> exchanges_;
};

} // namespace fusel::detail::mpi
