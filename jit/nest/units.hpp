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
    bool is_short = false; ///< its trips are few, and known to the source
};

/// `after_block`, if given, runs after every few trips.
void for_units(frame& f, const unit_range& range, const action& body, const action& after_block = {});

/// Runs `body` with the lanes of `unit`, which may be the partial one.
void with_unit(frame& f, const val& unit, const action& body);
/// Binds the lanes of a unit that is whole, or that is checked.
void bind_unit(frame& f, const val& unit);

/// The loops within one outer point, or one strip of them.
class inner_loops {
public:
    explicit inner_loops(frame& f, std::optional<unit_range> strip = {}) : f_(f), strip_(std::move(strip)) {}

    /// This thread's share of the inner variables. With `in_step`, all of a team make equally many trips.
    void for_each_trip(const action& body, const action& after_block = {}, bool in_step = false) const;
    /// Runs `body` for each unit of the strip, if there is one.
    void for_strip(const action& body) const;
    /// The length of the arrays that hold a value for each unit of the strip; 0 if there is none.
    [[nodiscard]] std::int64_t slots() const { return strip_ ? f_.s.find<step::tile>()->capacity : 0; }

private:
    [[nodiscard]] unit_range share(bool in_step) const;

    frame& f_;
    std::optional<unit_range> strip_;
};

} // namespace fusel::detail::nest
