// The routines that need no polynomial, and the helpers that all the others share.
#include "opencl/routines.hpp"

namespace fusel::detail {

std::span<const routine> arithmetic_routines() {
    static constexpr routine all[] = {
        // Unlike fma, it takes scalars among vectors.
        {"fused", "$T a, $T b, $T c", "return fma(a, b, c);"},
        {"times_sign", "$T x, $T of", "return as_$T(as_$U(x) ^ (as_$U(of) & as_$U(($T)-0.0f)));"},
        {"at_most", "$T x, $T limit", "return x > limit ? limit : x;"},
        {"at_least", "$T x, $T limit", "return x < limit ? limit : x;"},
        // A sum with ROUNDER has no fraction, and holds the other term in its last bits.
        {"nearest_whole", "$T x, $T factor", "return $fused(x, factor, $ROUNDER) - $ROUNDER;"},
        {"power_of_two", "$T n", "return as_$T(as_$U(n + ($ROUNDER + $BIAS)) << $FRACTION);"},

        // Each half of an integer converts exactly, so only their sum is rounded.
        {"from_uint", "$U a", "return convert_$T(as_$S(a >> 16)) * 0x1p16f + convert_$T(as_$S(a & 0xffff));",
         dtype::f32},
        {"from_uint", "$narrow_U a", "return convert_$T(as_$narrow_S(a ^ 0x80000000U)) + 0x1p31;",
         dtype::f64},
        {"from_ulong", "$U a", R"(const $T high = as_$T(a >> 32 | as_ulong(0x1p84)) - (0x1p84 + 0x1p52);
return high + as_$T((a & 0xffffffffUL) | as_ulong(0x1p52));)",
         dtype::f64},
        // The bits that a double would round off are gathered into the one above them.
        {"from_ulong", "$wide_U a", R"(const $wide_U gathered = (a | ((a & 0x7ff) + 0x7ff)) & ~0x7ffUL;
return convert_$T($wide_from_ulong(a >> 53 == 0 ? a : gathered));)",
         dtype::f32},

        // Clang's own are one instruction each.
        {"floor", "", R"(#if __has_builtin(__builtin_elementwise_floor)
return __builtin_elementwise_floor(a);
#else
return floor(a);
#endif)"},
        {"ceil", "", "return -$floor(-a);"},
        {"trunc", "", "return $times_sign($floor(fabs(a)), a);"},
        {"rint", "", R"(const $T x = fabs(a);
return x < $LEAST_WHOLE ? $times_sign(x + $LEAST_WHOLE - $LEAST_WHOLE, a) : a;)"},
        {"round", "", "return $rint(a);"},

        {"nextafter", "", R"(const $T from = a == 0 ? $times_sign(0, b) : a;
const $T next = as_$T(as_$S(from) + ($times_sign(b, from) > fabs(a) ? ($S)1 : ($S)-1));
return a < b || a > b ? next : a == b ? b : a + b;)"},
        {"hypot", "", R"(const $T x = fabs(a), y = fabs(b), big = x > y ? x : y, small = x > y ? y : x;
const $T normal = $at_least($at_most(big, 1 / $LEAST_NORMAL), $LEAST_NORMAL);
const $U unit = as_$U(normal) & as_$U(($T)INFINITY);
const $T inverse = as_$T(2 * as_$U(($T)1) - unit), u = big * inverse, v = small * inverse;
return x == ($T)INFINITY || y == ($T)INFINITY ? ($T)INFINITY : sqrt($fused(u, u, v * v)) * as_$T(unit);)"},

        // The rounded quotient is right or one too large, and either way the rest is exact.
        {"fmod", "", R"(const $T x = fabs(a), y = fabs(b), q = $floor(x / y), r = $fused(-q, y, x);
const $T rest = x < y ? a : $times_sign(r < 0 ? r + y : r, a);
return $ANY(q >= $LEAST_WHOLE) ? $far_fmod(a, b) : rest;)"},
        {.name = "far_fmod",
         .parameters = "$T a, $T b",
         .body = R"(union { $T all; $E lane[sizeof($T) / sizeof($E)]; } x = {a}, y = {b};
for (int i = 0; i < sizeof($T) / sizeof($E); ++i)
    x.lane[i] = fmod(x.lane[i], y.lane[i]);
return x.all;)",
         .is_rare = true},
        {"floor_divide", "",
         R"(const $T r = $fmod(a, b), q = (a - r) / b - ($times_sign(r, b) < 0 ? ($T)1 : ($T)0);
const $T down = $floor(q), nearest = q - down > 0.5f ? down + 1 : down;
return b == 0 ? $times_sign(a * ($T)INFINITY, b) : q == 0 ? $times_sign($times_sign(0, a), b) : nearest;)"},
    };
    return all;
}

} // namespace fusel::detail
