// A program is recorded and cut into plans as the runtime would do it, but on shapes alone.
#pragma once

#include "interpreter.hpp"
#include "program/account.hpp"

namespace fusel::detail::tool {

/// Statements that differ in more than their offsets and scalars.
inline constexpr std::size_t most_distinct_statements = 1000;

struct rehearsed_program {
    device_profile profile;
    account whole{};
    std::map<source_line, std::string> texts{}; ///< of the statements, each on one line

    [[nodiscard]] double bytes_moved() const;
    [[nodiscard]] double microseconds() const;
};

/// `program` is parsed from `text`.
rehearsed_program rehearse(std::string_view text, const std::vector<sentence>& program, scope inputs,
                           array_source& arrays, const device_profile& profile);

} // namespace fusel::detail::tool
