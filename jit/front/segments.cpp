// Segmented reduction. Each segment reduces its own values, but takes any whole block of them from a list of
// totals, and so on up. Short segments then read their values once, and no long one is left to a single
// thread.
#include "front/complex.hpp"
#include "front/derivatives.hpp"
#include "front/syntax.hpp"
#include "ir/conditions.hpp"
#include "ir/parts.hpp"
#include "ir/scalars.hpp"

#include <fusel/segments.hpp>

#include <algorithm>
#include <array>
#include <bit>

namespace fusel::detail {
namespace {

constexpr int block_bits = 8;
constexpr std::int64_t block = 1 << block_bits;

// Values are tables here, with a row for each entry.

/// Of `elements` (results, entries, columns), reduces the first of the entries: as many as `counts` says.
term reduce_first(op combine, const term& elements, const term& counts, std::int64_t usual) {
    const dims& shape = elements.shape();
    const prim::accumulate how{.builtin = combine,
                               .elements = 2,
                               .axes = 2,
                               .usual_count =
                                   static_cast<std::uint8_t>(std::clamp<std::int64_t>(usual, 1, 255))};
    return reshape(make_node(how, elements.type(), with_extent(shape, 1, 1),
                             {elements, broadcast_to(reshape(counts, {shape[0], 1, 1}), shape, "segments")}),
                   {shape[0], shape[2]});
}

/// Reduces the entries from each of `firsts` up to its end, but for `gap` of them from `gap_start` on.
term reduce_ranges(op combine, const term& values, const term& firsts, const term& ends,
                   const term& gap_start, const term& gap, std::int64_t usual) {
    const auto for_each = [](const term& list) { return reshape(list, {list.shape()[0], 1, 1}); };
    const dtype index = firsts.type();
    const term plain = for_each(firsts) + make_iota(2 * block, 1, 3, index);
    const term position = select(plain < for_each(gap_start), plain, plain + for_each(gap));
    const term entries = gather(reshape(values, spliced(values.shape(), 0, 0, 1)),
                                apply(op::minimum, position, values.shape()[0] - 1), 1, false);
    return reduce_first(combine, entries, ends - firsts - gap, usual);
}

/// For each of `values`, the place of the first of `sorted` that is greater, or else the last place. It is a
/// loop, so that the graph is as small for any length.
term first_above(const term& sorted, const term& values) {
    const std::int64_t last = sorted.shape()[0] - 1;
    const dtype index = index_type(last + 1);
    const dims shape{values.shape()[0], std::bit_width(static_cast<std::uint64_t>(last))};
    const term one = literal_of(1, index);
    const term halves = ((cast(term(last), index) >> make_iota(shape[1], 1, 2, index)) + one) >> one;
    const std::array elements{broadcast_to(halves, shape, "segments"),
                              broadcast_to(reshape(values, {shape[0], 1}), shape, "segments")};
    const std::array start{literal_of(0, index)};
    const term low = placeholder(0, index);
    const term middle = low + placeholder(1, index);
    const term found = reshape(gather(sorted, reshape(middle, 1), 0, false), {});
    const std::array step{select(placeholder(2, values.type()) >= found, middle, low)};
    const term lows =
        make_accumulation({.axes = 2, .order = ordering::sequential}, {elements, start, step, step, {}})[0];
    return apply(op::minimum, reshape(lows, shape[0]) + one, last);
}

/// The total of each whole block. Given the `offsets`, only of those that lie within one segment.
term block_totals(op combine, const term& values, const term* offsets) {
    const dims shape{values.shape()[0] / block, block, values.shape()[1]};
    if (offsets == nullptr)
        return reshape(make_node(prim::accumulate{.builtin = combine, .axes = 2}, values.type(),
                                 with_extent(shape, 1, 1),
                                 {reshape(slice_along(values, 0, 0, shape[0] * block), shape)}),
                       {shape[0], shape[2]});
    const dtype index = index_type(values.shape()[0]);
    const term size = literal_of(block, index);
    const term starts = make_iota(shape[0], 0, 1, index) * size;
    const term next = first_above(*offsets, starts);
    const term is_within = gather(*offsets, next, 0, false) >= starts + size;
    const term entries = gather(reshape(values, spliced(values.shape(), 0, 0, 1)),
                                reshape(starts, {shape[0], 1, 1}) + make_iota(block, 1, 3, index), 1, false);
    return reduce_first(combine, entries, select(is_within, size, literal_of(0, index)), 1);
}

/// `offsets`, if given, are those of the segments.
term segment_totals(op combine, const term& values, const term& firsts, const term& ends,
                    const term* offsets) {
    const dtype index = firsts.type();
    const std::int64_t length = values.shape()[0];
    const std::int64_t usual = ceil_div(length, firsts.shape()[0]);
    if (length <= 2 * block)
        return reduce_ranges(combine, values, firsts, ends, ends,
                             full(ends.shape(), literal_of(0, index), index), usual);
    const term bits = literal_of(block_bits, index);
    const term size = literal_of(block, index);
    const term first_block = (firsts + literal_of(block - 1, index)) >> bits;
    const term end_block = apply(op::maximum, ends >> bits, first_block);
    const term totals = block_totals(combine, values, 2 * usual < block ? offsets : nullptr);
    return apply(combine,
                 reduce_ranges(combine, values, firsts, ends, first_block * size,
                               (end_block - first_block) * size, usual),
                 segment_totals(combine, totals, first_block, end_block, nullptr));
}

term totals_by_offsets(op combine, const term& values, const term& offsets) {
    const std::int64_t length = values.shape()[0];
    const std::int64_t count = offsets.shape()[0] - 1;
    term nothing = full(with_extent(values.shape(), 0, count),
                        make_constant(identity_of(combine, values.type())), values.type());
    if (element_count(nothing.shape()) == 0)
        return nothing;

    const term starts = slice_along(offsets, 0, 0, count);
    const term ends = slice_along(offsets, 0, 1, count + 1);
    const term valid = (starts >= literal_of(0, starts.type())) & (ends >= starts) & (length >= ends);
    const term filled = checked(valid, condition::rising_offsets) & (starts < ends);
    if (length == 0)
        return select(reshape(filled, with_extent(ones_of_rank(values.shape().size()), 0, count)), nothing,
                      nothing);

    const dtype index = index_type(length);
    const auto if_filled = [&](const term& place) {
        return select(filled, cast(place, index), literal_of(0, index));
    };
    const term table = reshape(values, {length, element_count(values.shape()) / length});
    return reshape(segment_totals(combine, table, if_filled(starts), if_filled(ends), &offsets),
                   nothing.shape());
}

// Gradients. The primitives' own rules would scatter to every place that a segment might have.

/// For each of `length` entries, the row of its segment, or zeros if it is in none.
term looked_up(const term& rows, const term& offsets, std::int64_t length) {
    const dtype index = index_type(offsets.shape()[0] + 1);
    const term marks = scatter(update::add, full(length + 1, literal_of(0, index), index), offsets,
                               literal_of(1, index), {.axis = {}, .mode = index_mode::clip});
    const std::array steps{slice_along(marks, 0, 0, length)};
    const term passed =
        make_accumulation({.builtin = op::add, .axes = 1, .is = prim::accumulate::form::inclusive_scan},
                          {steps, {}, {}, {}, {}})[0];
    std::vector<pad_width> widths(rows.shape().size(), {0, 0});
    widths[0] = {1, 1};
    return take(pad(rows, widths, 0), passed, {.axis = 0, .mode = index_mode::clip});
}

/// The same, as the transpose of a sum.
term spread_over_segments(const term& rows, const term& offsets, std::int64_t length) {
    return with_rule(
        std::array{rows, offsets},
        [&](auto given) { return std::vector{looked_up(given[0], given[1], length)}; },
        [](auto g, auto, auto given) {
            return std::vector<term>{reduce_segments(op::add, g[0], given[1], "grad"), 0};
        })[0];
}

/// All that tie for an extreme share its cotangent.
term pull_segments(op combine, const term& g, const term& totals, const term& values, const term& offsets) {
    const std::int64_t length = values.shape()[0];
    if (combine == op::add)
        return spread_over_segments(g, offsets, length);
    const term wins = values == looked_up(totals, offsets, length);
    const term ties = totals_by_offsets(op::add, cast(wins, index_type(length)), offsets);
    const term each = g / cast(apply(op::maximum, ties, 1), g.type());
    return select(wins, spread_over_segments(each, offsets, length), literal_of(0, g.type()));
}

} // namespace

term reduce_segments(op combine, const term& values, const term& offsets, const char* caller) {
    if (combine != op::add)
        require_order(values, caller);
    if (is_complex(values.type()))
        return for_both_parts(
            [&](part which) { return reduce_segments(combine, part_of(values, which), offsets, caller); });
    if (values.type() == dtype::f16)
        return cast(reduce_segments(combine, cast(values, dtype::f32), offsets, caller), dtype::f16);
    if (values.shape().empty())
        fail<shape_error>("{}: the values have no axis", caller);
    if (offsets.shape().size() != 1 || offsets.shape()[0] == 0)
        fail<shape_error>(
            "{}: the offsets must list each segment's start and the last one's end, but have shape {}",
            caller, offsets.shape());
    if (!is_integer(offsets.type()))
        fail<error>("{}: the offsets must be integers, not {}", caller, name_of(offsets.type()));
    const auto reduced = [combine](std::span<const term> given) {
        return std::vector{totals_by_offsets(combine, given[0], given[1])};
    };
    const std::array operands{values, offsets};
    if (!is_floating(values.type()) || element_count(values.shape()) == 0 || offsets.shape()[0] == 1)
        return reduced(operands)[0];
    return with_rule(operands, reduced, [combine](auto g, auto totals, auto given) {
        return std::vector<term>{pull_segments(combine, g[0], totals[0], given[0], given[1]), 0};
    })[0];
}

term csr_matvec(const term& data, const term& indices, const term& offsets, const term& x) {
    if (data.shape().size() != 1 || indices.shape() != data.shape() || x.shape().size() != 1)
        fail<shape_error>("csr_matvec: data {} and indices {} must be lists of one length, and x {} a vector",
                          data.shape(), indices.shape(), x.shape());
    if (!is_integer(indices.type()))
        fail<error>("csr_matvec: indices must be integers, not {}", name_of(indices.type()));
    const std::int64_t width = x.shape()[0];
    const prim::bound within{
        .extent = width, .mode = index_mode::raise, .reports = true, .counts_from_end = false};
    const term entries =
        width == 0 || indices.shape()[0] == 0
            ? take(x, indices, {})
            : gather(x, make_node(within, index_type(width), indices.shape(), {indices}), 0, true);
    return reduce_segments(op::add, data * entries, offsets, "csr_matvec");
}

} // namespace fusel::detail
