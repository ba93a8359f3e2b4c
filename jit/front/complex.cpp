// Operations that meet a complex operand: their types, their parts and their formulas.
#include "front/complex.hpp"

#include "front/complex_formulas.hpp"
#include "front/derivatives.hpp"
#include "front/smooth_formulas.hpp"
#include "ir/op_table.hpp"
#include "ir/parts.hpp"
#include "ir/scalars.hpp"

#include <array>

namespace fusel::detail {
namespace {

using formulas::number;

number parts_in(const term& a, dtype type) {
    const term whole = cast(a, type);
    return {part_of(whole, part::real), part_of(whole, part::imaginary)};
}

term joined(const number& z) {
    return make_complex(z.x, z.y);
}

term complex_function(op function, const number& z) {
    const term value = joined(function_of(function, z));
    const auto smooth = is_differentiating() ? formulas::smooth::form_of(function, z) : std::nullopt;
    return smooth ? stand_in(value, joined(*smooth)) : value;
}

} // namespace

term make_complex(const term& real, const term& imaginary) {
    const op_types types =
        resolve(op::hypot, {real.type(), real.is_weak()}, {imaginary.type(), imaginary.is_weak()});
    if (!types.valid)
        fail<error>("make_complex: the parts must be real");
    const std::array parts{cast(real, types.result), cast(imaginary, types.result)};
    const dims shape = broadcast_shapes(parts, "make_complex");
    return for_both_parts([&](part which) {
        return broadcast_to(parts[static_cast<std::size_t>(which)], shape, "make_complex");
    });
}

term real(const term& a) {
    return part_of(strong(a), part::real);
}

region real(const region& a) {
    return is_complex(a.type) ? part_of(a, part::real) : a;
}

term imag(const term& a) {
    return is_complex(a.type()) ? part_of(strong(a), part::imaginary)
                                : full(a.shape(), literal_of(0, a.type()), a.type());
}

region imag(const region& a) {
    return part_of(a, part::imaginary);
}

term conj(const term& a) {
    return is_complex(a.type()) ? make_pair_of(real(a), apply(op::negative, imag(a))) : strong(a);
}

term angle(const term& a) {
    return apply(op::atan2, imag(a), real(a));
}

void require_order(const term& a, const char* caller) {
    if (is_complex(a.type()))
        fail<error>("{}: complex numbers have no order", caller);
}

term cast_complex(const term& a, dtype type) {
    if (a.is_weak())
        return for_both_parts([&a, value = convert(a.weak_value(), type)](part which) {
            return make_argument(part_of(value, which), a.weak_value().origin + static_cast<unsigned>(which));
        });
    if (type == dtype::b8)
        return cast(real(a), type) | cast(imag(a), type);
    if (!is_complex(type))
        return cast(real(a), type);
    return make_pair_of(cast(real(a), real_type(type)), cast(imag(a), real_type(type)));
}

term apply_complex(op operation, dtype type, const term& a) {
    const number z = parts_in(a, type);
    switch (operation) {
    case op::abs: return apply(op::hypot, z.x, z.y);
    case op::isnan:
    case op::isinf: return apply(operation, z.x) | apply(operation, z.y);
    case op::isfinite: return apply(operation, z.x) & apply(operation, z.y);
    default: return complex_function(operation, z);
    }
}

// A real operand has no imaginary part to compute with, as in std::complex.
term apply_complex(op operation, dtype type, const term& a, const term& b) {
    broadcast_shapes(std::array{a, b}, operation == op::quotient ? "divide" : name_of(operation));
    const number p = parts_in(a, type);
    const number q = parts_in(b, type);
    const bool a_is_real = !is_complex(a.type());
    const bool b_is_real = !is_complex(b.type());
    switch (operation) {
    case op::equal: return (p.x == q.x) & (p.y == q.y);
    case op::not_equal: return !((p.x == q.x) & (p.y == q.y));
    case op::multiply: return joined(a_is_real ? scaled(q, p.x) : b_is_real ? scaled(p, q.x) : product(p, q));
    case op::quotient:
    case op::true_divide:
        if (b_is_real)
            return joined(quotient(p, q.x));
        return differentiated_as(joined(quotient(p, q)),
                                 [&] { return joined(formulas::smooth::ratio(p, q)); });
    case op::pow:
        return differentiated_as(joined(power(p, q)), [&] { return joined(formulas::smooth::raised(p, q)); });
    default: return joined({apply(operation, p.x, q.x), apply(operation, p.y, q.y)});
    }
}

term squared_size(const term& a) {
    const auto square = [](const term& x) { return apply(op::square, x); };
    return is_complex(a.type()) ? square(real(a)) + square(imag(a)) : square(a);
}

term complex_products(prim::accumulate how, const term& a) {
    const dtype type = real_type(a.type());
    const auto [x, y] = formulas::product({placeholder(0, type), placeholder(1, type)},
                                          {placeholder(2, type), placeholder(3, type)});
    const std::array step{x, y};
    how.builtin = op::first_snippet;
    const std::vector<term> parts = make_accumulation(
        how,
        {std::array{real(a), imag(a)}, std::array{literal_of(1, type), literal_of(0, type)}, step, step, {}});
    return make_pair_of(parts[0], parts[1]);
}

} // namespace fusel::detail
