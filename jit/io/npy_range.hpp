// Whether the elements of a file fit the type that they are loaded as.
#pragma once

#include "io/npy_header.hpp"

#include <span>

namespace fusel::detail {

/// Throws file_error at the first element that would wrap, or turn infinite. Rounding is no fault. `bytes`
/// are in the host's byte order, and `wanted` is of the file's tier or above.
void require_in_range(std::span<const unsigned char> bytes, const npy_header& header, dtype wanted);

} // namespace fusel::detail
