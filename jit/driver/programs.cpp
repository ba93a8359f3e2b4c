#include "driver/programs.hpp"

#include "driver/choose_device.hpp"
#include "driver/counters.hpp"
#include "driver/timeline.hpp"
#include "ir/shapes.hpp"
#include "opencl/builtins.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <iomanip>
#include <sstream>
#include <thread>

namespace fusel::detail {
namespace {

/// NVIDIA's log ignores the #line directives that name users' snippets, so they are applied here.
std::string with_snippet_lines(std::string log, const std::string& source) {
    std::istringstream lines(source);
    std::string file;
    int number = 0;
    int physical = 0;
    for (std::string line; std::getline(lines, line); ++number) {
        if (++physical; !file.empty())
            boost::replace_all(log, fmt::format("<kernel>:{}:", physical),
                               fmt::format("{}:{}:", file, number));
        if (std::string directive; line.starts_with("#line ")) {
            std::istringstream(line) >> directive >> number >> std::quoted(file);
            --number;
        }
    }
    return log;
}

/// PoCL 7 puts barriers of its own around a loop that all work-items take alike, and in a group of one may
/// then run what follows for a second work-item. It leaves alone a body that only the first one enters.
program_source with_lone_items_guarded(program_source p) {
    constexpr std::string_view lone = "reqd_work_group_size(1, 1, 1)";
    for (std::size_t at = p.text.find(lone); at != std::string::npos; at = p.text.find(lone, at + 1)) {
        const std::size_t body = p.text.find('{', at);
        if (body != std::string::npos && p.text.find("barrier(", body) >= p.text.find("\n}", body))
            p.text.insert(body + 1, " if (get_local_id(0) != 0) return;");
    }
    return p;
}

/// PoCL 7.0 and 7.1 load a value again after a barrier, when another work-item may have overwritten it. That
/// spoils most of VkFFT's transforms. Only this variable stops it, and any other driver ignores it. No other
/// value is honoured, since PoCL would cache the wrong kernels and give them to later runs.
bool forbid_reloads() {
    constexpr const char* name = "POCL_PREGION_VALUE_REMAT";
    return environment(name) == "0" || setenv(name, "0", 1) == 0;
}

// Before main, no other thread is reading the environment.
[[maybe_unused]] const bool forbids_reloads_before_main = forbid_reloads();

/// PoCL has a cache of its own, and compiles each kernel a second time to hand out its binary.
std::filesystem::path cache_directory_for(const cl::Device& device) {
    return is_pocl(device) && environment("POCL_KERNEL_CACHE") != "0" ? "" : disk_cache::default_directory();
}

/// PoCL compiles under one lock, so a second thread would only upset the order. Oclgrind is not made for any.
std::size_t build_threads_for(const cl::Device& device) {
    constexpr unsigned most = 16;
    const std::string chosen = environment("FUSEL_BUILD_THREADS");
    if (chosen.empty())
        return is_oclgrind(device) ? 0
               : is_pocl(device)   ? 1
                                   : std::clamp(std::thread::hardware_concurrency(), 1U, most);
    std::size_t count = 0;
    if (const char* end = std::to_address(chosen.end());
        std::from_chars(chosen.data(), end, count) != std::from_chars_result{end, {}})
        fail<device_error>("FUSEL_BUILD_THREADS={} is not a count of threads", chosen);
    return count;
}

/// The statics of a driver's compiler date from its first use, so they go before any static that is older.
void refuse_if_compiler_is_gone() {
    static constinit std::atomic<bool> is_gone = false;
    [[maybe_unused]] static const int once = std::atexit([] { is_gone = true; });
    if (is_gone)
        fail<device_error>(
            "no new kernel can be built as the process ends; run this statement before main returns");
}

} // namespace

std::string file_name_of(const program_source& p) {
    return fmt::format("{}-{}.cl", p.kernels.back().name, p.key());
}

program_cache::program_cache(cl::Context context, cl::Device device)
    : context_(std::move(context)), device_(std::move(device)),
      driver_(fmt::format("{}\n{}\n{}\n{}\n",
                          cl::Platform(device_.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_VERSION>(),
                          name_of(device_), device_.getInfo<CL_DEVICE_VERSION>(),
                          device_.getInfo<CL_DRIVER_VERSION>())),
      is_pocl_(is_pocl(device_)),
      repeats_lone_items_(is_pocl_ && !device_.getInfo<CL_DRIVER_VERSION>().starts_with("3.")),
      has_double_(has_double(device_)), build_threads_(build_threads_for(device_)),
      disk_(cache_directory_for(device_)) {
    forbid_reloads(); // a global array may come first
}

std::shared_ptr<program> program_cache::get(const program_source& p, const std::function<void()>& if_new) {
    return in_memory_.get(p.text, p.text.size(), [&] { // fast math shows in the source
        if_new();
        return load_or_build(p);
    });
}

std::shared_ptr<program> program_cache::kernels_of(const cl::Program& built, const program_source& p,
                                                   cl_int& status) const {
    auto result = std::make_shared<program>();
    const std::string file = file_name_of(p);
    for (const auto& [name, formula] : p.kernels) {
        const cl::Kernel kernel(built, name.c_str(), &status);
        if (status != CL_SUCCESS)
            return nullptr;
        result->kernels.push_back({kernel, kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_),
                                   fmt::format("{} of {}", name, file), formula});
    }
    return result;
}

/// Null if the driver refuses the binary.
std::shared_ptr<program> program_cache::load(const program_source& p, const std::string& binary,
                                             const std::string& options) const {
    cl_int status = CL_SUCCESS;
    const cl::Program loaded(context_, {device_}, {{binary.begin(), binary.end()}}, nullptr, &status);
    if (status != CL_SUCCESS || loaded.build(device_, options.c_str()) != CL_SUCCESS)
        return nullptr;
    return kernels_of(loaded, p, status);
}

// PoCL reads its header of built-in functions twice for each program, which takes longer than all else in a
// build. The header's guard keeps it out. A user's snippet may call anything, and so needs it.
// After a failure the usual build follows, and gives the message.
std::optional<cl::Program> program_cache::build_without_header(const program_source& p,
                                                               const std::string& options) const {
    if (!is_pocl_ || p.text.find("\n#line ") != std::string::npos)
        return std::nullopt;
    cl_int status = CL_SUCCESS;
    cl::Program built(context_, builtin_declarations(p.text, has_double_) + p.text, false, &status);
    if (status != CL_SUCCESS || built.build(device_, (options + " -D_OPENCL_H_").c_str()) != CL_SUCCESS)
        return std::nullopt;
    return built;
}

// When several processes build one source, PoCL 5 trips over its own cache and fails with no diagnostic.
cl::Program program_cache::build(const program_source& p, const std::string& options) const {
    constexpr int most_attempts = 4;
    ++process_counters.compiles;
    if (std::optional<cl::Program> built = build_without_header(p, options))
        return *built;
    for (int attempt = 1;; ++attempt) {
        cl_int status = CL_SUCCESS;
        cl::Program built(context_, p.text, false, &status);
        check(status, "creating a program");
        status = built.build(device_, options.c_str());
        if (status != CL_BUILD_PROGRAM_FAILURE) {
            check(status, "building a program");
            return built;
        }
        const std::string log = built.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_);
        if (attempt == most_attempts || log.find("error") != std::string::npos)
            fail<device_error>("the driver could not build a kernel:\n{}", with_snippet_lines(log, p.text));
    }
}

