#include "checkup.hpp"

#include "../bench/timing.hpp"
#include "calls/blas.hpp"
#include "driver/choose_device.hpp"
#include "ir/shapes.hpp"
#include "plan/summary.hpp"
#include "runtime/devices.hpp"

#include <boost/algorithm/string.hpp>

#include <fcntl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

namespace fusel::detail::tool {
namespace {

/// Only a driver that hangs should meet it.
constexpr std::chrono::seconds usual_patience(120);

struct child_result {
    bool passed;
    std::string text;
};

// It leaves by `_exit`, since the buffers and the statics are its parent's.
[[noreturn]] void answer_parent(int descriptor, const std::function<std::string()>& work) {
    child_result result{};
    try {
        result = {true, work()};
    } catch (const std::exception& failure) {
        result.text = failure.what();
    }
    dprintf(descriptor, "%s", result.text.c_str());
    _exit(result.passed ? 0 : 1);
}

child_result in_child(const std::function<std::string()>& work, std::chrono::seconds patience) {
    std::array<int, 2> ends{};
    const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        throw std::system_error(errno, std::generic_category(), "cannot start a process");
    if (child == 0) {
        alarm(patience.count());
        answer_parent(ends[1], work);
    }
    close(ends[1]);
    std::string text;
    std::array<char, 4096> piece{};
    for (ssize_t count = 0; (count = read(ends[0], piece.data(), piece.size())) > 0;)
        text.append(piece.data(), count);
    close(ends[0]);
    int status = -1;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status))
        return {false, WTERMSIG(status) == SIGALRM ? fmt::format("stopped after {} s", patience.count())
                                                   : fmt::format("crashed: {}", strsignal(WTERMSIG(status)))};
    if (text.empty())
        return {false, fmt::format("the driver ended the process, with code {}", WEXITSTATUS(status))};
    return {status == 0, text};
}

std::vector<std::string_view> quirks_of(const device_profile& p) {
    const std::pair<bool, std::string_view> quirks[]{
        {!p.has_double, "double is computed in integers"},
        {!p.has_long_atomics, "no 64-bit atomics"},
        {!p.has_fma, "no fused multiply-add"},
        {!p.keeps_subnormals, "may flush subnormals"},
        {!p.rounds_division, "division and sqrt are rounded by Fusel"},
        {p.groups_progress, "work-groups wait for one another"},
        {p.has_ptx, "inline PTX"},
        {p.matrix_cores, "matrix cores"},
        {p.pocl, "PoCL's workarounds"},
        {p.intel_cpu, "its vectoriser is held back"},
        {p.folds_zeros, "zeros are hidden from its compiler"},
        {p.blas_side != 0, "large products in CLBlast"}};
    std::vector<std::string_view> held;
    for (const auto& [holds, name] : quirks)
        if (holds)
            held.push_back(name);
    return held;
}

std::vector<std::string> settings_in_environment() {
    std::vector<std::string> settings;
    for (const char* name :
         {"FUSEL_DEVICE", "FUSEL_SCHEDULE", "FUSEL_STRICT", "FUSEL_DEFER", "FUSEL_BUILD_THREADS"})
        if (const std::string value = environment(name); !value.empty())
            settings.push_back(fmt::format("{}={}", name, value));
    return settings;
}

std::string device_heading() {
    const cl::Device& device = current_engine()->handle();
    const device_description d = device_info();
    const device_profile p = current_profile();
    utsname system{};
    uname(&system);
    const auto or_none = [](const auto& list) {
        return list.empty() ? "none" : fmt::to_string(fmt::join(list, ", "));
    };
    const std::pair<std::string_view, std::string> rows[]{
        {"Fusel", fmt::format("{}, built by {}, {} VkFFT, {} CLBlast", FUSEL_VERSION, FUSEL_COMPILER,
                              HAS_VKFFT ? "with" : "without", has_blas() ? "with" : "without")},
        {"System", fmt::format("{} {} {}", system.sysname, system.release, system.machine)},
        {"Device",
         fmt::format("{} ({}), by {}", d.name, d.is_gpu ? "gpu" : "cpu", device.getInfo<CL_DEVICE_VENDOR>())},
        {"Driver", fmt::format("{} {}; {}", d.platform, d.driver, device.getInfo<CL_DEVICE_VERSION>())},
        {"Memory",
         fmt::format("{}, {} in one buffer, {} local", format_bytes(d.memory_bytes),
                     format_bytes(current_engine()->pool().largest_buffer()),
                     format_bytes(static_cast<std::int64_t>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>())))},
        {"Limits", fmt::format("{} compute units, groups of {}, {} bytes of arguments", d.compute_units,
                               device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(), p.argument_bytes)},
        {"Schedules", p.gpu ? fmt::format("a GPU's, for warps of {}", p.warp)
                            : fmt::format("a CPU's, for vectors of {} bytes", p.vector_bytes)},
        {"Quirks", or_none(quirks_of(p))},
        {"Settings", or_none(settings_in_environment())}};
    std::string text;
    for (const auto& [name, value] : rows)
        text += fmt::format("{:<12} {}\n", name, boost::trim_copy(value));
    return text;
}

} // namespace

bool run_trials(std::span<const device_trial> trials, std::chrono::seconds patience, std::ostream& out) {
    int failures = 0;
    double total = 0;
    for (const device_trial& trial : trials) {
        out << fmt::format("{:<12} ", trial.name) << std::flush;
        child_result result{};
        const double seconds = bench::seconds_of([&] { result = in_child(trial.run, patience); });
        out << fmt::format("{:<6} {:5.1f} s  {}\n", result.passed ? "ok" : "FAILED", seconds,
                           boost::replace_all_copy(boost::trim_copy(result.text), "\n", "\n    "));
        failures += result.passed ? 0 : 1;
        total += seconds;
    }
    out << fmt::format("\n{} passed, {} failed, in {:.0f} s\n", std::ssize(trials) - failures, failures,
                       total);
    return failures == 0;
}

bool check_device(const std::string& selector, std::ostream& out) {
    const auto on_chosen = [&](std::function<std::string()> work) {
        return [&selector, work = std::move(work)] {
            const device_scope scope(selector.empty() ? current_device() : open_device(selector));
            return work();
        };
    };
    const child_result heading = in_child(on_chosen(device_heading), usual_patience);
    if (!heading.passed)
        throw device_error(heading.text);
    out << heading.text << '\n';
    std::vector<device_trial> trials = device_trials();
    for (device_trial& each : trials)
        each.run = on_chosen(each.run);
    return run_trials(trials, usual_patience, out);
}

} // namespace fusel::detail::tool
