// Random element types and contents.
#pragma once

#include "dice.hpp"
#include "oracle/array.hpp"

#include <cstdint>

namespace fuzz {

oracle::dtype random_type(dice& d);
/// Mostly float or double.
oracle::dtype usual_type(dice& d);
oracle::dtype random_integer_type(dice& d);
oracle::dtype random_floating_type(dice& d);

enum class flavour : std::uint8_t {
    small,   ///< a few whole numbers, so that ties are common and floating sums exact
    varied,  ///< hundreds of values that still add exactly
    precise, ///< every bit is random
    hostile, ///< ordinary values mixed with limits, NaN, infinities and zeros of both signs
};

flavour random_flavour(dice& d);
oracle::cell random_cell(dice& d, oracle::dtype type, flavour kind);
oracle::array random_array(dice& d, oracle::dtype type, const fusel::dims& shape, flavour kind);
/// From the part of [low, high] that the type holds.
oracle::array random_integers(dice& d, oracle::dtype type, const fusel::dims& shape, std::int64_t low,
                              std::int64_t high);

} // namespace fuzz
