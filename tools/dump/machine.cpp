#include "machine.hpp"

#include "driver/disk_cache.hpp"
#include "ir/shapes.hpp"
#include "json.hpp"
#include "plan/summary.hpp"

#include <fusel/device.hpp>

namespace fusel::detail::tool {
namespace {

std::string cache_report(const disk_cache& cache, disk_cache::totals counted, std::string_view verb,
                         bool in_json) {
    if (in_json)
        return json::record({{"directory", cache.is_on() ? json::string(cache.directory().string()) : "null"},
                             {"programs", fmt::to_string(counted.entries)},
                             {"bytes", fmt::to_string(counted.bytes)}}) +
               "\n";
    if (!cache.is_on())
        return "The cache is off: it has no directory, or one that others can write to. Set "
               "FUSEL_CACHE_DIR.\n";
    return fmt::format("{} {} {} program{}, {}\n", cache.directory().string(), verb, counted.entries,
                       counted.entries == 1 ? "" : "s",
                       format_bytes(static_cast<std::int64_t>(counted.bytes)));
}

} // namespace

const std::map<std::string, device_profile>& named_profiles() {
    static const std::map<std::string, device_profile> profiles{
        {"cpu",
         tuned_for({.max_group = 1024, .local_bytes = 256 << 10, .groups_progress = true, .pocl = true},
                   false, 16)},
        {"gpu", tuned_for({}, true, 64)},
        {"nvidia", tuned_for({.memory_bytes = std::int64_t{80} << 30,
                              .max_group = 1024,
                              .local_bytes = (48 << 10) - 64,
                              .argument_bytes = 4096,
                              .groups_progress = true,
                              .has_ptx = true,
                              .matrix_cores = true,
                              .shuffles = true},
                             true, 132)}};
    return profiles;
}

std::string show_devices(bool in_json) {
    std::vector<std::string> rows;
    for (const device_description& d : list_devices()) {
        const char* kind = d.is_gpu ? "gpu" : "cpu";
        rows.push_back(in_json ? json::record({{"index", fmt::to_string(rows.size())},
                                               {"name", json::string(d.name)},
                                               {"kind", json::string(kind)},
                                               {"compute_units", fmt::to_string(d.compute_units)},
                                               {"memory_bytes", fmt::to_string(d.memory_bytes)},
                                               {"platform", json::string(d.platform)},
                                               {"driver", json::string(d.driver)}})
                               : fmt::format("{}: {}\n   {}, {} compute units, {}; {}, driver {}",
                                             rows.size(), d.name, kind, d.compute_units,
                                             format_bytes(d.memory_bytes), d.platform, d.driver));
    }
    if (in_json)
        return json::list(rows) + "\n";
    return rows.empty() ? "There is no OpenCL device. --profile plans without one.\n"
                        : fmt::format("{}\n", fmt::join(rows, "\n"));
}

std::string show_cache(bool in_json) {
    const disk_cache cache(disk_cache::default_directory());
    return cache_report(cache, cache.usage(), "holds", in_json);
}

std::string clear_cache(bool in_json) {
    const disk_cache cache(disk_cache::default_directory());
    const disk_cache::totals before = cache.usage();
    cache.clear();
    const disk_cache::totals after = cache.usage();
    if (before.entries != 0 && after.entries >= before.entries)
        fail<error>("could not remove the programs in {}", cache.directory().string());
    return cache_report(cache, before, "is cleared of", in_json);
}

} // namespace fusel::detail::tool
