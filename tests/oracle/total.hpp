#pragma once

#include "cell.hpp"

namespace oracle {

/// A sum or a product whose terms a device may combine in any order.
class total {
public:
    /// `operation` is add or multiply.
    total(op operation, dtype type);

    void include(const cell& given);
    [[nodiscard]] cell result() const;

private:
    void include_addend(const cell& term);
    void include_factor(const cell& term);
    /// Whether no order can round at all.
    [[nodiscard]] bool is_exact() const;

    op operation_;
    dtype type_;
    /// The total of the terms that no order affects: integers, or else infinities, NaN, zeros and unknowns.
    cell special_;

    // The other terms. For a product these are magnitudes, and `special_` takes their signs.
    real low_;
    real high_;
    real count_ = 0;
    real largest_;      ///< no partial result is greater in magnitude
    real smallest_ = 1; ///< no partial product is less
    real grain_;        ///< a power of two that divides the exact result; for a sum, every partial one too
};

} // namespace oracle
