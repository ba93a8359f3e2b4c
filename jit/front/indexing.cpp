// take, put and their kin, all in terms of the gather and scatter primitives.
#include "front/complex.hpp"
#include "front/syntax.hpp"
#include "ir/conditions.hpp"
#include "ir/scalars.hpp"

#include <array>

namespace fusel::detail {
namespace {

term bounded(const term& indices, std::int64_t extent, index_mode mode, const char* caller,
             bool counts_from_end = true) {
    if (!is_integer(indices.type()))
        fail<error>("{}: indices must be integers, not {}", caller, name_of(indices.type()));
    if (extent == 0 && mode != index_mode::raise && element_count(indices.shape()) != 0)
        fail<index_error>("{}: no index can be wrapped or clipped into an extent of 0", caller);
    return make_node(prim::bound{extent, mode, mode == index_mode::raise, counts_from_end},
                     index_type(extent), indices.shape(), {strong(indices)});
}

/// The shape that a gather along `axis` gives, and that a scatter runs over.
dims shape_along(const dims& source, const dims& indices, std::size_t axis, const char* caller) {
    dims shape = indices;
    bool fits = source.size() == indices.size();
    for (std::size_t other = 0; fits && other < shape.size(); ++other) {
        if (other == axis || source[other] == 1)
            continue;
        fits = shape[other] == 1 || shape[other] == source[other];
        shape[other] = source[other];
    }
    if (!fits)
        fail<shape_error>("{}: indices of shape {} do not fit shape {} along axis {}", caller, indices,
                          source, axis);
    element_count(shape);
    return shape;
}

term gather_indices(const term& a, const term& indices, std::size_t axis, index_mode mode,
                    const char* caller) {
    const std::int64_t extent = a.shape()[axis];
    const term source = extent == 0 ? full(with_extent(a.shape(), axis, 1), false, a.type()) : a;
    return gather(source, bounded(indices, extent, mode, caller), axis, mode == index_mode::raise);
}

/// `values` has the shape that the scatter runs over.
term scatter_indices(update how, const term& a, const term& indices, const term& values, std::int8_t axis,
                     const index_options& options, const char* caller) {
    const std::int64_t extent = axis == prim::scatter::flat ? element_count(a.shape()) : a.shape()[axis];
    const term positions = bounded(indices, extent, options.mode, caller);
    if (element_count(values.shape()) == 0)
        return a;
    if (extent == 0)
        fail<index_error>("{}: every index is out of range for an extent of 0", caller);
    return make_node(prim::scatter{axis, how, options.mode == index_mode::raise, options.unique}, a.type(),
                     a.shape(), {strong(a), positions, cast(values, a.type())});
}

/// The flat list of values that meets a flat list of `indices`.
term flat_values(const term& values, const dims& indices, bool repeat, const char* caller) {
    const std::int64_t wanted = element_count(indices);
    const std::int64_t given = element_count(values.shape());
    if (given == 1)
        return broadcast_to(reshape(values, {}), wanted, caller);
    if (values.shape() == indices)
        return reshape(values, wanted);
    if (!repeat || (given == 0 && wanted != 0))
        fail<shape_error>("{}: values of shape {} do not match indices of shape {}{}", caller, values.shape(),
                          indices, repeat ? "" : "; pass repeat_values to cycle them");
    return take(values, make_iota(wanted, 0, 1, index_type(wanted)), {.axis = {}, .mode = index_mode::wrap});
}

} // namespace

term gather(const term& source, const term& positions, std::size_t axis, bool skips) {
    return make_node(prim::gather{static_cast<std::int8_t>(axis), skips}, source.type(),
                     shape_along(source.shape(), positions.shape(), axis, "take"), {source, positions});
}

term take(const term& a, const term& indices, const index_options& options) {
    const term source = options.axis ? a : reshape(a, element_count(a.shape()));
    const dims& shape = source.shape();
    const std::size_t axis = checked_axis(options.axis.value_or(0), shape.size(), "take");
    // The axis becomes as many axes as the indices have, and all but the last of them broadcast.
    const dims listed = indices.shape().empty() ? dims(1) : indices.shape();
    const dims widened = with_extent(ones_of_rank(listed.size()), listed.size() - 1, shape[axis]);
    const term taken = gather_indices(reshape(source, spliced(shape, axis, 1, widened)),
                                      reshape(indices, spliced(ones_of_rank(shape.size()), axis, 1, listed)),
                                      axis + listed.size() - 1, options.mode, "take");
    return reshape(taken, spliced(shape, axis, 1, indices.shape()));
}

term take_along_axis(const term& a, const term& indices, const index_options& options) {
    const std::size_t axis = checked_axis(options.axis.value_or(-1), a.shape().size(), "take_along_axis");
    shape_along(a.shape(), indices.shape(), axis, "take_along_axis");
    return gather_indices(a, indices, axis, options.mode, "take_along_axis");
}

term scatter(update how, const term& a, const term& indices, const term& values,
             const index_options& options) {
    const char* caller =
        std::array{"put", "scatter_add", "scatter_min", "scatter_max"}[static_cast<int>(how)];
    if (how != update::replace && a.type() == dtype::f16)
        return cast(scatter(how, cast(a, dtype::f32), indices, values, options), dtype::f16);
    if (how == update::min || how == update::max)
        require_order(a, caller);
    const term typed_values = cast(values, a.type());
    const std::int64_t count = element_count(indices.shape());
    if (!options.axis)
        return scatter_indices(how, a, reshape(indices, count),
                               flat_values(typed_values, indices.shape(), options.repeat, caller),
                               prim::scatter::flat, options, caller);

    const std::size_t axis = checked_axis(*options.axis, a.shape().size(), caller);
    const dims taken = spliced(a.shape(), axis, 1, indices.shape());
    const term spread = options.repeat ? flat_values(typed_values, taken, true, caller)
                                       : broadcast_into(typed_values, taken, caller);
    return scatter_indices(how, a, reshape(indices, with_extent(ones_of_rank(a.shape().size()), axis, count)),
                           reshape(spread, with_extent(a.shape(), axis, count)),
                           static_cast<std::int8_t>(axis), options, caller);
}

term put_along_axis(const term& a, const term& indices, const term& values, const index_options& options) {
    const char* caller = "put_along_axis";
    const std::size_t axis = checked_axis(options.axis.value_or(-1), a.shape().size(), caller);
    const dims domain = shape_along(a.shape(), indices.shape(), axis, caller);
    if (with_extent(domain, axis, a.shape()[axis]) != a.shape())
        fail<shape_error>("{}: indices of shape {} are larger than shape {} outside axis {}", caller,
                          indices.shape(), a.shape(), axis);
    return scatter_indices(update::replace, a, indices,
                           broadcast_into(cast(values, a.type()), domain, caller),
                           static_cast<std::int8_t>(axis), options, caller);
}

term ravel_multi_index(const term& points, const dims& shape, index_mode mode) {
    const char* caller = "ravel_multi_index";
    const std::size_t rank = points.shape().size();
    if (rank == 0 || shape.empty() || points.shape()[rank - 1] != std::ssize(shape))
        fail<shape_error>("{}: the last axis of {} must hold a coordinate for each axis of {}", caller,
                          points.shape(), shape);
    const std::int64_t count = element_count(shape);
    term flat = literal_of(0, dtype::i64);
    term bad = make_constant(false);
    for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
        const std::array<any_subscript, 2> column{ellipsis, axis};
        const term coordinate = remap(points, slicing(points.shape(), column));
        const term position = bounded(coordinate, shape[axis], mode, caller, false);
        flat = flat * shape[axis] + position;
        bad = bad | (position < literal_of(0, position.type()));
    }
    // A bad point must stay bad, so that the take or put it feeds skips it.
    return select(bad, count, flat);
}

} // namespace fusel::detail
