// What only a whole process shows: its start, its end, its locale, and the files that it is told to write.
#include "driver.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <clocale>
#include <locale>
#include <regex>
#include <thread>

using namespace support;

namespace {

fl::array<float> global;

void leave_work_in_flight() {
    global = fl::zeros<float>(1 << 22);
    for (int i = 0; i < 20; ++i)
        global += 1;
}

} // namespace

TEST_CASE("child: returns from main" * doctest::skip()) {
    leave_work_in_flight();
}

TEST_CASE("child: calls exit" * doctest::skip()) {
    leave_work_in_flight();
    std::exit(0);
}

TEST_CASE("child: works in a thread on a lent queue" * doctest::skip()) {
    std::thread([] {
        const fl::device_scope scope(fresh_device());
        leave_work_in_flight();
    }).join();
}

TEST_CASE("child: computes in a static destructor" * doctest::skip()) {
    static const struct checker {
        ~checker() {
            global += 1;
            if (fl::item(global(-1)) != 21)
                std::_Exit(1);
        }
    } at_exit;
    global = fl::zeros<float>(1 << 22);
    fl::flush();
    global += 1; // runs alone, so the destructor finds it built
    fl::flush();
    leave_work_in_flight();
}

TEST_CASE("child: builds in a static destructor" * doctest::skip()) {
    static const struct checker {
        ~checker() {
            int last = 0;
            const std::string message =
                message_of<fl::device_error>([&] { last = fl::item(fl::cast<int>(global(-1))); });
            if (last != 20 && message.find("as the process ends") == std::string::npos)
                std::_Exit(1);
        }
    } at_exit;
    leave_work_in_flight();
}

TEST_CASE("a process ends cleanly with a global array and kernels in flight") {
    for (const std::string ending : {"returns from main", "calls exit", "works in a thread on a lent queue",
                                     "computes in a static destructor", "builds in a static destructor"})
        CHECK_MESSAGE(run_children("child: " + ending, 2) == 0, ending);
}

TEST_CASE("a forked child can exit, and is refused the device") {
    const fl::device lent = fresh_device();
    static const fl::array<int> destroyed_at_exit = {1, 2, 3};
    std::optional<fl::array<int>> last_of_its_device = fl::to_device(destroyed_at_exit, fresh_device());
    leave_work_in_flight();
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60); // ends a hang
        last_of_its_device.reset();
        const auto is_refused = [](const std::function<void()>& work) {
            return message_of<fl::device_error>(work).find("forked") != std::string::npos;
        };
        const bool refused = is_refused([] { global += 1; }) && is_refused(fl::sync) &&
                             is_refused([] { static_cast<void>(fl::item(global(0))); }) &&
                             is_refused([] { static_cast<void>(fl::sort(global)); }) &&
                             is_refused([] { const fl::array<int> made = {1}; }) &&
                             is_refused([] { static_cast<void>(fl::list_devices()); }) &&
                             is_refused([&] { static_cast<void>(fl::opencl::completion(lent)); });
        std::exit(refused ? 0 : 1);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(status == 0);
    CHECK(fl::item(global(0)) == 20);
}

// CMakeLists.txt makes the locale.
TEST_CASE("a decimal comma changes nothing" * doctest::skip()) {
    const auto build = [] {
        return fl::erf(fl::linspace<float>(0, 1.5, 4000)(0)) + fl::nanmean(fl::full<double>(12'345, 0.25));
    };
    const std::string plain = fl::dump(build());
    REQUIRE(std::setlocale(LC_NUMERIC, "comma") != nullptr);
    std::locale::global(std::locale(std::locale::classic(), "comma", std::locale::numeric));
    REQUIRE(std::to_string(0.5) == "0,500000");
    CHECK(fl::dump(build()) == plain);
    check(is(build(), 0.25));
}

TEST_CASE("FUSEL_DUMP writes each program with the line that forced it") {
    const scratch_directory parent;
    const scoped_variable dump("FUSEL_DUMP", parent.path / "new folder");
    const fl::device_scope scope(fresh_device());
    const fl::array<int> a = {1, 2, 3};
    const std::string line = "process.cpp:" + std::to_string(__LINE__ + 1);
    const fl::array<int> b = a * a + 1;
    check_mentions(contents_of(files_in(parent.path / "new folder").at(0)),
                   {line + ": 1 statement", fl::dump(a * a + 1)});

    const scoped_variable blocked("FUSEL_DUMP", files_in(parent.path / "new folder").at(0));
    CHECK_ERROR(fl::error, fl::eval(-a), "FUSEL_DUMP", "cannot write");
    fl::array<int> kept = {1, 2};
    std::thread([&] { CHECK_ERROR(fl::error, kept += 1, "FUSEL_DUMP", "cannot write"); }).join();
    CHECK(fl::to_vector(kept) == std::vector({1, 2}));
}

TEST_CASE("child: three launches" * doctest::skip()) {
    fl::array<int> a = {1, 2, 3};
    for (int i = 0; i < 3; ++i) {
        a = a * a + 1;
        fl::flush();
    }
    CHECK(fl::item(a(0)) == 26);
    a = a * a + 1;
    fl::flush(); // still in flight at the end
}

TEST_CASE("FUSEL_TRACE writes a timeline of compiles, copies and kernels") {
    const scratch_directory parent;
    const scoped_variable trace("FUSEL_TRACE", parent.path / "trace.json");
    const scoped_variable no_cache("FUSEL_CACHE_DIR", "");
    REQUIRE(run_children("child: three launches") == 0);
    const std::string text = contents_of(parent.path / "trace.json");
    CHECK((text.starts_with("[{") && text.ends_with("}\n]\n") &&
           count_of(text, "},\n{") + 1 == count_of(text, "\"ph\"")));
    CHECK(count_of(text, R"("cat":"kernel")") == 4);
    CHECK(count_of(text, R"("cat":"copy")") == 2);
    CHECK(count_of(text, R"("name":"build")") == 1);
    check_mentions(text, {"out0 = (out0 * out0) + s0", "12 bytes"});
    // A driver's missing time, taken for 0, would put all that follows decades ahead.
    CHECK_FALSE(std::regex_search(text, std::regex(R"re("(ts|dur)":(-|\d{10}))re")));
}

TEST_CASE("PoCL 7 is told not to load again after a barrier, from the start") {
    const char* const reloads = std::getenv("POCL_PREGION_VALUE_REMAT");
    CHECK((reloads != nullptr && std::string_view(reloads) == "0"));
}
