// Reductions: along a thread's trips, then over its lanes, then over its team.
#pragma once

#include "nest/units.hpp"

namespace fusel::detail::nest {

/// The running states of one reduction.
struct accumulator {
    const loop* of;
    int width;
    vals states;
    val total{}; ///< of the finished blocks, if this is a compensated sum

    /// If the states are arrays, their elements at `slot`.
    [[nodiscard]] accumulator at(const val& slot) const;
    /// Its states, with any total.
    [[nodiscard]] vals results() const;
};

/// `make(item)` for each item.
template <class Make>
vals each(const vals& items, Make make) {
    vals results;
    std::ranges::transform(items, std::back_inserter(results), make);
    return results;
}

vals elements_at(const vals& arrays, const val& index);
vals variables(frame& f, std::string_view stem, const vals& initial);
vals named(frame& f, std::string_view stem, const vals& values);
/// An array for each state of `l`.
vals state_arrays(frame& f, const loop& l, std::string_view stem, loops::space lives_in, int width,
                  std::int64_t count);

/// The op whose results are `results`, on the given operands.
vals combine(frame& f, const value_list& results, const vals& left, const vals& right);
/// The elements of this trip. If the lanes run along the loop, those past the end hold the identity.
vals elements_of(frame& f, const loop& l, const value_list& elements, int width);

accumulator begin_accumulator(frame& f, const inner_loops& inner, const loop& l, int width, bool compensated);
void accumulate(frame& f, const accumulator& a, const value_list& elements);
/// Makes a step for each lane. Returns the states before each, and after the last.
std::vector<vals> fold_lane_by_lane(frame& f, const accumulator& a, const value_list& elements);
/// Carries a compensated sum's block to its total.
void end_block(frame& f, const accumulator& a);
/// Ends each block of the inner loop; empty if no sum is compensated.
block_runner ending_blocks(frame& f, const inner_loops& inner, const std::vector<accumulator>& all);

/// Runs a block of trips in which the terms of `all` may use `divide_by_root`.
void run_with_roots(frame& f, const std::vector<accumulator>& all, const block_of_trips& trips);

/// A loop that one thread runs where its value is needed.
void run_nested(frame& f, const loop& l);
/// Passes that do not need one another, in one loop.
void run_passes(frame& f, const inner_loops& inner, const value_list& passes);

/// Where a member of this team keeps its value in an array of the group.
val team_slot(frame& f, const val& member);
/// Leaves the merge of the whole team's states in every member.
void merge_team(frame& f, const std::vector<accumulator>& all);

} // namespace fusel::detail::nest
