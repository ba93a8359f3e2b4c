// What the built-in reductions and users' own have in common: axes, empty inputs and the result's shape.
#pragma once

#include "front/syntax.hpp"

#include <cstdint>
#include <optional>

namespace fusel::detail {

struct reduced_axes {
    reduced_axes(const dims& shape, const reduce_options& options, const char* caller);

    std::uint8_t mask;
    std::int64_t count = 1; ///< of the elements in each result
    dims kept;              ///< the result's shape with the reduced axes as 1
    dims result;            ///< the result's shape as asked for
};

/// The op's results, in the states' types.
std::vector<term> checked_results(const traced_op& traced, const char* caller);

/// The elements of a scan, flattened if there is no axis, and the bit of the axis.
std::uint8_t prepare_scan(std::span<term> elements, optional_axis axis, const char* caller);

} // namespace fusel::detail
