#include "runtime/launcher.hpp"

#include "runtime/deferring.hpp"
#include "runtime/engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace fusel::detail {
namespace {

/// The device should not idle for long while the host gathers launches.
constexpr std::size_t most_waiting = 2048;
constexpr std::size_t most_spares = 256;
constexpr std::int64_t most_spare_bytes = 32 << 20;

/// For a trace: how often each formula ran.
std::string tally(std::span<const launch* const> steps) {
    std::map<std::string_view, int> counts;
    for (const launch* each : steps)
        ++counts[each->staged->code.formulas.back()];
    std::string text = fmt::format("{} launches", steps.size());
    for (const auto& [formula, count] : counts)
        text += fmt::format("; {} of {}", count, formula);
    return text;
}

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
        return on_.dispatch().enqueue(*ready, step, with);
    }
    if (owners_.empty() || owners_.back() != ready)
        owners_.push_back(ready);
    steps_.push_back(&step);
    waiting_.push_back({ready.get(), arguments_.size()});
    for (const kernel_argument& argument : step.arguments)
        arguments_.push_back(with.value_of(argument));
    if (steps_.size() == most_waiting)
        finish();
}

std::span<const argument_value> launcher::arguments_of(std::size_t i) const {
    return {arguments_.data() + waiting_[i].first_argument, steps_[i]->arguments.size()};
}

void launcher::enqueue_alone(std::size_t i) {
    const launch& step = *steps_[i];
    on_.dispatch().enqueue(waiting_[i].ready->kernel_of(step), arguments_of(i), step.groups, step.group_size,
                           [&] { return step.summary; });
}

std::size_t launcher::enqueue_tape(const resident_kernel& kernel, std::size_t first, std::size_t end) {
    tape recorded(kernel.stages, kernel.profile);
    // Two arrays may have one buffer, so its handle is what tells whether launches are independent.
    small_vector<argument_value, 2 * tape::most_buffers> buffers;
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
    on_.deck().play(recorded, kernel, {buffers.data(), buffers.size()}, [&] {
        return tally({steps_.data() + first, next - first});
    });
    return next;
}

void launcher::finish() {
    if (steps_.empty())
        return;
    const auto forget = [this] {
        steps_.clear();
        waiting_.clear();
        arguments_.clear();
        owners_.clear();
        spare_.clear();
        spare_bytes_ = 0;
    };
    try {
        std::size_t next = 0;
        if (steps_.size() >= resident_kernels::shortest_tape)
            for (const auto& [count, kernel] :
                 on_.residents().divide({steps_.data(), steps_.size()}, on_.profile())) {
                const std::size_t end = next + count;
                while (next + resident_kernels::shortest_tape <= end)
                    next = enqueue_tape(*kernel, next, end);
                while (next < end)
                    enqueue_alone(next++);
            }
        while (next < steps_.size())
            enqueue_alone(next++);
    } catch (...) { // nothing may run twice
        forget();
        throw;
    }
    forget();
}

} // namespace fusel::detail
