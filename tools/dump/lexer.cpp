#include "lexer.hpp"

#include "mistake.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace fusel::detail::tool {
namespace {

constexpr std::pair<std::string_view, std::string_view> lookalikes[]{
    {"\u00a0", " "},  {"\u2002", " "},  {"\u2003", " "},   {"\u2009", " "}, {"\u200b", " "}, {"\u202f", " "},
    {"\ufeff", " "},  {"\u2010", "-"},  {"\u2011", "-"},   {"\u2013", "-"}, {"\u2014", "-"}, {"\u2212", "-"},
    {"\u00b7", "*"},  {"\u00d7", "*"},  {"\u2217", "*"},   {"\u22c5", "*"}, {"\u00f7", "/"}, {"\u2260", "!="},
    {"\u2264", "<="}, {"\u2265", ">="}, {"\u2026", "..."}, {"\u2018", "'"}, {"\u2019", "'"}, {"\u201c", "\""},
    {"\u201d", "\""}, {"\\\n", " "},    {"`", "'"}};

/// The longest come first.
constexpr std::string_view long_symbols[]{"**=", "//=", "<<=", ">>=", "...", "**", "//", "<<",
                                          ">>",  "<=",  ">=",  "==",  "!=",  "&&", "||", "+=",
                                          "-=",  "*=",  "/=",  "%=",  "&=",  "|=", "^="};

bool is_digit(char c) {
    return std::isdigit(static_cast<unsigned char>(c)) != 0;
}
bool is_in_name(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}
bool is_space(char c) {
    return std::isspace(static_cast<unsigned char>(c)) != 0;
}
bool is_quote(char c) {
    return c == '"' || c == '\'';
}

template <class Number, class... Base>
bool read_whole(std::string_view digits, Number& number, std::string_view where, Base... base) {
    const auto [stop, problem] =
        std::from_chars(digits.data(), digits.data() + digits.size(), number, base...);
    if (problem == std::errc::result_out_of_range && stop == digits.data() + digits.size())
        throw mistake(where, "this number does not fit in 64 bits");
    return problem == std::errc{} && stop == digits.data() + digits.size();
}

scalar number_of(std::string digits, std::string_view where) {
    std::erase_if(digits, [](char c) { return c == '_' || c == '\''; });
    const bool hexadecimal = digits.starts_with("0x");
    if (digits[0] == '0' && digits.find_first_not_of('0') != std::string::npos &&
        std::ranges::all_of(digits, is_digit))
        throw mistake(where, "this is octal in C++, and an error in Python", "drop the leading 0");
    if (std::uint64_t whole = 0;
        read_whole(digits.substr(hexadecimal ? 2 : 0), whole, where, hexadecimal ? 16 : 10))
        return whole <= INT32_MAX   ? scalar(static_cast<std::int32_t>(whole))
               : whole <= INT64_MAX ? scalar(static_cast<std::int64_t>(whole))
                                    : scalar(whole);
    if (double size = 0; (digits.ends_with('j') || digits.ends_with('i')) &&
                         read_whole(digits.substr(0, digits.size() - 1), size, where))
        return std::complex(0.0, size);
    const bool single = digits.ends_with('f');
    if (double real = 0; read_whole(digits.substr(0, digits.size() - (single ? 1 : 0)), real, where))
        return single ? scalar(static_cast<float>(real)) : scalar(real);
    throw mistake(where, "this is not a number", "write a product as 2*x, and a shape as [1024,512]");
}

language language_of_number(std::string_view digits) {
    if (digits.find('\'') != std::string_view::npos || digits.ends_with('i') ||
        (digits.ends_with('f') && !digits.starts_with("0x")))
        return language::cpp;
    return digits.ends_with('j') ? language::python : language::neither;
}

/// Takes the name or the number at the start of `line`, and the blanks before it.
std::string_view take_word(std::string_view& line) {
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    const std::string_view word(line.begin(), std::ranges::find_if_not(line, is_in_name));
    line.remove_prefix(word.size());
    return word;
}

class lexer {
public:
    lexer(std::string_view text, std::vector<std::string> names, bool is_python)
        : text_(text), names_(std::move(names)), is_python_(is_python) {
        for (std::size_t at = 0; at < text.size();) {
            const auto* odd = std::ranges::find_if(
                lookalikes, [&](const auto& pair) { return text.substr(at).starts_with(pair.first); });
            const bool is_plain = odd == std::end(lookalikes);
            plain_ += is_plain ? text.substr(at, 1) : odd->second;
            offsets_.resize(plain_.size(), at);
            at += is_plain ? 1 : odd->first.size();
        }
        offsets_.push_back(text.size());
        drop_outer_quotes();
    }

