// A plan in words. `fusel::dump`, FUSEL_DUMP and fusel-dump all state its facts through these.
#pragma once

#include "plan/plan.hpp"

#include <cstdint>
#include <string>

namespace fusel::detail {

/// `512 B`, `2.00 MiB`.
std::string format_bytes(std::int64_t bytes);

/// The hash under which a process keeps the plan.
std::string plan_key(const plan& p);
/// Those of its programs, with a space between two.
std::string program_key(const plan& p);

/// The text of all its programs.
std::string source_of(const plan& p);
std::string kernel_name(const plan& p, const launch& l);

/// `t0`, `t1`, ... for the entries of plan::intermediates.
std::string intermediate_name(std::size_t index);

// One line each.
std::string summarize_launch_count(const plan& p);
std::string summarize_keys(const plan& p);
std::string summarize_intermediate(const plan& p, std::size_t index);
std::string summarize_launch(const plan& p, const launch& l);
std::string summarize_traffic(const launch& l);
std::string summarize_estimate(const launch& l);
/// All of these, as a comment.
std::string summarize(const plan& p);

} // namespace fusel::detail
