#include "plan/schedule.hpp"

#include "ir/shapes.hpp"
#include "plan/survey.hpp"

#include <bit>

namespace fusel::detail {

device_profile tuned_for(device_profile limits, bool gpu, int compute_units) {
    limits.gpu = gpu;
    // A GPU holds this many threads on each unit.
    limits.busy_threads = std::int64_t{compute_units} * (gpu ? 2048 : items_per_core);
    return limits;
}

device_profile miniature(device_profile profile) {
    profile.busy_threads = profile.gpu ? 256 : 8;
    profile.large_work = 128;
    profile.grain = 32;
    profile.cache_bytes = 2048;
    profile.max_group = 64;
    return profile;
}

std::int64_t schedule::units(const kernel& k, variable v) const {
    const bool has_extra = v == lanes && realigns;
    return ceil_div(k.extent(v), v == lanes ? width : v == unrolled ? unroll : 1) + (has_extra ? 1 : 0);
}

schedule choose_schedule(const kernel& k, const device_profile& profile) {
    const survey facts(k, profile);
    if (std::optional<schedule> tiled = product_schedule(facts))
        return *std::move(tiled);
    return profile.gpu ? gpu_schedule(facts) : cpu_schedule(facts);
}

std::int64_t bin_capacity(const device_profile& profile, std::int64_t bytes) {
    const std::int64_t budget = std::min(profile.local_bytes, profile.gpu ? 32 << 10 : 256 << 10);
    return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(budget / bytes)));
}

std::string describe(const kernel& k, const schedule& s) {
    std::string text = s.lanes == no_variable ? "scalar"
                       : k.inner.empty()
                           ? fmt::format("{} lanes", s.width)
                           : fmt::format("{} lanes {} the rows", s.width, s.along ? "along" : "across");
    const auto mention = [&](bool applies, std::string_view what) {
        if (applies)
            text += fmt::format(", {}", what);
    };
    mention(s.interleaved, "interleaved");
    mention(s.team > 1, fmt::format("teams of {}", s.team));
    mention(k.part != no_variable, fmt::format("parts of {}", k.chunk));
    mention(k.chained_scan() != nullptr, "chained");
    mention(s.shuffles, "shuffles");
    mention(s.resident, "row held in registers");
    mention(s.ordered, "in order");
    mention(s.tile_x != 0, fmt::format("{} of {} x {}", s.strips ? "strips" : "tiles", s.tile_x, s.tile_y));
    if (s.product)
        text += fmt::format(", product in blocks of {} x {}", s.product->block_units, s.product->block_rows);
    mention(s.product && s.product->matrix_cores, "matrix cores");
    mention(s.product && s.product->symmetric, "symmetric");
    mention(!s.staged.empty(), "staged");
    mention(s.realigns, "rows realigned");
    mention(!s.prefetched.empty(), "prefetched");
    mention(s.unroll > 1, fmt::format("unrolled {} times", s.unroll));
    mention(k.scatter == scatter_method::serial, "serial updates");
    mention(k.scatter == scatter_method::atomic, "atomic updates");
    mention(k.scatter == scatter_method::bins, "private bins");
    return text;
}

} // namespace fusel::detail
