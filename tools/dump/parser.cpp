#include "parser.hpp"

#include "lexer.hpp"
#include "mistake.hpp"
#include "operators.hpp"
#include "spellings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

namespace fusel::detail::tool {
namespace {

const operator_row* find_operator(std::span<const operator_row> table, std::string_view symbol) {
    const auto found = std::ranges::find(table, symbol, &operator_row::symbol);
    return found == table.end() ? nullptr : &*found;
}

void set_language(syntax& s, language shown) {
    s.written_in = shown;
    for (syntax& part : s.parts)
        set_language(part, shown);
}

class parser {
public:
    explicit parser(std::vector<token> tokens) : tokens_(std::move(tokens)) {}

    std::vector<sentence> program() {
        std::vector<sentence> sentences;
        shown_ = language_of(tokens_);
        do
            add_sentence(sentences);
        while (!at_end() || sentences.empty());
        return sentences;
    }

    std::vector<syntax> definitions() {
        std::vector<syntax> all;
        while (!at_end()) {
            if (!at_keyword())
                throw mistake(peek().where, "expected an input, such as a=f32[1024,512] or a=data.npy",
                              all.empty() ? "an expression with spaces in it needs quotes: 'a + b'" : "");
            const std::size_t first = next_;
            all.push_back(item());
            set_language(all.back(), language_of(std::span(tokens_).subspan(first, next_ - first)));
            if (!accept(","))
                accept(";");
        }
        return all;
    }

private:
    using form = syntax::form;

    void add_sentence(std::vector<sentence>& sentences) {
        if (peek().starts_line || next_ == 0)
            indentation_ = peek().indentation;
        refuse_other_control();
        if (sees("for") && !sees("=", 1))
            return sentences.push_back(loop());
        if (!accept_import() && !accept_namespace_line()) {
            const std::string_view start = peek().where;
            sentences.push_back(finished(one_sentence(), start));
        }
        if (!accept(";") && !peek().starts_line && !at_end() && !(loops_ > 0 && sees("}")))
            unexpected("an operator");
    }

    [[nodiscard]] sentence finished(sentence s, std::string_view start) const {
        s.where = spanning(start, tokens_[next_ - 1].where);
        set_language(s.value, shown_);
        if (s.target)
            set_language(*s.target, shown_);
        return s;
    }

    void refuse_other_control() const {
        if ((sees("if") || sees("while")) && (peek(1).is != token::form::symbol || sees("(", 1)))
            throw mistake(peek().where, fmt::format("a program has no '{}'", peek().text),
                          "write the statements that would run, and flush() where the host reads a value");
    }

    sentence loop() {
        const token& keyword = tokens_[next_++];
        const std::size_t own_indentation = indentation_;
        if (++loops_ > most_nested_loops)
            throw mistake(keyword.where,
                          fmt::format("the loops are nested deeper than the limit of {}", most_nested_loops));
        if (!sees("in", 1) || !sees("range", 2) || !sees("(", 3))
            throw mistake(keyword.where, "a loop has the form: for t in range(first, end, step):");
        syntax variable = name();
        ++next_;
        syntax range = name();
        add_bracketed(range);
        sentence made = finished(
            {std::move(variable), {}, {}, closed(std::move(range)), sentence::form::loop}, keyword.where);
        if (const token& opening = peek(); accept("{")) {
            while (!accept("}")) {
                if (at_end())
                    throw mistake(opening.where, "this '{' is never closed");
                add_sentence(made.body);
            }
            accept(";");
        } else {
            expect(":");
            const bool is_block = peek().starts_line;
            while (!at_end() && !sees("}") &&
                   (!peek().starts_line || (is_block && peek().indentation > own_indentation)))
                add_sentence(made.body);
        }
        if (made.body.empty())
            throw mistake(made.where, "this loop has no body",
                          "indent its statements, or put them in braces");
        --loops_;
        return made;
    }

    /// `import a.b as c` or `from a import b as c, d`.
    bool accept_import() {
        if (!(sees("import") || sees("from")) || peek(1).is != token::form::name)
            return false;
        const std::string package = accept("from") ? dotted_name() : "";
        expect("import");
        if (accept("*")) {
            imported_whole_ = package;
            return true;
        }
        const bool is_bracketed = accept("(");
        do {
            const std::string path = dotted_name();
            const std::string local = accept("as") ? name().text : path;
            imports_[local] = package.empty() ? path : fmt::format("{}.{}", package, path);
        } while (accept(",") && !sees(")"));
        if (is_bracketed)
            expect(")");
        return true;
    }

