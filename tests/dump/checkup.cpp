// fusel-dump --check with trials that fail. command_line.cmake runs its own.
#include "checkup.hpp"

#include <doctest/doctest.h>

#include <unistd.h>

#include <cmath>
#include <csignal>
#include <regex>
#include <sstream>

using fusel::detail::tool::device_trial;

namespace {

/// Whether they pass, and the report without its times.
std::pair<bool, std::string> report_of(const std::vector<device_trial>& trials, int patience = 600) {
    std::ostringstream out;
    const bool passed = run_trials(trials, std::chrono::seconds(patience), out);
    return {passed, std::regex_replace(out.str(), std::regex(" +[0-9.]+ s  |, in [0-9]+ s| +"), " ")};
}

device_trial comparing(std::string_view name, const std::vector<double>& got) {
    return {name, [got] {
                fusel::detail::tool::require_values("x", got, std::vector<double>{1, 2, 3}, 0.1);
                return "quick";
            }};
}

std::string crashing() {
    std::raise(SIGKILL);
    return "alive";
}

} // namespace

TEST_CASE("a check goes on after wrong values, a crash and an exit, and tells of each") {
    const auto [passed, report] = report_of({comparing("wrong", {1, 2.5, NAN}),
                                             comparing("short", {1, 2}),
                                             {"crash", crashing},
                                             {"exit", []() -> std::string { _exit(0); }},
                                             comparing("right", {1, 2.05, 3})});
    CHECK(!passed);
    CHECK(report == "wrong FAILED x: 2 of 3 elements are wrong; element 1 is 2.5, not 2\n"
                    "short FAILED x has 2 elements, not 3\n"
                    "crash FAILED crashed: Killed\n"
                    "exit FAILED the driver ended the process, with code 0\n"
                    "right ok quick\n\n"
                    "1 passed, 4 failed \n");
    CHECK(report_of({comparing("right", {1, 2, 3})}).first);
}

TEST_CASE("a check stops a trial that hangs") {
    const auto [passed, report] = report_of({{"hang", [] { return std::to_string(pause()); }}}, 1);
    CHECK(!passed);
    CHECK(report.starts_with("hang FAILED stopped after 1 s\n"));
}
