// Comparisons of whole arrays.
#include "front/syntax.hpp"

#include <fusel/comparing.hpp>

namespace fusel::detail {
namespace {

term everywhere(const term& alike, const term& a, const term& b, bool equal_nan) {
    return reduce(reduction::all,
                  equal_nan ? alike | (apply(op::isnan, a) & apply(op::isnan, strong(b))) : alike, {});
}

} // namespace

term allclose(const term& a, const term& b, double rtol, double atol, bool equal_nan) {
    return everywhere(isclose(a, b, rtol, atol), a, b, equal_nan);
}

term array_equal(const term& a, const term& b, bool equal_nan) {
    return a.shape() == b.shape() ? everywhere(a == b, a, b, equal_nan) : make_constant(false);
}

} // namespace fusel::detail
