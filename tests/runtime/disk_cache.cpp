// Whatever happens to the cache's files, the answer is right.
#include "driver/disk_cache.hpp"
#include "driver.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

using namespace support;
namespace fs = std::filesystem;
using fl::detail::disk_cache;

namespace {

void run_statement() {
    const fl::array<int> a = {1, 2, 3};
    check(is(a * a + 1, {2, 5, 10}));
}

/// How a new start gets its one program.
std::string next_start() {
    const fl::device_scope scope(fresh_device());
    const fl::counter_values before = fl::counters();
    run_statement();
    const int64_t built = fl::counters().compiles - before.compiles;
    REQUIRE(built + fl::counters().disk_hits - before.disk_hits == 1);
    return built == 1 ? "builds" : "loads";
}

struct own_cache {
    scratch_directory parent;
    fs::path path = parent.path / "cache";
    scoped_variable variable{"FUSEL_CACHE_DIR", path};
    scoped_variable no_other_cache{"POCL_KERNEL_CACHE", "0"};
};

/// Stores an entry in a child whose files may not grow past 1,000 bytes. Returns its wait status.
int store_without_room(const disk_cache& cache, void (*on_overflow)(int)) {
    const std::string binary(100'000, 'x');
    const pid_t child = fork();
    if (child == 0) {
        const rlimit small{1000, 1000};
        const rlimit none{0, 0};
        setrlimit(RLIMIT_FSIZE, &small);
        setrlimit(RLIMIT_CORE, &none);
        std::signal(SIGXFSZ, on_overflow);
        cache.store("key", binary);
        _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return status;
}

} // namespace

TEST_CASE_FIXTURE(own_cache,
                  "a warm start compiles nothing, from a directory that only its owner can write") {
    CHECK(next_start() == "builds");
    CHECK(next_start() == "loads");
    CHECK(fs::status(path).permissions() == fs::perms::owner_all);
}

TEST_CASE("the cache is under the XDG directory by default") {
    const scoped_variable restored("FUSEL_CACHE_DIR", "");
    unsetenv("FUSEL_CACHE_DIR");
    const scoped_variable home("HOME", "/home/someone");
    for (const auto& [base, expected] : {std::pair("/var/xdg", "/var/xdg/fusel"),
                                         {"", "/home/someone/.cache/fusel"},
                                         {"relative", "/home/someone/.cache/fusel"}}) {
        const scoped_variable xdg("XDG_CACHE_HOME", base);
        CHECK(disk_cache::default_directory() == expected);
    }
}

TEST_CASE_FIXTURE(own_cache, "a damaged entry is rebuilt and replaced") {
    next_start();
    const fs::path entry = files_in(path).at(0);
    const std::string whole = contents_of(entry);
    std::string flipped = whole;
    flipped[whole.size() - 100] ^= 1;
    for (const std::string& damaged : {std::string(), whole.substr(0, whole.size() - 1), flipped}) {
        std::ofstream(entry) << damaged;
        CHECK(next_start() == "builds");
        CHECK(next_start() == "loads");
    }
}

TEST_CASE_FIXTURE(own_cache, "no truncation or changed byte of an entry is loaded") {
    const disk_cache cache(path);
    cache.store("key", "binary");
    REQUIRE(cache.load("key") == "binary");
    const fs::path entry = files_in(path).at(0);
    const std::string whole = contents_of(entry);
    for (std::size_t at = 0; at < whole.size(); ++at)
        for (const std::string& damaged :
             {whole.substr(0, at), whole.substr(0, at) + '#' + whole.substr(at + 1)}) {
            std::ofstream(entry) << damaged;
            CHECK(!cache.load("key"));
        }
}

TEST_CASE_FIXTURE(own_cache, "another driver, device or math mode loads no stale binary") {
    next_start();
    for (const cl_device_info changed : {CL_DRIVER_VERSION, CL_DEVICE_NAME}) {
        pretence driver;
        driver.answer_text(changed, "another");
        CHECK(next_start() == "builds");
    }
    fl::set_fast_math(true);
    CHECK(next_start() == "builds");
    fl::set_fast_math(false);
    CHECK(next_start() == "loads");
}

TEST_CASE_FIXTURE(own_cache, "a binary that the driver refuses is built again") {
    next_start();
    pretence driver;
    driver.refuses_binaries = true;
    CHECK(next_start() == "builds");
}

TEST_CASE_FIXTURE(own_cache, "a build that fails with no diagnostic is tried again, but not for ever") {
    const pretence driver;
    driver.failing_builds = 100;
    CHECK_ERROR(fl::device_error, next_start(), "could not build");
    driver.failing_builds = 2;
    CHECK(next_start() == "builds");
}

TEST_CASE_FIXTURE(own_cache, "a directory that others can write to is not trusted") {
    next_start();
    fs::permissions(path, fs::perms::others_write, fs::perm_options::add);
    CHECK(next_start() == "builds");
}

TEST_CASE_FIXTURE(own_cache, "a cache that cannot be written costs only time") {
    next_start();
    fs::permissions(path, fs::perms::owner_read | fs::perms::owner_exec);
    CHECK(next_start() == "loads");
    fs::permissions(path, fs::perms::owner_all);

    const fl::device_scope scope(fresh_device());
    fs::remove_all(path);
    std::ofstream(path) << "a file in its place";
    run_statement();
    CHECK(next_start() == "builds");
}

TEST_CASE_FIXTURE(own_cache, "a full disk leaves the old entry and nothing else") {
    const disk_cache cache(path);
    cache.store("key", "old");
    CHECK(store_without_room(cache, SIG_IGN) == 0);
    CHECK(cache.load("key") == "old");
    CHECK(files_in(path).size() == 1);
}

TEST_CASE_FIXTURE(own_cache, "a process killed in mid-write leaves no entry, and its draft ages out") {
    const disk_cache cache(path, 1020);
    CHECK(WTERMSIG(store_without_room(cache, SIG_DFL)) == SIGXFSZ);
    CHECK(!cache.load("key"));
    fs::last_write_time(files_in(path).at(0), fs::file_time_type::clock::now() - std::chrono::seconds(1));
    cache.store("key", "new");
    CHECK(cache.load("key") == "new");
    CHECK(files_in(path).size() == 1);
}

TEST_CASE_FIXTURE(own_cache, "the cache is bounded, drops the least recently used, and spares other files") {
    const disk_cache cache(path, 3500);
    std::ofstream(path / "notes.bin") << std::string(10'000, 'x');
    for (const char* key : {"a", "b", "c", "a", "d"}) {
        for (const fs::path& file : files_in(path))
            fs::last_write_time(file, fs::last_write_time(file) - std::chrono::seconds(1));
        if (!cache.load(key))
            cache.store(key, std::string(1000, 'x'));
    }
    CHECK(cache.usage().entries == 3);
    CHECK((cache.load("a") && !cache.load("b") && cache.load("c") && cache.load("d")));
    cache.clear();
    CHECK(files_in(path) == std::vector{path / "notes.bin"});
}

TEST_CASE("child: one statement" * doctest::skip()) {
    run_statement();
}

TEST_CASE_FIXTURE(own_cache, "16 processes share an empty cache, and leave one whole entry") {
    CHECK(run_children("child: one statement", 16) == 0);
    CHECK(files_in(path).size() == 1);
    CHECK(next_start() == "loads");
}

TEST_CASE_FIXTURE(own_cache, "PoCL is not asked for binaries while it has a cache of its own") {
    const scoped_variable other_cache("POCL_KERNEL_CACHE", "1");
    next_start();
    CHECK(fs::exists(path) != fl::detail::current_profile().pocl);
}

TEST_CASE_FIXTURE(own_cache, "the cache can be turned off") {
    for (const char* value : {"off", ""}) {
        const scoped_variable off("FUSEL_CACHE_DIR", value);
        CHECK(next_start() == "builds");
        CHECK(next_start() == "builds");
    }
}
