// Division by a power of a square root, as in the forces and potentials between pairs of points. One
// reciprocal root and a few products replace a root and a division, which are the slowest instructions of
// such a loop.
#include "codegen/emitter.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

/// Each further factor adds the root's error once more, and a plain root and division may err by 5.5 ulps.
constexpr int highest_power = 3;

/// sqrt(radicand) to the power of `power`.
struct power_of_root {
    value_id radicand;
    int power;
};

/// Appends the factors of a product, down to `depth` levels. `unsplit` stays one factor even if it is a
/// product.
void add_factors(const kernel& k, value_id id, std::optional<value_id> unsplit, int depth,
                 value_list& factors) {
    const value& v = k.values[id];
    if (id == unsplit || depth == 0 || !(v.is(op::multiply) || v.is(op::square)))
        return factors.push_back(id);
    add_factors(k, v.operands.front(), unsplit, depth - 1, factors);
    add_factors(k, v.operands.back(), unsplit, depth - 1, factors);
}

std::optional<power_of_root> as_power_of_root(const kernel& k, value_id product) {
    const auto factors_beside = [&](std::optional<value_id> radicand) {
        value_list factors;
        add_factors(k, product, radicand, highest_power - 1, factors);
        return factors;
    };
    for (const value_id root : factors_beside(std::nullopt)) {
        if (!k.values[root].is(op::sqrt))
            continue;
        const value_id radicand = k.values[root].operands[0];
        const value_list factors = factors_beside(radicand);
        const auto roots = static_cast<int>(std::ranges::count(factors, root));
        const auto radicands = static_cast<int>(std::ranges::count(factors, radicand));
        if (roots + radicands == std::ssize(factors) && roots + 2 * radicands <= highest_power)
            return power_of_root{radicand, roots + 2 * radicands};
    }
    return std::nullopt;
}

/// Whether a value is only ever a factor in terms of floating sums, whose last bits vary anyway. Elsewhere it
/// must equal what another kernel computes as written, or `e == max(e)` might hold nowhere.
bool only_scales_terms(const kernel& k, value_id factor) {
    std::vector<bool> scaled(k.values.size());
    scaled[factor] = true;
    const auto is_scaled = [&](value_id id) -> bool { return scaled[id]; };
    for (const value_id id : k.cone(k.roots())) {
        const value& v = k.values[id];
        if (std::ranges::none_of(v.operands, is_scaled))
            continue;
        scaled[id] = v.is(op::multiply) || v.is(op::negative) || v.is(op::select);
        if (!scaled[id] && !(v.code == opcode::loop && is_floating_sum(k, k.loop_at(id))))
            return false;
    }
    return std::ranges::none_of(k.roots(), is_scaled);
}

} // namespace

std::optional<std::string> emitter::divide_by_root(value_id id) {
    const value& v = k_.values[id];
    if (!s_.bound_by_arithmetic || !contracts_ || (v.type != dtype::f32 && v.type != dtype::f64) ||
        !(v.is(op::quotient) || v.is(op::true_divide)))
        return std::nullopt;
    const std::optional<power_of_root> divisor = as_power_of_root(k_, v.operands[1]);
    if (!divisor || k_.values[divisor->radicand].depends != v.depends || !only_scales_terms(k_, id))
        return std::nullopt;
    // A double's division and root are correctly rounded, and a program may rely on x / sqrt(x * x) being 1.
    const bool is_double = v.type == dtype::f64;
    if (is_double && divisor->power < highest_power)
        return std::nullopt;

    const int width = width_of(id);
    const std::string type = register_name(v.type, width);
    const std::string dividend = name(v.operands[0], width);
    const std::string radicand = name(divisor->radicand);
    const std::string root =
        declare(type, "rsqrt", fmt::format("{}({})", functions_.reciprocal_root(v.type, width), radicand));
    const std::string result = fresh("quotient");
    code_.line("{} {} = {} * ({});", type, result, dividend, fmt::join(names(divisor->power, root), " * "));

    // Outside the middle half of the exponents the divisor may be zero, infinite or subnormal, so it is
    // computed as written.
    const std::string exponent =
        is_double ? fmt::format("convert_{}(as_{}({}) >> 32) - 0x1ff00000U", stored_name(dtype::u32, width),
                                stored_name(dtype::u64, width), radicand)
                  : fmt::format("as_{}({}) - 0x1f800000U", stored_name(dtype::u32, width), radicand);
    const std::string words = stored_name(dtype::i32, width);
    const std::string extreme =
        declare(words, "extreme", fmt::format("as_{}({}) & ~0x3fffffff", words, exponent));
    when(fmt::format("{}({})", functions_.or_lanes(dtype::i32, width), extreme), [&] {
        const names operands{dividend, name(v.operands[1])};
        code_.line("{0} = convert_{1}({2}) != 0 ? {3} : {0};", result, stored_name(mask_type(v.type), width),
                   extreme, functions_.apply(op::quotient, v.type, width, operands));
    });
    return result;
}

} // namespace fusel::detail
