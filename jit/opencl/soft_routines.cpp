#include "opencl/soft_routines.hpp"

#include "opencl/syntax.hpp"

#include <map>

namespace fusel::detail {
namespace {

// A blank line ends each function. One that is named after a row of ops.def stands in for it, and a test
// gives 0 or all ones.
//
// A finite size is `significand * 2^exponent`. Where bits are shifted out of a significand, its last bit says
// whether any of them was set, which is all that rounding needs to know of them.
constexpr std::string_view all_routines = R"(
ulong soft_positive(ulong a) { return a; }

ulong soft_negative(ulong a) { return a ^ $SIGN; }

ulong soft_abs(ulong a) { return a & ~$SIGN; }

ulong soft_copysign(ulong a, ulong b) { return soft_abs(a) | (b & $SIGN); }

int soft_signbit(ulong a) { return -(a >= $SIGN); }

int soft_isnan(ulong a) { return -(soft_abs(a) > $INFINITY); }

int soft_isinf(ulong a) { return -(soft_abs(a) == $INFINITY); }

int soft_isfinite(ulong a) { return -(soft_abs(a) < $INFINITY); }

int soft_is_zero(ulong a) { return -(soft_abs(a) == 0); }

long soft_rank(ulong a) { return a >= $SIGN ? -(long)soft_abs(a) : (long)a; }

int soft_ordered(ulong a, ulong b) { return ~(soft_isnan(a) | soft_isnan(b)); }

int soft_equal(ulong a, ulong b) { return soft_ordered(a, b) & -(soft_rank(a) == soft_rank(b)); }

int soft_not_equal(ulong a, ulong b) { return ~soft_equal(a, b); }

int soft_less(ulong a, ulong b) { return soft_ordered(a, b) & -(soft_rank(a) < soft_rank(b)); }

int soft_less_equal(ulong a, ulong b) { return soft_ordered(a, b) & -(soft_rank(a) <= soft_rank(b)); }

int soft_greater(ulong a, ulong b) { return soft_less(b, a); }

int soft_greater_equal(ulong a, ulong b) { return soft_less_equal(b, a); }

ulong soft_minimum(ulong a, ulong b) { return soft_less(a, b) | soft_isnan(a) ? a : b; }

ulong soft_maximum(ulong a, ulong b) { return soft_less(b, a) | soft_isnan(a) ? a : b; }

ulong soft_fmin(ulong a, ulong b) { return soft_less(a, b) | soft_isnan(b) ? a : b; }

ulong soft_fmax(ulong a, ulong b) { return soft_less(b, a) | soft_isnan(b) ? a : b; }

ulong soft_sign(ulong a) { return soft_isnan(a) ? a : soft_is_zero(a) ? 0 : soft_copysign($ONE, a); }

ulong soft_digits(ulong a) { return (a << 11 & ~$SIGN) | ((a & $INFINITY) != 0 ? $SIGN : 0); }

// Its top bit is set, unless it is zero.
ulong soft_significand(ulong a) { return soft_digits(a) << clz(soft_digits(a)); }

int soft_exponent(ulong a) { return max((int)(a >> 52 & 0x7ff), 1) - 1086 - (int)clz(soft_digits(a)); }

ulong soft_shifted(ulong m, int places) {
    const int n = min(places, 63);
    return m >> n | (ulong)(m >> n << n != m);
}

// The bits of the number nearest to m * 2^e, in the format with such a fraction and bias.
ulong soft_nearest(ulong m, int e, int fraction, int bias) {
    const int zeros = (int)clz(m), field = e + 63 - zeros + bias;
    const ulong quarters = soft_shifted(m << zeros, 61 - fraction + max(1 - field, 0));
    const ulong bits = ((ulong)max(field - 1, 0) << fraction) + ((quarters + 1 + (quarters >> 2 & 1)) >> 2);
    return m == 0 ? 0 : field > 2 * bias ? (ulong)(2 * bias + 1) << fraction : bits;
}

ulong soft_packed(ulong sign, ulong m, int e) { return (sign & $SIGN) | soft_nearest(m, e, 52, 1023); }

// The result of an operation that has none.
ulong soft_invalid(ulong a, ulong b) { return (soft_isnan(a) ? a : soft_isnan(b) ? b : 0) | $NAN; }

$CALLED ulong soft_add(ulong a, ulong b) {
    const ulong big = soft_abs(a) < soft_abs(b) ? b : a, small = a ^ b ^ big;
    if (!soft_isfinite(big))
        return soft_isnan(big) || (a ^ b) == $SIGN ? soft_invalid(a, b) : big;
    const int e = soft_exponent(big);
    const ulong x = soft_significand(big) >> 1;
    const ulong y = soft_shifted(soft_significand(small), e - soft_exponent(small) + 1);
    const ulong m = (a ^ b) >= $SIGN ? x - y : x + y;
    return soft_packed(m == 0 ? a & b : big, m, e + 1);
}

ulong soft_subtract(ulong a, ulong b) { return soft_add(a, soft_isnan(b) ? b : soft_negative(b)); }

$CALLED ulong soft_multiply(ulong a, ulong b) {
    if (!(soft_isfinite(a) & soft_isfinite(b)))
        return ~soft_ordered(a, b) | soft_is_zero(a) | soft_is_zero(b) ? soft_invalid(a, b)
                                                                       : soft_copysign($INFINITY, a ^ b);
    const ulong x = soft_significand(a), y = soft_significand(b);
    return soft_packed(a ^ b, mul_hi(x, y) | (ulong)(x * y != 0), soft_exponent(a) + soft_exponent(b) + 64);
}

ulong soft_scale(ulong a, ulong b) { return soft_is_zero(a) | soft_is_zero(b) ? 0 : soft_multiply(a, b); }

ulong soft_stand_in(ulong a, ulong b) { return a; }

ulong soft_square(ulong a) { return soft_multiply(a, a); }

ulong soft_deg2rad(ulong a) { return soft_multiply(a, 0x3f91df46a2529d39UL); }

ulong soft_rad2deg(ulong a) { return soft_multiply(a, 0x404ca5dc1a63c1f8UL); }

// Long division, by digits of 19 bits. A float guesses each, and the exact rest makes up for its error.
$CALLED ulong soft_true_divide(ulong a, ulong b) {
    if (~soft_ordered(a, b) | (soft_isinf(a) & soft_isinf(b)) | soft_is_zero(a | b))
        return soft_invalid(a, b);
    if (soft_isinf(a) | soft_is_zero(b) | soft_isinf(b))
        return soft_copysign(soft_isinf(b) ? 0 : $INFINITY, a ^ b);
    const long y = soft_significand(b) >> 11;
    const float inverse = 0x1p19f / (float)(int)(y >> 26);
    long q = 0, rest = soft_significand(a) >> 11;
    for (int step = 0; step < 3; ++step) {
        const long digit = (int)((float)(int)(rest >> 26) * inverse);
        q = q * (1 << 19) + digit;
        rest = as_long((as_ulong(rest) << 19) - as_ulong(digit) * as_ulong(y));
    }
    for (; rest < 0; --q)
        rest += y;
    for (; rest >= y; ++q)
        rest -= y;
    return soft_packed(a ^ b, q | (long)(rest != 0), soft_exponent(a) - soft_exponent(b) - 57);
}

ulong soft_quotient(ulong a, ulong b) { return soft_true_divide(a, b); }

// Newton's steps add 14 bits each to a float's root. The squares wrap, but their difference is small.
$CALLED ulong soft_sqrt(ulong a) {
    if (a >= $INFINITY || a == 0)
        return a == $INFINITY || soft_is_zero(a) ? a : soft_invalid(a, a);
    const int dropped = 10 + (soft_exponent(a) & 1);
    ulong n = soft_significand(a) >> dropped;
    const float guess = sqrt((float)(int)(n >> 24)) * 0x1p12f;
    ulong q = (int)guess;
    for (int step = 0; step < 2; ++step, n <<= 28)
        q = (q << 14) + (int)((float)as_long(n - q * q) / guess * (step == 0 ? 0x1p13f : 0.5f));
    long rest = as_long(n - q * q);
    for (; rest < 0; --q)
        rest += (long)(2 * q - 1);
    for (; rest > (long)(2 * q); ++q)
        rest -= (long)(2 * q + 1);
    return soft_packed(0, q | (ulong)(rest != 0), (soft_exponent(a) + dropped - 56) / 2);
}

ulong soft_rsqrt(ulong a) { return soft_true_divide($ONE, soft_sqrt(a)); }

// These three are for integers of 128 bits.
ulong2 soft_wide_shifted(ulong2 m, int n) {
    return n == 0 ? m
         : n < 64 ? (ulong2)(m.hi << (64 - n) | soft_shifted(m.lo, n), m.hi >> n)
                  : (ulong2)(soft_shifted(m.hi | (ulong)(m.lo != 0), n - 64), 0UL);
}

ulong2 soft_wide_sum(ulong2 a, ulong2 b) {
    return (ulong2)(a.lo + b.lo, a.hi + b.hi + (a.lo + b.lo < a.lo));
}

ulong2 soft_wide_times_sign(ulong2 m, ulong of) {
    return of >= $SIGN ? (ulong2)(-m.lo, ~m.hi + (m.lo == 0)) : m;
}

$CALLED ulong soft_fma(ulong a, ulong b, ulong c) {
    if (~(soft_isfinite(a) & soft_isfinite(b)) | soft_is_zero(a) | soft_is_zero(b))
        return soft_add(soft_multiply(a, b), c);
    if (!soft_isfinite(c))
        return c;
    if (soft_is_zero(c))
        return soft_multiply(a, b);
    const ulong x = soft_significand(a) >> 1, y = soft_significand(b) >> 1;
    const int of_product = soft_exponent(a) + soft_exponent(b) + 2, of_term = soft_exponent(c) - 62;
    const int e = max(of_product, of_term);
    const ulong2 product = soft_wide_shifted((ulong2)(x * y, mul_hi(x, y)), e - of_product);
    const ulong2 term = soft_wide_shifted((ulong2)(0UL, soft_significand(c) >> 2), e - of_term);
    const ulong2 sum = soft_wide_sum(soft_wide_times_sign(product, a ^ b), soft_wide_times_sign(term, c));
    const ulong2 size = soft_wide_times_sign(sum, sum.hi);
    const int excess = 64 - (int)clz(size.hi);
    return soft_packed(sum.hi, soft_wide_shifted(size, excess).lo, e + excess);
}

$CALLED ulong soft_fmod(ulong a, ulong b) {
    if (~soft_isfinite(a) | soft_isnan(b) | soft_is_zero(b))
        return soft_invalid(a, b);
    if (soft_abs(a) < soft_abs(b))
        return a;
    const ulong y = soft_significand(b) >> 11;
    ulong rest = (soft_significand(a) >> 11) % y;
    for (int places = soft_exponent(a) - soft_exponent(b); places > 0; places -= 11)
        rest = (rest << min(places, 11)) % y;
    return soft_packed(a, rest, soft_exponent(b) + 11);
}

ulong soft_mod(ulong a, ulong b) {
    const ulong r = soft_fmod(a, b);
    return soft_is_zero(r) ? b & $SIGN : (r ^ b) >= $SIGN ? soft_add(r, b) : r;
}

ulong soft_trunc(ulong a) {
    const int e = (int)(a >> 52 & 0x7ff) - 1023;
    return e < 0 ? a & $SIGN : a & ~(0xfffffffffffffUL >> min(e, 52));
}

ulong soft_floor(ulong a) {
    const ulong whole = soft_trunc(a);
    return a >= $SIGN && a != whole ? soft_subtract(whole, $ONE) : whole;
}

ulong soft_ceil(ulong a) { return soft_negative(soft_floor(soft_negative(a))); }

ulong soft_rint(ulong a) {
    const ulong least_whole = 0x4330000000000000UL, x = soft_abs(a);
    return x < least_whole ? soft_copysign(soft_subtract(soft_add(x, least_whole), least_whole), a) : a;
}

ulong soft_round(ulong a) { return soft_rint(a); }

$CALLED ulong soft_floor_divide(ulong a, ulong b) {
    if (soft_is_zero(b))
        return soft_true_divide(a, b);
    const ulong r = soft_fmod(a, b), borrowed = ~soft_is_zero(r) & soft_signbit(r ^ b) ? $ONE : 0;
    const ulong q = soft_subtract(soft_true_divide(soft_subtract(a, r), b), borrowed);
    if (soft_is_zero(q))
        return (a ^ b) & $SIGN;
    const ulong down = soft_floor(q), one_half = 0x3fe0000000000000UL;
    return soft_greater(soft_subtract(q, down), one_half) ? soft_add(down, $ONE) : down;
}

ulong soft_nextafter(ulong a, ulong b) {
    return !soft_ordered(a, b) ? soft_invalid(a, b)
         : soft_equal(a, b)    ? b
         : soft_is_zero(a)     ? soft_copysign(1, b)
         : soft_less(a, b) == soft_signbit(a) ? a - 1 : a + 1;
}

$CALLED ulong soft_hypot(ulong a, ulong b) {
    const ulong big = max(soft_abs(a), soft_abs(b)), small = min(soft_abs(a), soft_abs(b));
    if (big >= $INFINITY || small == 0)
        return small == $INFINITY ? small : big;
    const int e = soft_exponent(big);
    const ulong x = soft_packed(0, soft_significand(big), 0);
    const ulong y = soft_packed(0, soft_significand(small), soft_exponent(small) - e);
    const ulong root = soft_sqrt(soft_add(soft_square(x), soft_square(y)));
    return soft_packed(0, soft_significand(root), soft_exponent(root) + e);
}

// With a = (1 + f) * 2^e and s = f / (2 + f), log(1 + f) is 2 atanh(s), and 2 s is f - s f.
$CALLED ulong soft_log(ulong a) {
    if (a >= $INFINITY || a == 0)
        return a == $INFINITY ? a : soft_is_zero(a) ? soft_negative($INFINITY) : soft_invalid(a, a);
    const ulong m = soft_significand(a), two = 0x4000000000000000UL, log_of_two = 0x3fe62e42fefa39efUL;
    const int places = m > 0xb504f333f9de6484UL ? 64 : 63; // the root of 2
    const ulong f = soft_subtract(soft_packed(0, m, -places), $ONE);
    const ulong s = soft_true_divide(f, soft_add(f, two)), square = soft_square(s);
    ulong series = 0;
    for (ulong n = 21; n > 1; n -= 2)
        series = soft_multiply(soft_add(series, soft_packed(0, ~0UL / n, -63)), square);
    const ulong near_one = soft_subtract(f, soft_multiply(s, soft_subtract(f, series)));
    return soft_fma(soft_from_long(soft_exponent(a) + places), log_of_two, near_one);
}

$CALLED ulong soft_from_ulong(ulong n) { return soft_packed(0, n, 0); }

ulong soft_from_long(long n) { return soft_copysign(soft_from_ulong(n < 0 ? -as_ulong(n) : n), n); }

// By its bits, since a device may flush subnormal floats.
$CALLED ulong soft_from_float(float x) {
    const ulong bits = as_uint(x), sign = bits << 32 & $SIGN, fraction = bits & 0x7fffff;
    const int field = bits >> 23 & 0xff;
    return field == 0xff ? sign | $INFINITY | fraction << 29
                         : soft_packed(sign, fraction | (field != 0) << 23, max(field, 1) - 150);
}

// The bits of a float or a half.
$CALLED uint soft_narrowed(ulong a, int fraction, int bias) {
    const ulong infinity = (ulong)(2 * bias + 1) << fraction, sign = (a >> 63) * (infinity + (1 << fraction));
    return sign | (soft_isnan(a) ? infinity | (a | $NAN) << 12 >> (64 - fraction)
                                 : soft_nearest(soft_significand(a), soft_exponent(a), fraction, bias));
}

// Towards zero, and within [-below, above]. NaN gives 0.
ulong soft_to_integer(ulong a, ulong below, ulong above) {
    const int e = (int)(a >> 52 & 0x7ff) - 1086;
    const ulong size = soft_isnan(a) || e < -63 ? 0 : e > 0 ? ~0UL : soft_digits(a) >> -e;
    return a >= $SIGN ? -min(size, below) : min(size, above);
}
)";

std::map<std::string, std::string, std::less<>> routines_by_name() {
    std::string text(all_routines);
    for (const auto& [word, meaning] : {std::pair{"$SIGN", "0x8000000000000000UL"},
                                        {"$INFINITY", "0x7ff0000000000000UL"},
                                        {"$NAN", "0x7ff8000000000000UL"},
                                        {"$ONE", "0x3ff0000000000000UL"},
                                        {"$CALLED", "__attribute__((noinline))"}})
        text = replace_all(std::move(text), word, meaning);
    std::map<std::string, std::string, std::less<>> all;
    for (std::size_t first = 1, end = 0; first < text.size(); first = end + 2) {
        end = std::min(text.find("\n\n", first), text.size() - 1);
        const std::string definition = text.substr(first, end - first);
        all.emplace(soft_routines_in(definition).front(), definition);
    }
    return all;
}

} // namespace

std::string_view soft_routine(std::string_view name) {
    static const auto* const all = new auto(routines_by_name()); // a static's destructor may still plan
    const auto found = all->find(name);
    return found == all->end() ? std::string_view() : found->second;
}

std::vector<std::string> soft_routines_in(std::string_view code) {
    std::vector<std::string> names;
    for (std::size_t at = code.find("soft_"); at != std::string_view::npos; at = code.find("soft_", at + 1))
        names.emplace_back(code.substr(at, code.find('(', at) - at));
    return names;
}

} // namespace fusel::detail
