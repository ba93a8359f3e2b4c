// Chooses among the kinds of expression.
#include "generator.hpp"

#include <array>
#include <stdexcept>
#include <utility>

namespace fuzz {
namespace {

/// Something that the statement has computed already.
attempt shared(generator& g, const dims& shape, int /*depth*/) {
    std::vector<const value*> fitting;
    for (const value& each : g.shareable)
        if (each.shape() == shape)
            fitting.push_back(&each);
    return fitting.empty() ? attempt() : *fitting[g.d.drifting(fitting.size())];
}

struct kind {
    int weight;
    attempt (*write)(generator&, const dims&, int);
};

constexpr std::array<kind, 38> kinds{{
    {8, unary},           {20, binary},       {4, conversion},
    {6, selection},       {1, closeness},     {1, snippet_call},
    {1, long_chain},      {2, generated},     {4, shared},
    {6, view_of},         {3, stencil},       {2, broadcast},
    {5, reshaped},        {3, concatenated},  {3, stacked},
    {2, rolled},          {2, shifted},       {4, padded},
    {1, differenced},     {5, taken},         {2, taken_along_axis},
    {1, taken_at_points}, {2, guarded_take},  {6, scattered},
    {2, compressed},      {16, reduced},      {3, reduced_twice},
    {7, normalised},      {5, scanned},       {2, multiplied},
    {2, sorted},          {1, searched},      {4, binned},
    {2, segmented},       {3, fused_product}, {3, powered},
    {2, contracted},      {3, from_complex},
}};

attempt any_kind(generator& g, const dims& shape, int depth) {
    constexpr int heaviest = 20;
    const kind& chosen = g.d.pick(kinds);
    return g.d.between(1, heaviest) <= chosen.weight ? chosen.write(g, shape, depth - 1) : attempt();
}

value bottom(generator& g, const dims& shape) {
    attempt result = g.d.chance(20)   ? shared(g, shape, 0)
                     : g.d.chance(10) ? generated(g, shape, 0)
                                      : attempt();
    return result ? std::move(*result) : leaf(g, shape);
}

} // namespace

value expression(generator& g, const dims& shape, int depth) {
    const dice inner = g.d.fork();
    const dice outer = std::exchange(g.d, inner);
    attempt result;
    if (depth <= 0 || g.d.chance(10))
        result = bottom(g, shape);
    while (!result)
        result = any_kind(g, shape, depth);
    g.d = outer;
    if (result->shape() != shape)
        throw std::logic_error("the generator missed the shape " + to_string(shape));
    g.shareable.push_back(*result);
    return std::move(*result);
}

value exact_expression(generator& g, const dims& shape, int depth) {
    value first_try = expression(g, shape, depth);
    return first_try.expected.is_exact() ? first_try : leaf(g, shape);
}

value operand(generator& g, const dims& shape, dtype partner, int depth) {
    if (g.d.chance(20))
        return scalar_for(g, partner);
    const dims own = g.d.chance(30) ? thinned(g.d, shape) : shape;
    return expression(g, own, g.d.chance(50) ? depth : depth - 1);
}

} // namespace fuzz
