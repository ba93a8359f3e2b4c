// What stands behind a split array: which rank holds which rows, and this rank's block of them.
//
// The user's array is a region over a storage with no buffer. Its strides are so far apart that those of any
// view of it can be read back as a map of indices, and that no reshape takes it for contiguous.
#pragma once

#include "mpi/block.hpp"
#include "runtime/storage.hpp"

namespace fusel::detail::mpi {

class split_array final : public split_storage {
public:
    split_array(std::shared_ptr<channel> over, const dims& shape, std::size_t axis, words bounds,
                region elements, std::int64_t depth);

    void assign(std::span<assignment> statement, const std::source_location& where) const override;
    [[nodiscard]] term gathered(const term& value) const override;

    [[nodiscard]] interval rows_of(int rank) const { return {bounds[rank], bounds[rank + 1]}; }
    [[nodiscard]] const held_part& own() const { return part->own(); }
    /// That it has, or would have in a loop.
    [[nodiscard]] std::int64_t ghost_depth() const;

    const std::shared_ptr<channel> over;
    const dims shape;
    const std::size_t axis;
    const words bounds; ///< each rank's first row, and the extent
    const std::shared_ptr<block> part;
    /// A hash that is the same on every rank.
    const std::size_t identity;
    /// As `even_rows` has it. Only arrays that a user never sees are split otherwise.
    const bool is_even;
};

/// Null unless `memory` stands for a split array.
const split_array* split_of(const std::shared_ptr<storage>& memory);

/// An evenly split array with no values yet. `shape` has elements.
region allocate_split(const std::shared_ptr<channel>& over, dtype type, const dims& shape, std::size_t axis,
                      bool with_ghosts = false);
/// The array whose rows are the ranks' blocks in turn. `heights` are their extents along `axis`, without the
/// `depth` ghosts on each side.
region join_blocks(const std::shared_ptr<channel>& over, const region& elements, std::size_t axis,
                   const words& heights, std::int64_t depth = 0);

/// A view or a load of a split array, as a map of indices.
class split_view {
public:
    explicit split_view(const region& elements);
    explicit split_view(const node& load);

    [[nodiscard]] const split_array& array() const { return *array_; }
    [[nodiscard]] const axis_map& map() const { return map_; }
    /// The part of the array that holds the `wanted` part of the view.
    [[nodiscard]] box reach(const box& wanted) const { return image(map_, array_->shape.size(), wanted); }
    /// The `wanted` part of the view, out of a part of the array that covers its reach.
    [[nodiscard]] region within(const held_part& part, const box& wanted) const;
    /// The same out of this rank's own rows and ghosts.
    [[nodiscard]] region at_hand(const box& wanted) const;

private:
    const split_array* array_;
    axis_map map_;
    dtype type_;
    /// The view may be of one of the parts of each complex element.
    std::int64_t parts_;
    std::int64_t part_;
};

} // namespace fusel::detail::mpi
