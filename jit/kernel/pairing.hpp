// Reductions that pair every row of one operand with every column of another: matrix products, however they
// were written, and their kin such as tables of distances.
#pragma once

#include "kernel/kernel.hpp"

#include <optional>

namespace fusel::detail {

/// A shorter sum does not repay copying its operands.
inline constexpr double least_depth = 16;

struct pairing {
    variable row;
    variable column;
    /// What the elements are computed from. Only those on the right vary with the column, and they do not
    /// vary with the row.
    value_list left{}, right{};
};

/// Whether exchanging the row and the column changes no element of the kernel's passes, as in a Gram matrix.
bool is_symmetric(const kernel& k, const pairing& paired);

/// How the passes of a kernel that does little else pair two of `outer`, if they do and that is worth tiling.
/// The column is the variable that the stores run along, or else the earliest that will do.
std::optional<pairing> pairing_of_passes(const kernel& k, variable_list outer);

} // namespace fusel::detail