    std::vector<token> run() {
        std::vector<token> tokens;
        for (bool after_operand = false;;) {
            const std::size_t end = at_;
            const gap before = skip_gap(after_operand);
            const std::size_t indentation = before.ends_line || tokens.empty() ? column() : 0;
            token& t = tokens.emplace_back(
                at_ < plain_.size() ? next() : token{token::form::end, text_.substr(offsets_[end], 0)});
            t.starts_line = before.ends_line;
            t.indentation = indentation;
            t.shows = t.shows | before.comments;
            if (t.is == token::form::end)
                return tokens;
            if (t.is == token::form::name)
                names_.push_back(t.text);
            after_operand = t.is != token::form::symbol || t.nesting() < 0;
            brackets_ += t.nesting();
        }
    }

private:
    /// A shell passes typographic quotes on, where it would have removed plain ones.
    void drop_outer_quotes() {
        const std::size_t first = plain_.find_first_not_of(" \t\r\n");
        const std::size_t last = plain_.find_last_not_of(" \t\r\n");
        if (first != last && is_quote(plain_[first]) && plain_[last] == plain_[first])
            plain_[first] = plain_[last] = ' ';
    }

    [[nodiscard]] char ahead(std::size_t by = 0) const {
        return at_ + by < plain_.size() ? plain_[at_ + by] : '\0';
    }
    [[nodiscard]] std::string_view since(std::size_t start) const {
        return text_.substr(offsets_[start], offsets_[at_] - offsets_[start]);
    }

    [[nodiscard]] std::string_view rest_of_line() const {
        return std::string_view(plain_).substr(at_, plain_.find_first_of("\r\n", at_) - at_);
    }

    [[nodiscard]] std::size_t column() const {
        return at_ - (std::string_view(plain_).substr(0, at_).find_last_of("\r\n") + 1);
    }
    [[nodiscard]] bool is_indented() const {
        return at_ > 0 && (plain_[at_ - 1] == ' ' || plain_[at_ - 1] == '\t');
    }

    /// Blanks and comments.
    struct gap {
        bool ends_line = false;
        language comments{};
    };

    gap skip_gap(bool after_operand) {
        for (gap found;;) {
            if (is_space(ahead())) {
                found.ends_line |= ahead() == '\n' || ahead() == '\r';
                ++at_;
            } else if (ahead() == '/' && ahead(1) == '*') {
                const std::size_t end = plain_.find("*/", at_ + 2);
                if (end == std::string::npos)
                    throw mistake(text_.substr(offsets_[at_], 1), "this comment is never closed");
                found = {found.ends_line || plain_.find('\n', at_) < end, found.comments | language::cpp};
                at_ = end + 2;
            } else if (ahead() == '#' ||
                       (ahead() == '/' && ahead(1) == '/' &&
                        !(after_operand && (brackets_ > 0 || !found.ends_line || is_indented()) &&
                          divides()))) {
                const bool is_cpp = ahead() == '/' || rest_of_line().starts_with("#include");
                found.comments = found.comments | (is_cpp ? language::cpp : language::python);
                at_ += rest_of_line().size();
            } else {
                return found;
            }
        }
    }

