// What neighbouring points of a stencil share, and what its borders cost.
#pragma once

#include "schedule/survey.hpp"

namespace fusel::detail {

/// Whether a thread may take blocks of `factor` along `v`, the first of which starts `lead` early.
bool can_unroll(const survey& facts, variable v, int factor, int lead = 0);

/// Adds the step to `s`, and applies it to `k`.
void add_unroll(kernel& k, schedule& s, variable v, int factor, int lead = 0);

struct block_choice {
    variable over = no_variable;
    int factor = 1;
    double instructions = 0; ///< for each point
};

/// The block of at most `most_points`, along one of `axes`, that saves a point the most work without making
/// the kernel longer than `most_values`. The axes must allow it.
block_choice best_block(const kernel& k, const variable_list& axes, int most_points, std::size_t most_values,
                        variable fast, const device_profile& profile);

/// Gives the interior its own code, if that is far quicker. `diverging` is the share of it that will also
/// have to run the border's.
void consider_interior(const kernel& k, schedule& s, variable fast, double diverging,
                       const device_profile& profile);

} // namespace fusel::detail
