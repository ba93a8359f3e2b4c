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
oracle::array download(const fusel::detail::term& source);

/// Throws `mismatch` unless the type and the shape are as expected.
void check_form(std::string_view name, const fusel::detail::term& actual, const oracle::array& expected);

/// Throws `mismatch` unless `expected` admits every element.
void check_elements(std::string_view name, const oracle::array& actual, const oracle::array& expected);

/// Downloads `actual`, and checks its elements.
oracle::array checked(std::string_view name, const fusel::detail::term& actual,
                      const oracle::array& expected);

} // namespace fuzz
