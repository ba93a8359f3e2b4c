#include "lexer.hpp"
#include "support.hpp"

namespace {

std::string repeated(std::string_view part, std::size_t times) {
    std::string text;
    while (times-- > 0)
        text += part;
    return text;
}

tool::outcome attempted(const std::string& expression) {
    return planned(expression, "a=f32[3,4] b=f32[5] i=i32[4] alpha=2");
}

} // namespace

TEST_CASE("a mistake gets a caret and a suggestion") {
    CHECK(attempted("1 + slect(a > 0, a, 0)").text == "fusel-dump: error: unknown function 'slect'\n"
                                                      "  1 + slect(a > 0, a, 0)\n"
                                                      "      ^~~~~\n"
                                                      "  hint: did you mean 'select'?\n");
    check_says(attempted("t = a\nt\t\u2212 1 + b"), tool::misuse, {"  2 | t \u2212 1 + b\n            ^\n"});
    check_says(planned("a", "a=flaot32[3]"), tool::misuse, {"  a=flaot32[3]\n    ^~~~~~~\n", "'float32'"});
}

TEST_CASE("a mistake names its cause") {
    const std::pair<const char*, const char*> cases[]{
        {"", "the text ends"},
        {"sum(a", "'(' is never closed"},
        {"a + b", "shapes (3,4) and (5,) do not broadcast"},
        {"a * alhpa", "did you mean 'alpha'?"},
        {"a * c", "c=f32[1024]"},
        {"2a", "2*x"},
        {"a.i", "unknown function 'i'"},
        {"fl::array<float> y = a;", "no declaration"},
        {"a @ a", "matmul"},
        {"a if a > 0 else 0", "select(condition"},
        {"a ^ 2", "a ** 2"},
        {"0 < a < 1", "do not chain"},
        {"a > 0 & a < 1", "add parentheses"},
        {"i & 1 == 0", "add parentheses"},
        {"a * (1 / 3)", "0 in C++"},
        {"max(a, a)", "maximum(a, b)"},
        {"sum(a, axsi=1)", "did you mean 'axis'?"},
        {"sum(a, 1, keepdim)", "did you mean 'keepdims'?"},
        {"sum(a, 1, axis=0)", "given twice"},
        {"sum(a, 2)", "axis 2"},
        {"roll(a)", "roll(a, by, axis=None)"},
        {"take(a, i, mode='warp')", "did you mean 'wrap'?"},
        {"take(a, b)", "must be integers"},
        {"take(a, [[1], [2, 3]])", "ragged"},
        {"reshape_view(a + 1, -1)", "a view of one"},
        {"a[i, i]", "only ':'"},
        {"i = b", "cast(..., i32)"},
        {"a[0] = b", "does not broadcast"},
        {"a + 1 = 2", "can be assigned to"},
        {"a + 1; a + 2", "only the last statement"},
        {"a, a[0] = 1, 2", "overlap"},
        {"fold(a, 0, lambda s: s)", "two arguments"},
        {"f = bundle(lambda s, v: reduce(a, 0, f)); reduce(a, 0, f)", "cannot be named"},
        {"compress(a, a > 0)", "needs a device"},
        {"unique(a)", "needs a device"},
        {"histogram(a, 10)", "needs a device"},
        {"searchsorted(a, b, \"rihgt\")", "left, right"},
        {"a[a > 0] = b", "needs a device"},
        {"\u2018a", "plain quotes"},
        {"a * \u03b1", "not ASCII"},
    };
    for (const auto& [text, cause] : cases)
        check_says(attempted(text), tool::misuse, {cause});
    check_says(planned("a", "+ b"), tool::misuse, {"needs quotes"});
    check_says(planned("a", "a=float24[3]"), tool::misuse, {"float24"});
    check_says(planned("a", "a=absent.csv"), tool::failure, {"'absent.csv'"});
    check_says(planned("a", "a=f32"), tool::misuse, {"needs a shape"});
    check_says(planned("a", "a=f32[2] a=f32[3]"), tool::misuse, {"defined twice"});
    check_says(planned("a", "a=f32[1e9,1e9]"), tool::misuse, {"2^59"});
}