    std::string dotted_name() {
        std::string path = name().text;
        while (accept("."))
            path += '.' + name().text;
        return path;
    }

    /// `using namespace fusel` or `namespace fl = fusel`.
    bool accept_namespace_line() {
        if (!(sees("using") || sees("namespace")) || peek(1).is != token::form::name)
            return false;
        do
            ++next_;
        while (!sees(";") && !peek().starts_line && !at_end());
        return true;
    }

    sentence one_sentence() {
        if (sees("del") && peek(1).is == token::form::name && !peek(1).starts_line) {
            ++next_;
            return {{}, {}, {}, bare_list(), sentence::form::deletion};
        }
        accept("const");
        const bool names = accept("auto");
        const std::size_t type = sees(":", 1) ? 3 : 0;
        if (sees("array", type) && sees("<", type + 1) && sees("=", type + 5))
            throw mistake(spanning(peek().where, peek(type + 3).where), "a result takes no declaration",
                          "write y = a + b, or cast(a + b, f32)");
        syntax first = bare_list();
        const token& sign = peek();
        const operator_row* update =
            sign.is == token::form::symbol && sign.text.ends_with('=')
                ? find_operator(infix_operators, std::string_view(sign.text).substr(0, sign.text.size() - 1))
                : nullptr;
        if (update == nullptr && !sees("="))
            return {{}, {}, {}, std::move(first)};
        ++next_;
        return {std::move(first), sign.where,
                update != nullptr ? std::optional(update->operation) : std::nullopt, bare_list(),
                names ? sentence::form::naming : sentence::form::plain};
    }

    /// `a` or `a, b`.
    syntax bare_list() {
        syntax first = expression();
        if (!sees(","))
            return first;
        syntax list = around(form::list, std::move(first));
        list.text = "(";
        while (accept(","))
            list.parts.push_back(expression());
        return closed(std::move(list));
    }

    syntax expression(int loosest = 0) {
        const int outer_depth = depth_;
        descend();
        syntax chain = around(form::chain, prefixed());
        while (const operator_row* row = operator_ahead(infix_operators)) {
            if (row->binding < loosest || starts_sentence())
                break;
            syntax link = leaf(form::link);
            link.operation = row->operation;
            link.parts.push_back(expression(row->operation == op::pow ? prefix_binding : row->binding + 1));
            refuse_ambiguity(chain, link);
            chain.parts.push_back(closed(std::move(link)));
        }
        depth_ = outer_depth;
        return chain.parts.size() == 1 ? std::move(chain.parts[0]) : closed(std::move(chain));
    }

    /// Whether the operator ahead is the sign that opens a statement of Python.
    [[nodiscard]] bool starts_sentence() const {
        if (!(sees("+") || sees("-")) || !peek().starts_line ||
            peek().indentation > (loops_ > 0 ? indentation_ : 0) || brackets_ > 0 || shown_ == language::cpp)
            return false;
        if (shown_ != language::python)
            throw mistake(peek().where,
                          "this goes on from the line before in C++, and starts a statement in Python",
                          "indent it to go on, or end the line before with ;");
        return true;
    }

    /// What C++ and Python would group differently is not read at all.
    static void refuse_ambiguity(const syntax& chain, const syntax& link) {
        const auto binding_of = [](const syntax& s) {
            return s.is == form::link
                       ? std::ranges::find(infix_operators, s.operation, &operator_row::operation)->binding
                       : 0;
        };
        const syntax& right = link.parts[0];
        const bool left_compares = binding_of(chain.parts.back()) == comparison_binding;
        const bool right_compares = right.is == form::chain && !right.head.empty() &&
                                    binding_of(right.parts.back()) == comparison_binding;
        if (left_compares && binding_of(link) == comparison_binding)
            throw mistake(link.head, "comparisons do not chain", "write (a < b) & (b < c)");
        if ((left_compares || right_compares) && typing_of(link.operation) == typing::bits)
            throw mistake(link.head,
                          fmt::format("C++ and NumPy group '{}' and a comparison differently", link.text),
                          "add parentheses: (a > 0) & (b > 0)");
    }

