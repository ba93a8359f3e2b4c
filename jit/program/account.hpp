// In words, which statements became which plan, and why.
#pragma once

#include "program/sequencer.hpp"

namespace fusel::detail {

/// `solver.cpp:12, 14`: each line once.
std::string lines_of(const task& t, const recording& all);
/// A comment with its lines, its loop and the reason for its end.
std::string heading_of(const task& t, const recording& all);
/// Of all that would run: each plan once, with its heading, how often it runs, and its source.
std::string account_of(const recording& all, const std::vector<bool>& outlives, sequencer& steps);

} // namespace fusel::detail
