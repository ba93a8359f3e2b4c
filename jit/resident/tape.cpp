#include "resident/tape.hpp"

#include "ir/shapes.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

/// In microseconds: about what it takes for workers to hear of one another.
constexpr double handover = 1;
/// Other workers lose patience with a long one.
constexpr double longest_chain = 100;

} // namespace

std::size_t tape::counter_words(const device_profile& profile) {
    return std::size_t{counter_spacing} * (2 + (profile.gpu ? 0 : most_shares(profile)));
}

tape::tape(const stage_set& stages, const device_profile& profile)
    : stages_(stages), profile_(profile), worker_size_(stages.group(profile)) {}

bool tape::has_room() const {
    // A CPU's worker that has left comes back only with the next tape.
    const double longest = profile_.gpu ? 20e3 : 2e3;
    return words_.size() + phases_.size() + phase_words <= most_words && microseconds_ < longest;
}

std::int64_t tape::shares_for(const stage& s, std::size_t groups) const {
    const std::int64_t rounds = rounds_of(s, static_cast<std::int64_t>(groups), worker_size_);
    const std::int64_t most = most_shares(profile_);
    if (profile_.gpu) // the time goes into latency, of which each round has its own
        return rounds <= 2 && s.microseconds < 2.5 * handover ? 1 : ceil_div(rounds, ceil_div(rounds, most));
    const auto worthwhile =
        static_cast<std::int64_t>(s.microseconds * profile_.compute_units / (1.5 * handover));
    return std::clamp<std::int64_t>(worthwhile, 1, std::min(rounds, most));
}

void tape::add(const stage& s, std::size_t groups, std::span<const std::uint64_t> arguments) {
    std::uint64_t read = 0;
    std::uint64_t written = 0;
    for (std::size_t i = 0; i < arguments.size(); ++i)
        if (const loops::symbol& named = *s.code.parameters[i].name->named;
            named.lives_in == loops::space::global)
            (named.written ? written : read) |= std::uint64_t{1} << arguments[i];
    const std::int64_t shares = shares_for(s, groups);
    const bool depends = ((read | written) & open_.written) != 0 || (written & open_.read) != 0;
    const bool joins =
        shares == 1 && open_.shares == 1 ? open_.microseconds < longest_chain : !depends && !open_.is_chain;
    if (!joins || words_.size() - open_.first + 1 + arguments.size() > phase_words)
        end_phase();
    else
        open_.is_chain |= depends;
    open_.shares = std::max(open_.shares, shares);
    open_.microseconds += s.microseconds;
    open_.read |= read;
    open_.written |= written;
    microseconds_ += s.microseconds + handover;

    words_.push_back(std::uint64_t{groups} << 32 | static_cast<std::uint64_t>(stages_.number_of(s.key)));
    words_.insert(words_.end(), arguments.begin(), arguments.end());
}

void tape::end_phase() {
    phases_.push_back(((phases_.back() >> 32) + open_.shares) << 32 | words_.size());
    widest_ = std::max(widest_, open_.shares);
    open_ = {words_.size()};
}

std::span<const std::uint64_t> tape::finish() {
    end_phase();
    words_.insert(words_.end(), phases_.begin(), phases_.end());
    return words_;
}

// While some of a GPU's workers run a phase, the others fetch the next.
std::size_t tape::workers() const {
    const std::int64_t wanted = profile_.has_ptx && widest_ > 1 ? 2 * widest_ : widest_;
    return static_cast<std::size_t>(std::min<std::int64_t>(wanted, most_shares(profile_)));
}

// PoCL gives its first thread more than an even share of the groups, so with no spare ones a core would idle.
std::size_t tape::groups() const {
    return profile_.pocl && widest_ > 1 ? std::size_t{4} * profile_.compute_units : workers();
}

} // namespace fusel::detail
