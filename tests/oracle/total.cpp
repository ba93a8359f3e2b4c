#include "total.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace oracle {
namespace {

/// The value of the last set bit of a float that is finite and not zero.
real last_bit(real value) {
    int exponent = 0;
    const auto mantissa = static_cast<std::uint64_t>(std::ldexp(std::frexp(std::abs(value), &exponent), 64));
    return std::ldexp(1.0L, exponent - 64 + std::countr_zero(mantissa));
}

/// What a sum may take `term` for.
cell with_leeway(const cell& term) {
    if (std::isinf(term.leeway))
        return unknown(term.type);
    if (term.leeway == 0 || !std::isfinite(term.low))
        return term;
    const type_limits& limits = limits_of(term.type);
    const real error =
        term.leeway * limits.epsilon * std::max({-term.low, term.high, limits.smallest_normal});
    return enclosing(term.type, term.low - error, term.high + error);
}

} // namespace

total::total(op operation, dtype type)
    : operation_(operation), type_(type), special_(exactly(type, operation == op::add ? 0 : 1)),
      low_(special_.low), high_(low_), largest_(low_), grain_(operation == op::add ? infinity : 1) {}

void total::include(const cell& given) {
    const cell term = perhaps_flushed(operation_ == op::add ? with_leeway(given) : given);
    if (!fusel::detail::is_floating(type_) || !std::isfinite(term.low))
        special_ = apply(operation_, special_, term);
    else if (operation_ == op::add)
        include_addend(term);
    else
        include_factor(term);
}

void total::include_addend(const cell& term) {
    if (term.admits(-0.0L)) // the sum of negative zeros depends on whether it starts from zero
        special_ = with_either_zero(special_);
    if (term.low == 0 && term.high == 0)
        return;
    low_ += term.low;
    high_ += term.high;
    count_ += 1;
    largest_ += std::max(-term.low, term.high);
    grain_ = std::min(grain_, term.is_exact() ? last_bit(term.low) : 0);
}

void total::include_factor(const cell& term) {
    const cell size = apply(op::abs, term);
    if (size.low == 0) {
        special_ = apply(op::multiply, special_, size.high == 0 ? term : unknown(type_));
        return;
    }
    special_ = apply(op::multiply, special_, apply(op::sign, term));
    low_ *= size.low;
    high_ *= size.high;
    count_ += 1;
    largest_ *= std::max(size.high, 1.0L);
    smallest_ *= std::min(size.low, 1.0L);
    grain_ *= term.is_exact() ? last_bit(term.low) : 0;
}

bool total::is_exact() const {
    return (operation_ == op::add ? largest_ : high_) < std::ldexp(grain_, limits_of(type_).digits);
}

cell total::result() const {
    if (count_ == 0 || special_.is_nan())
        return special_;
    const type_limits& limits = limits_of(type_);
    if (largest_ > limits.highest / 2 || smallest_ < 2 * limits.smallest_normal)
        return unknown(type_);
    // n roundings of half an epsilon each compound to less than n epsilons (Higham, lemma 3.1).
    const real error = is_exact() ? 0 : count_ * limits.epsilon * (operation_ == op::add ? largest_ : high_);
    return apply(operation_, special_, enclosing(type_, low_ - error, high_ + error));
}

} // namespace oracle
