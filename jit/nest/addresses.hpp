// The arithmetic of an index, for all the lanes of a unit.
#pragma once

#include "nest/frame.hpp"

namespace fusel::detail::nest {

struct address {
    val base;                ///< the part that all lanes share, with the offset
    std::int64_t stride = 0; ///< of the lane variable, if nothing else varies
    val step{};              ///< the same, as the code knows it
    val varying{};           ///< otherwise the rest, as a vector
    int width = 1;

    /// The index of one lane.
    [[nodiscard]] val at(frame& f, int lane) const;
};

address locate(frame& f, const affine& at, std::int64_t buffer);
/// Its value in every lane.
val index_of(frame& f, const affine& at, std::int64_t buffer);
/// The lane variable itself.
val lane_indices(frame& f);

/// The most elements of `type`, up to 16 bytes, that `at` less its offset is a multiple of at the start of
/// every run.
int alignment_of(const frame& f, const affine& at, dtype type);

/// Asks for the memory of one element.
void fetch(frame& f, std::int64_t buffer, const affine& at, dtype type);
/// Asks for the memory further on, if the schedule says so of this access.
void prefetch(frame& f, std::int64_t buffer, const affine& at, dtype type);

} // namespace fusel::detail::nest
