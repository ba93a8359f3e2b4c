#include "gradient/slopes.hpp"

#include "front/syntax.hpp"

#include <array>
#include <numbers>
#include <string_view>

namespace fusel::detail::calculus {

/// The words of that column.
namespace column {

using detail::operator-;
using namespace std::numbers;

#define FUSEL_FUNCTION(name, ...)                                                                            \
    template <class... More>                                                                                 \
    term name(const term& a, const More&... more) {                                                          \
        return apply(op::name, a, term(more)...);                                                            \
    }
#define FUSEL_INTERNAL FUSEL_FUNCTION
#include <fusel/detail/ops.def>

namespace {

term operator-(const term& a) {
    return negative(a);
}

/// The share of `own` in an extreme `y`. A tie gives each a half.
term share_of(const term& y, const term& own, const term& other) {
    const auto number = [&](double value) { return literal_of(value, y.type()); };
    return select(y == own, select(y == other, number(0.5), number(1)), number(0));
}

/// `top / (a * a + b * b)`, whose squares could overflow or vanish.
term over_squares(const term& top, const term& a, const term& b) {
    const term inverse = 1 / hypot(a, b);
    return scale(scale(top, inverse), inverse);
}

/// The share of `exp(own)` in the sum of the two exponentials.
term softmax_of(const term& own, const term& other) {
    return 1 / (1 + exp(select(isinf(own) & (own == other), 0, other - own)));
}

template <class... Slopes>
term_list listed(const Slopes&... slopes) {
    term_list all;
    (all.emplace_back(slopes), ...);
    return all;
}

using row = term_list (*)(const term& a, const term& b, const term& y);

constexpr std::array rows{
#define FUSEL_FUNCTION(name, arity, rule, slopes, ...)                                                       \
    row([]([[maybe_unused]] const term& a, [[maybe_unused]] const term& b, [[maybe_unused]] const term& y) { \
        return listed slopes;                                                                                \
    }),
#define FUSEL_INTERNAL FUSEL_FUNCTION
#include <fusel/detail/ops.def>
};

constexpr std::array<std::string_view, rows.size()> texts{
#define FUSEL_FUNCTION(name, arity, rule, slopes, ...) #slopes,
#define FUSEL_INTERNAL FUSEL_FUNCTION
#include <fusel/detail/ops.def>
};

} // namespace
} // namespace column

bool has_slope(op operation, std::size_t operand) {
    const auto row = static_cast<std::size_t>(operation);
    return row >= column::rows.size() ||
           (column::texts[row] != "()" && (operation != op::stand_in || operand == 1));
}

term_list slopes_of(const node& elementwise) {
    const op operation = std::get<prim::elementwise>(elementwise.is).operation;
    return column::rows[static_cast<std::size_t>(operation)](elementwise.inputs.front(),
                                                             elementwise.inputs.back(), share(elementwise));
}

} // namespace fusel::detail::calculus
