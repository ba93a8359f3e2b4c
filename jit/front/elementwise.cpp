// Elementwise operations: promotion, weak scalars and broadcasting.
#include "front/complex.hpp"
#include "front/masks.hpp"
#include "ir/op_table.hpp"
#include "ir/parts.hpp"
#include "ir/scalars.hpp"

#include <fusel/elementwise.hpp>

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

namespace fusel::detail {
namespace {

operand_type promotion_type(const term& a) {
    return {a.is_weak() ? a.weak_value().type : a.get()->type, a.is_weak()};
}

/// Moves from `operands`, which are of the types that the operation takes.
term combine(op operation, dtype type, std::span<term> operands) {
    const auto is_array = [](const term& a) { return !a.shape().empty() || a.get()->symbolic; };
    const auto is_packed = [](const term& a) { return fills_its_base(*a.get()); };

    // compress(a, m) * 2 is compress(a * 2, m), which needs no pass of its own. A snippet might not end for
    // the values that the mask keeps from it.
    if (const auto packed = std::ranges::find_if(operands, is_packed);
        packed != operands.end() && !is_snippet(operation) &&
        std::ranges::count_if(operands, is_array) == 1) {
        const term held = *packed;
        const node& scatter = *held.get();
        *packed = scatter.inputs[2];
        return make_node(scatter.is, type, scatter.shape,
                         {make_node(prim::unset{}, type, scatter.shape), scatter.inputs[1],
                          combine(operation, type, operands)});
    }
    return make_elementwise(
        operation, type,
        broadcast_shapes(operands, operation == op::quotient ? "divide" : name_of(operation)), operands);
}

/// Most operands are of one shape, or scalars.
template <std::same_as<term>... Terms>
term combine(op operation, dtype type, Terms&&... operands) {
    const dims* shape = nullptr;
    const auto is_plain = [&](const term& a) {
        const dims& own = a.get()->shape;
        if (shape == nullptr || shape->empty())
            shape = &own;
        return (shape == &own || own.empty() || own == *shape) && !fills_its_base(*a.get());
    };
    if ((is_plain(operands) && ...))
        return make_in_place(prim::elementwise{operation}, type, *shape, std::forward<Terms>(operands)...);
    std::array list{std::forward<Terms>(operands)...};
    return combine(operation, type, std::span<term>(list));
}

term truth_of(term a) {
    if (a.is_weak())
        a = convert(a.weak_value(), dtype::c128).get<std::complex<double>>() != 0.0;
    return cast(std::move(a), dtype::b8);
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

/// Whether `a` is an array of float or double, and `b` another of that type or a real scalar. Most operations
/// are on such, and keep the type.
bool decides_type(const term& a, const term& b) {
    return !a.is_weak() && (a.get()->type == dtype::f32 || a.get()->type == dtype::f64) &&
           (b.is_weak() ? !is_complex(b.weak_value().type) : b.get()->type == a.get()->type);
}

term argument_of(const scalar& value, dtype type) {
    // Most are double or int, and a double holds either exactly.
    if ((value.type == dtype::f64 || value.type == dtype::i32) &&
        (type == dtype::f32 || type == dtype::f64)) {
        const double number = value.type == dtype::f64 ? value.get<double>() : value.get<std::int32_t>();
        return type == dtype::f32 ? make_argument(static_cast<float>(number), value.origin)
                                  : make_argument(number, value.origin);
    }
    if (value.type == dtype::i64 && (type == dtype::f32 || type == dtype::f64)) { // as a count is
        const auto number = value.get<std::int64_t>();
        return make_argument(type == dtype::f32 ? scalar(static_cast<float>(number))
                                                : static_cast<double>(number),
                             value.origin);
    }
    return make_argument(value.type == type ? value : convert(value, type), value.origin);
}

op_types checked_types(op operation, const term& a, const term& b) {
    const op_types types = resolve(operation, promotion_type(a), promotion_type(b));
    if (!types.valid)
        fail<error>("{}: not defined for {}", name_of(operation), name_of(types.operands));
    return types;
}

term converted(term a, op operation, dtype type) {
    return typing_of(operation) == typing::logical ? truth_of(std::move(a)) : cast(std::move(a), type);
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

term cast(term a, dtype type) {
    const dtype from = promotion_type(a).type;
    if (!a.is_weak() && from == type)
        return a;
    if (is_complex(type) || is_complex(from))
        return cast_complex(a, type);
    if (a.is_weak())
        return argument_of(a.weak_value(), type);
    // OpenCL converts half only to float, and from float or double.
    if ((from == dtype::f16 && type != dtype::f32) || (type == dtype::f16 && !is_floating(from)))
        a = cast(std::move(a), dtype::f32);
    return combine(op::cast, type, std::move(a));
}

term apply(op operation, term a) {
    if (typing_of(operation) < typing::test && decides_type(a, a))
        return combine(operation, a.get()->type, std::move(a));
    const op_types types = checked_types(operation, a, a);
    if (is_complex(types.operands))
        return apply_complex(operation, types.operands, a);
    return combine(for_type(operation, types.operands), types.result,
                   converted(std::move(a), operation, types.operands));
}

term apply(op operation, term a, term b) {
    const term& array = a.is_weak() ? b : a;
    term& other = a.is_weak() ? a : b;
    if (operation != op::pow && typing_of(operation) <= typing::test && decides_type(array, other)) {
        const dtype type = array.get()->type;
        if (other.is_weak())
            other = argument_of(other.weak_value(), type);
        return combine(operation, typing_of(operation) == typing::test ? dtype::b8 : type, std::move(a),
                       std::move(b));
    }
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
        const auto as_it_is = [](const term& t) { return t.is_weak() ? make_argument(t.weak_value()) : t; };
        if (misfits(a) || misfits(b))
            return apply(operation, as_it_is(a), as_it_is(b));
        if (is_floating(types.operands))
            return compare_mixed_signs(operation, a, b);
    }
    const op form = for_operand(for_type(operation, types.operands), types.operands, b);
    term first = converted(std::move(a), operation, types.operands);
    return combine(form, types.result, std::move(first), converted(std::move(b), operation, types.operands));
}

term select(term condition, term a, term b) {
    const dtype type =
        decides_type(a, b) ? a.get()->type : promote(promotion_type(a), promotion_type(b)).type;
    if (is_complex(type)) {
        const std::array operands{truth_of(condition), cast(a, type), cast(b, type)};
        return for_both_parts([&](part which) {
            return select(operands[0], part_of(operands[1], which), part_of(operands[2], which));
        });
    }
    return combine(op::select, type, truth_of(std::move(condition)), cast(std::move(a), type),
                   cast(std::move(b), type));
}

term fma(const term& a, const term& b, const term& c) {
    const dtype type = fma_type(promotion_type(a), promotion_type(b), promotion_type(c));
    std::array operands{cast(a, type), cast(b, type), cast(c, type)};
    if (!is_floating(type))
        return operands[0] * operands[1] + operands[2];
    return combine(op::fma, type, std::span<term>(operands));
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

term reciprocal(const term& a) {
    return make_constant(true) / a;
}

term nan_to_num(const term& a, double nan, std::optional<double> posinf, std::optional<double> neginf) {
    if (is_complex(a.type()))
        return for_both_parts([&](part which) { return nan_to_num(part_of(a, which), nan, posinf, neginf); });
    if (!is_floating(a.type()))
        return a;
    const double most = a.type() == dtype::f16   ? 65504
                        : a.type() == dtype::f32 ? std::numeric_limits<float>::max()
                                                 : std::numeric_limits<double>::max();
    const term end = select(a < 0, cast(neginf.value_or(-most), a.type()), posinf.value_or(most));
    return select(apply(op::isfinite, a), a, select(apply(op::isnan, a), nan, end));
}

term call_snippet(op snippet, std::span<const term> arguments) {
    const snippet_definition& definition = definition_of(snippet);
    std::vector<term> inputs;
    for (std::size_t i = 0; i < arguments.size(); ++i)
        inputs.push_back(cast(arguments[i], definition.types[i]));
    return combine(snippet, definition.results[definition.part], inputs);
}

} // namespace fusel::detail
