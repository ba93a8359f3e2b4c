// A loop whose elements need one another is a series of launches. Its states lie in temporaries, and one step
// is an ordinary statement that assigns to them all.
#pragma once

#include "ir/repeat.hpp"
#include "plan/assembler.hpp"
#include "plan/lower.hpp"

namespace fusel::detail {

/// What keeps the states of a loop out of registers, if anything does. Obstacles other than those states can
/// be stored first.
std::vector<obstacle> obstacles_to_registers(std::span<const node* const> states,
                                             const lowering_rules& rules);

/// The nodes that the body reads and that are the same at each step, if they are worth computing only once.
std::vector<obstacle> worth_hoisting(const loop_parts& loop, const substitutions& known,
                                     const device_profile& profile);

struct launch_series {
    std::vector<write> start;
    std::vector<write> step;
    repetition how;            ///< without its launches, and the exchanges that those need
    std::optional<write> test; ///< of the flag, if the step had better read it than compute it
    std::vector<term> results; ///< for each state that is wanted
};

/// Takes the temporaries of the loop that has the `wanted` states. Its steps find their number in
/// `step_slot`.
launch_series series_of(std::span<const node* const> wanted, std::int64_t step_slot,
                        const substitutions& known, assembler& out);

} // namespace fusel::detail