    syntax prefixed() {
        const operator_row* row = operator_ahead(prefix_operators);
        if (row == nullptr)
            return postfixed(primary());
        syntax result = leaf(form::prefix);
        result.operation = row->operation;
        result.parts.push_back(expression(row->binding));
        return closed(std::move(result));
    }

    syntax postfixed(syntax operand) {
        while (sees(".") || ((sees("(") || sees("[")) && !peek().starts_line)) {
            descend();
            if (accept(".")) {
                syntax method = name();
                method.is = form::call;
                method.is_method = true;
                method.where = operand.where;
                method.parts.push_back(std::move(operand));
                operand = std::move(method);
                if (sees("("))
                    add_bracketed(operand);
            } else {
                if (operand.is == form::name && sees("("))
                    operand.is = form::call;
                else
                    operand = around(form::subscript, std::move(operand));
                add_bracketed(operand);
                if (operand.is == form::subscript && operand.parts.size() == 2 &&
                    tokens_[next_ - 2].text == ",") {
                    operand.parts[1] = around(form::list, std::move(operand.parts[1])); // a[t,] is a[(t,)]
                    operand.parts[1].text = "(";
                }
            }
            operand = closed(std::move(operand));
        }
        return operand;
    }

    syntax primary() {
        if (sees("lambda"))
            return python_lambda();
        if (sees("[") && sees("]", 1) && sees("(", 2))
            return cpp_lambda();
        if (sees("(") || sees("[") || sees("{"))
            return bracketed();
        if (sees("..."))
            return leaf(form::name);
        switch (peek().is) {
        case token::form::number: return leaf(form::number);
        case token::form::string: return leaf(form::string);
        case token::form::name: return with_template_argument(qualified_name());
        default: unexpected("a name, a number or '('");
        }
    }

    syntax bracketed() {
        const bool round = sees("(");
        syntax list{form::list, peek().where, peek().where, peek().text};
        add_bracketed(list);
        if (!round || list.parts.size() != 1 || tokens_[next_ - 2].text == ",")
            return closed(std::move(list));
        syntax inner = std::move(list.parts[0]);
        inner.where = list.where;
        if (inner.is == form::chain)
            inner.head = {}; // which tells refuse_ambiguity that the grouping is explicit
        return closed(std::move(inner));
    }

    /// `np.linalg.norm` and `fl::index_mode::wrap` are their last names, with a module.
    syntax qualified_name() {
        syntax last = name();
        const std::string_view start = last.where;
        const auto imported = imports_.find(last.text);
        if (imported != imports_.end()) {
            const std::string& path = imported->second;
            const std::size_t dot = path.rfind('.');
            last.module = dot == std::string::npos ? "" : path.substr(0, dot);
            last.text = path.substr(dot + 1);
        }
        while (is_qualifier(last.text) && (sees(".") || (sees(":") && sees(":", 1)))) {
            const std::string module = !sees(".")            ? "fl"
                                       : last.module.empty() ? last.text
                                                             : last.module + '.' + last.text;
            const bool in_linalg = last.text == "linalg";
            next_ += sees(".") ? 1 : 2;
            last = name();
            last.in_linalg = in_linalg;
            last.module = module;
        }
        if (last.module.empty())
            last.module = imported_whole_;
        last.where = spanning(start, last.where);
        return last;
    }

    /// `zeros<float>(3)` is `zeros(3, dtype=float)`.
    syntax with_template_argument(syntax function) {
        const std::size_t qualifier = sees("std", 1) ? 3 : 0;
        if (!sees("<") || !sees(">", qualifier + 2) || !sees("(", qualifier + 3) ||
            peek(qualifier + 1).is != token::form::name)
            return function;
        ++next_;
        syntax type = around(form::keyword, qualified_name());
        type.text = "dtype";
        type.parts[0].module = "fl";
        expect(">");
        function.is = form::call;
        add_bracketed(function);
        function.parts.push_back(std::move(type));
        return closed(std::move(function));
    }

    syntax python_lambda() {
        syntax lambda = leaf(form::lambda);
        do
            lambda.parts.push_back(name());
        while (accept(","));
        expect(":");
        lambda.parts.push_back(expression());
        return closed(std::move(lambda));
    }

