// A program that runs in Fusel and in the oracle side by side, while it is being written.
#pragma once

#include "compare.hpp"
#include "oracle/oracle.hpp"

#include <fusel/detail/term.hpp>

#include <deque>
#include <span>
#include <string>
#include <vector>

namespace fuzz {

using fusel::dims;
using fusel::detail::dtype;
using fusel::detail::op;

/// An expression, three ways.
struct value {
    std::string name;
    fusel::detail::term term;
    oracle::array expected;

    [[nodiscard]] dtype type() const { return expected.type; }
    [[nodiscard]] const dims& shape() const { return expected.shape; }
};

struct complex_value {
    std::string name;
    fusel::detail::term term;
    oracle::complex_array expected;

    [[nodiscard]] const dims& shape() const { return expected.re.shape; }
};

/// An array, or one part of a complex array.
struct variable {
    std::string name;
    fusel::detail::region region;
    oracle::array contents;
    bool is_part = false; ///< and so a view, which cannot take another shape
};

/// An array or a view of one.
struct place {
    explicit place(variable& whole);

    variable* owner;
    std::string name;
    fusel::detail::region region;
    oracle::array positions; ///< of its elements in the owner
};

/// A complex array or a view of one.
struct complex_place {
    std::string name;
    fusel::detail::region region;
    place re;
    place im;
};

struct output {
    place target;
    value source;
    /// Assigns to the owner as `a = e` does, not to the view.
    bool takes_shape = false;
};

struct debugging {
    bool echo = false;       ///< print each line at once, in case of a crash
    bool each_value = false; ///< check every subexpression alone, to find the first wrong one
};

class program {
public:
    program(tally& compared, debugging options) : compared_(compared), options_(options) {}

    variable& declare(oracle::array contents);
    /// Its parts become variables, which any statement may read or write.
    complex_place declare(const oracle::complex_array& contents);
    /// Names an expression, and checks its type and shape. One that `may_fault` cannot be evaluated alone.
    value record(const std::string& text, fusel::detail::term term, oracle::array expected,
                 bool may_fault = false);
    complex_value record(const std::string& text, fusel::detail::term term, oracle::complex_array expected);
    value read(const place& source);
    complex_value read(const complex_place& source);

    /// Runs one statement and checks the whole of every array that it writes.
    void run(std::vector<output> outputs, bool has_bad_index = false);
    void run(const complex_place& target, const complex_value& source);
    /// Checks that no statement wrote where it should not have.
    void check_all_variables();

    [[nodiscard]] std::deque<variable>& variables() { return variables_; }
    [[nodiscard]] const std::string& listing() const { return listing_; }
    /// The plan and the source of the listing's last line, if that has run.
    [[nodiscard]] const std::string& plan() const { return plan_; }

private:
    void list(const std::string& line);
    std::string define(const std::string& text, dtype type, const dims& shape);
    void check_alone(const std::string& name, const fusel::detail::term& term, const oracle::array& expected);
    /// `outputs` say what `statement` means.
    void run(std::span<fusel::detail::assignment> statement, const std::vector<output>& outputs,
             bool has_bad_index);

    tally& compared_;
    debugging options_;
    std::deque<variable> variables_;
    int value_count_ = 0;
    std::string listing_;
    std::string plan_;
};

} // namespace fuzz
