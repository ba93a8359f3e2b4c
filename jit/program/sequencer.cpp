#include "program/sequencer.hpp"

#include <unordered_set>

namespace fusel::detail {
namespace {

constexpr std::size_t longest_block = 48;

/// Statements that hardly repeat, as when their shapes shrink with each step, are not worth planning again.
bool are_ever_new(std::span<const live_statement> statements) {
    constexpr std::size_t most_forms = 160;
    if (statements.size() <= most_forms)
        return false;
    std::unordered_set<const form*> forms;
    for (const live_statement& s : statements)
        forms.insert(s.is);
    return forms.size() > most_forms;
}

/// Takes from the end the statements that might be cut otherwise once more have come.
void leave_last(std::vector<stretch>& stretches) {
    const std::size_t count = stretches.back().end();
    const std::size_t most = std::min(count / 2, 2 * longest_period);
    while (stretches.size() > 1 && count - stretches.back().first < most && stretches.back().steps < 16)
        stretches.pop_back();
    stretch& last = stretches.back();
    if (last.steps > 1) // the next batch then starts in the same phase, and has a loop to find
        last.steps -= std::min<std::size_t>(3, last.steps / 2);
    else if (last.end() == count && last.period > longest_block)
        last.period -= last.period % longest_block;
}

} // namespace

std::size_t sequencer::run(const recording& all, const std::vector<bool>& outlives, bool is_cut_short,
                           const task_runner& runner) {
    constexpr std::size_t most_blocks = 2048;
    if (known_.size() > most_blocks)
        known_.clear();
    all_ = &all;
    runner_ = &runner;
    live_ = live_statements(all, outlives);
    if (live_.size() <= 1 || are_ever_new(live_)) {
        ending_ = live_.size() > 1 ? "too many statements differ for merging to pay" : "";
        run_singly(live_, {0, live_.size(), 1});
        return all.size();
    }
    std::vector<stretch> stretches = find_loops(live_);
    if (is_cut_short)
        leave_last(stretches);
    for (const stretch& each : stretches)
        run_loop(each);
    const std::size_t end = stretches.back().end();
    return end == live_.size() ? all.size() : live_[end].number;
}

const partition& sequencer::partition_of(std::span<const live_statement> statements, treatment how) {
    block_.assign(*all_, statements);
    block_.key.push_back(static_cast<std::uint64_t>(how));
    auto found = known_.find(block_.key);
    if (found == known_.end())
        found =
            known_
                .emplace(block_.key, (how == treatment::whole ? merge_all : cut_into_groups)(block_, plans_))
                .first;
    return found->second;
}

// Several steps in one plan read and write their arrays once. A stencil then computes the neighbours that it
// needs of the earlier steps, so more steps gain less and less.
std::size_t sequencer::steps_to_merge(const stretch& loop) {
    constexpr std::size_t most_steps = 8;
    constexpr double worthwhile = 0.9;
    const auto steps = [&](std::size_t count) {
        return std::span(live_).subspan(loop.first, count * loop.period);
    };
    ending_ = loop.steps > 1 ? "no more steps are considered at once" : "";
    if (loop.steps <= 3 || 2 * loop.period > longest_block)
        return 1;
    std::size_t best = 1;
    double best_time = time_in_series(partition_of(steps(1), treatment::cut), plans_.profile());
    for (std::size_t count = 2;
         count <= most_steps && count < loop.steps && count * loop.period <= longest_block; count *= 2) {
        const partition& merged = partition_of(steps(count), treatment::whole);
        const double time = time_in_series(merged, plans_.profile()) / static_cast<double>(count);
        if (merged.empty() || time > worthwhile * best_time) {
            ending_ =
                merged.empty() ? "more steps cannot share a plan" : "more steps in one pass would not pay";
            break;
        }
        best = count;
        best_time = time;
    }
    return best;
}

void sequencer::run_loop(const stretch& loop) {
    const std::size_t merged = steps_to_merge(loop);
    const std::string_view of_step = ending_;
    for (std::span rest = std::span(live_).subspan(loop.first, loop.period * loop.steps); !rest.empty();) {
        // What the last step leaves behind is another matter, so it keeps to itself.
        if (const std::size_t count = merged * loop.period; merged > 1 && count < rest.size())
            if (const partition& whole = partition_of(rest.first(count), treatment::whole); !whole.empty()) {
                run_groups(whole, rest, loop);
                rest = rest.subspan(count);
                continue;
            }
        for (std::size_t done = 0; done < loop.period; done += longest_block) {
            const std::span part = rest.subspan(done, std::min(longest_block, loop.period - done));
            ending_ = done + part.size() < loop.period ? "no more statements are considered at once"
                      : merged > 1                     ? "the steps at the end of a batch run singly"
                                                       : of_step;
            part.size() == 1 && loop.steps == 1 ? run_singly(part, loop)
                                                : run_groups(partition_of(part, treatment::cut), part, loop);
        }
        rest = rest.subspan(loop.period);
    }
}

void sequencer::run_groups(const partition& groups, std::span<const live_statement> statements,
                           const stretch& within) {
    for (const statement_group& g : groups) {
        buffers_.clear();
        scalars_.clear();
        for (const std::int64_t number : g.buffers)
            buffers_.push_back(block_.buffers[number]);
        for (const std::int64_t number : g.scalars)
            scalars_.push_back(block_.scalars[number]);
        const std::span own = statements.subspan(g.first, g.count);
        if (!(*runner_)(
                {*g.as_one, own, buffers_, scalars_, within, &g == &groups.back() ? ending_ : g.cut, false}))
            run_singly(own, within);
    }
}

void sequencer::run_singly(std::span<const live_statement> statements, const stretch& within) {
    for (const live_statement& s : statements) {
        single_.assign(*all_, {&s, 1});
        (*runner_)({*single_.items[0].placed->alone,
                    {&s, 1},
                    single_.buffers,
                    single_.scalars,
                    within,
                    ending_,
                    true});
    }
}

} // namespace fusel::detail
