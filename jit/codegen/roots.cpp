// Division by a power of a square root, as in the forces and potentials between pairs of points. One
// reciprocal root and a few products replace a root and a division, which are the slowest instructions of
// such a loop.
#include "codegen/emitter.hpp"

namespace fusel::detail {
namespace {

/// Each further factor adds the root's error once more, and a plain root and division may err by 5.5 ulps.
constexpr int highest_power = 3;

/// sqrt(radicand) to the power of `power`.
struct power_of_root {
    value_id radicand;
    int power;
};

/// Appends the factors of a product, down to `depth` levels. A square root is one factor.
void add_factors(const kernel& k, value_id id, value_id whole, int depth, value_list& factors) {
    const value& v = k.values[id];
    if (id == whole || depth == 0 || !(v.is(op::multiply) || v.is(op::square)))
        return factors.push_back(id);
    add_factors(k, v.operands.front(), whole, depth - 1, factors);
    add_factors(k, v.operands.back(), whole, depth - 1, factors);
}

std::optional<power_of_root> as_power_of_root(const kernel& k, value_id product) {
    const auto factors_beside = [&](value_id radicand) {
        value_list factors;
        add_factors(k, product, radicand, highest_power - 1, factors);
        return factors;
    };
    for (const value_id root : factors_beside(no_variable)) {
        if (!k.values[root].is(op::sqrt))
            continue;
        power_of_root found{k.values[root].operands[0], 0};
        for (const value_id factor : factors_beside(found.radicand))
            found.power += factor == root ? 1 : factor == found.radicand ? 2 : highest_power + 1;
        if (found.power <= highest_power)
            return found;
    }
    return std::nullopt;
}

} // namespace

std::optional<std::string> emitter::divide_by_root(value_id id) {
    const value& v = k_.values[id];
    if (!s_.pairs_points || !contracts_ || v.type != dtype::f32 ||
        !(v.is(op::quotient) || v.is(op::true_divide)))
        return std::nullopt;
    const std::optional<power_of_root> divisor = as_power_of_root(k_, v.operands[1]);
    if (!divisor || k_.values[divisor->radicand].depends != v.depends)
        return std::nullopt;

    const int width = width_of(id);
    const std::string type = register_name(v.type, width);
    const std::string dividend = name(v.operands[0], width);
    const std::string radicand = name(divisor->radicand);
    const std::string root =
        declare(type, "rsqrt", fmt::format("{}({})", functions_.reciprocal_root(width), radicand));
    const std::string result = fresh("quotient");
    code_.line("{} {} = {} * ({});", type, result, dividend, fmt::join(names(divisor->power, root), " * "));

    // Outside [2^-64, 2^64) the divisor may be zero, infinite or subnormal, so it is computed as written.
    const std::string words = stored_name(dtype::i32, width);
    const std::string extreme = declare(words, "extreme",
                                        fmt::format("as_{}(as_{}({}) - 0x1f800000U) & ~0x3fffffff", words,
                                                    stored_name(dtype::u32, width), radicand));
    when(fmt::format("{}({})", functions_.or_lanes(dtype::i32, width), extreme), [&] {
        const names operands{dividend, name(v.operands[1])};
        code_.line("{0} = {1} != 0 ? {2} : {0};", result, extreme,
                   functions_.apply(op::quotient, v.type, width, operands));
    });
    return result;
}

} // namespace fusel::detail