TEST_CASE("what NumPy would read differently is refused, with the difference") {
    const std::pair<const char*, const char*> cases[]{
        {"i / 2", "truncates in C++"},
        {"fl::abs(i[1:]) / 2", "truncates in C++"},
        {"a %= 2", "sign of the dividend"},
        {"a * (-7 % 2)", "sign of the dividend"},
        {"i[1:] /= 2", "float64 does not convert"},
        {"cast(i, float)", "32 bits in C++"},
        {"a.astype('f16')", "16 bytes"},
        {"a / float(a.sum())", "to the host"},
        {"np.linalg.norm(a, 1)", "order of the norm"},
        {"np.linalg.norm(a, 2)", "order of the norm"},
        {"norm(a, 1)", "axis=1"},
        {"np.random.normal(3, 1)", "normal(shape, seed)"},
        {"from numpy.random import uniform\nuniform(3, 1)", "other numbers"},
        {"import numpy.linalg as la\nla.inv(a)", "not square"},
        {"np.select(a > 0, a, 0)", "np.where"},
        {"np.compress(a > 0, a > 1)", "condition first"},
        {"np.put(a, i, 0)", "gives None"},
        {"a.sort()", "gives None"},
        {"np.ravel_multi_index([[0, 1], [1, 2]], (3, 4))", "first axis"},
        {"np.concatenate(a)", "a list of arrays"},
        {"np.pad(b, 1, constant_values=(1, 2))", "every side"},
        {"np.histogram(b, b, b)", "weights=w"},
        {"np.histogram(b, 4, (0, 1), True)", "no density"},
        {"np.array([1, 2] * 2)", "repeats"},
        {"a.sum() or 1", "one of its operands"},
        {"a * 010", "octal"},
        {"t = a\n-t", "starts a statement"},
        {"t = a[1:]; t += 1; a", "would have changed 'a'"},
        {"t = a * 2; u = t.T; t += 1; u", "would have changed 'u'"},
        {"t = a.ravel(); t += 1", "can be assigned to"},
        {"t = a[0] * 2; t += a; t", "does not broadcast"},
        {"a // alhpa", "did you mean 'alpha'?"},
        {"a // n", "unknown name 'n'"},
        {"a.T // count", "unknown name 'count'"},
        {"a /* b", "never closed"},
        {"import numpy as np", "the text ends"},
    };
    for (const auto& [text, cause] : cases)
        check_says(attempted(text), tool::misuse, {cause});
}

TEST_CASE("length, nesting and the graph have limits, and the errors stay short") {
    const std::pair<std::string, const char*> cases[]{
        {repeated("a+", tool::most_text_bytes) + "a", "limit of 16384 bytes"},
        {repeated("(", 8000) + "a", "limit of 64"},
        {repeated("-", 8000) + "a", "limit of 64"},
        {repeated("a**", 5000) + "a", "limit of 64"},
        {"a" + repeated(".T", 8000), "limit of 64"},
        {"diff(a, 1e9)", "limit of 64"},
        {"t = zeros(1e6);" + repeated("t = diff(t, 64);", 120) + "t", "limit of 20000"},
    };
    for (const auto& [text, cause] : cases) {
        const tool::outcome got = attempted(text);
        check_says(got, tool::misuse, {cause});
        CHECK(got.text.size() < 400);
    }
    check_says(attempted(repeated("(", 60) + "a" + repeated(")", 60)), tool::success, {});
}

TEST_CASE("colour comes only from the palette") {
    const tool::request escaping{.expression = "a \x1b[2J", .profile = "gpu"};
    CHECK(occurrences(tool::execute(escaping).text, "\x1b") == 0);
    check_says(tool::execute(escaping, {}, {true}), tool::misuse, {"\x1b[1;31merror:"});
}