    /// Whether the `//` ahead is followed by something that could be a divisor, or a misspelt one.
    [[nodiscard]] bool divides() const {
        std::string_view rest = rest_of_line().substr(2);
        const std::string_view word = take_word(rest);
        if (word.empty())
            return is_python_ || rest.find_first_of("([+-~.") == 0;
        const bool goes_on = rest.starts_with("::") || rest.find_first_of("([<") == 0 ||
                             (rest.size() > 1 && rest[0] == '.' && is_in_name(rest[1]));
        const std::string_view second = take_word(rest);
        const bool is_prose = !second.empty() && second != "and" && second != "or" && second != "if" &&
                              !rest.starts_with('='); // that is the next definition
        if (is_prose || is_python_)
            return !is_prose;
        return word.size() <= 2 || is_digit(word[0]) || goes_on || word == "inf" || word == "nan" ||
               !suggestion(word, names_).empty();
    }

    token next() {
        const std::size_t start = at_;
        const auto finished = [&](token::form is) {
            return token{is, since(start), plain_.substr(start, at_ - start)};
        };
        if (is_digit(ahead()) || (ahead() == '.' && is_digit(ahead(1)))) {
            const bool hexadecimal = ahead(1) == 'x';
            while (is_in_name(ahead()) || ahead() == '.' ||
                   (ahead() == '\'' && std::isxdigit(static_cast<unsigned char>(ahead(1))) != 0)) {
                const bool exponent = !hexadecimal && (ahead() == 'e' || ahead() == 'E');
                at_ += exponent && (ahead(1) == '-' || ahead(1) == '+') ? 2 : 1;
            }
            token number = finished(token::form::number);
            number.number = number_of(number.text, number.where);
            number.shows = language_of_number(number.text);
            return number;
        }
        if (is_in_name(ahead())) {
            while (is_in_name(ahead()))
                ++at_;
            return finished(token::form::name);
        }
        if (is_quote(ahead()))
            return quoted();
        refuse_unprintable();
        const auto* symbol = std::ranges::find_if(
            long_symbols, [&](std::string_view s) { return plain_.compare(at_, s.size(), s) == 0; });
        at_ += symbol == std::end(long_symbols) ? 1 : symbol->size();
        return finished(token::form::symbol);
    }

    token quoted() {
        const std::size_t start = at_++;
        const std::size_t end = plain_.find(plain_[start], at_);
        if (end == std::string::npos)
            throw mistake(since(start), "this quote is never closed",
                          "a shell keeps an expression together only between plain quotes: 'a + b'");
        std::string contents;
        for (; at_ < end; ++at_) {
            if (!is_space(ahead()))
                refuse_unprintable();
            contents += is_space(ahead()) && ahead() != '\n' ? ' ' : ahead();
        }
        ++at_;
        return {token::form::string, since(start), contents};
    }

    void refuse_unprintable() const {
        const auto byte = static_cast<unsigned char>(ahead());
        if (std::isprint(byte) == 0)
            throw mistake(text_.substr(offsets_[at_], 1),
                          byte < 0x80 ? fmt::format("unexpected control character {:#04x}", byte)
                                      : "this character is not ASCII",
                          "names are made of a-z, A-Z, 0-9 and _");
    }

    std::string_view text_;
    std::vector<std::string> names_;
    bool is_python_;
    std::string plain_;
    std::vector<std::size_t> offsets_; ///< in `text_`, of each character of `plain_` and of its end
    std::size_t at_ = 0;
    int brackets_ = 0;
};

} // namespace

int token::nesting() const {
    return is != form::symbol                          ? 0
           : text == "(" || text == "[" || text == "{" ? 1
           : text == ")" || text == "]" || text == "}" ? -1
                                                       : 0;
}

std::vector<token> tokenize(std::string_view text, const std::vector<std::string>& names) {
    if (text.size() > most_text_bytes)
        throw mistake(text.substr(most_text_bytes, 1),
                      fmt::format("the text is longer than the limit of {} bytes", most_text_bytes));
    const std::vector<token> tokens = lexer(text, names, false).run();
    const language shown = language_of(tokens);
    return shown == language::python || shown == language::both ? lexer(text, names, true).run() : tokens;
}

} // namespace fusel::detail::tool
