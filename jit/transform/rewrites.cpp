#include "transform/rewrites.hpp"

#include "front/syntax.hpp"
#include "ir/scalars.hpp"

#include <fusel/sorting.hpp>

#include <array>
#include <bit>

namespace fusel::detail {

namespace {

using form = prim::accumulate::form;

term number(std::int64_t value, dtype type) {
    return make_node(prim::extent{value}, type, {});
}

/// The sum of the `totals` before each, in order, as a larger and a smaller part that hold it almost exactly.
/// It starts anew after every `chunk` of them, unless that is 0.
std::vector<term> running_in_two_parts(const term& totals, std::uint8_t axes, std::int64_t chunk) {
    const dtype type = totals.type();
    const term larger = placeholder(0, type);
    const term addend = placeholder(1, type) + placeholder(2, type);
    const term sum = larger + addend;
    const term taken = sum - larger;
    const std::array start{literal_of(-0.0, type), literal_of(-0.0, type)};
    const std::array step{
        sum, select(apply(op::isfinite, sum), (larger - (sum - taken)) + (addend - taken), start[0])};
    return make_accumulation(
        {.chunk = chunk, .axes = axes, .is = form::exclusive_scan, .order = ordering::sequential},
        {{&totals, 1}, start, step, step, {}});
}

// Each part must start from exactly the last result of the one before, or the sum could fall between them. A
// reduction would round a part's total in another order, so the parts' own running sums are stored instead.
// The parts of parts, level by level, follow the same rule.
split_accumulation split_running_sum(const node& scan, std::int64_t chunk) {
    constexpr std::int64_t in_one_thread = 128;
    prim::accumulate how = std::get<prim::accumulate>(scan.is);
    const bool exclusive = std::exchange(how.is, form::inclusive_scan) == form::exclusive_scan;
    how.chunk = chunk;
    const accumulation_inputs inputs = inputs_of(scan);
    const term within = make_accumulation(how, inputs)[0];

    const std::size_t axis = std::countr_zero(how.axes);
    const std::int64_t length = scan.shape[axis];
    const dtype index = index_type(2 * length);
    const auto read = [&](const term& from, const term& list) {
        return gather(from,
                      reshape(list, with_extent(ones_of_rank(scan.shape.size()), axis, list.shape()[0])),
                      axis, false);
    };
    const auto part_of_each = [&](std::int64_t count, std::int64_t size) {
        const std::int64_t parts = ceil_div(count, size);
        return slice_along(reshape(index_along({parts, size}, 0, index), parts * size), 0, 0, count);
    };
    const auto last_of_each = [&](const term& running, std::int64_t size) {
        const std::int64_t count = running.shape()[axis];
        return read(running, apply(op::minimum,
                                   make_iota(ceil_div(count, size), 0, 1, index) * number(size, index) +
                                       number(size - 1, index),
                                   number(count - 1, index)));
    };
    term sums = within;
    term totals = last_of_each(within, chunk);
    for (std::int64_t span = chunk;; span *= in_one_thread) {
        const bool is_top = totals.shape()[axis] <= 2 * in_one_thread;
        const std::vector<term> before = running_in_two_parts(totals, how.axes, is_top ? 0 : in_one_thread);
        const term own = part_of_each(length, span);
        sums = read(before[0], own) + (read(before[1], own) + sums);
        if (is_top)
            break;
        totals = last_of_each(before[0] + (before[1] + totals), in_one_thread);
    }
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

sorted_updates::sorted_updates(const term& positions, std::size_t axis)
    : axis_(axis), order_(argsort(positions, static_cast<std::int64_t>(axis))),
      sorted_(gather(positions, order_, axis, false)) {}

term sorted_updates::equals_neighbour(std::int64_t by) const {
    return sorted_ == shift(sorted_, by, static_cast<std::int64_t>(axis_), literal_of(-1, sorted_.type()));
}

term sorted_updates::unique_positions() const {
    return select(equals_neighbour(-1), literal_of(-1, sorted_.type()), sorted_);
}

term sorted_updates::totals(const term& values, op combine) const {
    const dtype type = values.type();
    const term listed =
        broadcast_to(values, with_extent(values.shape(), axis_, order_.shape()[axis_]), "scatter");
    const term in_order = gather(listed, order_, axis_, false);
    const std::array elements{in_order, broadcast_to(!equals_neighbour(1), in_order.shape(), "scatter")};
    const std::array start{make_constant(identity_of(combine, type)), make_constant(false)};
    const term later = placeholder(2, type);
    const term starts_anew = placeholder(3, dtype::b8);
    const std::array step{select(starts_anew, later, apply(combine, placeholder(0, type), later)),
                          placeholder(1, dtype::b8) | starts_anew};
    return make_accumulation({.axes = static_cast<std::uint8_t>(1 << axis_),
                              .is = form::inclusive_scan,
                              .order = ordering::associative},
                             {elements, start, step, step, {}})[0];
}

} // namespace fusel::detail
