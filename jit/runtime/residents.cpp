#include "runtime/residents.hpp"

#include "runtime/dump_files.hpp"

#include <algorithm>

namespace fusel::detail {

resident_kernels::piece resident_kernels::longest_piece(std::span<const launch* const> launches) {
    piece best{1, nullptr};
    for (const auto& kernel : histories_[launches[0]->staged->key].kernels) {
        const auto lacks = [&](const launch* l) { return kernel->stages.number_of(l->staged->key) < 0; };
        const auto count = static_cast<std::size_t>(std::ranges::find_if(launches, lacks) - launches.begin());
        if (count > best.count && count >= shortest_tape)
            best = {count, kernel};
    }
    return best;
}

// The price goes up with each build of the same stages, so that builds grow only as the logarithm of
// launches.
bool resident_kernels::pays_for_build(const stage_set& stages) {
    std::int64_t wasted = 0;
    int builds = 12;
    for (const auto& each : stages.all()) {
        const history& past = histories_[each->key];
        wasted += past.wasted;
        builds = std::min(builds, past.builds);
    }
    if (wasted < (100 + 8 * std::ssize(stages.all())) << 3 * builds)
        return false;
    for (const auto& each : stages.all()) {
        history& past = histories_[each->key];
        past.wasted = 0;
        ++past.builds;
    }
    return true;
}

/// Null if the driver cannot build it, or run it in groups of its size. The launches then go one by one.
std::shared_ptr<const resident_kernel>
resident_kernels::build(stage_set stages, const device_profile& profile, const heading& heading_of) const {
    const program_source source = resident_source(stages, profile);
    write_dump(file_name_of(source), [&] { return heading_of(stages) + source.text; });
    std::shared_ptr<program> built;
    try {
        built = programs_.get(source, [] {});
    } catch (const device_error&) {
        return nullptr;
    }
    if (!profile.has_ptx && built->kernels[0].largest_group < static_cast<std::size_t>(stages.group(profile)))
        return nullptr;
    return std::make_shared<const resident_kernel>(resident_kernel{std::move(stages), profile, built});
}

void resident_kernels::adopt(const std::shared_ptr<const resident_kernel>& kernel) {
    constexpr std::size_t most_kernels = 8;
    for (const auto& each : kernel->stages.all()) {
        auto& kernels = histories_[each->key].kernels;
        if (kernels.size() == most_kernels)
            kernels.erase(kernels.begin());
        kernels.push_back(kernel);
    }
}

std::vector<resident_kernels::piece> resident_kernels::divide(std::span<const launch* const> launches,
                                                              const device_profile& profile,
                                                              const heading& heading_of) {
    return divide_with(launches, profile,
                       [&](stage_set stages) { return build(std::move(stages), profile, heading_of); });
}

std::vector<program_source> resident_kernels::foresee(std::span<const std::vector<const launch*>> series,
                                                      const device_profile& profile) {
    resident_kernels rehearsal(programs_);
    {
        const std::scoped_lock lock(mutex_);
        rehearsal.histories_ = histories_;
    }
    std::vector<program_source> sources;
    for (const std::vector<const launch*>& launches : series)
        if (launches.size() >= shortest_tape)
            rehearsal.divide_with(launches, profile, [&](stage_set stages) {
                sources.push_back(resident_source(stages, profile));
                return std::make_shared<const resident_kernel>(
                    resident_kernel{std::move(stages), profile, nullptr});
            });
    return sources;
}

std::vector<resident_kernels::piece> resident_kernels::divide_with(std::span<const launch* const> launches,
                                                                   const device_profile& profile,
                                                                   const builder& builder_of) {
    constexpr std::size_t most_histories = 4096;
    std::unique_lock lock(mutex_);
    if (histories_.size() > most_histories)
        histories_.clear();
    if (piece whole = longest_piece(launches); whole.count == launches.size())
        return {std::move(whole)};
    for (const launch* each : launches)
        ++histories_[each->staged->key].launches;

    std::vector<piece> pieces;
    while (!launches.empty()) {
        // What one kernel could run from here on. A launch that has never been repeated is not worth a stage.
        stage_set wanted;
        std::size_t reach = 0;
        while (reach < launches.size() && histories_[launches[reach]->staged->key].launches > 1 &&
               wanted.insert(launches[reach]->staged, profile))
            ++reach;
        const std::size_t earlier = pieces.size();
        std::size_t covered = 0;
        do {
            pieces.push_back(longest_piece(launches.subspan(covered)));
            if (covered != 0 && reach >= shortest_tape)
                ++histories_[launches[covered]->staged->key].wasted;
            covered += pieces.back().count;
        } while (covered < reach);
        if (pieces.size() > earlier + 1 && reach >= shortest_tape && pays_for_build(wanted)) {
            lock.unlock(); // a build holds up no other thread
            std::shared_ptr<const resident_kernel> kernel = builder_of(std::move(wanted));
            lock.lock();
            if (kernel != nullptr) {
                adopt(kernel);
                covered = reach;
                pieces.resize(earlier);
                pieces.push_back({reach, std::move(kernel)});
            }
        }
        launches = launches.subspan(covered);
    }
    return pieces;
}

void resident_kernels::clear() {
    const std::scoped_lock lock(mutex_);
    histories_.clear();
}

} // namespace fusel::detail
