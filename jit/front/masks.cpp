// Selection by a mask: a scan gives each chosen element its position, and a scatter puts it there.
#include "front/masks.hpp"

#include "front/syntax.hpp"
#include "front/unpacking.hpp"

#include <array>

namespace fusel::detail {
namespace {

/// Elements that one work-group packs, starting from the count of those before.
constexpr std::int64_t packing_chunk = 1 << 14;

struct packing {
    term positions; ///< flat; -1 where the mask is false
    std::int64_t count;
};

prim::accumulate summing_in_chunks(std::int64_t size) {
    return {.chunk = size > packing_chunk ? packing_chunk : 0,
            .builtin = op::add,
            .axes = 1,
            .reproducible = true};
}

/// The place among the `chosen` of each of the first `room`. `ends` is the running count after each chunk.
term places_of(const term& chosen, const term& ends, std::int64_t room, dtype type) {
    prim::accumulate summing = summing_in_chunks(chosen.shape()[0]);
    summing.is = prim::accumulate::form::exclusive_scan;
    const std::array steps{cast(chosen, type)};
    const std::array carry{cast(shift(ends, 1, 0, 0), type)};
    const term before =
        make_accumulation(summing, {steps, {}, {}, {}, std::span(carry).first(summing.chunk != 0)})[0];
    // The bound keeps the writes in range even if a driver were to round the mask differently the second
    // time.
    return select(chosen & (before < room), before, literal_of(-1, type));
}

term running_count(const term& counts) {
    const prim::accumulate totalling{
        .builtin = op::add, .axes = 1, .is = prim::accumulate::form::inclusive_scan};
    return evaluate(counts.shape()[0] == 1 ? counts
                                           : make_accumulation(totalling, {{&counts, 1}, {}, {}, {}, {}})[0]);
}

term flat_mask(const term& mask) {
    return reshape(cast(mask, dtype::b8), element_count(mask.shape()));
}

/// Counts the mask on the device and waits. The count of each chunk is kept, so the mask is read only once
/// more.
packing pack(const term& mask) {
    const std::int64_t size = element_count(mask.shape());
    if (size == 0)
        return {full(0, false, index_type(size)), 0};
    const term chosen = flat_mask(mask);
    const term ends = running_count(counts_in_chunks(chosen));
    scalar total = 0;
    download(slice_along(ends, 0, -1, ends.shape()[0]), &total.bits, 1, "compress");
    const auto count = static_cast<std::int64_t>(total.bits);
    return {places_of(chosen, ends, count, index_type(count)), count};
}

term packed(const term& values, const packing& where) {
    if (where.count == 0)
        return full(0, false, values.type());
    return make_node(prim::scatter{prim::scatter::flat, update::replace, true, true}, values.type(),
                     where.count,
                     {make_node(prim::unset{}, values.type(), where.count), where.positions,
                      reshape(values, where.positions.shape())});
}

/// The shape of `a` with the axes that `mask` covers made one.
dims rows_under(const term& a, const term& mask, const char* caller) {
    const dims& covered = mask.shape();
    if (covered.size() > a.shape().size() || !std::equal(covered.begin(), covered.end(), a.shape().begin()))
        fail<shape_error>("{}: a mask of shape {} does not match the leading axes of {}", caller, covered,
                          a.shape());
    return spliced(a.shape(), 0, covered.size(), element_count(covered));
}

/// `mask` with the rank of `a`, whose leading axes it covers.
term along_leading_axes(const term& mask, const term& a) {
    return reshape(mask, spliced(ones_of_rank(a.shape().size()), 0, mask.shape().size(), mask.shape()));
}

constexpr const char* under_mask = "assignment under a mask";

} // namespace

term compress(const term& a, const term& mask) {
    const dims rows = rows_under(a, mask, "compress");
    if (rows.size() == 1)
        return packed(a, pack(mask));
    return take(reshape(a, rows), flatnonzero(mask), {.axis = 0, .mode = index_mode::clip});
}

// Only `packed` scatters to all of an unset vector from the places of a mask.
std::optional<compression> as_compression(const node& n) {
    if (fills_its_base(n)) {
        const node& places = n.input(1);
        if (!is_op(places, op::select) || !is_op(places.input(0), op::logical_and))
            return std::nullopt;
        return compression{n.inputs[2], places.input(0).inputs[0]};
    }
    const auto* how = n.as<prim::gather>();
    if (how == nullptr || how->axis != 0 || n.input(1).as<prim::bound>() == nullptr)
        return std::nullopt;
    const node& listed = n.input(1).input(0);
    if (listed.as<prim::reshape>() == nullptr || listed.shape[0] != element_count(listed.shape))
        return std::nullopt;
    const std::optional<compression> indices = as_compression(listed.input(0));
    if (!indices || indices->rows.get()->as<prim::iota>() == nullptr ||
        indices->rows.shape()[0] != n.input(0).shape[0])
        return std::nullopt;
    return compression{n.inputs[0], indices->chosen};
}

term counts_in_chunks(const term& mask) {
    const std::array ones{cast(mask, index_type(mask.shape()[0]))};
    return make_accumulation(summing_in_chunks(mask.shape()[0]), {ones, {}, {}, {}, {}})[0];
}

term compress_into(const term& base, const term& a, const term& mask, const term& counts) {
    return make_node(prim::scatter{prim::scatter::flat, update::replace, true, true}, a.type(), base.shape(),
                     {base, places_of(mask, running_count(counts), base.shape()[0], counts.type()), a});
}

term flatnonzero(const term& a) {
    return packed(make_iota(element_count(a.shape()), 0, 1, dtype::i64), pack(a));
}

std::vector<term> nonzero(const term& a) {
    if (a.shape().empty())
        fail<shape_error>("nonzero: an array of rank 0 has no coordinates");
    const packing where = pack(a);
    std::vector<term> coordinates;
    for (std::int64_t axis = 0; axis < std::ssize(a.shape()); ++axis)
        coordinates.push_back(packed(index_along(a.shape(), axis, dtype::i64), where));
    return coordinates;
}

term argwhere(const term& a) {
    return a.shape().empty() ? full({pack(a).count, 0}, 0, dtype::i64) : stack(nonzero(a), 1);
}

term put_mask(const term& a, const term& mask, const term& values) {
    const dims rows = rows_under(a, mask, under_mask);
    const term chosen = along_leading_axes(mask, a);
    const term typed_values = cast(values, a.type());
    const dims& given = typed_values.shape();
    if (given.size() < rows.size() || given[given.size() - rows.size()] == 1) { // one value or row serves all
        const term row = broadcast_into(typed_values, spliced(rows, 0, 1, {}), under_mask);
        return select(chosen, row, a);
    }
    if (given.size() == rows.size())
        if (const std::optional<term> in_place = unpacked(
                broadcast_into(typed_values, with_extent(rows, 0, given[0]), under_mask), flat_mask(mask)))
            return select(chosen, reshape(*in_place, a.shape()), a);
    const packing where = pack(mask);
    const term listed = broadcast_into(typed_values, with_extent(rows, 0, where.count), under_mask);
    if (where.count == 0)
        return a;
    const term positions = reshape(where.positions, with_extent(ones_of_rank(rows.size()), 0, rows[0]));
    return select(chosen, reshape(gather(listed, positions, 0, true), a.shape()), a);
}

term update_mask(const term& a, const term& mask, op operation, scalar operand) {
    rows_under(a, mask, under_mask);
    return select(along_leading_axes(mask, a), cast(apply(operation, a, operand), a.type()), a);
}

} // namespace fusel::detail
