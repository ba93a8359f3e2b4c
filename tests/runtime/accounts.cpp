// Which source lines became which kernel, as `dump()`, FUSEL_DUMP and FUSEL_TRACE tell it.
#include "driver.hpp"

#include "runtime/deferring.hpp"

using namespace support;

namespace {

std::string lines_from(int first, int count = 1) {
    std::string text = "accounts.cpp:" + std::to_string(first);
    for (int line = first + 1; line < first + count; ++line)
        text += ", " + std::to_string(line);
    return text;
}

/// Nothing is pending at its start, and statements are recorded whatever FUSEL_DEFER says.
struct recording_afresh {
    recording_afresh() {
        fl::flush();
        fl::detail::set_deferring(true);
    }
    recording_afresh(const recording_afresh&) = delete;
    recording_afresh& operator=(const recording_afresh&) = delete;
    ~recording_afresh() { fl::detail::set_deferring(was_deferring); }

    bool was_deferring = fl::detail::deferring();
};

constexpr int stirring_line = __LINE__ + 4;
void stir_often(fl::array<int>& a) {
    const fl::array<int> order = {2, 0, 1};
    for (int step = 0; step < 400; ++step)
        a = fl::take(a, order) + step;
}

} // namespace

TEST_CASE("dump() tells what is merged, what is not stored and what is left out, and runs nothing") {
    const recording_afresh fresh;
    CHECK(fl::dump() == "// Program: 0 statements in 0 launches\n");
    fl::array<int> a = {1, 2, 3};
    const int first = __LINE__ + 2;
    {
        const fl::array<int> twice = a * 2;
        a += twice;
        const fl::array<int> unread = a * 5;
    }
    const std::string text = fl::dump();
    check_mentions(text, {"3 statements in 1 launch\n", lines_from(first, 2) + ": 2 statements as one\n",
                          lines_from(first) + ": its result is not stored\n", "Left out",
                          lines_from(first + 2) + "\n", "kernel void"});
    CHECK(text.find(lines_from(first + 1) + ": its result") == std::string::npos);
    CHECK(fl::dump() == text);
    check(is(a, {3, 6, 9}));
}

TEST_CASE("dump() tells of a loop once") {
    const recording_afresh fresh;
    fl::array<int> a = {1, 2, 3};
    stir_often(a);
    check_mentions(fl::dump(), {"Loop: 400 steps of 1 statement\n",
                                lines_from(stirring_line) + ": 1 statement, run 400 times\n"});
}

TEST_CASE("every kind of statement has its line") {
    const recording_afresh fresh;
    fl::array<int> a = {1, 2, 3};
    fl::array<int> c;
    const int first = __LINE__ + 1;
    fl::array<int> b = a;
    c = b;
    c += a;
    b(slice(1, {})) = c(slice(0, 2));
    a[a > 1] = 7;
    fl::tie(a, c) = fl::bundle(c + b, a);
    const std::string text = fl::dump();
    CHECK(text.find("unknown line") == std::string::npos);
    check_mentions(text, {"6 statements in", lines_from(first)});
    check(is(a, {3, 6, 10}));
}

TEST_CASE("a class of arrays and a wrapped array are still copied, and an array to itself is not") {
    const recording_afresh fresh;
    struct state {
        fl::array<int> u;
    };
    const state from{{1, 2}};
    state to;
    to = from;
    fl::array<int> other;
    other = std::cref(to.u);
    const auto built_before = other + 1;
    fl::array<int>& same = other;
    other = same;
    other = std::as_const(same);
    check_mentions(fl::dump(), {"2 statements in"});
    check(is(built_before, {2, 3}));
}

TEST_CASE("child: stirs" * doctest::skip()) {
    fl::array<int> a = {1, 2, 3};
    stir_often(a);
    CHECK(fl::item(fl::sum(a)) == 6 + 3 * 399 * 200);
    fl::sync();
}

TEST_CASE("a trace and a dumped kernel name their lines, recorded or not") {
    for (const std::string defers : {"0", "1"}) {
        const scratch_directory parent;
        const scoped_variable trace("FUSEL_TRACE", parent.path / "trace.json");
        const scoped_variable dump("FUSEL_DUMP", parent.path / "kernels");
        const scoped_variable defer("FUSEL_DEFER", defers);
        REQUIRE(run_children("child: stirs") == 0);
        std::string sources;
        for (const std::filesystem::path& file : files_in(parent.path / "kernels"))
            sources += contents_of(file);
        const std::string line = lines_from(stirring_line);
        check_mentions(sources, {line + ": 1 statement\n"});
        check_mentions(contents_of(parent.path / "trace.json"), {line + ")"});
        if (defers == "1") {
            check_mentions(sources, {"stage_0: " __FILE__ ":" + std::to_string(stirring_line) + "\n"});
            check_mentions(contents_of(parent.path / "trace.json"), {"; 400 of "});
        }
    }
}
