#include "runtime/execute.hpp"

#include "runtime/engine.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

/// Hands a plan's launches to the launcher, and those of its loops once for each step.
class plan_walker {
public:
    plan_walker(const std::shared_ptr<executable>& ready, const operands& with, launcher& out)
        : ready_(ready), plan_(ready->steps), with_(with), out_(out) {
        if (plan_.repetitions.empty())
            return;
        scalars_.assign(with.scalars.begin(), with.scalars.end());
        for (const repetition& loop : plan_.repetitions)
            scalars_.resize(std::max<std::size_t>(scalars_.size(), loop.step_slot + 1));
        with_.scalars = scalars_;
    }

    /// The loops from `next` on lie within these launches, or after them.
    void run(std::size_t first, std::size_t end, std::size_t next) {
        const std::vector<repetition>& loops = plan_.repetitions;
        while (first < end) {
            while (next < loops.size() && loops[next].first < first)
                ++next;
            if (next < loops.size() && loops[next].first == first) {
                repeat(next);
                first = loops[next].end;
            } else if (const launch& step = plan_.launches[first++]; !step.is_tail) {
                out_.add(ready_, step, with_);
            }
        }
    }

    void exchange(std::span<const adoption> pairs) const {
        for (const auto& [buffer, temporary] : pairs)
            std::swap(*with_.buffers[buffer], *with_.buffers[temporary]);
    }

private:
    // Looking at the flag empties the queue, and the steps after the end are wasted. So the host looks after
    // each further eighth of the steps so far.
    void repeat(std::size_t which) {
        const repetition& loop = plan_.repetitions[which];
        const std::int64_t fewest_between_looks = loop.stride > 1 ? 2 : 8;
        std::int64_t left = count_of(loop);
        std::int64_t next_look = fewest_between_looks;
        for (std::int64_t done = 0; left > 0; ++done, left -= loop.stride) {
            if (loop.flag && done == next_look) {
                if (!is_set(*loop.flag))
                    return;
                next_look += std::max(fewest_between_looks, done / 8);
            }
            scalars_[loop.step_slot] = done * loop.stride;
            run(loop.first, loop.end, which + 1);
            exchange(loop.exchanges);
        }
    }

    [[nodiscard]] std::int64_t count_of(const repetition& loop) const {
        if (!loop.count)
            return INT64_MAX;
        const std::uint64_t bits = with_.bits_of(*loop.count);
        return loop.count->bytes == 4 ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
    }

    bool is_set(std::int64_t flag) {
        out_.finish();
        char byte = 0;
        out_.on().transfers().download(with_.buffers[flag]->get().handle, 0, &byte, 1);
        return byte != 0;
    }

    const std::shared_ptr<executable>& ready_;
    const plan& plan_;
    operands with_;
    launcher& out_;
    std::vector<std::uint64_t> scalars_;
};

} // namespace

void execute(const std::shared_ptr<executable>& ready, const operands& given, launcher& out) {
    const plan& steps = ready->steps;
    small_vector<pooled_buffer> temporaries;
    for (const temporary& wanted : steps.temporaries)
        temporaries.push_back(out.take(wanted.bytes));
    small_vector<pooled_buffer*, 16> buffers(given.buffers.begin(), given.buffers.end());
    for (pooled_buffer& temporary : temporaries)
        buffers.push_back(&temporary);
    for (const launch& step : steps.launches)
        out.on().dispatch().prepare(step);

    operands all = given;
    all.buffers = {buffers.data(), buffers.size()};
    plan_walker walker(ready, all, out);
    walker.run(0, steps.launches.size(), 0);
    walker.exchange(steps.adoptions);
    for (pooled_buffer& temporary : temporaries)
        out.give_back(std::move(temporary));
}

} // namespace fusel::detail
