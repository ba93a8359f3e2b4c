// Large random statements, for finding those that Fusel plans badly.
#pragma once

#include <fusel/fusel.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace bench {

/// One named value of a statement. Inputs of narrow types are converted, so that all are of one type.
struct drawn_step {
    using values = std::vector<fusel::expr<float>>;

    std::string name;
    std::string text; ///< for fusel-dump; empty for an input
    fusel::dims shape;
    /// From the values of the steps before it.
    std::function<fusel::expr<float>(const values&)> compute;
};

/// The positions of the steps that get an `eval`.
using places = std::vector<std::size_t>;

struct drawn_statement {
    /// How the last step is written.
    enum class ending : std::uint8_t { floats, halves, bytes, with_sum };

    /// On the current device, over arrays of about `elements`.
    drawn_statement(std::uint64_t seed, double elements);

    /// Enqueues the statement, and gives its results.
    [[nodiscard]] drawn_step::values run(const places& stored) const;
    /// Up to `count` random sets, of which no two share a place.
    [[nodiscard]] std::vector<places> sets_of_places(std::size_t count) const;
    /// The arguments with which fusel-dump shows the statement, quoted for a shell.
    [[nodiscard]] std::string text() const;

    std::vector<drawn_step> steps;
    std::vector<std::string> definitions; ///< of the inputs, for fusel-dump
    places shuffled_places;
    ending end = ending::floats;
    double bytes = 0;      ///< of each input and result, once
    double operations = 0; ///< in multiply-adds, if no value is computed twice
};

} // namespace bench
