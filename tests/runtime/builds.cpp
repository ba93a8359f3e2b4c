// How the programs of recorded statements are built. These also run under ThreadSanitizer.
#include "driver.hpp"

#include "runtime/deferring.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

using namespace support;

namespace {

/// Only the default device records, and it reads its settings once. So these tests have a process each.
void check_in_child(const std::string& name, const char* build_threads) {
    const scoped_variable count("FUSEL_BUILD_THREADS", build_threads), deferred("FUSEL_DEFER", "1"),
        no_cache("FUSEL_CACHE_DIR", "off");
    CHECK(run_children("child: " + name) == 0);
}

/// No two of these statements can share a plan, since a sort stands between them.
int three_programs() {
    const fl::array<int> a = {3, 1, 2};
    const fl::array<int> b = fl::sort(a * 2);
    const fl::array<int> c = fl::sort(b - a * a);
    const fl::array<int> d = fl::sort(c ^ 1);
    return fl::item(d(0));
}

std::size_t threads_of_process() {
    return files_in("/proc/self/task").size();
}

struct watched_builds {
    watched_builds() {
        driver.on_build = [this](const std::string& source) {
            std::unique_lock lock(mutex);
            sources.insert(source);
            builders.insert(std::this_thread::get_id());
            arrived.notify_all();
            // The limit only ends a hang.
            have_met &=
                arrived.wait_for(lock, std::chrono::minutes(1), [&] { return sources.size() >= meeting; });
            return true;
        };
    }

    pretence driver;
    std::size_t meeting = 0; ///< no build goes on until this many have begun
    bool have_met = true;
    std::multiset<std::string> sources;
    std::set<std::thread::id> builders;
    std::mutex mutex;
    std::condition_variable arrived;
};

} // namespace

TEST_CASE_FIXTURE(watched_builds, "child: builds side by side" * doctest::skip()) {
    meeting = 3;
    const cost spent = cost_of([] { CHECK(three_programs() == -8); });
    CHECK(have_met);
    CHECK(builders.size() == 3);
    CHECK(!builders.contains(std::this_thread::get_id()));
    CHECK(spent.programs == std::ssize(std::set(sources.begin(), sources.end())));
    CHECK(cost_of(three_programs).programs == 0);
}

TEST_CASE("the programs of a flush are built side by side, each once") {
    check_in_child("builds side by side", "3");
}

TEST_CASE_FIXTURE(watched_builds, "child: builds on its own thread" * doctest::skip()) {
    CHECK(three_programs() == -8);
    CHECK(builders == std::set{std::this_thread::get_id()});
}

TEST_CASE("child: has a bad count of threads" * doctest::skip()) {
    CHECK_ERROR(fl::device_error, three_programs(), "FUSEL_BUILD_THREADS=-1");
}

TEST_CASE("FUSEL_BUILD_THREADS can turn the threads off") {
    check_in_child("builds on its own thread", "0");
    check_in_child("has a bad count of threads", "-1");
}

TEST_CASE_FIXTURE(watched_builds, "child: builds a resident kernel" * doctest::skip()) {
    const fl::array<int> order = {1, 2, 0};
    fl::array<int> a = {0, 10, 20};
    meeting = 2;
    const cost spent = cost_of([&] {
        for (int step = 0; step < 300; ++step)
            a = fl::take(a, order) + a(0) / 1000 + 1;
    });
    check(is(a, {300, 310, 320}));
    CHECK(have_met);
    CHECK(!builders.contains(std::this_thread::get_id()));
    CHECK(std::ranges::count_if(sources, [](const std::string& source) {
              return source.find("void resident(") != std::string::npos;
          }) == 1);
    CHECK(spent.launches < 30);
}

TEST_CASE("a resident kernel is built beside the programs of its stages") {
    check_in_child("builds a resident kernel", "4");
}

TEST_CASE("child: a build fails" * doctest::skip()) {
    pretence driver;
    const fl::array<int> a = {3, 1, 2};
    const fl::array<int> before = fl::sort(a * 2);
    const fl::array<int> failed = before ^ a;
    const fl::array<int> after = fl::sort(failed + 1);
    driver.on_build = [](const std::string& source) {
        return source.find("bitwise_xor") == std::string::npos;
    };
    CHECK_ERROR(fl::device_error, fl::sync(), "could not build");
    check(is(before, {2, 4, 6}));
    CHECK_THROWS_AS(static_cast<void>(fl::to_vector(after)), fl::error);
    driver.on_build = nullptr;
    check(is(before ^ a, {1, 5, 4}));
}

TEST_CASE("child: a merged build fails" * doctest::skip()) {
    pretence driver;
    const fl::array<int> a = {3, 1, 2};
    const fl::array<int> b = a * 2, c = b ^ a;
    std::atomic<int> refusals = 0;
    driver.on_build = [&](const std::string& source) {
        return source.find("out1") == std::string::npos || ++refusals == 0;
    };
    check(is(b, {6, 2, 4}), is(c, {5, 3, 6}));
    CHECK(refusals > 0);
}

TEST_CASE("a build that fails on another thread is met in its turn") {
    check_in_child("a build fails", "3");
    check_in_child("a merged build fails", "3");
}

TEST_CASE("child: flushes on several threads" * doctest::skip()) {
    static_cast<void>(fl::to_vector(fl::array<int>{1} + 1)); // the driver has started its threads
    std::array<int, 3> results{};
    const std::size_t threads_before = threads_of_process();
    {
        std::vector<std::jthread> users;
        users.reserve(results.size());
        for (int& result : results)
            users.emplace_back([&result] { result = three_programs(); });
    }
    CHECK(results == std::array{-8, -8, -8});
    // A thread that has been joined may be listed for a moment longer.
    for (int tries = 0; tries < 1000 && threads_of_process() > threads_before; ++tries)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    CHECK(threads_of_process() <= threads_before);
}

TEST_CASE("child: exits with programs to build" * doctest::skip()) {
    static const fl::array<int> a = {3, 1, 2}, b = fl::sort(a * 2), c = fl::sort(b - a * a);
    std::exit(0);
}

TEST_CASE("no thread outlives a flush, even one at exit") {
    check_in_child("flushes on several threads", "3");
    check_in_child("exits with programs to build", "3");
}
