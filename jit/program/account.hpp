// Which statements became which plan, and why. `fusel::dump()`, FUSEL_DUMP and fusel-dump all show this.
#pragma once

#include "program/sequencer.hpp"

namespace fusel::detail {

struct source_line {
    std::string_view file;
    std::size_t line = 0; ///< 0 if it is not known
    std::size_t column = 0;

    friend auto operator<=>(const source_line&, const source_line&) = default;
};

/// What the user calls the statements of a recording, and their buffers. Both go by the statement's number.
struct statement_labels {
    std::function<source_line(std::size_t)> line_of;
    std::function<std::string(std::size_t, std::size_t buffer)> name_of{};
};

/// Consecutive statements that run as one plan.
struct passage {
    struct dropped_store {
        source_line at;
        std::string array;
        std::size_t count;  ///< in one run
        std::size_t out_of; ///< how often the statement comes in one run

        friend bool operator==(const dropped_store&, const dropped_store&) = default;
    };
    /// Other shapes or offsets take other plans.
    struct variant {
        std::shared_ptr<const planned> what;
        std::vector<std::string> buffer_names;
        std::size_t runs = 0;
    };

    std::vector<source_line> lines; ///< each once
    std::size_t statements;
    std::size_t steps; ///< of its loop, if it takes several at once; otherwise 1
    bool is_loop;      ///< its kernel has a loop over those
    std::vector<dropped_store> dropped;
    std::string cut; ///< why the next statement is not in it, if there is a reason
    std::vector<variant> variants{};

    [[nodiscard]] std::size_t runs() const;
    [[nodiscard]] const variant& commonest() const;
};

/// A loop that was found, or statements between two. One that comes again is listed once.
struct section {
    bool is_loop;
    std::size_t period;
    std::size_t steps;
    std::vector<source_line> lines{}; ///< in order of the source
    std::vector<passage> passages{};
};

class account {
public:
    /// Takes down what `steps` would run, and returns what that does.
    std::size_t add(const recording& all, const std::vector<bool>& outlives, bool is_cut_short,
                    sequencer& steps, const statement_labels& labels);

    /// The sum of `of_plan` over every run.
    [[nodiscard]] double total(const std::function<double(const planned&)>& of_plan) const;
    [[nodiscard]] std::size_t launches() const;

    std::size_t statements = 0;
    std::vector<section> sections;
    /// How often each statement was left out, since nothing reads its result.
    std::map<source_line, std::size_t> unread;

private:
    void add(section ended);

    std::unordered_map<signature, std::shared_ptr<const planned>, signature::hasher> plans_;
};

/// `1 step`, `2 steps`.
std::string counted(std::size_t count, std::string_view one, std::string_view several = {});
/// `solver.cpp:12, 14`, or `lines 12, 14` if there is no file.
std::string to_string(std::span<const source_line> lines);

// One line each.
std::string summarize_program(const account& a);
std::string summarize_section(const section& s);
std::string summarize_passage(const passage& p);
std::string summarize_dropped(const passage::dropped_store& store);
std::string summarize_cut(const passage& p);

/// One line of OpenCL C, whatever the text holds.
std::string comment(std::size_t indent, std::string text);

/// Empty if none is known.
std::string lines_of(const task& t, const recording& all);
std::string lines_of(const std::source_location& where);
/// A comment for the top of its source.
std::string heading_of(const task& t, const recording& all);
/// The same for a statement that runs at once.
std::string heading_of(const std::source_location& where);
/// Of all that would run: an outline, then the commonest plan of each passage with its source.
std::string account_of(const recording& all, const std::vector<bool>& outlives, sequencer& steps);

} // namespace fusel::detail
