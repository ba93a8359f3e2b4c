// How each node of a graph lies over the ranks. What cannot be computed that way is refused here, before any
// rank waits for another.
#pragma once

#include "mpi/runs.hpp"
#include "mpi/split_array.hpp"

#include <unordered_map>

namespace fusel::detail::mpi {

/// Index i is on the rank that has row `start + step * i` of an even split of `rows` rows.
struct alignment {
    std::int64_t rows;
    std::int64_t start;
    std::int64_t step;

    friend bool operator==(const alignment&, const alignment&) = default;
};

/// All but `local` is the same on every rank.
struct placement {
    /// If not, every rank can compute all of it, and the rest means nothing.
    bool reads_split = false;
    /// The axis that runs across the ranks. One row of a split array has none.
    std::optional<std::size_t> axis{};
    /// The indices along `axis` that this rank can compute by itself. With no axis, [0, 1) or nothing.
    interval local{0, 1};
    /// Set if all that an element reads is on one rank.
    std::optional<alignment> aligned{};

    [[nodiscard]] bool is_all_local(const dims& shape) const {
        return local.size() == (axis ? shape[*axis] : 1);
    }
    /// The `local` part of an array of this placement.
    [[nodiscard]] box local_box(const dims& shape) const;
};

placement placement_of(const split_view& view);

class survey {
public:
    struct entry {
        const node* n;
        small_vector<std::size_t, 3> inputs{}; ///< as indices of entries
        placement lies{};
        /// It is, or depends on, a reduction over a split axis.
        bool awaits_reduction = false;
        /// Of a gather that reads other ranks' rows.
        std::vector<run> runs{};
    };

    survey(const channel& over, std::span<const term> roots);

    /// Inputs come before their users.
    [[nodiscard]] const std::vector<entry>& entries() const { return entries_; }
    [[nodiscard]] std::size_t index_of(const term& t) const { return indices_.at(t.get()); }
    [[nodiscard]] const placement& of(const term& t) const { return entries_[index_of(t)].lies; }
    /// Of what is computed from `operands`, which broadcast to `shape`.
    [[nodiscard]] placement of(std::span<const term> operands, const dims& shape) const;

    /// The split arrays that are read, in an order that the ranks share.
    [[nodiscard]] const std::vector<const split_array*>& arrays() const { return arrays_; }
    /// The reductions over a split axis that depend on no other.
    [[nodiscard]] const std::vector<const node*>& ready_reductions() const { return ready_reductions_; }
    /// Of all that the ranks must agree on.
    [[nodiscard]] std::size_t fingerprint() const { return fingerprint_; }

private:
    void add(const node& n);
    placement place(entry& e);
    placement place_load(const node& load);
    placement place_gather(entry& e) const;
    placement place_accumulation(entry& e);

    const channel& over_;
    std::vector<term> roots_;
    std::vector<entry> entries_;
    std::unordered_map<const node*, std::size_t> indices_;
    std::vector<const split_array*> arrays_;
    std::vector<const node*> ready_reductions_;
    std::size_t fingerprint_ = 0;
};

/// Throws unless `array` is split over `ranks`.
void require_channel(const split_array& array, const channel& ranks);

} // namespace fusel::detail::mpi
