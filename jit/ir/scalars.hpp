// Scalars whose type is known only at run time.
#pragma once

#include <fusel/detail/dtype.hpp>
#include <fusel/detail/ops.hpp>

#include <optional>
#include <string>

namespace fusel::detail {

/// NumPy's name: `float32`, `uint8`, `bool`.
std::string name_of(dtype type);
std::string to_string(scalar value);
/// Of the real part.
double to_double(scalar value);

/// The type of at least 32 bits that holds a `type` while it is computed with. A half is held as its bits.
constexpr dtype word_type(dtype type) {
    return size_of(type) >= 4 ? type : is_unsigned(type) ? dtype::u32 : dtype::i32;
}

/// Holds every integer element.
__extension__ using wide_integer = __int128;
wide_integer to_wide(scalar value);
scalar from_wide(wide_integer value);

/// An element as it lies in memory.
scalar read_element(dtype type, const void* from);
void write_element(scalar value, void* to);

/// `value` as a `type`, or nothing if it is a complex number or an integer that the type cannot hold.
std::optional<scalar> try_convert(scalar value, dtype type);
/// Likewise, but throws.
scalar convert(scalar value, dtype type);

/// The value that a built-in combining op leaves its other operand unchanged by.
scalar identity_of(op combine, dtype type);

} // namespace fusel::detail
