// Arrays computed from their indices.
#include "front/syntax.hpp"
#include "ir/scalars.hpp"

#include <algorithm>
#include <cmath>

namespace fusel::detail {
namespace {

term counting(std::int64_t count, dtype type) {
    return cast(make_iota(element_count(count), 0, 1, index_type(count)), type);
}

term integer_range(wide_integer start, wide_integer stop, wide_integer step, dtype type) {
    const wide_integer steps = (stop - start + step - (step > 0 ? 1 : -1)) / step;
    const auto count = static_cast<std::int64_t>(std::clamp<wide_integer>(steps, 0, INT64_MAX));
    if (count == 0)
        return full(0, false, type);
    convert(from_wide(start + (count - 1) * step), type); // the last value must fit too
    // The step may not fit the type, but every result does, so wrapping arithmetic is exact.
    const term wrapped_step = cast(make_argument(static_cast<std::int64_t>(step)), type);
    return counting(count, type) * wrapped_step + cast(from_wide(start), type);
}

} // namespace

term full(const dims& shape, const term& value, dtype type) {
    return broadcast_to(cast(value, type), shape, "full");
}

term index_along(const dims& shape, std::int64_t axis, dtype type) {
    const std::size_t along = checked_axis(axis, shape.size(), "indices");
    const term line = make_iota(shape[along], along, shape.size(), index_type(shape[along]));
    if (element_count(shape) != 0)
        convert(shape[along] - 1, type);
    return broadcast_to(cast(line, type), shape, "indices");
}

term arange(scalar start, scalar stop, scalar step, dtype type) {
    if (type == dtype::f16 || is_complex(type))
        fail<error>("arange: does not give {}; cast its result", name_of(type));
    if (to_double(step) == 0)
        fail<shape_error>("arange: the step is zero");
    if (!is_floating(type))
        return integer_range(to_wide(start), to_wide(stop), to_wide(step), type);
    const double span = to_double(stop) - to_double(start);
    const double ratio = span / to_double(step);
    // A step so long that the ratio vanishes still leaves the start.
    const double steps = ratio == 0 && span != 0 && !std::signbit(ratio) ? 1 : std::ceil(ratio);
    if (!(steps < 0x1p62))
        fail<shape_error>("arange: there is no end of steps of {} from {} to {}", to_string(step),
                          to_string(start), to_string(stop));
    // NumPy rounds the first two values to the element type, and goes on by their difference.
    const term first = cast(to_double(start), type);
    const term second = cast(to_double(start) + to_double(step), type);
    const term i = counting(static_cast<std::int64_t>(std::max(steps, 0.0)), type);
    return select(i == literal_of(0, type), first,
                  select(i == literal_of(1, type), second, i * (second - first) + first));
}

term linspace(double low, double high, std::int64_t count, dtype type) {
    const term i = counting(count, dtype::i64);
    const std::int64_t last = std::max<std::int64_t>(count - 1, 1);
    const double step = (high - low) / static_cast<double>(last);
    const bool step_underflows = step == 0 && low != high;
    const term offset = step_underflows ? apply(op::true_divide, i, last) * (high - low) : i * step;
    const term values = select(i == last, high, offset + low);
    return cast(is_integer(type) ? apply(op::floor, values) : values, type);
}

} // namespace fusel::detail
