#include "transform/rewrites.hpp"

#include "front/syntax.hpp"

#include <array>
#include <bit>

namespace fusel::detail {

namespace {

using form = prim::accumulate::form;

term number(std::int64_t value, dtype type) {
    return make_node(prim::extent{value}, type, {});
}

/// The sum of the `totals` before each, in order, as a larger and a smaller part that hold it almost exactly.
std::vector<term> running_in_two_parts(const term& totals, std::uint8_t axes) {
    const dtype type = totals.type();
    const term larger = placeholder(0, type);
    const term addend = placeholder(1, type) + placeholder(2, type);
    const term sum = larger + addend;
    const term taken = sum - larger;
    const std::array start{literal_of(-0.0, type), literal_of(-0.0, type)};
    const std::array step{
        sum, select(apply(op::isfinite, sum), (larger - (sum - taken)) + (addend - taken), start[0])};
    return make_accumulation({.axes = axes, .is = form::exclusive_scan, .order = ordering::sequential},
                             {{&totals, 1}, start, step, step, {}});
}

// Each part must start from exactly the last result of the one before, or the sum could fall between them. A
// reduction would round a part's total in another order, so the parts' own running sums are stored instead.
split_accumulation split_running_sum(const node& scan, std::int64_t chunk) {
    prim::accumulate how = std::get<prim::accumulate>(scan.is);
    const bool exclusive = std::exchange(how.is, form::inclusive_scan) == form::exclusive_scan;
    how.chunk = chunk;
    const accumulation_inputs inputs = inputs_of(scan);
    const term within = make_accumulation(how, inputs)[0];

    const std::size_t axis = std::countr_zero(how.axes);
    const std::int64_t length = scan.shape[axis];
    const std::int64_t parts = ceil_div(length, chunk);
    const dtype index = index_type(parts * chunk);
    const auto along_axis = [&](const term& list) {
        return reshape(list, with_extent(ones_of_rank(scan.shape.size()), axis, list.shape()[0]));
    };
    const term ends =
        apply(op::minimum, make_iota(parts, 0, 1, index) * number(chunk, index) + number(chunk - 1, index),
              number(length - 1, index));
    const std::vector<term> before =
        running_in_two_parts(gather(within, along_axis(ends), axis, false), how.axes);
    const term own_part =
        along_axis(slice_along(reshape(index_along({parts, chunk}, 0, index), parts * chunk), 0, 0, length));
    const term sums =
        gather(before[0], own_part, axis, false) + (gather(before[1], own_part, axis, false) + within);
    return {{within}, {exclusive ? shift(sums, 1, static_cast<std::int64_t>(axis), inputs.start[0]) : sums}};
}

} // namespace

split_accumulation split(const node& accumulation, std::int64_t chunk) {
    const auto& whole = std::get<prim::accumulate>(accumulation.is);
    if (whole.is_scan() && is_floating_sum(accumulation))
        return split_running_sum(accumulation, chunk);
    accumulation_inputs inputs = inputs_of(accumulation);

    prim::accumulate in_parts = whole;
    in_parts.chunk = chunk;
    in_parts.is = form::reduce;
    const std::vector<term> partials = make_accumulation(in_parts, inputs);

    prim::accumulate over_parts = whole;
    over_parts.is = whole.is_scan() ? form::exclusive_scan : form::reduce;
    over_parts.reproducible = false;
    const std::vector<term> merged =
        make_accumulation(over_parts, {partials, inputs.start, inputs.merge, inputs.merge, {}});
    if (!whole.is_scan())
        return {partials, merged};
    in_parts.is = whole.is;
    inputs.carry = merged;
    return {partials, make_accumulation(in_parts, inputs)};
}

split_accumulation chain(const node& scan, std::int64_t chunk) {
    prim::accumulate how = std::get<prim::accumulate>(scan.is);
    how.chunk = chunk;
    how.chained = true;
    return {{}, make_accumulation(how, inputs_of(scan))};
}

last_writers keep_last_duplicates(const term& positions, std::size_t axis, std::int64_t extent, bool can_hash,
                                  std::int64_t few_pairs) {
    const dims& shape = positions.shape();
    const std::int64_t count = shape[axis];
    const term order = make_iota(count, axis, shape.size(), index_type(count));
    const term nobody = literal_of(-1, order.type());
    const term skip = literal_of(-1, positions.type());

    // A short list compares all pairs, inside the kernel that writes.
    if (shape.size() < max_rank && (count <= 32 || element_count(shape) <= few_pairs / count)) {
        const auto mine = [&](const term& t) { return reshape(t, spliced(t.shape(), axis + 1, 0, 1)); };
        const auto others = [&](const term& t) { return reshape(t, spliced(t.shape(), axis, 0, 1)); };
        const term overwritten = (mine(positions) == others(positions)) & (mine(order) < others(order));
        return {{}, select(reduce(reduction::any, overwritten, {dims(axis + 1)}), skip, positions)};
    }

    // A long one elects the last writer of each slot with an atomic maximum. A sparse one hashes its
    // positions to slots, so that the cost follows the list and not the target.
    last_writers result;
    term slots = positions;
    if (can_hash && shape.size() == 1 && extent > 16 * count) {
        extent = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * count)));
        result.table = full(extent, literal_of(-1, dtype::i64), dtype::i64);
        slots = make_node(prim::claim{}, index_type(extent), shape, {result.table, positions});
    }
    const dims ballot = with_extent(shape, axis, extent);
    const term last =
        make_node(prim::scatter{static_cast<std::int8_t>(axis), update::max, true, false}, order.type(),
                  ballot, {full(ballot, nobody, order.type()), slots, broadcast_to(order, shape, "put")});
    result.positions = select(gather(last, slots, axis, true) == order, positions, skip);
    return result;
}

} // namespace fusel::detail
