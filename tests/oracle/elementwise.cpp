#include "oracle.hpp"

namespace oracle {
namespace {

using namespace fusel::detail;

operand_type operand_of(const array& a) {
    return {a.type, a.weak};
}

} // namespace

array cast(const array& a, dtype type) {
    return tabulate(type, a.shape, [&](const dims& i) { return cast(a.at(i), type); });
}

array apply(op operation, const array& a) {
    return apply(operation, a, a);
}

array apply(op operation, const array& a, const array& b) {
    const op_types types = resolve(operation, operand_of(a), operand_of(b));
    // NumPy compares integers by value, even where no type holds both.
    const bool by_value = typing_of(operation) == typing::test && is_integer(a.type) && is_integer(b.type);
    // A scalar that is compared with half is first rounded to half.
    const bool in_half =
        typing_of(operation) == typing::test && a.weak != b.weak && (a.weak ? b : a).type == dtype::f16;
    const auto operand = [&](const cell& c) {
        return by_value ? c : cast(c, in_half ? dtype::f16 : types.operands);
    };
    return tabulate(types.result, broadcast_shapes(a.shape, b.shape),
                    [&](const dims& i) { return apply(operation, operand(a.at(i)), operand(b.at(i))); });
}

array fma(const array& a, const array& b, const array& c) {
    const dtype type = fma_type(operand_of(a), operand_of(b), operand_of(c));
    if (!is_floating(type))
        return apply(op::add, apply(op::multiply, cast(a, type), cast(b, type)), cast(c, type));
    return tabulate(type, broadcast_shapes(a.shape, broadcast_shapes(b.shape, c.shape)), [&](const dims& i) {
        return fma(cast(a.at(i), type), cast(b.at(i), type), cast(c.at(i), type));
    });
}

array select(const array& condition, const array& a, const array& b) {
    const dtype type = promote(operand_of(a), operand_of(b)).type;
    return tabulate(
        type, broadcast_shapes(condition.shape, broadcast_shapes(a.shape, b.shape)),
        [&](const dims& i) { return select(condition.at(i), cast(a.at(i), type), cast(b.at(i), type)); });
}

array isclose(const array& a, const array& b, double rtol, double atol) {
    const array y = cast(b, mean_type(b.type));
    const array relative = apply(op::multiply, apply(op::abs, y), weak_scalar(exactly(dtype::f64, rtol)));
    const array allowed = apply(op::add, relative, weak_scalar(exactly(dtype::f64, atol)));
    const array near = apply(op::less_equal, apply(op::abs, apply(op::subtract, a, y)), allowed);
    return apply(op::logical_or, apply(op::logical_and, near, apply(op::isfinite, y)),
                 apply(op::equal, a, y));
}

} // namespace oracle