std::shared_ptr<program> program_cache::load_or_build(const program_source& p) const {
    refuse_if_compiler_is_gone();
    std::string options = "-w"; // keeps PoCL's warnings off the user's terminal
    if (p.math != math_mode::fast && can_round_division(device_))
        options += " -cl-fp32-correctly-rounded-divide-sqrt";
    const std::string key = driver_ + options + "\n" + p.text;

    if (const std::optional<std::string> binary = disk_.load(key))
        if (auto loaded = traced({"compile", "load from disk", file_name_of(p)},
                                 [&] { return load(p, *binary, options); })) {
            ++process_counters.disk_hits;
            return loaded;
        }
    return traced({"compile", "build", file_name_of(p)}, [&] {
        const cl::Program built = build(repeats_lone_items_ ? with_lone_items_guarded(p) : p, options);
        cl_int status = CL_SUCCESS;
        std::shared_ptr<program> result = kernels_of(built, p, status);
        check(status, "creating a kernel");
        if (disk_.is_on()) // a lent context may have other devices, whose binaries are empty
            for (const std::vector<unsigned char>& binary : built.getInfo<CL_PROGRAM_BINARIES>())
                if (!binary.empty())
                    disk_.store(key, {binary.begin(), binary.end()});
        return result;
    });
}

} // namespace fusel::detail
