#include "shapes.hpp"

#include "oracle/array.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

namespace fuzz {
namespace {

constexpr std::array<std::int64_t, 35> extents{
    1,   2,   3,   4,   5,   7,   8,    12,   13,   16,   17,   31,   32,   33,    48,    64,    65,   100,
    127, 128, 256, 257, 509, 512, 1024, 1025, 2053, 3072, 4096, 4099, 8192, 16385, 32771, 49152, 65536};

std::vector<std::int64_t> prime_factors(std::int64_t number) {
    std::vector<std::int64_t> factors;
    for (std::int64_t factor = 2; number > 1; ++factor)
        for (; number % factor == 0; number /= factor)
            factors.push_back(factor);
    return factors;
}

} // namespace

std::int64_t sizer::room(const dims& shape) const {
    std::int64_t factor = limit;
    for (const std::int64_t n : shape)
        factor /= std::max<std::int64_t>(n, 1);
    return std::max<std::int64_t>(factor, 1);
}

std::int64_t sizer::extent(dice& d, std::int64_t most, int percent_long) const {
    const auto fitting = std::max<std::size_t>(std::ranges::upper_bound(extents, most) - extents.begin(), 1);
    const std::size_t choices = d.chance(percent_long) ? std::min<std::size_t>(fitting, 4) : fitting;
    const std::int64_t chosen = extents[fitting - 1 - d.below(choices)];
    return chosen > 32 ? chosen + stretch : chosen;
}

dims sizer::shape(dice& d, std::size_t rank, std::int64_t most) const {
    dims result;
    const bool even = d.chance(45); // tiles and stencils need several long axes
    for (std::size_t left = rank; left > 0; --left) {
        // Leaving a factor for each axis to come keeps high ranks from being mostly ones.
        const std::size_t spared =
            even ? std::bit_width(static_cast<std::uint64_t>(most)) * (left - 1) / left : 3 * (left - 1) / 2;
        const std::int64_t n =
            extent(d, std::max(most >> spared, std::min<std::int64_t>(most, 3)), even ? 100 : 50);
        result.push_back(d.chance(1) ? 0 : n);
        most /= n;
    }
    return d.shuffled(result);
}

dims sizer::shape(dice& d, std::int64_t most) const {
    const auto rank =
        d.chance(85) ? d.pick<std::size_t>({0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4}) : 4 + d.below(max_rank - 3);
    return shape(d, rank, most);
}

dims sizer::block(dice& d, std::size_t rank) const {
    dims result;
    for (std::size_t left = rank; left > 0; --left) {
        const std::int64_t most = room(result);
        const std::size_t spared = (std::bit_width(static_cast<std::uint64_t>(most)) - 1) * (left - 1) / left;
        result.push_back(extent(d, most >> spared, 100));
    }
    return d.shuffled(result);
}

dims regrouped(dice& d, const dims& shape) {
    const std::int64_t size = oracle::size_of(shape);
    if (shape.size() > 1 && d.chance(30)) {
        const std::size_t axis = d.below(shape.size() - 1);
        return oracle::spliced(shape, axis, 2, shape[axis] * shape[axis + 1]);
    }
    if (!shape.empty() && shape.size() < max_rank && size > 1 && d.chance(40)) {
        const std::size_t axis = d.below(shape.size());
        const std::int64_t part = shape[axis] == 1 ? 1 : d.shuffled(prime_factors(shape[axis]))[0];
        return oracle::spliced(shape, axis, 1, d.shuffled(dims{part, shape[axis] / part}));
    }
    dims result = std::vector<int>(1 + d.below(4), 1);
    for (const std::int64_t factor : size == 0 ? std::vector<std::int64_t>{0, 3} : prime_factors(size))
        d.pick(result) *= factor;
    return result;
}

dims thinned(dice& d, const dims& shape) {
    dims result = oracle::spliced(shape, 0, d.chance(40) ? d.below(shape.size() + 1) : 0);
    for (std::int64_t& n : result)
        n = d.chance(35) ? 1 : n;
    return result;
}

dims some_of(dice& d, const dims& axes) {
    if (axes.empty())
        return axes;
    const std::size_t count = d.chance(60) ? 1 : 1 + d.below(axes.size());
    dims chosen = oracle::spliced(d.shuffled(axes), 0, axes.size() - count);
    std::ranges::sort(chosen);
    return chosen;
}

std::int64_t spelled(dice& d, std::size_t axis, std::size_t rank) {
    return static_cast<std::int64_t>(axis) - (d.chance(30) ? static_cast<std::int64_t>(rank) : 0);
}

std::optional<std::int64_t> spelled(dice& d, std::optional<std::size_t> axis, std::size_t rank) {
    return axis ? std::optional(spelled(d, *axis, rank)) : std::nullopt;
}

dims spelled_all(dice& d, dims axes, std::size_t rank) {
    for (std::int64_t& axis : axes)
        axis = spelled(d, static_cast<std::size_t>(axis), rank);
    return axes;
}

} // namespace fuzz
