// A function may branch on `item`. If it computes with the number, that path has no derivative. Only the very
// number can be recognised, when it comes back as a scalar.
#pragma once

#include <fusel/detail/dtype.hpp>

#include <source_location>
#include <span>
#include <unordered_map>

namespace fusel::detail::calculus {

class read_items {
public:
    /// It was read on the current line, when the trace had so many scalars.
    void add(scalar number, std::size_t earlier_scalars);
    /// Throws error if one of a statement's `scalars` is such a number.
    void refuse_among(std::span<const std::uint64_t> scalars, std::span<const std::uint64_t> of_trace);

private:
    struct reading {
        std::source_location where;
        std::size_t earlier_scalars;
    };

    std::unordered_map<std::uint64_t, reading> by_bits_;
};

} // namespace fusel::detail::calculus
