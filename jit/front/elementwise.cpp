// Elementwise operations: promotion, weak scalars and broadcasting.
#include "front/complex.hpp"
#include "ir/op_table.hpp"
#include "ir/parts.hpp"
#include "ir/scalars.hpp"

#include <algorithm>
#include <array>
#include <vector>

namespace fusel::detail {
namespace {

operand_type promotion_type(const term& a) {
    return {a.type(), a.is_weak()};
}

/// A scatter that defines every element, as `compress` makes.
bool fills_its_base(const term& a) {
    const auto* scatter = a.get()->as<prim::scatter>();
    return scatter != nullptr && scatter->axis == prim::scatter::flat &&
           a.get()->input(0).as<prim::unset>() != nullptr;
}

/// Moves from `operands`, which are of the types that the operation takes.
term combine(op operation, dtype type, std::span<term> operands) {
    const auto is_array = [](const term& a) { return !a.shape().empty() || a.get()->symbolic; };

    // compress(a, m) * 2 is compress(a * 2, m), which needs no pass of its own.
    if (const auto packed = std::ranges::find_if(operands, fills_its_base);
        packed != operands.end() && std::ranges::count_if(operands, is_array) == 1) {
        const term held = *packed;
        const node& scatter = *held.get();
        *packed = scatter.inputs[2];
        return make_node(scatter.is, type, scatter.shape,
                         {make_node(prim::unset{}, type, scatter.shape), scatter.inputs[1],
                          combine(operation, type, operands)});
    }
    const dims& first = operands[0].get()->shape;
    const auto fits = [&](const term& a) {
        return &a == operands.data() || a.get()->shape.empty() || a.get()->shape == first;
    };
    if (std::ranges::all_of(operands, fits))
        return make_elementwise(operation, type, first, operands);
    return make_elementwise(
        operation, type,
        broadcast_shapes(operands, operation == op::quotient ? "divide" : name_of(operation)), operands);
}

template <std::size_t N>
term combine(op operation, dtype type, std::array<term, N>&& operands) {
    return combine(operation, type, std::span<term>(operands));
}

term truth_of(const term& a) {
    return cast(a.is_weak() ? term(convert(a.weak_value(), dtype::c128).get<std::complex<double>>() != 0.0)
                            : a,
                dtype::b8);
}

/// The form of an operation for its second operand.
op for_operand(op operation, dtype type, const term& b) {
    const bool is_uniform =
        b.is_weak() || (element_count(b.shape()) == 1 && b.get()->inputs.empty() && !b.get()->symbolic);
    return operation == op::pow && is_floating(type) && is_uniform ? op::scalar_power : operation;
}

op for_type(op operation, dtype type) {
    if (type != dtype::b8)
        return operation;
    switch (operation) {
    case op::bitwise_and: return op::logical_and;
    case op::bitwise_or: return op::logical_or;
    case op::bitwise_xor: return op::logical_xor;
    case op::invert: return op::logical_not;
    default: return operation;
    }
}

/// Arithmetic on two arrays of float, or two of double, which is most of most statements.
bool needs_no_promotion(op operation, const term& a, const term& b) {
    return !a.is_weak() && !b.is_weak() && a.get()->type == b.get()->type &&
           (a.get()->type == dtype::f32 || a.get()->type == dtype::f64) &&
           typing_of(operation) < typing::test;
}

op_types checked_types(op operation, const term& a, const term& b) {
    const op_types types = resolve(operation, promotion_type(a), promotion_type(b));
    if (!types.valid)
        fail<error>("{}: not defined for {}", name_of(operation), name_of(types.operands));
    return types;
}

term converted(const term& a, op operation, dtype type) {
    return typing_of(operation) == typing::logical ? truth_of(a) : cast(a, type);
}

/// A signed integer against a uint64. Promotion would go through double and lose bits.
term compare_mixed_signs(op comparison, const term& a, const term& b) {
    const bool a_signed = is_signed(a.type());
    const term& with_sign = a_signed ? a : b;
    const term zero = literal_of(0, with_sign.type());
    const term as_negative = a_signed ? apply(comparison, a, zero) : apply(comparison, zero, b);
    return select(with_sign < zero, as_negative, apply(comparison, cast(a, dtype::u64), cast(b, dtype::u64)));
}

} // namespace

term literal_of(scalar value, dtype type) {
    return make_constant(convert(value, type));
}

term strong(const term& a) {
    return cast(a, a.type());
}

term cast(const term& a, dtype type) {
    if (!a.is_weak() && a.type() == type)
        return a;
    if (is_complex(type) || is_complex(a.type()))
        return cast_complex(a, type);
    if (a.is_weak())
        return make_argument(convert(a.weak_value(), type));
    // OpenCL converts half only to float, and from float or double.
    const bool through_float =
        (a.type() == dtype::f16 && type != dtype::f32) || (type == dtype::f16 && !is_floating(a.type()));
    return combine(op::cast, type, std::array{through_float ? cast(a, dtype::f32) : a});
}

term apply(op operation, const term& a) {
    const op_types types = checked_types(operation, a, a);
    if (is_complex(types.operands))
        return apply_complex(operation, types.operands, a);
    return combine(for_type(operation, types.operands), types.result,
                   std::array{converted(a, operation, types.operands)});
}

term apply(op operation, const term& a, const term& b) {
    if (operation != op::pow && needs_no_promotion(operation, a, b))
        return combine(operation, a.get()->type, std::array{a, b});
    const op_types types = checked_types(operation, a, b);
    if (is_complex(types.operands))
        return apply_complex(operation, types.operands, a, b);
    // A half that was set to 0.1 equals 0.1, as in NumPy.
    if (typing_of(operation) == typing::test && a.is_weak() != b.is_weak() &&
        (a.is_weak() ? b : a).type() == dtype::f16)
        return apply(operation, cast(a, dtype::f16), cast(b, dtype::f16));
    if (typing_of(operation) == typing::test && is_integer(a.type()) && is_integer(b.type())) {
        // Integers compare exactly whatever their types, as in NumPy 2.
        const auto misfits = [&](const term& t) {
            return t.is_weak() && !try_convert(t.weak_value(), types.operands);
        };
        if (misfits(a) || misfits(b))
            return apply(operation, strong(a), strong(b));
        if (is_floating(types.operands))
            return compare_mixed_signs(operation, a, b);
    }
    return combine(
        for_operand(for_type(operation, types.operands), types.operands, b), types.result,
        std::array{converted(a, operation, types.operands), converted(b, operation, types.operands)});
}

term select(const term& condition, const term& a, const term& b) {
    const dtype type = promote(promotion_type(a), promotion_type(b)).type;
    if (is_complex(type)) {
        const std::array operands{truth_of(condition), cast(a, type), cast(b, type)};
        return for_both_parts([&](part which) {
            return select(operands[0], part_of(operands[1], which), part_of(operands[2], which));
        });
    }
    return combine(op::select, type, std::array{truth_of(condition), cast(a, type), cast(b, type)});
}

term fma(const term& a, const term& b, const term& c) {
    const dtype type = fma_type(promotion_type(a), promotion_type(b), promotion_type(c));
    std::array operands{cast(a, type), cast(b, type), cast(c, type)};
    if (!is_floating(type))
        return operands[0] * operands[1] + operands[2];
    return combine(op::fma, type, std::move(operands));
}

term clip(const term& a, const term& low, const term& high) {
    const auto bounded = [](op limit, const term& x, const term& bound) {
        const bool never_reached = bound.is_weak() && is_integer(bound.type()) && is_integer(x.type()) &&
                                   !try_convert(bound.weak_value(), x.type()) &&
                                   (to_double(bound.weak_value()) < 0) == (limit == op::maximum);
        return never_reached ? x : apply(limit, x, bound);
    };
    return bounded(op::minimum, bounded(op::maximum, a, low), high);
}

term isclose(const term& a, const term& b, double rtol, double atol) {
    const dtype type = mean_type(promote(promotion_type(a), promotion_type(b)).type);
    const term x = cast(a, type);
    const term y = cast(b, type);
    const term near = apply(op::abs, y) * rtol + atol >= apply(op::abs, x - y);
    return (near & apply(op::isfinite, y)) | (x == y);
}

term call_snippet(op snippet, std::span<const term> arguments) {
    const snippet_definition& definition = definition_of(snippet);
    std::vector<term> inputs;
    for (std::size_t i = 0; i < arguments.size(); ++i)
        inputs.push_back(cast(arguments[i], definition.types[i]));
    return combine(snippet, definition.results[definition.part], inputs);
}

} // namespace fusel::detail
