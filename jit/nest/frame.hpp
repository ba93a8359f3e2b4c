// What the parts of a nest share while it is built: the code so far, and where in it they are.
#pragma once

#include "ir/math_mode.hpp"
#include "loops/builder.hpp"
#include "nest/neighbours.hpp"
#include "nest/parameters.hpp"
#include "schedule/schedule.hpp"

namespace fusel::detail::nest {

using loops::action;
using loops::builtin;
using loops::visitor;

/// Which values of the lane variable the lanes hold. A lane past the end repeats a valid one.
struct lane_set {
    variable on = no_variable;
    int width = 1;
    int run = 1;
    vals starts{}; ///< of each run
    vals valid{};  ///< a condition for each run, unless all are valid
    val count{};   ///< of a partial unit, whose lanes start at starts[0]
    val repeats{}; ///< how many of the first lanes an earlier unit has covered
    val moved{};   ///< of a realigned unit: its aligned start, less the one that fits the row

    [[nodiscard]] bool is_full() const;
    [[nodiscard]] val index(int lane) const;
    [[nodiscard]] val validity(int lane) const;
    /// A mask of the lanes that stand for points of their own.
    [[nodiscard]] val inside() const;
};

/// What holds within the innermost loop or branch.
struct context {
    const neighbours* near = nullptr;
    variable_set bound = 0;
    lane_set lanes{};
    int op_width = 1; ///< of the placeholders
    val slot{};       ///< of this unit in its strip
    val failed{};     ///< if set, terms may use reciprocal roots, and mark here where that was wrong
    std::vector<lane_set> interleaved{}; ///< the units whose repeats share their loops
    std::size_t unit = 0;                ///< which of them `lanes` is
    vals active{}; ///< for each, the lanes that make this step of a repeat, unless all do
};

/// This thread's place in its work-group.
struct seat {
    val member = 0; ///< its number in its team
    val row = 0;    ///< its team's number in the group
    val live = 1;   ///< false in a thread that has no point, and is there only for the barriers
    val ticket{};   ///< the number of the group's tile in a chained scan
};

/// Where the threads of a group leave their records.
struct waiting_record {
    step::exchange of;
    val values;
    val starts; ///< of each thread's in the buffer; -1 if it has left none
};

class frame {
public:
    frame(kernel& k, const schedule& s, const device_profile& profile, math_mode math);

    kernel& k;
    const schedule& s;
    const device_profile& profile;
    const math_mode math;
    const step::vectorise lanes;
    const int team;
    const bool along; ///< the lanes, and so the members of a team, are on an inner variable
    const bool specialised;

    parameter_list parameters;
    const dtype index;
    loops::builder out;
    context here;
    seat thread;
    std::vector<waiting_record> records;

    // As the builder's, but `here` is restored afterwards.
    void scoped(const action& body);
    void when(const val& condition, const action& body, const action& otherwise = {});
    void loop(std::string_view stem, dtype type, const loops::range& over, const visitor& body);

    /// Also orders a team's reads of a row before its writes in place.
    void barrier();

    /// A parameter, unless it is small and the kernel is specialised.
    val size(std::string_view stem, std::int64_t n, const parameter_key& key = {});
    val extent(variable v);
    [[nodiscard]] std::int64_t units(variable v) const { return units_of(k, lanes, v); }
    /// The lesser of two indices, to end a loop with.
    [[nodiscard]] val loop_end(const val& a, const val& b) const;
    /// Of an index that is not negative.
    val divided(const val& dividend, std::int64_t divisor, const parameter_key& key);
    /// Returns `rest` modulo `radix`, and leaves the quotient in `rest`.
    val peel_digit(val& rest, std::int64_t radix, std::int64_t key);

    void bind(variable v, const val& value);
    void bind(lane_set held);
    /// Runs `body` with the lanes of each interleaved unit in turn, or just once if there are none.
    void for_interleaved(const action& body);
    /// What the builder remembers a value under, in this unit.
    [[nodiscard]] std::int64_t key_of(value_id id) const;
    /// The mask of the lanes that make this step, for values of `width`. It is unset if they all do.
    [[nodiscard]] val active(int width) const;
    void set_active(const val& mask);
    [[nodiscard]] int width_of(value_id id) const;
    [[nodiscard]] neighbours neighbours_of(const value_list& roots, std::span<const store> stores) const;

private:
    action restoring(const action& body);

    neighbours near_;
};

} // namespace fusel::detail::nest
