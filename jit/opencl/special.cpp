// Quicker forms of functions for PoCL. The coefficients are minimax fits, by Lawson's iteration, over the
// ranges named below.
#include "opencl/special.hpp"

namespace fusel::detail {
namespace {

// erf(x) / x - 1 in x * x on [0, 1], and log(erfc(x)) on [1, 4]. Within 2 ulp.
constexpr std::string_view float_erf = R"(const $T x = fabs(a) > 4 ? ($T)4 : fabs(a), s = x * x;
$T low = (7.85367956e-5f * s - 8.01014481e-4f) * s + 5.18832263e-3f;
low = (((low * s - 2.68538091e-2f) * s + 0.112835854f) * s - 0.37612626f) * s + 0.128379166f;
$T high = (1.54257839e-4f * x - 2.63929786e-3f) * x + 2.06321776e-2f;
high = (((high * x - 0.100645587f) * x - 0.640912533f) * x - 1.12546146f) * x - 7.33044057e-4f;
const $T size = x < 1 ? low * x + x : 1 - exp(high);
return as_$T(as_$U(size) | (as_$U(a) & 0x80000000U));)";

// The same forms, the second in x - 1 on [1, 6]. Within 2 ulp.
constexpr std::string_view double_erf = R"(const $T x = fabs(a) > 6 ? ($T)6 : fabs(a), s = x * x, t = x - 1;
$T low = ((-7.80118145671385e-10 * s + 1.3722971015972959e-8) * s - 1.6209174357205346e-7) * s + 1.6447517423278149e-6;
low = ((low * s - 1.492474463783104e-5) * s + 1.2055295318870269e-4) * s - 8.548325989630826e-4;
low = ((low * s + 5.223977607421807e-3) * s - 2.6866170643275976e-2) * s + 0.11283791670945252;
low = (low * s - 0.3761263890318355) * s + 0.12837916709551256;
$T high = (1.7393526553179672e-11 * t - 3.624240755377384e-10) * t + 3.196901470223631e-9;
high = ((high * t - 1.3822821618203064e-8) * t + 7.79174974794596e-9) * t + 2.974131018072044e-7;
high = ((high * t - 2.256374172515852e-6) * t + 9.793700366848895e-6) * t - 2.7286521846585522e-5;
high = ((high * t + 2.634134978519463e-5) * t + 2.3730017419596594e-4) * t - 1.977897234822893e-3;
high = ((high * t + 1.0033824553064497e-2) * t - 4.156109796695746e-2) * t - 0.843107256362173;
high = (high * t - 2.6389675142347255) * t - 1.8496055099332485;
const $T size = x < 1 ? low * x + x : 1 - exp(high);
return as_$T(as_$U(size) | (as_$U(a) & 0x8000000000000000UL));)";

// erfc(x) * exp(x * x) / t in t = 1 / (1 + x / 2), on [0, 10.1]. x * x is taken in two parts, since exp would
// magnify its rounding. Within 8 ulp; OpenCL allows 16.
constexpr std::string_view float_erfc = R"(const $T x = fabs(a) > 10.1f ? ($T)10.1f : fabs(a);
const $T t = 1 / (1 + 0.5f * x), u = t - 0.5f;
$T p = (((1.19867418e-2f * u - 6.77339956e-2f) * u + 4.6485845e-2f) * u + 9.73738879e-2f) * u - 0.102963328f;
p = ((((p * u - 0.172022551f) * u + 0.145743608f) * u + 0.558943033f) * u + 0.687160909f) * u + 0.510791361f;
const $T head = as_$T(as_$U(x) & 0xfffff000U), d = (head - x) * (head + x);
const $T rest = ((((d * (1 / 120.0f) + 1 / 24.0f) * d + 1 / 6.0f) * d + 0.5f) * d + 1) * d + 1;
const $T tail = exp(-head * head) * (rest * t * p);
return a < 0 ? 2 - tail : a == 0 ? ($T)1 : tail;)";

// The driver's scaling is needed only where a square overflows or vanishes.
constexpr std::string_view any_hypot = R"(const $T squares = a * a + b * b, plain = sqrt(squares);
const $S extreme = !(squares > 0x1p-100f && squares < 0x1p100f) && (a != 0 || b != 0);
if (!$ANY(extreme))
    return plain;
return extreme ? hypot(a, b) : plain;)";

} // namespace

std::string_view quicker_code(op operation, dtype type) {
    if (operation == op::hypot)
        return any_hypot;
    if (type == dtype::f64 && operation == op::erf)
        return double_erf;
    if (type != dtype::f32)
        return {};
    return operation == op::erf ? float_erf : operation == op::erfc ? float_erfc : std::string_view{};
}

} // namespace fusel::detail
