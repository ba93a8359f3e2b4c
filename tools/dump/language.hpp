// Text is pasted from both C++ and Python, which read a few things differently. Its own syntax tells which it
// is.
#pragma once

#include <cstdint>
#include <span>

namespace fusel::detail::tool {

struct token;

/// A set of languages. Where they differ, text that shows `neither` or `both` is refused.
enum class language : std::uint8_t { neither, cpp, python, both };

constexpr language operator|(language a, language b) {
    return static_cast<language>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

/// Those of which the tokens hold something that the other lacks.
language language_of(std::span<const token> tokens);

} // namespace fusel::detail::tool
