#include "resident/stage.hpp"

#include "ir/shapes.hpp"
#include "resident/tape.hpp"

#include <boost/container_hash/hash.hpp>

#include <algorithm>
#include <utility>

namespace fusel::detail {
namespace {

constexpr std::size_t most_stages = 48;
/// Of all the stages of a kernel, whose build should take about as long as theirs did.
constexpr std::size_t longest_source = 192 << 10;
constexpr int warp_size = 32;

int usual_group(const device_profile& profile) {
    return profile.gpu ? std::min(256, profile.max_group) : 1;
}

/// A GPU's workers hide less latency than the groups of a launch do, so each should have few rounds.
bool is_short(const stage& s, std::int64_t groups, const device_profile& profile) {
    const std::int64_t rounds = rounds_of(s, groups, usual_group(profile));
    if (profile.gpu)
        return s.microseconds <= 8 && rounds <= std::int64_t{2} * most_shares(profile);
    return s.microseconds <= 250 && (rounds == 1 || most_shares(profile) >= profile.compute_units);
}

} // namespace

group_needs needs_of(const loops::function& code) {
    group_needs needs;
    for_each_statement(code.body, [&](const loops::statement& s) {
        using enum loops::statement::kind;
        if (s.is == allocate && s.operands[0]->named->lives_in == loops::space::group)
            needs.local_bytes += loops::room_for(s.operands[0]);
        needs.cooperates |= s.is == barrier || s.is == fence || needs.local_bytes != 0;
    });
    return needs;
}

// Only PTX has a barrier for some of a group's threads.
bool runs_in(int team, int group, const device_profile& profile) {
    return team == group || (profile.has_ptx && team < group && team % warp_size == 0);
}

int most_shares(const device_profile& profile) {
    if (!profile.groups_progress || profile.compute_units == 1)
        return 1;
    return profile.compute_units * (profile.has_ptx ? 4 : 1);
}

std::int64_t rounds_of(const stage& s, std::int64_t groups, int worker_size) {
    return s.cooperates ? groups : ceil_div(groups * s.code.group, worker_size);
}

std::shared_ptr<const stage> make_stage(const loops::function& code, std::string_view text, math_mode math,
                                        std::int64_t groups, double microseconds,
                                        const device_profile& profile) {
    std::size_t key = std::hash<std::string_view>{}(text);
    boost::hash_combine(key, std::pair(code.group, math));
    stage made{needs_of(code), {}, math, key, text.size(), microseconds};
    made.code.group = code.group;
    const auto is_buffer = [](const loops::parameter& p) {
        return p.name->named->lives_in == loops::space::global;
    };
    const bool fits =
        made.length <= longest_source / 4 && code.parameters.size() < tape::phase_words / 4 &&
        std::cmp_less_equal(std::ranges::count_if(code.parameters, is_buffer), tape::most_buffers / 2) &&
        made.local_bytes + tape::local_bytes <= profile.local_bytes;
    // PoCL 3.1 gives wrong results for some loops with barriers once they stand in a branch.
    const bool is_safe = !profile.pocl || !made.cooperates || code.group == 1;
    if (!fits || !is_safe || !is_short(made, groups, profile))
        return nullptr;
    made.code = code;
    return std::make_shared<const stage>(std::move(made));
}

bool stage_set::insert(const std::shared_ptr<const stage>& added, const device_profile& profile) {
    if (number_of(added->key) >= 0)
        return true;
    if (stages_.size() == most_stages || length_ + added->length > longest_source ||
        (!stages_.empty() && added->math != stages_[0]->math))
        return false;
    if (const int team = added->code.group; added->cooperates) {
        const int group = std::max({team, largest_team_, profile.has_ptx ? usual_group(profile) : 1});
        if (!runs_in(team, group, profile) || (largest_team_ != 0 && !runs_in(largest_team_, group, profile)))
            return false;
        largest_team_ = group;
    }
    length_ += added->length;
    stages_.insert(std::ranges::lower_bound(stages_, added->key, {}, &stage::key), added);
    return true;
}

int stage_set::number_of(std::size_t key) const {
    const auto found = std::ranges::lower_bound(stages_, key, {}, &stage::key);
    return found != stages_.end() && (*found)->key == key ? static_cast<int>(found - stages_.begin()) : -1;
}

int stage_set::group(const device_profile& profile) const {
    return largest_team_ != 0 ? largest_team_ : usual_group(profile);
}

} // namespace fusel::detail
