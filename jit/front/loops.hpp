// Makes a loop node of a body that has been built over placeholders.
#pragma once

#include "ir/repeat.hpp"

namespace fusel::detail {

/// The last value of each state. A placeholder that is smaller than its state is widened.
///
/// `most_steps` bounds the count, if the host knows that much. It only decides whether the loop is cut into
/// several launches, lest one run for too long.
std::vector<term> make_loop(loop_parts parts, std::optional<std::int64_t> most_steps,
                            const char* caller = "loop");

} // namespace fusel::detail
