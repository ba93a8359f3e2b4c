// Finding elements of a long row by their rank, without sorting it (after Floyd and Rivest). A sorted sample
// gives two bounds that all but surely enclose the rank, and only the few elements between them are sorted.
#pragma once

#include <fusel/detail/term.hpp>

#include <array>
#include <cstdint>
#include <optional>

namespace fusel::detail {

/// Enqueues the sort of a sample of `row`, which has one axis. Its places depend on the length alone.
term sorted_sample(const term& row);

/// The elements of a row whose ranks lie near a fraction of the way through its numbers.
class bracket {
public:
    /// Waits.
    bracket(const term& row, const term& sample, double fraction, const char* caller);

    /// How many elements are not NaN.
    [[nodiscard]] std::int64_t numbers() const { return counts_[4]; }
    /// The element with `rank` others before it, or nothing if the sample misled.
    [[nodiscard]] std::optional<term> at(std::int64_t rank) const;

private:
    term low_;
    term inner_; ///< those between the bounds, in order, and then copies of the high one
    /// Of the elements below the low bound, up to it, below the high one and up to it, and of the numbers.
    std::array<std::int64_t, 5> counts_{};
};

} // namespace fusel::detail
