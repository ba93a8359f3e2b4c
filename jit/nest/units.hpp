// Loops over units, and the lanes of each unit.
#pragma once

#include "nest/frame.hpp"

#include <optional>

namespace fusel::detail::nest {

/// Units first, first + step, ... below last, of a loop over `variables`.
struct unit_range {
    variable_list variables;
    val first;
    val last;
    int step = 1;
    bool with_lanes = false;
    bool is_short = false;  ///< its trips are few, and known to the source
    bool backwards = false; ///< the whole team goes from `last` down to 0
};

/// Runs a few trips, unrolled as far as it is told, or else as the schedule says.
using block_of_trips = std::function<void(std::optional<int> unroll)>;
using block_runner = std::function<void(const block_of_trips&)>;

void for_units(frame& f, const unit_range& range, const action& body, const block_runner& run_block = {});

/// Like `for_units` over the lane variable, but `together` whole units at a time, whose values are all
/// computed before `body` stores any.
void for_interleaved_units(frame& f, const unit_range& range, int together, const action& body);

/// Runs `body` with the lanes of `unit`, which may be the partial one.
void with_unit(frame& f, const val& unit, const action& body);
/// Binds the lanes of a unit that is whole, or that is checked.
void bind_unit(frame& f, const val& unit);

val greatest_lane(frame& f, val vector);
/// The trips of a loop that ends early: the most that any lane needs.
val trips_of(frame& f, const loop& l);

/// The loops within one outer point, or one strip of them.
class inner_loops {
public:
    explicit inner_loops(frame& f, std::optional<unit_range> strip = {}) : f_(f), strip_(std::move(strip)) {}

    /// This thread's share of the inner variables, for a body that computes `needed`. With `in_step`, all of
    /// a team make equally many trips.
    void for_each_trip(const value_list& needed, const action& body, const block_runner& run_block,
                       bool in_step = false) const;
    /// Whether the source may rely on a thread's trips being too few for a sum to need compensating.
    [[nodiscard]] bool fit_one_block() const;
    /// Runs `body` for each unit of the strip, if there is one.
    void for_strip(const action& body) const;
    /// The length of the arrays that hold a value for each unit of the strip; 0 if there is none.
    [[nodiscard]] std::int64_t slots() const { return strip_ ? f_.s.find<step::tile>()->capacity : 0; }

    bool backwards = false;

private:
    [[nodiscard]] unit_range share(bool in_step) const;

    frame& f_;
    std::optional<unit_range> strip_;
};

} // namespace fusel::detail::nest
