// From tokens to syntax trees. The parser knows no function; the evaluator gives names their meaning.
#pragma once

#include "language.hpp"

#include <fusel/detail/ops.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusel::detail::tool {

/// It bounds the depth of a syntax tree, so everything that walks one may recurse.
inline constexpr int most_nesting = 64;

struct syntax {
    enum class form : std::uint8_t {
        number,
        name,
        string,
        list,      ///< `text` is its opening bracket; bare commas count as round ones
        keyword,   ///< `text = parts[0]`
        call,      ///< `text(parts...)`, which `parts[0].text(...)` also becomes
        subscript, ///< `parts[0][parts...]`
        lambda,    ///< the names of the parameters, then the body
        prefix,    ///< `operation parts[0]`
        chain,     ///< `parts[0]` and then links, from left to right; flat, so that a long sum is not deep
        link,      ///< `... operation parts[0]`
    };
    form is;
    std::string_view where; ///< all of it
    std::string_view head;  ///< its name or operator
    std::string text{};
    std::vector<syntax> parts{};
    scalar number{};
    op operation{};
    bool is_method = false;
    std::string
        module{}; ///< of a name or a call: a path of Python's such as `np.linalg`, or `fl` for any of C++
    language written_in{};  ///< of the program or the definition that it is part of
    bool in_linalg = false; ///< in either language
};

inline constexpr int most_nested_loops = 8;

struct sentence {
    enum class form : std::uint8_t {
        plain,    ///< `value`, `target = value` or `target += value`
        naming,   ///< `auto target = value`
        loop,     ///< `for target in value: body`
        deletion, ///< `del value`
    };
    std::optional<syntax> target;
    std::string_view sign;
    std::optional<op> update;
    syntax value;
    form is = form::plain;
    std::string_view where{}; ///< all of it but the body
    std::vector<sentence> body{};

    /// Whether it is just a call of `name`, or of any function that starts so if that ends in `_`.
    [[nodiscard]] bool calls(std::string_view name) const {
        return is == form::plain && !target && value.is == syntax::form::call && !value.is_method &&
               (name.ends_with('_') ? value.text.starts_with(name) : value.text == name);
    }
};

/// At least one sentence. They end at a `;`, or at a line break before something that cannot go on. The body
/// of a loop is the rest of its line, the lines that are indented further, or what is in braces.
std::vector<sentence> parse_program(std::string_view text, const std::vector<std::string>& inputs = {});

/// `a=f32[3] b=a+1`, as keywords.
std::vector<syntax> parse_definitions(std::string_view text);

} // namespace fusel::detail::tool
