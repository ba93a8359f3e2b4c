// The routines that rest on x = 2^e (1 + f), and on log(1 + f) = 2 atanh(s) for s = f / (2 + f).
#include "opencl/routines.hpp"

namespace fusel::detail {

std::span<const routine> logarithm_routines() {
    static constexpr routine all[] = {
        // f and e of a positive finite x, with 1 + f between the roots of 1/2 and 2.
        {"split", "$T x, $T* e", R"(const $U least = as_$U(($T)$ROOT_OF_HALF);
const $U bits = as_$U(x < $LEAST_NORMAL ? x * $LEAST_WHOLE : x) + (as_$U(($T)1) - least);
const $T offset = x < $LEAST_NORMAL ? ($T)($ROUNDER + $BIAS + $FRACTION) : ($T)($ROUNDER + $BIAS);
*e = as_$T((bits >> $FRACTION) + as_$U(($T)$ROUNDER)) - offset;
return as_$T(bits - (bits >> $FRACTION << $FRACTION) + least) - 1;)"},
        // The logarithm of x, given what it is if x is positive and finite.
        {"log_or_special", "$T x, $T usual",
         R"(const $T special = x == 0 ? -($T)INFINITY : x < 0 ? ($T)NAN : x;
return x > 0 && x < ($T)INFINITY ? usual : special;)"},
        // log(1 + f) - f, from 2 atanh(s) = 2 s + s^3 log_tail(s^2).
        {"log_excess", "$T f", R"(const $T s = f / (2 + f), z = s * s;
return s * $fused(z, $log_tail(z), -f);)"},
        {"log_plus", "$T x, $T small", R"($T e;
const $T f = $split(x, &e), head = $fused(e, $LOG_2, f), lost = $fused(e, $LOG_2, -head) + f;
return $log_or_special(x, head + ($log_excess(f) + $fused(e, $LOG_2_REST, lost + small)));)"},

        {"log", "", "return $log_plus(a, -0.0f);"},
        {"log2", "", R"($T e;
const $T f = $split(a, &e);
return $log_or_special(a, e + $fused(f, $LOG2_E, $log_excess(f) * $LOG2_E));)"},
        {"log10", "", R"($T e;
const $T f = $split(a, &e), rest = $fused($log_excess(f), $LOG10_E, e * $LOG10_2_REST);
return $log_or_special(a, $fused(e, $LOG10_2, $fused(f, $LOG10_E, rest)));)"},
        {"log1p", "", R"(const $T x = 1 + a;
return x == 1 ? a : $log_plus(x, (a - (x - 1)) / x);)"},
        {"logaddexp", "", "return $maximum(a, b) + $log1p($exp(a == b ? ($T)0 : -fabs(a - b)));"},

        // The first two are log(2 x) where a square might overflow.
        {"asinh", "", R"(const $T x = fabs(a), near = x + x * x / (1 + sqrt($fused(x, x, 1)));
const $T doubling = x > 0x1p60f ? ($T)($LOG_2 + $LOG_2_REST) : ($T)0;
return $times_sign($log1p(x > 0x1p60f ? x : near) + doubling, a);)"},
        {"acosh", "", R"(const $T t = a - 1, near = a < 1 ? ($T)NAN : t + sqrt($fused(t, t, t + t));
return $log1p(a > 0x1p60f ? a : near) + (a > 0x1p60f ? ($T)($LOG_2 + $LOG_2_REST) : ($T)0);)"},
        {"atanh", "", R"(const $T x = fabs(a);
return $times_sign(0.5f * $log1p((x + x) / (1 - x)), a);)"},

        // log(x) as the result plus `low`, from 2 atanh(s) = 2 s + s^3 (2/3 + s^2 long_log_tail(s^2)).
        {"long_log", "$T x, $T* low", R"($T e;
const $T f = $split(x, &e), inverse = 1 / (2 + f);
const $T s = f * inverse, s_low = $fused(-s, f, $fused(s, -2, f)) * inverse;
const $T z = s * s, cube = z * s, cube_low = $fused($fused(s, s, -z), s, $fused(z, s, -cube));
const $T tail = $long_log_tail(z), factor = $fused(z, tail, $TWO_THIRDS);
const $T factor_low = $fused(z, tail, $TWO_THIRDS - factor) + $TWO_THIRDS_REST;
const $T third = cube * factor;
const $T third_low = $fused(cube, factor_low, $fused(cube_low, factor, $fused(cube, factor, -third)));
const $T head = $fused(s, 2, e * $LOG_2), head_low = $fused(s, 2, e * $LOG_2 - head), high = head + third;
const $T rest = $fused(s_low + s_low, $fused(z, z, z) + 1, $fused(e, $LOG_2_REST, head_low));
*low = (head - high) + third + (third_low + rest);
return $log_or_special(x, high);)"},
        {"pow", "", R"(if (!$ANY(b != 2))
    return a * a;
$T low;
const $T x = fabs(a), high = $long_log(x, &low), power = b * high;
const $T size = $exp_of_sum(power, $fused(b, low, $fused(b, high, -power)));
const $T of_whole = $floor(0.5f * b) != 0.5f * b ? $times_sign(size, a) : size;
const $T usual = $floor(b) == b ? of_whole : a < 0 && a > -($T)INFINITY ? ($T)NAN : size;
return b == 0 || a == 1 || (x == 1 && fabs(b) == ($T)INFINITY) ? ($T)1 : b == 2 ? a * a : usual;)"},

        // With e = 3 n + k, a step of Halley's method finds the root of 2^k (1 + f).
        {"cbrt", "", R"($T e;
const $T x = fabs(a), f = $split(x, &e), n = $nearest_whole(e, 1 / 3.0f), k = $fused(n, -3, e);
const $T cube = (1 + f) * $power_of_two(k);
const $T y = $cbrt_guess(f) * (k > 0 ? ($T)$CBRT_2 : k < 0 ? ($T)$CBRT_HALF : ($T)1), square = y * y;
const $T root = $fused(y, $fused(-square, y, cube) / $fused(square, y + y, cube), y);
return x > 0 && x < ($T)INFINITY ? $times_sign(root * $power_of_two(n), a) : a;)"},
    };
    return all;
}

} // namespace fusel::detail
