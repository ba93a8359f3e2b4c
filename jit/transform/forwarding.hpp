// Makes one statement of several, by putting what each writes in the place of the later loads of it.
#pragma once

#include "ir/signature.hpp"

#include <optional>

namespace fusel::detail {

enum class fate : std::uint8_t {
    dropped, ///< nothing reads it after the last of the statements
    kept,
    checked, ///< every element must be computed, since any may have a bad index
};

struct member {
    const statement* what;
    std::span<const std::int64_t> buffers; ///< the common number of each of its own
    std::int64_t first_scalar;
    std::vector<fate> outputs;
};

struct merger {
    /// The outputs are what the members write. Then, if it differs, the same with the arrays that are mostly
    /// written as whole outputs, which can share a kernel and take new memory.
    std::vector<statement> ways;
    std::string_view obstacle{}; ///< if there is no way
};

/// `shapes` has, for each buffer, the row-major array that fills it, where that is known.
merger forward(std::span<const member> members, std::span<const std::optional<dims>> shapes);

} // namespace fusel::detail
