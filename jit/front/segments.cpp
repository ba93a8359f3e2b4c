// Segmented reduction: a scan that starts anew at each segment, read at the segments' ends. Its work is the
// same whatever their lengths, and its order is fixed.
#include "front/complex.hpp"
#include "front/search.hpp"
#include "front/syntax.hpp"
#include "ir/conditions.hpp"
#include "ir/parts.hpp"
#include "ir/scalars.hpp"

#include <fusel/segments.hpp>

#include <array>
#include <vector>

namespace fusel::detail {
namespace {

/// The values are scanned in blocks of this many, so that one pass over them is enough.
constexpr std::int64_t segment_block = 1024;

/// Running totals, and whether each has started anew.
struct restarted {
    term totals;
    term restarts;
};

restarted scan_segments(op combine, const restarted& elements, prim::accumulate::form is,
                        std::int64_t block) {
    const dtype type = elements.totals.type();
    const dims& shape = elements.totals.shape();
    const restarted earlier{placeholder(0, type), placeholder(1, dtype::b8)};
    const restarted later{placeholder(2, type), placeholder(3, dtype::b8)};
    const std::array step{select(later.restarts, later.totals, apply(combine, earlier.totals, later.totals)),
                          earlier.restarts | later.restarts};
    const std::array start{make_constant(identity_of(combine, type)), make_constant(false)};
    std::vector<term> carry;
    if (block != 0)
        for (const term& state : start)
            carry.push_back(full(with_extent(shape, 0, ceil_div(shape[0], block)), state, state.type()));
    const std::array inputs{elements.totals, broadcast_to(elements.restarts, shape, "segments")};
    const std::vector<term> states =
        make_accumulation({.chunk = block, .axes = 1, .is = is, .order = ordering::associative},
                          {inputs, start, step, step, carry});
    return {states[0], states[1]};
}

/// A list, along the first axis of `like`.
term as_column(const term& list, const term& like) {
    return reshape(list, with_extent(ones_of_rank(like.shape().size()), 0, list.shape()[0]));
}

/// The totals from each of `firsts` to each of `lasts`. `heads` marks the firsts.
term segment_totals(op combine, const term& values, const term& heads, const term& firsts,
                    const term& lasts) {
    using form = prim::accumulate::form;
    const std::int64_t length = values.shape()[0];
    const std::int64_t block = length > segment_block ? segment_block : 0;
    const restarted within =
        scan_segments(combine, {values, as_column(heads, values)}, form::inclusive_scan, block);
    const auto read = [&](const term& from, const term& at) {
        return gather(from, as_column(at, values), 0, false);
    };
    if (block == 0)
        return read(within.totals, lasts);

    const term size = literal_of(block, lasts.type());
    const term blocks = make_iota(ceil_div(length, block), 0, 1, lasts.type());
    const term ends = apply(op::minimum, blocks * size + (block - 1), length - 1);
    const restarted carried = scan_segments(combine, {read(within.totals, ends), read(within.restarts, ends)},
                                            form::exclusive_scan, 0);
    const term tails = read(within.totals, lasts);
    return select(as_column(firsts >= lasts / size * size, values), tails,
                  apply(combine, read(carried.totals, lasts / size), tails));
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
        return select(as_column(filled, values), nothing, nothing);

    const dtype index = index_type(length);
    const term firsts = select(filled, cast(starts, index), literal_of(-1, index));
    const term lasts = select(filled, cast(ends, index) - literal_of(1, index), literal_of(0, index));
    const term heads = make_node(
        prim::scatter{prim::scatter::flat, update::replace, true, false}, dtype::b8, length,
        {full(length, make_constant(false), dtype::b8), firsts, full(count, make_constant(true), dtype::b8)});
    return select(as_column(filled, values), segment_totals(combine, values, heads, firsts, lasts), nothing);
}

term csr_matvec(const term& data, const term& indices, const term& offsets, const term& x) {
    if (data.shape().size() != 1 || indices.shape() != data.shape() || x.shape().size() != 1)
        fail<shape_error>("csr_matvec: data {} and indices {} must be lists of one length, and x {} a vector",
                          data.shape(), indices.shape(), x.shape());
    if (!is_integer(indices.type()))
        fail<error>("csr_matvec: indices must be integers, not {}", name_of(indices.type()));
    // take alone would count a negative column from the end.
    const term columns = indices * checked_not_negative(indices, condition::no_negative_column);
    return reduce_segments(op::add, data * take(x, columns, {}), offsets, "csr_matvec");
}

} // namespace fusel::detail
