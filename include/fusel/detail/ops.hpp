// The elementwise operations and their typing rules.
#pragma once

#include <fusel/detail/dtype.hpp>

#include <array>
#include <cstdint>
#include <initializer_list>

namespace fusel::detail {

/// Values from `first_snippet` on name the snippets that users have defined.
enum class op : std::uint32_t {
#define FUSEL_FUNCTION(name, ...) name,
#define FUSEL_INTERNAL FUSEL_FUNCTION
#include <fusel/detail/ops.def>
    cast,
    select,
    fma,
    pair, ///< a complex number from its parts
    first_snippet
};

enum class typing : std::uint8_t {
    any,      ///< the promoted type
    no_bool,  ///< likewise, but bool is refused
    number,   ///< likewise, but bool becomes int8
    floating, ///< integers become the smallest floating type that holds them
    ratio,    ///< integers become double
    test,     ///< computed in the promoted type; gives bool
    logical,  ///< operands become bool
    bits,     ///< integers and bool only
    shift,    ///< likewise, but bool becomes int8
};

inline constexpr std::array typing_table{
#define FUSEL_FUNCTION(name, arity, rule, ...) typing::rule,
#define FUSEL_INTERNAL FUSEL_FUNCTION
#include <fusel/detail/ops.def>
};

constexpr typing typing_of(op operation) {
    return typing_table[static_cast<std::size_t>(operation)];
}

struct op_types {
    dtype operands; ///< what every operand is converted to
    dtype result;
    bool valid = true;
};

/// Those that NumPy defines for complex numbers, but for the ones that would have to order them.
constexpr bool takes_complex(op operation) {
    using enum op;
    for (const op each :
         {add,   subtract, multiply, negative, positive, square,    abs,   sign,  true_divide, quotient,
          pow,   round,    rint,     sqrt,     rsqrt,    exp,       exp2,  expm1, log,         log2,
          log10, log1p,    sin,      cos,      tan,      asin,      acos,  atan,  sinh,        cosh,
          tanh,  asinh,    acosh,    atanh,    equal,    not_equal, isnan, isinf, isfinite})
        if (each == operation)
            return true;
    return false;
}

/// The types of `operation` on `a` and `b`. A unary operation passes its operand twice.
constexpr op_types resolve(op operation, operand_type a, operand_type b) {
    const dtype common = computed_type(promote(a, b).type);
    if (is_complex(common) && typing_of(operation) != typing::logical)
        return {common,
                typing_of(operation) == typing::test ? dtype::b8
                : operation == op::abs               ? real_type(common)
                                                     : common,
                takes_complex(operation)};
    if (operation == op::nextafter &&
        promote(a, b).type == dtype::f16) // a float's step would be rounded away
        return {common, common, false};
    const dtype number = common == dtype::b8 ? dtype::i8 : common;
    switch (typing_of(operation)) {
    case typing::any: break;
    case typing::no_bool: return {common, common, common != dtype::b8};
    case typing::number: return {number, number};
    case typing::floating: {
        const dtype real = a.weak || b.weak ? to_floating(common) //
                                            : promote(to_floating(a.type), to_floating(b.type));
        return {real, real};
    }
    case typing::ratio: return {mean_type(common), mean_type(common)};
    case typing::test: return {common, dtype::b8};
    case typing::logical: return {dtype::b8, dtype::b8};
    case typing::bits: return {common, common, !is_floating(common)};
    case typing::shift: return {number, number, !is_floating(common)};
    }
    return {common, common};
}

} // namespace fusel::detail
