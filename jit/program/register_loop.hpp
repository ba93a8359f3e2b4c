// Steps of a recorded loop whose elements are independent, as one kernel that keeps them in registers.
#pragma once

#include "program/partition.hpp"
#include "transform/rolling.hpp"

namespace fusel::detail {

/// As the array of a buffer, the scalars that change from step to step.
inline constexpr array_id table_of_scalars = UINT32_MAX;

struct rolled_steps {
    std::size_t steps;
    std::shared_ptr<const planned> as_one;
    std::vector<buffer_place> buffers;
    std::vector<std::uint64_t> scalars;
    std::vector<std::uint64_t> table;
};

/// For the steps whose blocks have one key.
class register_loop {
public:
    /// `first` is one of them.
    register_loop(const statement_block& first, plan_cache& plans);

    /// Takes as many of the steps that `statements` begin with as it can, if that is several.
    std::optional<rolled_steps> take(const recording& all, std::span<const live_statement> statements,
                                     std::size_t period);

private:
    struct variant {
        step_pattern pattern;
        renumbered code{};
        std::shared_ptr<const planned> as_one{}; ///< null if there is no way
    };

    [[nodiscard]] step_pattern pattern_between(const statement_block& first,
                                               const statement_block& second) const;
    [[nodiscard]] bool follows(const statement_block& before, const statement_block& next,
                               const step_pattern& pattern) const;
    const variant& variant_for(step_pattern pattern);

    plan_cache& plans_;
    std::optional<statement> step_; ///< in the numbers of the block
    std::vector<bool> is_read_;
    std::vector<bool> is_written_;
    std::size_t most_steps_ = 0;
    std::vector<variant> variants_;
};

} // namespace fusel::detail
