// The routines for the circular functions and their inverses. f(x) = x + x^3 f_tail(x^2) for the odd ones,
// and cos(x) = 1 + x^2 cos_tail(x^2).
#include "opencl/routines.hpp"

namespace fusel::detail {

std::span<const routine> angle_routines() {
    static constexpr routine all[] = {
        // The sine of x + turns pi / 2, and its cosine, for x from 0 up to ANGLE_LIMIT.
        {"near_sine", "$T x, $T turns, $T* cosine", R"(const $T n = $nearest_whole(x, $TWO_OVER_PI);
const $T r = $fused(n, -$HALF_PI_REST, $fused(n, -$HALF_PI, x)), z = r * r;
const $T s = r + $fused(r * z, $sin_tail(z), n * -$HALF_PI_LAST), c = $fused(z, $cos_tail(z), 1);
const $U quadrant = as_$U(n + (turns + $ROUNDER));
const $S is_odd = as_$S(quadrant << ($BITS - 1)) < 0;
*cosine = $times_sign(is_odd ? s : c, as_$T((quadrant + 1) << ($BITS - 2)));
return $times_sign(is_odd ? c : s, as_$T(quadrant << ($BITS - 2)));)"},
        // `which` is 0, 1 or 2 for the sine, the cosine or the tangent.
        {"circular", "$T x, int which", R"($T cosine;
const $T sine = $near_sine(x, which == 1, &cosine), near = which == 2 ? sine / cosine : sine;
if (!$ANY(x > $ANGLE_LIMIT))
    return near;
return x > $ANGLE_LIMIT ? $far_circular(x, which) : near;)"},
        {.name = "far_circular",
         .parameters = "$T x, int which",
         .body = "return convert_$T($wide_circular(convert_$wide_T(x), which));",
         .only_for = dtype::f32,
         .is_rare = true},
        {.name = "far_circular",
         .parameters = "$T x, int which",
         .body = R"(union { $T all; $E lane[sizeof($T) / sizeof($E)]; } y = {x};
for (int i = 0; i < sizeof($T) / sizeof($E); ++i)
    y.lane[i] = which == 0 ? sin(y.lane[i]) : which == 1 ? cos(y.lane[i]) : tan(y.lane[i]);
return y.all;)",
         .is_rare = true},
        {"sin", "", "return $times_sign($circular(fabs(a), 0), a);"},
        {"cos", "", "return $circular(fabs(a), 1);"},
        {"tan", "", "return $times_sign($circular(fabs(a), 2), a);"},

        {"plus_right_angles", "$T x, $T count",
         "return $fused(count, $HALF_PI, $fused(count, $HALF_PI_REST, x));"},
        // asin(x) up to 1/2, and acos(x) from there on.
        {"small_arc", "$T x", R"(const $T z = x > 0.5f ? $fused(x, -0.5f, 0.5f) : x * x;
const $T s = x > 0.5f ? 2 * sqrt(z) : x;
return $fused(s * z, $asin_tail(z), s);)"},
        {"asin", "", R"(const $T arc = $small_arc(fabs(a));
return $times_sign(fabs(a) > 0.5f ? $plus_right_angles(-arc, 1) : arc, a);)"},
        {"acos", "", R"(const $T arc = $times_sign($small_arc(fabs(a)), a);
return $plus_right_angles(fabs(a) > 0.5f ? arc : -arc, fabs(a) > 0.5f ? (a < 0 ? ($T)2 : ($T)0) : ($T)1);)"},

        // The angle from the nearest axis or diagonal. Halving keeps a sum finite.
        {"atan2", "", R"(const $T y = fabs(a), x = fabs(b), big = y > x ? y : x, small = y > x ? x : y;
const $S is_diagonal = small + small > big || (small == big && big > 0);
const $T scale = big > 1 ? ($T)0.5f : ($T)1;
const $T across = is_diagonal ? (small - big) * scale : small;
const $T along = is_diagonal ? $fused(small, scale, big * scale) : big;
const $T t = small == big ? ($T)0 : across / along, z = t * t, arc = $fused(t * z, $atan_tail(z), t);
const $T count = is_diagonal ? ($T)0.5f : y > x ? ($T)1 : ($T)0;
const $T turn = $times_sign(y > x ? -arc : arc, b);
return $times_sign($plus_right_angles(turn, as_$S(b) < 0 ? 2 - count : count), a);)"},
        {"atan", "", "return $atan2(a, 1);"},
    };
    return all;
}

} // namespace fusel::detail
