#pragma once

#include "oracle/complex.hpp"

#include <fusel/detail/term.hpp>

#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace fuzz {

/// Fusel and the oracle disagree.
class mismatch : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// How many elements were compared, by how much the oracle knew of them.
struct tally {
    std::int64_t exact = 0;
    std::int64_t bounded = 0;
    std::int64_t unknown = 0;

    void include(const oracle::array& expected);
    [[nodiscard]] std::int64_t total() const { return exact + bounded + unknown; }
};

/// The elements must be exact.
fusel::detail::region upload(const oracle::array& contents);
fusel::detail::region upload(const oracle::complex_array& contents);

/// Throws `mismatch` unless the type and the shape are as expected.
void check_form(std::string_view name, const fusel::detail::term& actual, const oracle::array& expected);

/// Downloads `actual`, and throws `mismatch` unless `expected` admits every element.
oracle::array checked(std::string_view name, const fusel::detail::term& actual,
                      const oracle::array& expected);

} // namespace fuzz
