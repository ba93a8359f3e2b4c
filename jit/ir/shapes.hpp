// Arithmetic on shapes and axes.
#pragma once

#include <fusel/detail/term.hpp>
#include <fusel/shape.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

namespace fusel::detail {

template <class Error, class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
    throw Error(fmt::format(message, std::forward<Arguments>(arguments)...));
}

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) {
    return (a + b - 1) / b;
}
/// These two round down, for a positive `b`.
constexpr std::int64_t floor_mod(std::int64_t a, std::int64_t b) {
    return a % b + (a % b < 0 ? b : 0);
}
constexpr std::int64_t floor_div(std::int64_t a, std::int64_t b) {
    return (a - floor_mod(a, b)) / b;
}
constexpr std::int64_t round_up(std::int64_t a, std::int64_t multiple) {
    return ceil_div(a, multiple) * multiple;
}

dims ones_of_rank(std::size_t rank);
dims with_extent(dims shape, std::size_t axis, std::int64_t extent);
/// `shape` with `count` axes from `first` on replaced by `inserted`.
dims spliced(const dims& shape, std::size_t first, std::size_t count, const dims& inserted);
dims row_major_strides(const dims& shape);
/// Whether the elements follow one another in row-major order, `step` apart.
bool is_contiguous(const dims& shape, const dims& strides, std::int64_t step = 1);

// These throw shape_error in the name of `caller`.

/// Counts a negative axis from the end.
std::size_t checked_axis(std::int64_t axis, std::size_t rank, std::string_view caller);
/// A bit for each axis; no list means all.
std::uint8_t checked_axes(const std::optional<dims>& axes, std::size_t rank, std::string_view caller);
dims broadcast_shapes(std::span<const term> operands, std::string_view caller);
/// Fills in an extent of -1 so that `shape` has as many elements as `source`.
dims inferred_shape(dims shape, const dims& source, std::string_view caller);

} // namespace fusel::detail

template <>
struct fmt::formatter<fusel::dims> : fmt::formatter<std::string_view> {
    auto format(const fusel::dims& shape, format_context& context) const {
        return formatter<std::string_view>::format(fusel::to_string(shape), context);
    }
};
