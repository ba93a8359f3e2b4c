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

/// The sentences of `program` are parsed from `text`, and end with `last`.
rehearsed_program rehearse(std::string_view text, const sentence& last, const procedure& program,
                           scope inputs, const device_profile& profile);

} // namespace fusel::detail::tool
