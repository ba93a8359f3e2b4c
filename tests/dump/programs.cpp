// Texts of several statements, with loops.
#include "support.hpp"

#include <fusel/fusel.hpp>

namespace {

constexpr const char* vectors = "u=f32[1000] v=f32[1000] a=f32[40,1000] i=i32[1000]";

/// Without the statements themselves, so that two spellings can be compared.
std::string sources_of(const std::string& text) {
    const tool::outcome got = planned(text, vectors, tool::output_format::source);
    REQUIRE_MESSAGE(got.code == tool::success, got.text);
    std::string code;
    for (std::size_t at = 0, end = 0; at < got.text.size(); at = end) {
        end = got.text.find('\n', at) + 1;
        code += got.text.substr(at, 7) == "// line" ? "" : got.text.substr(at, end - at);
    }
    return code;
}

} // namespace

TEST_CASE("a program shows what is merged, not stored, cut and left out") {
    const tool::outcome got = planned("junk = u * 3\n"
                                      "e = u * u  # energy\n"
                                      "s = sum(e)\n"
                                      "v = sort(v / s)\n"
                                      "del junk, e",
                                      vectors);
    check_says(got, tool::success,
               {"Program: 4 statements in ",
                "  2 statements as one\n    2 | e = u * u  (e is not stored)\n    3 | s = sum(e)\n",
                "writes s (4 B)", "ends here: a library does part of the work",
                "nothing reads the result\n    1 | junk = u * 3\n"});
    const tool::outcome kept = planned("junk = u * 3; e = u * u; s = sum(e); flush()", vectors);
    check_says(kept, tool::success, {"junk (3.91 KiB)", "e (3.91 KiB)"});
    CHECK(occurrences(kept.text, "not stored") == 0);
}

TEST_CASE("an array lives as long as a view of it, and flush() ends a merge") {
    CHECK(occurrences(planned("t = u * 2; w = t[1:]; del t", vectors).text, "Left out") == 0);
    CHECK(occurrences(planned("t = u * 2; w = t[1:]; del t, w", vectors).text, "Left out") == 1);
    CHECK(occurrences(planned("u += 1; del u", vectors).text, "Left out") == 1);
    check_says(planned("u += 1; u *= 2", vectors), tool::success, {"2 statements in 1 launch"});
    check_says(planned("u += 1; flush(); u *= 2", vectors), tool::success, {"2 statements in 2 launches"});
}

TEST_CASE("a loop is listed once, however many batches it takes") {
    const tool::outcome got = planned("for t in range(1500):\n  v = u[i] + t\n  swap(u, v)", vectors);
    check_says(got, tool::success, {"Loop: 1500 steps of 1 statement\n  1 statement, run 1500 times\n"});
    CHECK(occurrences(got.text, "Loop") == 1);
    check_says(got, tool::success, {"ends here: more steps in one pass would not pay"});
    check_says(planned("for t in range(100): u = u * v + t", vectors), tool::success,
               {"100 steps in a loop of the kernel\n", "(u is stored only 1 of 100 times)",
                "the scalars of the steps"});
    check_says(planned("for k in range(1, 40): a[k] -= k * a[k - 1]", vectors), tool::success,
               {"Loop: 39 steps", "run 39 times\n"});
    check_says(planned("for j in range(6, 0, -2):\n for k in range(j): u = u[i]\n v += 1", vectors),
               tool::success, {"Program: 15 statements"});
    check_says(planned("for t in range(3, 3): u += 1", vectors), tool::success, {"0 statements"});
}

TEST_CASE("a program may be spelt in several ways") {
    const std::string expected = sources_of("for t in range(20): v[1:] = u[:-1] * 0.5; swap(u, v)\nu += 1");
    for (const char* text :
         {"for t in range(20):\n\tv[1:] = (u[:-1]\n * 0.5)\n\n\tu, v = v, u\nu += 1",
          "for t in range(20) { v(slice(1, {})) = u(slice({}, -1)) * 0.5; swap(u, v); } u += 1;",
          "k = 1 / 2\nfor t in range(2 * 10):\n  w = u[:-1]\n  v[1:] = w * k\n  swap(v, u)\nu += 1",
          "for t in range(20) { auto e = u[:-1] * 0.5; v[1:] = e; swap(u, v) }\nu += 1"})
        CHECK(sources_of(text) == expected);
}

