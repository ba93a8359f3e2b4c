// The loop IR: what one work-item of a kernel does, as structured statements. Every decision has been made by
// now, and nothing is spelled for a driver yet.
#pragma once

#include "loops/expression.hpp"

#include <optional>
#include <string>
#include <vector>

namespace fusel::detail {

struct kernel_argument {
    enum class source : std::uint8_t {
        buffer, ///< `value` numbers the statement's buffers, then its temporaries
        scalar, ///< `value` is a slot of the bindings
        number, ///< `value` itself
        fault,  ///< the device's record of a bad index
        count,  ///< the device's count of the groups that have finished, which is 0 between launches
    };
    source from;
    int bytes;
    std::int64_t value;
    /// A number may be an offset into a buffer that moves from run to run.
    std::optional<std::int64_t> moves_with{};

    friend bool operator==(const kernel_argument&, const kernel_argument&) = default;
};

namespace loops {

struct statement;
using block = std::vector<statement>;

/// How far a loop is unrolled: a count of trips, or one of these.
inline constexpr int as_driver_likes = 0;
inline constexpr int wholly = -1;

struct statement {
    enum class kind : std::uint8_t {
        define,   ///< (symbol, value): a named value or a variable
        allocate, ///< (array)
        assign,   ///< (variable or element, value)
        run,      ///< (builtin)
        loop,     ///< (counter, first, end, step)
        repeat,   ///< until `stop`
        branch,   ///< (condition)
        barrier,  ///< of the work-group, for its local memory
        fence,    ///< the same, and for global memory too
        stop,     ///< leaves the innermost loop
        leave,    ///< leaves the kernel
    };
    kind is;
    vals operands{};
    block body{};
    block otherwise{};
    int unroll = as_driver_likes;
};

struct parameter {
    val name;
    kernel_argument argument;
};

struct function {
    std::vector<std::string> formulas; ///< of what it computes
    int group = 1;                     ///< work-items in a work-group
    std::vector<parameter> parameters;
    block body;
    /// Large helpers are called, and not expanded at each use.
    bool outlines = false;
};

/// Visits each statement, and then those within it.
void for_each_statement(const block& statements, const std::function<void(const statement&)>& visit);

/// The bytes that an array of a group takes where several lie one after another.
inline constexpr int room_alignment = 128;
std::int64_t room_for(const val& array);

// Passes

/// Drops the values, arrays and parameters that nothing needs.
void remove_unused(function& f);
/// A driver takes more than linear time over the expanded text, so a long function calls its helpers.
void outline_helpers(function& f, int most_expansions);

/// The IR itself, for people and tests.
std::string to_string(const function& f);

} // namespace loops
} // namespace fusel::detail
