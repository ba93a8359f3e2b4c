// Questions about two whole arrays. The host waits for the answer.
#pragma once

#include <fusel/expr.hpp>
#include <fusel/host.hpp>

#include <source_location>

namespace fusel {
namespace detail {

term allclose(const term& a, const term& b, double rtol, double atol, bool equal_nan);
term array_equal(const term& a, const term& b, bool equal_nan);

} // namespace detail

/// Whether `isclose` holds everywhere.
template <array_like A, operand B>
[[nodiscard]] bool allclose(const A& a, const B& b, double rtol = 1e-5, double atol = 1e-8,
                            bool equal_nan = false,
                            const std::source_location& where = std::source_location::current()) {
    using detail::handle;
    return item(detail::typed<bool>(detail::allclose(handle(a), handle(b), rtol, atol, equal_nan)), where);
}

/// Whether the shapes and all the elements are equal. The types need not be.
template <array_like A, array_like B>
[[nodiscard]] bool array_equal(const A& a, const B& b, bool equal_nan = false,
                               const std::source_location& where = std::source_location::current()) {
    return item(detail::typed<bool>(detail::array_equal(detail::handle(a), detail::handle(b), equal_nan)),
                where);
}

} // namespace fusel