TEST_CASE("a text that could be one statement is a program on request") {
    tool::request asked{.expression = "e = exp(u); e / sum(e)", .inputs = {vectors}, .profile = "cpu"};
    check_says(tool::execute(asked), tool::success, {"Tree"});
    asked.as_program = true;
    check_says(tool::execute(asked), tool::success,
               {"Program: 2 statements", " e (3.91 KiB)", " result (3.91 KiB)"});
    asked.format = tool::output_format::loops;
    check_says(tool::execute(asked), tool::success, {"// line 1: ", "store(out"});
    asked.format = tool::output_format::dot;
    check_says(tool::execute(asked), tool::misuse, {"one statement"});
}

TEST_CASE("a mistake in a program names its cause") {
    std::string nested;
    for (int depth = 0; depth < 9; ++depth)
        nested += "for t in range(1): ";
    const std::pair<std::string, const char*> cases[]{
        {"for k in range(50): a[k] = 1", "k is 40 here"},
        {"for k in u: v += 1", "for t in range("},
        {"for (int k = 0; k < 3; ++k) v += 1;", "for t in range("},
        {"for k in range(3) v += 1", "expected ':'"},
        {"for k in range(3):\nv += 1", "no body"},
        {"for k in range(3) { v += 1", "never closed"},
        {"for k in range(): v += 1", "range(end)"},
        {"for k in range(0, 3, 0): v += 1", "cannot be 0"},
        {"for k in range(2.5): v += 1", "an integer"},
        {"for u in range(3): v += 1", "name of an array"},
        {"for k in range(3): v + 1", "not used"},
        {"for k in range(1e9): v += 1", "limit of 100000"},
        {"for k in range(-9223372036854775807, 9223372036854775807): v += 1", "limit of 100000"},
        {"for j in range(400):\n for k in range(400): n = k", "limit of 100000"},
        {nested + "v += 1", "limit of 8"},
        {"while sum(u) > 0: u -= 1", "no 'while'"},
        {"del w", "unknown name 'w'"},
        {"del u[1:]", "takes names"},
        {"del u; u + 1", "unknown name 'u'"},
        {"swap(u)", "swap(a, b)"},
        {"swap(u, v[1:])", "takes names"},
        {"flush(u)", "no arguments"},
        {"auto e = u + 1; u += 1; v = e;", "written after"},
        {"u += 1; u[u > 0]", "shapes alone"},
        {"u += 1; u[1:] = v", "does not broadcast"},
    };
    for (const auto& [text, cause] : cases)
        check_says(planned(text, vectors), tool::misuse, {cause, "^"});
}

TEST_CASE("a program runs from its inputs, and takes the launches that it was planned with") {
    const char* text = "for t in range(1, 4):\n  old = a\n  a = a[::-1] * t + 1\n  b += old\n  del old";
    check_says(tool::execute({.expression = text, .inputs = {"a=i32([1,2]) b=i32([0,0])"}, .run = true}),
               tool::success, {"  a  i32[2]  22 16\n  b  i32[2]  9 11\n", "evaluating the text"});

    fusel::array<int> a = {1, 2};
    fusel::array<int> b = {0, 0};
    fusel::flush();
    for (int t = 1; t < 4; ++t) {
        const fusel::array<int> old = a;
        a = a(fusel::slice({}, {}, -1)) * t + 1;
        b += old;
    }
    const std::string recorded = fusel::dump();
    check_says(tool::execute({text, {"a=i32[2] b=i32[2]"}}), tool::success,
               {std::string_view(recorded).substr(3, recorded.find('\n') - 3)});
}
