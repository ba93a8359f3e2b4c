// The line of the user's program that forces a statement. A `line_scope` sets it.
#pragma once

#include <source_location>
#include <string>

namespace fusel::detail {

/// Its `line()` is 0 if none is known.
const std::source_location& current_line();

/// As a `line_scope`, for a statement that was written down earlier. It wins over those outside it.
class replayed_line {
public:
    explicit replayed_line(const std::source_location& where);
    replayed_line(const replayed_line&) = delete;
    replayed_line& operator=(const replayed_line&) = delete;
    ~replayed_line();

private:
    std::source_location outer_;
};

/// The end of a message: ", in the statement at main.cpp:12", or nothing.
std::string in_statement_at(const std::source_location& where = current_line());

} // namespace fusel::detail
