// How far beyond the rows that a rank writes it has to read. The answer is the same on every rank.
#pragma once

#include "mpi/survey.hpp"

namespace fusel::detail::mpi {

struct reach {
    const split_array* array;
    /// To write its own rows and d more on each side, a rank reads its own and at most d + `rows` more.
    std::int64_t rows;
    /// Counting round the ends of the array, which then has as many rows as the target's.
    bool wraps;
};

/// Whether any rank can compute any element of the graph, even from ghosts that hold no values: the work
/// ends, reports nothing, and gives bits that do not depend on the shape of the piece.
bool is_repeatable(const survey& graph);

/// One for each load in `value`. Nothing if rows do not keep to rows, as in a transpose.
std::optional<small_vector<reach, 8>> reaches_of(const survey& graph, const term& value,
                                                 const split_view& target);

} // namespace fusel::detail::mpi
