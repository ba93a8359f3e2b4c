// The memory in which a rank keeps its rows of a split array, perhaps between ghosts of its neighbours' rows.
#pragma once

#include "mpi/channel.hpp"

namespace fusel::detail::mpi {

/// Some elements of a split array in this rank's memory.
struct held_part {
    region elements;
    box place;
};

/// A row-major region on this rank's device, with no values yet.
region allocate(const channel& on, dtype type, const dims& shape);

/// How many ghost rows an evenly split array keeps on each side, if it keeps any.
std::int64_t ghost_depth(dtype type, const dims& shape, std::size_t axis, int ranks);

/// Ghosts beyond an end of the array are rows of the other end, and are numbered on: -1 is the last row.
class block {
public:
    /// `elements` has `depth` more rows on each side than `rows`.
    block(region elements, const dims& shape, std::size_t axis, interval rows, std::int64_t depth);

    [[nodiscard]] std::size_t axis() const { return axis_; }
    [[nodiscard]] const held_part& own() const { return own_; }
    [[nodiscard]] std::int64_t depth() const { return own_.place[axis_].first - all_.place[axis_].first; }
    /// Own rows and ghosts, numbered so that they cover `place`, which may count from another lap.
    [[nodiscard]] held_part around(const box& place) const;
    [[nodiscard]] region rows(interval which) const;

    /// A copy with room for ghosts.
    [[nodiscard]] block widened(const channel& on, std::int64_t depth) const;
    /// Takes the memory of such a copy.
    void move_into(block wider);

    /// The own rows in memory that holds nothing else, which is what a user may see.
    const held_part& shown();
    /// Follows each write.
    void update_shown();

private:
    void drop_shown_unless_held();

    std::size_t axis_;
    dims shape_; ///< of the whole array
    held_part all_;
    held_part own_;
    /// Only if there are ghosts. Whether a rank has it must decide nothing.
    std::optional<held_part> shown_;
};

} // namespace fusel::detail::mpi
