// A whole program as data, so that it can be run several ways, printed and shrunk.
#pragma once

#include "formula.hpp"

#include <memory>
#include <set>

namespace fuzz::whole {

/// How many source lines there are for statements to claim. Line 0 serves all that check no index.
inline constexpr int line_count = 8;

enum class action : std::uint8_t {
    assign,     ///< `values` to `places`, in one statement
    upload,     ///< `contents` to the place
    swap,       ///< the two places
    move,       ///< the second place into the first
    keep_view,  ///< the first place becomes a view of the second
    destroy,    ///< the place
    read,       ///< the value, on the host
    flush,      ///<
    sync,       ///<
    repeat,     ///< `body`, `count` times
    when,       ///< `body`, if `count` is 0
    on_worker,  ///< `body` on a second thread that lives on, and `meanwhile` on this one
    on_newcomer ///< likewise, on a thread that then ends
};

struct step {
    action does;
    std::vector<place> places{};
    std::vector<formula> values{};
    number count{};
    std::vector<step> body{};
    std::vector<step> meanwhile{};
    std::shared_ptr<const oracle::array> contents{};
    int line = 0;
};
using block = std::vector<step>;

struct declaration {
    dtype type;
    bool is_view = false;
};

/// Every array starts empty.
struct script {
    std::vector<declaration> variables;
    block steps;

    /// Whether assigning to `target` is `a = e`, which may change its shape.
    [[nodiscard]] bool is_array(const place& target) const {
        return target.lenses.empty() && !variables[target.variable].is_view;
    }
};

/// The first line of a step's text. `depth` is the number of loops around it.
std::string headline(const step& s, std::size_t depth);
/// As C++, more or less.
std::string listing(const script& program);

/// What a read or a sync gave in Fusel.
struct observation {
    std::optional<int> bad_line; ///< that of the index_error, after which the read was tried again
    oracle::array contents;
};

/// What it should give.
struct prediction {
    std::string where;
    oracle::array contents;
    /// No order of a sum has mattered so far, so every way to run the program must give the same bits.
    bool repeats = true;
    std::set<int> own_bad_lines;   ///< if there are any, it must throw
    std::set<int> other_bad_lines; ///< those of other threads, which it may be told of
};

// Both list what a second thread sees before what the first sees meanwhile.

/// Throws `unfit`.
std::vector<prediction> run_in_oracle(const script& program);
std::vector<observation> run_in_fusel(const script& program, bool deferring);

} // namespace fuzz::whole
