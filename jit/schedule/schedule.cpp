#include "schedule/schedule.hpp"

#include "ir/shapes.hpp"
#include "schedule/survey.hpp"

#include <algorithm>
#include <bit>

namespace fusel::detail {
namespace {

struct describer {
    const kernel& k;

    std::string operator()(const step::vectorise& s) const {
        if (s.are_steps)
            return fmt::format("{} steps loaded at once", s.width);
        return fmt::format("{} lanes{}{}{}", s.width,
                           k.inner.empty()      ? ""
                           : k.is_inner(s.over) ? " along the rows"
                                                : " across the rows",
                           s.interleaved ? ", interleaved" : "",
                           s.end == step::vectorise::ending::realigned ? ", rows realigned" : "");
    }
    std::string operator()(const step::unroll& s) const { return fmt::format("unrolled {} times", s.factor); }
    std::string operator()(const step::interleave& s) const {
        return fmt::format("{} units at once", s.units);
    }
    std::string operator()(const step::tile& s) const {
        return fmt::format("{} of {}", s.walked == step::tile::by::strip ? "strips" : "tiles", s.size);
    }
    std::string operator()(const step::share& s) const {
        return fmt::format("teams of {}{}", s.team, s.shuffles ? ", shuffles" : "");
    }
    std::string operator()(const step::multiply& s) const {
        return fmt::format("product in blocks of {} x {}{}{}{}", s.block_units, s.block_rows,
                           s.band > 1 ? ", in bands" : "", s.matrix_cores ? ", matrix cores" : "",
                           s.symmetric          ? ", symmetric"
                           : s.operands.in_turn ? ", in turn"
                                                : "");
    }
    std::string operator()(const step::hold&) const { return "row held in registers"; }
    std::string operator()(const step::stage&) const { return "staged"; }
    std::string operator()(const step::separate_interior&) const { return "interior apart"; }
    std::string operator()(const step::prefetch&) const { return "prefetched"; }
    std::string operator()(const step::stream_loads&) const { return "streamed loads"; }
    std::string operator()(const step::stream_stores&) const { return "streamed stores"; }
    std::string operator()(const step::exchange&) const { return "records exchanged"; }
    std::string operator()(const step::alternate&) const { return "to and fro"; }
    std::string operator()(const step::privatise&) const { return "private bins"; }
    template <class Other>
    std::string operator()(const Other&) const {
        return {};
    }
};

} // namespace

std::int64_t units_of(const kernel& k, const step::vectorise& lanes, variable v) {
    if (v != lanes.over)
        return k.extent(v);
    return ceil_div(k.extent(v), lanes.width) + (lanes.end == step::vectorise::ending::realigned ? 1 : 0);
}

schedule choose_schedule(kernel& k, const device_profile& profile) {
    const survey facts(k, profile);
    schedule s{facts.order};
    if (facts.large)
        s.add(step::specialise{});
    if (!schedule_product(facts, s))
        (profile.gpu ? schedule_for_gpu : schedule_for_cpu)(k, facts, s);
    if (k.scatter == scatter_method::bins) {
        std::int64_t bytes = 0;
        for (const store& each : k.stores)
            bytes += std::max(4, size_of(k.values[each.value].type));
        s.add(step::privatise{bin_capacity(profile, bytes)});
    }
    return s;
}

std::int64_t bin_capacity(const device_profile& profile, std::int64_t bytes) {
    const std::int64_t budget = std::min(profile.local_bytes, profile.gpu ? 32 << 10 : 256 << 10);
    return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(budget / bytes)));
}

std::string describe(const kernel& k, const schedule& s) {
    std::vector<std::string> words;
    const auto mention = [&](bool applies, std::string what) {
        if (!applies || what.empty())
            return;
        if (!words.empty() && what.starts_with("tiles of") && words.back().starts_with("tiles of"))
            words.back() += " x" + what.substr(what.rfind(' '));
        else if (words.empty() || what != words.back() || what.starts_with("unrolled"))
            words.push_back(std::move(what));
    };
    mention(!s.has<step::vectorise>(), "scalar");
    for (const schedule::any_step& each : s.steps)
        mention(true, std::visit(describer{k}, each));
    mention(k.part != no_variable, fmt::format("parts of {}", k.chunk));
    mention(k.chained_scan() != nullptr, "chained");
    mention(k.is_ordered(), "in order");
    mention(k.scatter == scatter_method::serial, "serial updates");
    mention(k.scatter == scatter_method::atomic, "atomic updates");
    return fmt::to_string(fmt::join(words, ", "));
}

} // namespace fusel::detail
