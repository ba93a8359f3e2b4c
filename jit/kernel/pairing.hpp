// Reductions that pair every row of one operand with every column of another: matrix products, however they
// were written, and their kin such as tables of distances.
#pragma once

#include "kernel/kernel.hpp"

#include <optional>

namespace fusel::detail {

/// The terms that a floating sum adds plainly, before it carries them to its total.
inline constexpr int plain_terms = 128;
/// A shorter sum does not repay copying its operands.
inline constexpr double least_depth = 9;

/// Products that are added up one after another, as the taps of a convolution are. They can take turns with
/// one set of sums.
struct series {
    std::optional<value_id> start; ///< a scalar that the first is added to
    value_list left, right;        ///< the factors of each
    value_id total;
};

struct pairing {
    variable row;
    variable column;
    /// What the elements are computed from. Only those on the right vary with the column, and they do not
    /// vary with the row.
    value_list left{}, right{};
    /// If set, the passes are its products, and the operands above are those of the first.
    std::optional<series> in_turn{};
    value_list passes{}; ///< that have sums of their own
};

/// Whether exchanging the row and the column changes no element of the kernel's passes, as in a Gram matrix.
bool is_symmetric(const kernel& k, const pairing& paired);

/// How the passes of a kernel that does little else pair two of `outer`, if they do and that is worth tiling.
/// The column is the variable that the stores run along, or else the earliest that will do.
std::optional<pairing> pairing_of_passes(const kernel& k, variable_list outer);

} // namespace fusel::detail
