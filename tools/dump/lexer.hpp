// From text to tokens. Typographic quotes, dashes and spaces count as the plain ones they stand for.
#pragma once

#include "language.hpp"

#include <fusel/detail/dtype.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fusel::detail::tool {

inline constexpr std::size_t most_text_bytes = 16 << 10;

struct token {
    enum class form : std::uint8_t { name, number, string, symbol, end };
    form is;
    std::string_view where;
    std::string text{}; ///< in plain ASCII; of a string, what it holds
    scalar number{};    ///< of the type that C++ gives the literal
    bool starts_line = false;
    std::size_t indentation = 0; ///< if it is the first of its line
    language shows{};            ///< by the form of its number, or of the comments before it

    /// 1 for an opening bracket, and -1 for a closing one.
    [[nodiscard]] int nesting() const;
};

/// The last token is `end`. The tokens refer to `text`. The `names` that are defined outside it help to tell
/// a floor division from a comment.
std::vector<token> tokenize(std::string_view text, const std::vector<std::string>& names = {});

} // namespace fusel::detail::tool
