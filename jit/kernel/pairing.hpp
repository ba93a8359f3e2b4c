// Reductions that pair every row of one operand with every column of another: matrix products, however they
// were written, and their kin such as tables of distances.
#pragma once

#include "ir/profile.hpp"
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

/// How the elements of `loops`, which share their variables, pair two of the `candidates`, if they do and
/// that is worth tiling. Earlier candidates are preferred as the column.
std::optional<pairing> find_pairing(const kernel& k, const value_list& loops, const variable_list& candidates,
                                    const device_profile& profile);

/// Whether exchanging the row and the column changes no element of the kernel's passes, as in a Gram matrix.
bool is_symmetric(const kernel& k, const pairing& paired);

/// The same as `find_pairing`, for all the passes of a kernel that does little else. `outer` is in the order
/// of preference.
std::optional<pairing> pairing_of_passes(const kernel& k, const variable_list& outer,
                                         const device_profile& profile);

} // namespace fusel::detail
