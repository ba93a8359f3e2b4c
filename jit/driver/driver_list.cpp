#include "driver/driver_list.hpp"

#include <fmt/core.h>

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <optional>
#include <string>

namespace fusel::detail {
namespace {

constexpr const char* driver_list_name = "OCL_ICD_FILENAMES";

/// 0 if it has none that can be seen.
pid_t parent_of(pid_t process) {
    std::ifstream status(fmt::format("/proc/{}/status", process));
    for (std::string line; std::getline(status, line);)
        if (line.starts_with("PPid:"))
            return static_cast<pid_t>(std::strtol(&line[5], nullptr, 10));
    return 0;
}

/// The list in the memory where a process was handed its environment.
struct initial_list {
    std::string visible; ///< what the process passes on
    std::string cut_off; ///< the rest, from its first colon
};

// What was cut off still follows the variable there, as strings that are not of the form NAME=value.
std::optional<initial_list> initial_list_of(pid_t process) {
    std::ifstream variables(fmt::format("/proc/{}/environ", process));
    if (!variables)
        return std::nullopt;
    const std::string start = fmt::format("{}=", driver_list_name);
    std::string entry;
    while (std::getline(variables, entry, '\0') && !entry.starts_with(start)) {
    }
    if (!variables)
        return initial_list{};
    initial_list list{entry.substr(start.size()), ""};
    while (std::getline(variables, entry, '\0') && entry.find('=') >= entry.find('/'))
        list.cut_off += ':' + entry;
    return list;
}

/// Follows `inherited` up through the processes that passed it on, to the one that cut it or that set it.
std::optional<std::string> origin_of(const std::string& inherited) {
    int holders = 0;
    for (pid_t process = getpid(); const std::optional list = initial_list_of(process); ++holders) {
        // A parent without it may have had it from another machine, where it was cut.
        if (list->visible != inherited)
            return holders == 1 ? std::nullopt : std::optional(inherited);
        if (!list->cut_off.empty())
            return inherited + list->cut_off;
        process = parent_of(process);
    }
    return std::nullopt;
}

/// Returns whether the list is now known to be whole.
bool mend_driver_list() {
    const char* inherited = secure_getenv(driver_list_name);
    if (inherited == nullptr || *inherited == '\0' || std::strchr(inherited, ':') != nullptr)
        return true;
    const std::optional<std::string> whole = origin_of(inherited);
    if (whole && *whole != inherited)
        setenv(driver_list_name, whole->c_str(), 1);
    return whole.has_value();
}

// The loader reads the list once, and MPI_Init may call it before Fusel does.
[[maybe_unused]] const bool is_doubted_before_main = driver_list_may_be_cut();

} // namespace

bool driver_list_may_be_cut() {
    static const bool is_whole = mend_driver_list();
    return !is_whole;
}

std::vector<cl::Platform> all_platforms() {
    static std::once_flag loader_started;
    std::call_once(loader_started, [] {
        driver_list_may_be_cut(); // a global array may come before the call above
        char* const list = std::getenv(driver_list_name);
        const std::string whole = list != nullptr ? list : "";
        cl_uint count = 0;
        clGetPlatformIDs(0, nullptr, &count);
        if (list != nullptr && list != whole)
            std::ranges::copy(whole, list);
    });
    std::vector<cl::Platform> platforms;
    cl::Platform::get(&platforms); // with no driver installed this fails, and the list stays empty
    return platforms;
}

} // namespace fusel::detail
