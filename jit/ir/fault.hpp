#pragma once

#include <cstdint>

namespace fusel::detail {

/// Where a statement's kernels record the first bad index that they meet. The generated code sees it as three
/// longs.
struct fault_record {
    std::int64_t raised = 0;
    std::int64_t index = 0;
    std::int64_t extent = 0;
};

/// Set in `extent` if `index` holds the bits of an unsigned number.
inline constexpr std::int64_t unsigned_index_flag = std::int64_t{1} << 62;

} // namespace fusel::detail
