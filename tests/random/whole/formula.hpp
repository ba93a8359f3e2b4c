// The expressions of a whole program. Each can be printed, built in Fusel and computed by the oracle, at any
// step of the loops around it.
#pragma once

#include "oracle/oracle.hpp"

#include <fusel/detail/axis_map.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace fuzz::whole {

using fusel::dims;
using fusel::detail::dtype;
using fusel::detail::op;
using std::int64_t;

/// The program is not valid, or the oracle cannot follow it.
class unfit : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

void require(bool holds, const char* otherwise);
bool broadcasts(const dims& from, const dims& to);

/// Those of the loops around a step, from the outermost. Each counts from 0.
using counters = std::array<int64_t, 3>;
char counter_name(std::size_t loop);

/// `base + scale * (counter / divisor % modulus)`
struct number {
    number(int64_t base = 0, int64_t scale = 0, std::size_t loop = 0)
        : base(base), scale(scale), loop(loop) {}

    int64_t base;
    int64_t scale;
    std::size_t loop;
    int64_t divisor = 1;
    int64_t modulus = 0; ///< 0 for none

    int64_t operator()(const counters& at) const;
    number operator+(int64_t more) const;
    [[nodiscard]] std::string text() const;
};

struct subscript {
    enum class form : std::uint8_t { all, index, range, newaxis };
    form is = form::all;
    number start{};
    number stop{}; ///< below 0 to run back through the first element
    int64_t step = 1;
};

subscript index(number at);
subscript range(number start, number stop, int64_t step = 1);

/// One way to take a view.
struct lens {
    std::string pattern; ///< of its text, with {} for what it looks at
    std::function<fusel::detail::region(const fusel::detail::region&, const counters&)> in_fusel;
    std::function<oracle::array(const oracle::array&, const counters&)> in_oracle;
};

/// One subscript for each axis, besides the new ones.
lens subscripted(const std::vector<subscript>& subscripts);
lens transposed(const dims& order);
lens diagonal();
/// Of a whole array.
lens reshaped(const dims& shape);
/// Of a complex array, whose parts the oracle holds along one more axis.
lens part(bool imaginary);

/// A variable, or a view of one.
struct place {
    std::size_t variable = 0;
    std::vector<lens> lenses{};

    [[nodiscard]] place through(lens next) const;
    [[nodiscard]] std::string text() const;
};

/// What the oracle is told, and what it notes, as it computes a formula.
struct situation {
    counters at{};
    bool bad_index = false;
    /// A result depends on the order in which elements are combined.
    bool order_shows = false;
};

struct formula {
    using terms = std::span<const fusel::detail::term>;
    using arrays = std::span<const oracle::array>;

    std::string pattern; ///< of its text, with {} for each operand
    std::vector<formula> operands{};
    std::function<fusel::detail::term(terms, const counters&)> in_fusel{};
    std::function<oracle::array(arrays, situation&)> in_oracle{};
    /// The operands that could stand in its place, in a simpler program.
    std::vector<std::size_t> stand_ins{};
    /// If this is set, the formula just reads it.
    std::optional<place> source{};

    [[nodiscard]] std::string text() const;
};

formula load(const place& source);
formula integer(number value);
formula multiple(number count, double unit);
formula cast(const formula& a, dtype type);
formula apply(op operation, const formula& a);
formula apply(op operation, const formula& a, const formula& b);
formula select(const formula& condition, const formula& a, const formula& b);
formula roll(const formula& a, number by, int64_t axis);
formula shift(const formula& a, number by, int64_t axis);
formula concatenate(const formula& a, const formula& b);
/// Along one axis, which it keeps, or else to rank 0.
formula reduce(oracle::reduction which, const formula& a, std::optional<int64_t> axis);
formula cumsum(const formula& a, int64_t axis);
formula sort(const formula& a, int64_t axis);
/// These two index the first axis. All of their result must be used, or a bad index might be no error.
formula take(const formula& a, const formula& indices, fusel::index_mode mode);
formula scatter(oracle::update how, const formula& a, const formula& indices, const formula& values,
                fusel::index_mode mode);

inline formula operator+(const formula& a, const formula& b) {
    return apply(op::add, a, b);
}
inline formula operator-(const formula& a, const formula& b) {
    return apply(op::subtract, a, b);
}
inline formula operator*(const formula& a, const formula& b) {
    return apply(op::multiply, a, b);
}

} // namespace fuzz::whole
