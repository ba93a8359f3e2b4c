// Consecutive statements, with their operands numbered in common. Blocks with equal keys are cut alike.
#pragma once

#include "program/liveness.hpp"

namespace fusel::detail {

/// Where a buffer of a plan lies.
struct buffer_place {
    array_id array;
    std::int64_t shift;
    const placement::operand* as;
    bool renamed; ///< the plan fills new memory, which then becomes the array's
};

class statement_block {
public:
    struct item {
        const live_statement* live;
        std::shared_ptr<const placement> placed;
        std::size_t first_buffer;
        std::size_t first_scalar;
        /// The first statement that it can be merged with, since two buffers of one plan must not overlap.
        std::size_t earliest_partner = 0;
    };

    /// It keeps its memory from one block to the next.
    void assign(const recording& all, std::span<const live_statement> statements);

    [[nodiscard]] std::span<const std::int64_t> buffers_of(const item& each) const {
        return std::span(numbers_).subspan(each.first_buffer, each.placed->operands.size());
    }

    std::vector<item> items;
    std::vector<buffer_place> buffers;
    std::vector<std::uint64_t> scalars;
    std::vector<std::uint64_t> key;

private:
    [[nodiscard]] std::size_t earliest_partner_of(const item& last) const;

    std::vector<std::int64_t> numbers_;
};

} // namespace fusel::detail
