// Division by a power of a square root, as in the forces and potentials between pairs of points. One
// reciprocal root and a few products replace a root and a division, which are the slowest instructions of
// such a loop.
#include "nest/reductions.hpp"
#include "nest/values.hpp"

#include <algorithm>
#include <optional>

namespace fusel::detail::nest {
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
        if (!scaled[id] && !(v.code == opcode::loop && k.loop_at(id).is_floating_sum() &&
                             std::ranges::count(k.passes, id) != 0))
            return false;
    }
    return std::ranges::none_of(k.roots(), is_scaled);
}

std::optional<power_of_root> root_in_divisor(const frame& f, value_id id) {
    const value& v = f.k.values[id];
    if (f.math == math_mode::strict || !is_floating(v.type) || !(v.is(op::quotient) || v.is(op::true_divide)))
        return std::nullopt;
    const std::optional<power_of_root> divisor = as_power_of_root(f.k, v.operands[1]);
    // A double's division and root are correctly rounded, and a program may rely on x / sqrt(x * x) being 1.
    const bool suits = divisor && (v.type != dtype::f64 || divisor->power == highest_power) &&
                       f.k.values[divisor->radicand].depends == v.depends && only_scales_terms(f.k, id);
    return suits ? divisor : std::nullopt;
}

} // namespace

bool uses_roots(const frame& f) {
    return f.s.has<step::reciprocal_roots>() && std::ranges::any_of(f.k.cone(f.k.roots()), [&](value_id id) {
               return root_in_divisor(f, id).has_value();
           });
}

// A test in each trip would keep the trips apart, so a block that met an extreme value is run again.
void run_with_roots(frame& f, const std::vector<accumulator>& all, const block_of_trips& trips) {
    const auto is_pass = [&](const accumulator& a) {
        return std::ranges::count(f.k.passes, a.of->self) != 0;
    };
    if (!is_pass(all[0]))
        return trips(std::nullopt);
    std::vector<vals> before;
    before.reserve(all.size());
    for (const accumulator& a : all)
        before.push_back(named(f, "before", a.states));
    const val failed = f.here.failed = f.out.variable("failed", convert(val(0), dtype::u32));
    trips(std::nullopt);
    f.here.failed = {};
    f.when(failed >> 30, [&] {
        for (std::size_t i = 0; i < all.size(); ++i)
            f.out.assign(all[i].states, before[i]);
        trips(1);
    });
}

val divide_by_root(frame& f, value_id id) {
    const std::optional<power_of_root> divisor =
        f.here.failed.is_set() ? root_in_divisor(f, id) : std::nullopt;
    if (!divisor)
        return {};
    const value& v = f.k.values[id];
    const int width = f.width_of(id);
    const val radicand = value_of(f, divisor->radicand);
    const val root = f.out.let("rsqrt", call(builtin::reciprocal_root, v.type, width, {radicand}));
    val power = root;
    for (int factors = 1; factors < divisor->power; ++factors)
        power = power * root;

    // Outside the middle half of the exponents the divisor may be zero, infinite or subnormal. That sets one
    // of the two highest bits here.
    const bool is_double = v.type == dtype::f64;
    const val upper_word = is_double ? convert(reinterpret(radicand, dtype::u64, width) >> 32, dtype::u32)
                                     : reinterpret(radicand, dtype::u32, width);
    const val exponents = f.out.let("exponent", upper_word - (is_double ? 0x1ff00000 : 0x1f800000));
    val marks = f.here.failed;
    for (int lane = 0; lane < width; ++lane)
        marks = marks | lanes_of(exponents, lane);
    f.out.assign(f.here.failed, marks);
    return value_of(f, v.operands[0]) * power;
}

} // namespace fusel::detail::nest
