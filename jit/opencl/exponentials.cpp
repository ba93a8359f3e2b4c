// The routines that rest on exp(n log(2) + r) = 2^n (1 + r + r^2 exp_tail(r)).
#include "opencl/routines.hpp"

namespace fusel::detail {

std::span<const routine> exponential_routines() {
    static constexpr routine all[] = {
        // x 2^n in two steps, for |n| up to twice the bias. At the lower limit a step is 0, and is quick.
        {"scaled", "$T x, $T n", R"(const $U biased = as_$U(n + ($ROUNDER + 2 * $BIAS));
const $U first = biased >> 1 << $FRACTION;
return x * as_$T(first) * as_$T((biased << $FRACTION) - first);)"},

        {"exp", "", "return $exp_of_sum(a, -0.0f);"},
        {"exp2", "", R"(const $T x = $at_least($at_most(a, 2 * $BIAS), -2 * $BIAS);
const $T n = $nearest_whole(x, 1), r = x - n;
return $scaled($fused(r, $exp2_tail(r), 1), n);)"},
        // exp(high + low), for a small `low`. It keeps what its sums round off, so an exact power stays
        // exact.
        {"exp_of_sum", "$T high, $T low", R"(const $T x = $at_least($at_most(high, $EXP_LIMIT), -$EXP_LIMIT);
const $T n = $nearest_whole(x, $LOG2_E), exact = $fused(n, -$LOG_2, x);
const $T rest = $fused(n, -$LOG_2_REST, x == high ? low : ($T)0), r = exact + rest, head = 1 + exact;
return $scaled(head + ((1 - head) + exact + $fused(r * r, $exp_tail(r), rest)), n);)"},

        // expm1(a) / 4, which is finite wherever sinh and cosh are.
        {"quarter_expm1", "$T a", R"(const $T x = $at_least($at_most(a, $EXPM1_LIMIT), -40);
const $T n = $nearest_whole(x, $LOG2_E), scale = $power_of_two(n - 2);
const $T r = $fused(n, -$LOG_2_REST, $fused(n, -$LOG_2, x));
return $fused(scale, $fused(r * r, $exp_tail(r), r), scale - 0.25f);)"},
        {"expm1", "", "return fabs(a) < 0x1p-60f ? a : 4 * $quarter_expm1(a);"},
        {"sinh", "", R"(const $T h = $quarter_expm1(fabs(a));
return fabs(a) < 0x1p-60f ? a : $times_sign($fused(h / (h + 0.25f), 0.5f, h + h), a);)"},
        {"cosh", "", R"(const $T quarter = $quarter_expm1(fabs(a)) + 0.25f;
return $fused(quarter, 2, 0.125f / quarter);)"},
        {"tanh", "", R"(const $T h = $quarter_expm1(2 * fabs(a));
return fabs(a) < 0x1p-60f ? a : $times_sign(h / (h + 0.5f), a);)"},

        // erf(x) = x + x erf_tail(x^2) below 1, and 1 - 2^log2_erfc(x - 1) from there on.
        {"erf", "", R"(const $T x = $at_most(fabs(a), $ERF_LIMIT), power = $log2_erfc(x - 1);
const $T n = $nearest_whole(power, 1), r = power - n;
const $T far = $fused($fused(r, $exp2_tail(r), 1), -$power_of_two(n), 1);
return $times_sign(x < 1 ? $fused(x, $erf_tail(x * x), x) : far, a);)"},
        // erfc(x) exp(x^2) (1 + 2 x) = 1 + v erfc_tail(v - 1/2)
        {"erfc", "", R"(const $T x = $at_most(fabs(a), $ERFC_LIMIT), v = x / (x + 3), square = x * x;
const $T factor = $fused(v, $erfc_tail(v - 0.5f), 1) / $fused(x, 2, 1);
const $T tail = factor * $exp_of_sum(-square, $fused(-x, x, square));
return a < 0 ? 2 - tail : tail;)"},
    };
    return all;
}

} // namespace fusel::detail
