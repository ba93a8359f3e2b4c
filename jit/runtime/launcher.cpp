#include "runtime/launcher.hpp"

#include "program/account.hpp"
#include "runtime/deferring.hpp"
#include "runtime/engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace fusel::detail {
namespace {

constexpr std::size_t most_spares = 256;
constexpr std::int64_t most_spare_bytes = 32 << 20;

} // namespace

pooled_buffer launcher::take(std::int64_t bytes) {
    // The newest is the likeliest to be in a cache still.
    const auto found = std::ranges::find(spare_.rbegin(), spare_.rend(), bytes, &pooled_buffer::bytes);
    if (found == spare_.rend())
        try {
            return {on_.pool(), bytes};
        } catch (const device_error&) {
            if (spare_.empty())
                throw;
            finish();
            return {on_.pool(), bytes};
        }
    pooled_buffer reused = std::move(*found);
    spare_.erase(std::next(found).base());
    spare_bytes_ -= bytes;
    return reused;
}

void launcher::give_back(pooled_buffer used) {
    if (steps_.empty())
        return;
    spare_bytes_ += used.bytes();
    spare_.push_back(std::move(used));
    if (spare_.size() > most_spares || spare_bytes_ > most_spare_bytes)
        finish();
}

void launcher::add(const std::shared_ptr<executable>& ready, const launch& step, const operands& with) {
    if (step.staged == nullptr || !deferring()) {
        finish();
        on_.dispatch().enqueue(*ready, step, with);
        ++count_;
        return;
    }
    ++count_;
    if (owners_.empty() || owners_.back() != ready)
        owners_.push_back(ready);
    steps_.push_back(&step);
    waiting_.push_back({ready.get(), arguments_.size()});
    for (const kernel_argument& argument : step.arguments)
        arguments_.push_back(with.value_of(argument));
    if (!with.origin.empty()) {
        origins_.resize(steps_.size());
        origins_.back() = with.origin;
    }
    if (steps_.size() == most_waiting)
        finish();
}

std::span<const argument_value> launcher::arguments_of(std::size_t i) const {
    return {arguments_.data() + waiting_[i].first_argument, steps_[i]->arguments.size()};
}

std::string_view launcher::origin_of(std::size_t i) const {
    return i < origins_.size() ? std::string_view(origins_[i]) : "";
}

std::string launcher::tally(std::size_t first, std::size_t end) const {
    std::map<std::pair<std::string_view, std::string_view>, int> counts;
    for (std::size_t i = first; i < end; ++i)
        ++counts[{origin_of(i), steps_[i]->staged->code.formulas.back()}];
    std::string text = fmt::format("{} launches", end - first);
    for (const auto& [what, count] : counts)
        text += with_origin(fmt::format("; {} of {}", count, what.second), what.first);
    return text;
}

std::string launcher::heading_of(const stage_set& stages) const {
    std::set<std::pair<int, std::string_view>> sources;
    for (std::size_t i = 0; i < origins_.size(); ++i)
        if (const int number = stages.number_of(steps_[i]->staged->key); number >= 0 && !origins_[i].empty())
            sources.emplace(number, origins_[i]);
    std::string text = comment(0, "A resident kernel, which runs short launches as its stages");
    for (const auto& [number, origin] : sources)
        text += comment(2, fmt::format("stage_{}: {}", number, origin));
    return text;
}

void launcher::enqueue_alone(std::size_t i) {
    const launch& step = *steps_[i];
    on_.dispatch().enqueue(waiting_[i].ready->kernel_of(step), arguments_of(i), step.groups, step.group_size,
                           [&] { return with_origin(step.summary, origin_of(i)); });
}

std::size_t launcher::enqueue_tape(const resident_kernel& kernel, std::size_t first, std::size_t end) {
    tape recorded(kernel.stages, kernel.profile);
    // Two arrays may have one buffer, so its handle is what tells whether launches are independent.
    small_vector<argument_value, std::size_t{2} * tape::most_buffers> buffers;
    small_vector<std::uint64_t, 64> words;
    std::size_t next = first;
    for (; next < end && recorded.has_room(); ++next) {
        const std::size_t earlier = buffers.size();
        words.clear();
        for (const argument_value& argument : arguments_of(next)) {
            if (argument.buffer == nullptr) {
                words.push_back(argument.identity);
                continue;
            }
            words.push_back(std::ranges::find(buffers, argument.buffer, &argument_value::buffer) -
                            buffers.begin());
            if (words.back() == buffers.size())
                buffers.push_back(argument);
        }
        if (buffers.size() > tape::most_buffers) {
            buffers.resize(earlier);
            break;
        }
        recorded.add(*steps_[next]->staged, steps_[next]->groups, {words.data(), words.size()});
    }
    on_.deck().play(recorded, kernel, {buffers.data(), buffers.size()}, [&] { return tally(first, next); });
    return next;
}

void launcher::finish() {
    if (steps_.empty())
        return;
    const auto forget = [this] {
        steps_.clear();
        waiting_.clear();
        arguments_.clear();
        origins_.clear();
        owners_.clear();
        spare_.clear();
        spare_bytes_ = 0;
    };
    try {
        std::size_t next = 0;
        if (steps_.size() >= resident_kernels::shortest_tape)
            for (const auto& [count, kernel] :
                 on_.residents().divide({steps_.data(), steps_.size()}, on_.profile(),
                                        [this](const stage_set& stages) { return heading_of(stages); })) {
                const std::size_t end = next + count;
                while (next + resident_kernels::shortest_tape <= end)
                    next = enqueue_tape(*kernel, next, end);
                while (next < end)
                    enqueue_alone(next++);
            }
        while (next < steps_.size())
            enqueue_alone(next++);
    } catch (...) { // nothing may run twice
        has_dropped_ = true;
        forget();
        throw;
    }
    forget();
}

} // namespace fusel::detail
