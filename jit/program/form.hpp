// A statement apart from its offsets, so that the steps of a sweep are seen to be alike and share a plan.
#pragma once

#include "ir/window.hpp"
#include "program/plans.hpp"

#include <map>

namespace fusel::detail {

/// A load or an output.
struct form_access {
    std::uint32_t word; ///< in the signature
    std::int64_t buffer;
    window first; ///< as it was first seen
    int element_bytes;
    bool writes;
    bool is_whole;               ///< it writes all of its buffer
    std::optional<dims> array{}; ///< of which it writes a part
};

/// A form with offsets, some of which may be shifted at each run.
struct placement {
    /// What the plan takes for a buffer: those accesses of one of the form's that move together.
    struct operand {
        std::int64_t buffer;
        std::size_t leader;  ///< one of the accesses
        std::int64_t offset; ///< of that, in the plan
        bool moves = false;
        bool written = false;
        /// It is written whole while it is read as another operand, so the result goes to new memory.
        bool renamed = false;
        std::int64_t lowest = INT64_MAX;
        std::int64_t highest = 0;
        std::optional<dims> array{};
    };

    std::uint64_t serial; ///< never repeats
    std::shared_ptr<const planned> alone;
    std::vector<operand> operands;
};

class form {
public:
    /// Plans the statement, and so throws what that does.
    form(const signature& key, const bindings& bound, std::span<const std::optional<dims>> arrays,
         plan_cache& plans);

    /// Learns which accesses move. That is best done for all the statements before any is placed.
    void note(std::span<const std::int64_t> offsets);
    std::shared_ptr<const placement> place(std::span<const std::int64_t> offsets);

    std::vector<form_access> accesses;
    std::size_t buffers;
    std::size_t scalars;
    std::shared_ptr<const planned> first_plan;
    std::size_t source_hash; ///< mostly the same for other shapes
    /// It has a user's source in it, or a transform that VkFFT may refuse, and has yet to be built.
    bool may_not_build = false;

private:
    using offset_list = std::vector<std::int64_t>;

    [[nodiscard]] bool is_moving() const { return seen_.size() > most_fixed && can_move_; }
    [[nodiscard]] std::optional<std::int64_t> clash_among(std::span<const std::int64_t> offsets) const;
    std::shared_ptr<const placement> make(std::span<const std::int64_t> offsets, bool moves,
                                          std::optional<std::int64_t> renamed);

    /// The two ends of each axis, or the directions of a lattice, are a few places that gain by their own
    /// plans.
    static constexpr std::size_t most_fixed = 16;

    plan_cache& plans_;
    bool can_move_;
    std::int64_t reach_ = 0; ///< the furthest that an access goes past its offset
    std::vector<std::pair<offset_list, std::shared_ptr<const placement>>> seen_;
    /// For each access, the first that has always moved as it does.
    std::vector<std::size_t> leaders_;
    std::vector<bool> has_moved_;
    /// By the alignment of each access, and the buffer that is renamed.
    std::map<offset_list, std::shared_ptr<const placement>> moving_;
    offset_list scratch_;
};

} // namespace fusel::detail
