// Random arrays, from the 64-bit words of a Philox stream.
#include "front/syntax.hpp"
#include "ir/scalars.hpp"

namespace fusel::detail {
namespace {

term word_of(std::uint64_t value) {
    return make_constant(value);
}

term positions_in(const dims& shape) {
    const std::int64_t count = element_count(shape);
    return reshape(cast(make_iota(count, 0, 1, index_type(count)), dtype::u64), shape);
}

/// Word `which` of the two in the block of each position.
term block_word(const term& positions, const term& seed, int which) {
    return apply(op::philox, positions + positions + word_of(which), seed);
}

void require_real_arithmetic(dtype type, const char* caller) {
    if (type != dtype::f32 && type != dtype::f64)
        fail<error>("{}: gives float32 or float64, not {}", caller, name_of(type));
}

/// The top bits of a 32-bit word as a float in [0, 1), or those of a 64-bit word as a double.
term fraction_of(const term& word) {
    if (word.type() == dtype::u64)
        return cast(word >> word_of(11), dtype::f64) * make_constant(0x1p-53);
    return cast(word >> make_constant(8U), dtype::f32) * make_constant(0x1p-24F);
}

} // namespace

term random_uniform(const dims& shape, std::uint64_t seed, dtype type) {
    require_real_arithmetic(type, "uniform");
    const term i = positions_in(shape);
    if (type == dtype::f64)
        return fraction_of(apply(op::philox, i, seed));
    return fraction_of(
        cast(apply(op::philox, i >> word_of(1), seed) >> (i & word_of(1)) * word_of(32), dtype::u32));
}

// The radius takes a whole 64-bit word, which reaches 9.4 standard deviations in float too.
term random_normal(const dims& shape, std::uint64_t seed, dtype type) {
    require_real_arithmetic(type, "normal");
    const term i = positions_in(shape);
    const term key = make_argument(seed); // one node, so that the two words share their block
    const term radius = cast(block_word(i, key, 0) | word_of(1), type) * literal_of(0x1p-64, type);
    const term turn = block_word(i, key, 1);
    return apply(op::box_muller, radius, fraction_of(type == dtype::f64 ? turn : cast(turn, dtype::u32)));
}

// The count of values times a fraction of 128 bits, so no value is likelier than another by more than 2^-64.
term random_integers(const dims& shape, std::uint64_t seed, scalar low, scalar high, dtype type) {
    if (!is_integer(type) || !is_integer(low.type) || !is_integer(high.type))
        fail<error>("integers: the bounds and the element type must be integers");
    if (to_wide(low) >= to_wide(high))
        fail<error>("integers: the range from {} up to {} is empty", to_string(low), to_string(high));
    if (!try_convert(low, type) || !try_convert(from_wide(to_wide(high) - 1), type))
        fail<error>("integers: the range from {} up to {} does not fit {}", to_string(low), to_string(high),
                    name_of(type));
    const term i = positions_in(shape);
    const term key = make_argument(seed);
    const term upper = block_word(i, key, 1);
    // Only all of int64 has 2^64 values, which wraps to 0 here.
    const term count = make_argument(static_cast<std::uint64_t>(to_wide(high) - to_wide(low)));
    const term below = apply(op::multiply_high, block_word(i, key, 0), count);
    const term carries = upper * count + below < below;
    const term offset = apply(op::multiply_high, upper, count) + cast(carries, dtype::u64);
    return cast(select(count == word_of(0), upper, offset) + static_cast<std::uint64_t>(to_wide(low)), type);
}

} // namespace fusel::detail
