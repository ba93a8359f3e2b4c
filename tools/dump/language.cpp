#include "language.hpp"

#include "lexer.hpp"
#include "spellings.hpp"

#include <algorithm>
#include <initializer_list>

namespace fusel::detail::tool {
namespace {

/// What the first of the tokens shows, given the one `before` it. It may look ahead.
language shown_by(std::span<const token> rest, const token* before, bool in_brackets) {
    const auto is = [&](std::size_t at, std::initializer_list<std::string_view> texts) {
        return at < rest.size() && rest[at].is != token::form::string &&
               std::ranges::count(texts, rest[at].text) != 0;
    };
    const bool is_name = rest[0].is == token::form::name;
    if (is(0, {"{", "&&", "||", "!", "auto", "const", "true", "false"}) ||
        (is(0, {"keepdims"}) && !is(1, {"="})) ||
        (is(0, {";"}) && rest.size() > 1 && rest[1].is == token::form::end) ||
        (is_name && is_qualifier(rest[0].text) && is(1, {":"}) && is(2, {":"})) ||
        (is(0, {"<"}) && is(2, {">"}) && is(3, {"("})))
        return language::cpp;
    const bool is_cpp_member = is(1, {"shape", "size", "rank"}) && is(2, {"("});
    const bool is_of_scope =
        before != nullptr && (before->text == ":" || (is_qualifier(before->text) && is(1, {":"})));
    if (is(0, {"**", "**=", "//", "//=", "@", "import", "lambda", "True", "False", "None", "where"}) ||
        (is(0, {"."}) && !is_cpp_member) || (is(0, {":"}) && !is_of_scope) || (is(0, {"="}) && in_brackets))
        return language::python;
    return language::neither;
}

} // namespace

language language_of(std::span<const token> tokens) {
    language shown = language::neither;
    int depth = 0;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        shown = shown | tokens[i].shows |
                shown_by(tokens.subspan(i), i > 0 ? &tokens[i - 1] : nullptr, depth > 0);
        depth += tokens[i].nesting();
    }
    return shown;
}

} // namespace fusel::detail::tool
