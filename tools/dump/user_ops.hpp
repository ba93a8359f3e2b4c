// Reductions and loops with a lambda, typed and traced as <fusel/fold.hpp> and <fusel/loops.hpp> do it.
#pragma once

#include "call.hpp"

namespace fusel::detail::tool {

object build_reduce(const call& c);
object build_fold(const call& c);
object build_scan(const call& c);
object build_running_fold(const call& c);
/// Also iterate_while, if it has a condition.
object build_iterate(const call& c);
object build_fold_range(const call& c);

} // namespace fusel::detail::tool
