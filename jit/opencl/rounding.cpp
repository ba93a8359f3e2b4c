// The driver's result is within a few ulps, so its error, in units of the last place of the significands,
// fits in 32 bits however the products wrap.
#include "opencl/rounding.hpp"

#include "opencl/syntax.hpp"

namespace fusel::detail {
namespace {

// The quotient gets two more bits than a float has, and a last one that says whether it is exact.
constexpr std::string_view integer_division =
    R"(const $S special = !(fabs(a) < ($T)INFINITY && fabs(b) < ($T)INFINITY) || a == 0 || b == 0;
$S ea, eb;
const $T x = frexp(special ? ($T)1 : fabs(a), &ea), y = frexp(special ? ($T)1 : fabs(b), &eb);
const $S divisor = convert_$S(y * 0x1p24f), e = ea - eb - 26;
$S q = convert_$S(x / y * 0x1p26f);
$S rest = as_$S((convert_$U(x * 0x1p24f) << 26) - as_$U(q) * as_$U(divisor));
const $S steps = convert_$S(rint(convert_$T(rest) / convert_$T(divisor)));
rest -= steps * divisor;
q = (q + steps - (rest < 0 ? ($S)1 : ($S)0)) | (rest != 0 ? ($S)1 : ($S)0);
const $S dropped = min(max(8 - clz(q), -149 - e), 30);
q = (q + (($S)1 << (dropped - 1)) - 1 + (q >> dropped & 1)) >> dropped;
const $T size = ldexp(convert_$T(q), e + dropped);
return special ? a / b : (as_$S(a) ^ as_$S(b)) < 0 ? -size : size;)";

// The integer q is nearest to the root of n if -q < n - q * q <= q.
constexpr std::string_view integer_root = R"(const $S special = !(a > 0 && a < ($T)INFINITY);
$S e;
const $T x = frexp(special ? ($T)1 : a, &e);
const $U n = convert_$U(x * 0x1p24f) << as_$U(24 - (e & 1));
$S q = convert_$S(sqrt((e & 1) != 0 ? x * 0.5f : x) * 0x1p24f);
q += convert_$S(rint(convert_$T(as_$S(n - as_$U(q) * as_$U(q))) / convert_$T(2 * q)));
const $S rest = as_$S(n - as_$U(q) * as_$U(q));
q += rest > q ? ($S)1 : rest <= -q ? ($S)-1 : ($S)0;
return special ? sqrt(a) : ldexp(convert_$T(q), ((e + 1) >> 1) - 24);)";

} // namespace

std::string correctly_rounded_code(op operation, int width, bool has_double) {
    if (!has_double)
        return std::string(operation == op::sqrt ? integer_root : integer_division);
    // Rounding twice, through double, is harmless for these two operations.
    return fmt::format(fmt::runtime(operation == op::sqrt ? "convert_$T(sqrt(convert_{0}($a)))"
                                                          : "convert_$T(convert_{0}($a) / convert_{0}($b))"),
                       stored_name(dtype::f64, width));
}

} // namespace fusel::detail
