#include "front/selection.hpp"

#include "front/masks.hpp"
#include "front/syntax.hpp"
#include "ir/scalars.hpp"

#include <fusel/sorting.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace fusel::detail {
namespace {

/// How far each bound lies from the wanted rank, in the greatest standard deviation that a rank in the sample
/// has. Fewer than one row in a million has the rank outside.
constexpr double bracket_deviations = 5;

} // namespace

// This size balances the sort of the sample against that of what the bounds enclose.
term sorted_sample(const term& row) {
    const std::int64_t length = row.shape()[0];
    const auto size = std::bit_floor(static_cast<std::uint64_t>(std::pow(length, 2.0 / 3)));
    const term places = random_integers(size, 0, 0, length, index_type(length));
    return evaluate(sort(gather(row, places, 0, false), 0));
}

bracket::bracket(const term& row, const term& sample, double fraction, const char* caller) {
    const dtype type = row.type();
    const auto size = static_cast<double>(sample.shape()[0]);
    const double margin = bracket_deviations * std::sqrt(size) / 2;

    const term sampled = reduce(reduction::sum, !apply(op::isnan, sample), {.axes = {}, .keep = true});
    const term middle = cast(sampled, dtype::f32) * fraction;
    const term places = cast(concatenate(std::array{middle - margin, middle + margin}, 0), sampled.type());
    const auto beyond = [&](op extreme) { return make_constant(identity_of(extreme, type)); };
    const term within = take(sample, places, {.axis = {}, .mode = index_mode::clip});
    const term bounds = evaluate(
        select(places < 0, beyond(op::maximum), select(places < sampled, within, beyond(op::minimum))));
    low_ = slice_along(bounds, 0, 0, 1);
    const term high = slice_along(bounds, 0, 1, 2);

    // One pass makes all the counts, and a second packs what lies between the bounds.
    std::array counted{row < low_, low_ >= row, row < high, high >= row, !apply(op::isnan, row)};
    std::ranges::transform(counted, counted.begin(), counts_in_chunks);
    const term counts = evaluate(stack(counted, 0));
    const term between = apply(op::maximum, reshape(diff(slice_along(counts, 0, 1, 3), 1, 0), -1), 0);
    // The room is fixed, so that no plan depends on the data.
    const auto room = static_cast<std::int64_t>(2.5 * margin / size * static_cast<double>(row.shape()[0]));
    inner_ =
        evaluate(sort(compress_into(full(room, high, type), row, (low_ < row) & (row < high), between), 0));
    download(reduce(reduction::sum, counts, {dims(1)}), counts_.data(), counts_.size(), caller);
}

std::optional<term> bracket::at(std::int64_t rank) const {
    const auto [below_low, up_to_low, below_high, up_to_high, all] = counts_;
    if (rank < below_low || rank >= up_to_high || below_high - up_to_low >= inner_.shape()[0])
        return std::nullopt;
    return select(rank < up_to_low, low_,
                  take(inner_, rank - up_to_low, {.axis = {}, .mode = index_mode::clip}));
}

} // namespace fusel::detail