    syntax cpp_lambda() {
        syntax lambda = leaf(form::lambda);
        next_ += 2;
        do {
            expect("auto");
            lambda.parts.push_back(name());
        } while (accept(","));
        for (const char* word : {")", "{", "return"})
            expect(word);
        lambda.parts.push_back(expression());
        expect(";");
        expect("}");
        return closed(std::move(lambda));
    }

    void add_bracketed(syntax& parent) {
        const token& opening = tokens_[next_++];
        const char* closing = opening.text == "(" ? ")" : opening.text == "[" ? "]" : "}";
        ++brackets_;
        while (!accept(closing)) {
            if (at_end())
                throw mistake(opening.where, fmt::format("this '{}' is never closed", opening.text));
            parent.parts.push_back(item());
            if (!sees(closing) && !at_end() && !accept(","))
                unexpected(fmt::format("',' or '{}'", closing));
        }
        --brackets_;
    }

    /// `a`, `name=a`, or `a:b:c`, which is `slice(a, b, c)`.
    syntax item() {
        if (at_keyword()) {
            syntax keyword = leaf(form::keyword);
            ++next_;
            keyword.parts.push_back(expression());
            return closed(std::move(keyword));
        }
        syntax range{form::call, peek().where, peek().where, "slice"};
        do {
            const bool omitted = sees(":") || (!range.parts.empty() && (sees(",") || sees("]") || sees(")")));
            range.parts.push_back(omitted ? syntax{form::name, peek().where, peek().where, "None"}
                                          : expression());
        } while (accept(":"));
        return range.parts.size() == 1 ? std::move(range.parts[0]) : closed(std::move(range));
    }

    syntax name() {
        if (peek().is != token::form::name)
            unexpected("a name");
        return leaf(form::name);
    }

    syntax leaf(form is) {
        const token& t = tokens_[next_++];
        return {is, t.where, t.where, t.text, {}, t.number};
    }

    static syntax around(form is, syntax first) {
        syntax parent{is, first.where, first.where};
        parent.parts.push_back(std::move(first));
        return parent;
    }

    /// Extends `s` to the last token taken.
    [[nodiscard]] syntax closed(syntax s) const {
        s.where = spanning(s.where, tokens_[next_ - 1].where);
        return s;
    }

    void descend() {
        if (++depth_ > most_nesting)
            throw mistake(peek().where,
                          fmt::format("the nesting is deeper than the limit of {}", most_nesting),
                          "name the inner parts: t = a + b; t * t");
    }

    [[nodiscard]] const token& peek(std::size_t by = 0) const {
        return tokens_[std::min(next_ + by, tokens_.size() - 1)];
    }
    [[nodiscard]] bool sees(std::string_view text, std::size_t by = 0) const {
        return peek(by).is != token::form::string && peek(by).text == text;
    }
    [[nodiscard]] bool at_end() const { return peek().is == token::form::end; }
    [[nodiscard]] bool at_keyword() const { return peek().is == token::form::name && sees("=", 1); }
    [[nodiscard]] const operator_row* operator_ahead(std::span<const operator_row> table) const {
        return peek().is == token::form::string ? nullptr : find_operator(table, peek().text);
    }

    bool accept(std::string_view text) {
        const bool found = sees(text);
        next_ += found ? 1 : 0;
        return found;
    }
    void expect(std::string_view text) {
        if (!accept(text))
            unexpected(fmt::format("'{}'", text));
    }
    [[noreturn]] void unexpected(std::string_view wanted) const {
        throw mistake(peek().where,
                      fmt::format("expected {}{}", wanted, at_end() ? ", but the text ends" : " here"),
                      std::string(advice_on(peek().text)));
    }

    std::vector<token> tokens_;
    std::size_t next_ = 0;
    int depth_ = 0;
    int brackets_ = 0;
    int loops_ = 0;
    std::size_t indentation_ = 0;                ///< of the line that the sentence starts in
    language shown_ = language::cpp;             ///< definitions are one line, however they are broken
    std::map<std::string, std::string> imports_; ///< the full path of each name
    std::string imported_whole_;
};

} // namespace

std::vector<sentence> parse_program(std::string_view text, const std::vector<std::string>& inputs) {
    return parser(tokenize(text, inputs)).program();
}

std::vector<syntax> parse_definitions(std::string_view text) {
    return parser(tokenize(text)).definitions();
}

} // namespace fusel::detail::tool
