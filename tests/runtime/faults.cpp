// Who is told of a bad index, and which line an error names.
#include "driver.hpp"

#include <algorithm>
#include <cstdio>
#include <sstream>
#include <thread>

using namespace support;

namespace {

/// An expression with a bad index, and one that is stale. Both have three elements.
struct mistakes {
    fl::array<int> source = {10, 20, 30};
    fl::array<int> indices = {0, 7, 1};
    fl::expr<int> bad = fl::take(source, indices);
    fl::expr<int> stale = [] {
        fl::array<int> overwritten = {1, 2, 3};
        fl::expr<int> before = overwritten;
        overwritten = {4, 5, 6};
        return before;
    }();
};

std::string line_of(const location& where) {
    return std::string("faults.cpp:") + std::to_string(where.line());
}

/// `force` stands on the line of the call.
void check_line(const std::function<void(const fl::expr<int>&)>& force,
                location where = location::current()) {
    const mistakes made;
    check_mentions(message_of<fl::index_error>([&] { force(made.bad), fl::sync(); }),
                   {"index 7", line_of(where)}, where);
    check_mentions(message_of<fl::stale_error>([&] { force(made.stale); }), {line_of(where)}, where);
}

std::string error_in_another_thread(const std::function<void()>& work) {
    std::string message;
    std::thread([&] { message = message_of<fl::index_error>(work); }).join();
    return message;
}

void read_all(const fl::array<int>& a) {
    static_cast<void>(fl::to_vector(a));
}

const std::string no_error = message_of<fl::error>([] {});

} // namespace

TEST_CASE("an error names the line of its statement, however that is forced") {
    fl::array<int> a = {0, 0, 0};
    fl::array<int> b = a;
    const fl::array<bool> all = {true, true, true};
    std::vector<int> host(3);
    std::ostringstream text;
    check_line([](const auto& e) { const fl::array<int> made = e; });
    check_line([&](const auto& e) { a = e; });
    check_line([&](const auto& e) { a += e; });
    check_line([&](const auto& e) { a(whole) = e; });
    check_line([&](const auto& e) { a(whole) += e; });
    check_line([&](const auto& e) { a[e > 0] = 1; });
    check_line([&](const auto& e) { a[e > 0] += 1; });
    check_line([&](const auto& e) { a[all] = e(1); });
    check_line([&](const auto& e) { static_cast<void>(fl::eval(a[e > 0])); });
    check_line([&](const auto& e) { static_cast<void>(fl::flatnonzero(e > 0)); });
    check_line([&](const auto& e) { fl::tie(a, b) = fl::bundle(e, 0); });
    check_line([](const auto& e) { static_cast<void>(fl::eval(e)); });
    check_line([](const auto& e) { static_cast<void>(fl::eval(fl::bundle(e))); });
    check_line([](const auto& e) { static_cast<void>(fl::to_vector(e)); });
    check_line([](const auto& e) { static_cast<void>(fl::item(e(1))); });
    check_line([](const auto& e) { static_cast<void>(fl::sort(e)); });
    check_line([](const auto& e) { static_cast<void>(fl::bincount(e)); });
    check_line([](const auto& e) { static_cast<void>(fl::to_device(e, fl::current_device())); });
    check_line([&](const auto& e) { fl::to_host(e, host); });
    check_line([&](const auto& e) { text << e; });
}

TEST_CASE("among several statements, an error names the first bad one") {
    const mistakes made;
    const fl::array<int> good = {2, 1, 0};
    fl::array<int> a = fl::take(made.source, good);
    const std::string line = "faults.cpp:" + std::to_string(__LINE__ + 1);
    a = made.bad;
    a = fl::take(made.source, good);
    a = made.bad;
    CHECK_ERROR(fl::index_error, fl::sync(), line);
    check(is(a, {10, 0, 20}));
}

TEST_CASE("a bad index goes to the thread that made it, and to those that read its result") {
    const mistakes made;
    const fl::array<int> result = made.bad;
    const fl::array<int> derived = fl::sort(result);
    const fl::array<int> unrelated = made.source;
    CHECK(error_in_another_thread([&] { read_all(unrelated), fl::sync(); }) == no_error);
    check_mentions(error_in_another_thread([&] { read_all(result); }), {"index 7"});
    check_mentions(error_in_another_thread([&] { read_all(derived); }), {"index 7"});
    check_mentions(error_in_another_thread([&] { read_all(fl::eval(result)); }), {"index 7"});
    CHECK_ERROR(fl::index_error, read_all(unrelated), "index 7");
    CHECK(error_in_another_thread([&] { read_all(result); }) == no_error);
    check(is(result, {10, 0, 20}));
}

TEST_CASE("the bad index of a thread or a device that has ended goes to the next sync") {
    SUBCASE("a thread") {
        const mistakes made;
        CHECK(error_in_another_thread([&] { static_cast<void>(fl::eval(made.bad)); }) == no_error);
        check(is(made.source, {10, 20, 30}));
    }
    SUBCASE("a device") {
        const fl::device_scope scope(fresh_device());
        static_cast<void>(fl::eval(mistakes().bad));
    }
    CHECK_ERROR(fl::index_error, fl::sync(), "index 7");
    CHECK_NOTHROW(fl::sync());
}

TEST_CASE("child: a bad put" * doctest::skip()) {
    REQUIRE(std::freopen(std::getenv("ERROR_FILE"), "w", stderr) != nullptr);
    mistakes made;
    made.source = fl::put(made.source, made.indices, 0);
    if (std::getenv("READS") != nullptr)
        CHECK_ERROR(fl::index_error, fl::sync(), "index 7");
}

TEST_CASE("a bad index that nothing reads is one line on the standard error") {
    const scratch_directory parent;
    const scoped_variable file("ERROR_FILE", parent.path / "errors");
    REQUIRE(run_children("child: a bad put") == 0);
    const std::string text = contents_of(parent.path / "errors");
    check_mentions(text, {"fusel: ", "index 7", "extent 3", "faults.cpp:"});
    CHECK(std::ranges::count(text, '\n') == 1);

    const scoped_variable reads("READS", "1");
    REQUIRE(run_children("child: a bad put") == 0);
    CHECK(contents_of(parent.path / "errors").empty());
}
