#include "oracle.hpp"

#include <array>
#include <cmath>

namespace oracle {
namespace {

/// One block of Philox4x32-10 (Salmon et al., SC11).
std::array<std::uint32_t, 4> philox(std::uint64_t counter, std::uint64_t seed) {
    const auto low = [](std::uint64_t word) { return static_cast<std::uint32_t>(word); };
    const auto high = [](std::uint64_t word) { return static_cast<std::uint32_t>(word >> 32); };
    std::array<std::uint32_t, 4> x{low(counter), high(counter), 0, 0};
    for (std::uint32_t pass = 0; pass < 10; ++pass) {
        const std::uint64_t first = std::uint64_t{0xd2511f53} * x[0];
        const std::uint64_t second = std::uint64_t{0xcd9e8d57} * x[2];
        x = {high(second) ^ x[1] ^ (low(seed) + pass * 0x9e3779b9), low(second),
             high(first) ^ x[3] ^ (high(seed) + pass * 0xbb67ae85), low(first)};
    }
    return x;
}

} // namespace

array index_along(const dims& shape, std::size_t axis, dtype type) {
    return tabulate(type, shape, [&](const dims& i) { return cast(exactly(dtype::i64, i[axis]), type); });
}

array sequence(const dims& shape, real start, real step, dtype type) {
    real position = 0;
    return tabulate(type, shape, [&](const dims&) { return exactly(type, start + step * position++); });
}

array random_uniform(const dims& shape, std::uint64_t seed, dtype type) {
    const int digits = limits_of(type).digits;
    const auto word = [&](std::uint64_t i) -> std::uint64_t { return philox(i / 4, seed)[i % 4]; };
    std::uint64_t position = 0;
    return tabulate(type, shape, [&](const dims&) {
        const std::uint64_t i = position++;
        const std::uint64_t bits = type == dtype::f32 ? word(i) << 32 : word(2 * i + 1) << 32 | word(2 * i);
        return exactly(type, std::ldexp(static_cast<real>(bits >> (64 - digits)), -digits));
    });
}

array random_between(const dims& shape, std::uint64_t seed, real low, std::uint32_t count, dtype type) {
    std::uint64_t position = 0;
    return tabulate(type, shape, [&](const dims&) {
        std::uint64_t carry = 0;
        for (const std::uint64_t word : philox(position++, seed))
            carry = (word * count + carry) >> 32;
        return exactly(type, low + carry);
    });
}

} // namespace oracle
