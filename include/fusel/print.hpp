// Arrays, views and expressions as text.
#pragma once

#include <fusel/expr.hpp>

#include <iosfwd>
#include <source_location>
#include <string>

namespace fusel {
namespace detail {

std::string format_array(const term& value, const std::source_location& where = {});
std::ostream& print_array(std::ostream& out, const term& value);

/// A stream with the line that it stands on, as in `located`.
struct located_stream {
    located_stream(std::ostream& out, std::source_location line = std::source_location::current())
        : stream(out), where(line) {}

    std::ostream& stream;
    std::source_location where;
};

} // namespace detail

/// Waits for `e` and returns what NumPy's `str` would, whatever the locale. Of more than 1000 elements, only
/// those at the edges are read.
template <array_like E>
[[nodiscard]] std::string to_string(const E& e,
                                    const std::source_location& where = std::source_location::current()) {
    return detail::format_array(detail::handle(e), where);
}

/// Writes `to_string(e)`.
template <array_like E>
std::ostream& operator<<(const detail::located_stream& out, const E& e) {
    const detail::line_scope line(out.where);
    return detail::print_array(out.stream, detail::handle(e));
}

} // namespace fusel
