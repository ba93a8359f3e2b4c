#include "program/sequencer.hpp"

#include <bit>
#include <unordered_set>

namespace fusel::detail {
namespace {

constexpr std::size_t longest_block = 48;
constexpr std::size_t most_merged_steps = 8;

/// Statements that hardly repeat, as when their shapes shrink with each step, are not worth planning again.
bool are_ever_new(std::span<const live_statement> statements) {
    constexpr std::size_t most_forms = 160;
    constexpr std::size_t most_shapes = 24; // of one source; a multigrid has about half as many levels
    if (statements.size() <= most_shapes)
        return false;
    std::unordered_set<const form*> forms;
    std::unordered_map<std::size_t, std::size_t> shapes;
    return std::ranges::any_of(statements, [&](const live_statement& s) {
        return forms.insert(s.is).second &&
               (++shapes[s.is->source_hash] > most_shapes || forms.size() > most_forms);
    });
}

/// Takes from the end the statements that might be cut otherwise once more have come.
void leave_last(std::vector<stretch>& stretches) {
    const std::size_t count = stretches.back().end();
    const std::size_t most = std::min(count / 2, 2 * longest_period);
    while (stretches.size() > 1 && count - stretches.back().first < most && stretches.back().steps < 16)
        stretches.pop_back();
    stretch& last = stretches.back();
    if (last.steps > 1) { // the next batch then starts in the same phase, and has a loop to find
        last.steps -= std::min<std::size_t>(3, last.steps / 2);
        last.steps -= last.steps > 2 * most_merged_steps ? last.steps % most_merged_steps : 0;
        last.goes_on = true;
    } else if (last.end() == count && last.period > longest_block) {
        last.period -= last.period % longest_block;
    }
}

} // namespace

std::size_t sequencer::run(const recording& all, const std::vector<bool>& outlives, bool is_cut_short,
                           const task_runner& runner) {
    constexpr std::size_t most_blocks = 2048;
    if (known_.size() > most_blocks)
        forget_blocks();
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

void sequencer::forget_blocks() {
    known_.clear();
    register_loops_.clear();
    merged_steps_.clear();
}

/// Makes them the block at hand, and returns its key in `known_`.
const std::vector<std::uint64_t>& sequencer::take_up(std::span<const live_statement> statements,
                                                     treatment how) {
    block_.assign(*all_, statements);
    block_.key.push_back(static_cast<std::uint64_t>(how));
    return block_.key;
}

const partition& sequencer::partition_of(std::span<const live_statement> statements, treatment how) {
    auto found = known_.find(take_up(statements, how));
    if (found == known_.end())
        found =
            known_
                .emplace(block_.key, (how == treatment::whole ? merge_all : cut_into_groups)(block_, plans_))
                .first;
    return found->second;
}

void sequencer::run_loop(const stretch& loop) {
    std::span rest = std::span<const live_statement>(live_).subspan(loop.first, loop.period * loop.steps);
    ending_ = loop.steps > 1 ? "no more steps are considered at once" : "";
    if (loop.steps == 1 || loop.period > longest_block) {
        for (; !rest.empty(); rest = rest.subspan(loop.period))
            run_cut(rest.first(loop.period), loop);
        return;
    }
    // Arrays that take turns, as the levels of a leapfrog do, are all written only over several steps.
    constexpr std::size_t most_turns = 3;
    for (std::size_t turns = 1; turns <= most_turns && turns * loop.period <= longest_block; ++turns)
        while (const std::size_t done = run_in_registers(rest, turns * loop.period, loop))
            rest = rest.subspan(done);
    run_steps(rest, loop);
}

/// Returns how many statements it has run.
std::size_t sequencer::run_in_registers(std::span<const live_statement> statements, std::size_t period,
                                        const stretch& loop) {
    // The first step may be unlike the rest, as when it reads an array that it does not overwrite.
    for (std::size_t first = 0; first <= period && first + 2 * period < statements.size(); first += period) {
        block_.assign(*all_, statements.subspan(first, period));
        const std::optional<rolled_steps> rolled =
            register_loops_.try_emplace(block_.key, block_, plans_)
                .first->second.take(*all_, statements.subspan(first), period);
        if (!rolled)
            continue;
        run_cut(statements.first(first), loop);
        const std::span own = statements.subspan(first, rolled->steps * period);
        if (!(*runner_)({*rolled->as_one,
                         own,
                         rolled->buffers,
                         rolled->scalars,
                         loop,
                         {},
                         false,
                         true,
                         rolled->table}))
            run_singly(own, loop);
        return first + own.size();
    }
    return 0;
}

void sequencer::run_steps(std::span<const live_statement> statements, const stretch& loop) {
    const std::size_t count = steps_to_merge(statements, loop.period) * loop.period;
    if (count == loop.period && statements.size() >= 4 * loop.period && 2 * loop.period <= longest_block)
        ending_ = "more steps in one pass would not pay";
    const std::size_t phase = count == loop.period ? best_phase(statements, loop.period) : 0;
    run_cut(statements.first(phase), loop);
    for (statements = statements.subspan(phase); !statements.empty();) {
        // The last step may leave more behind than the others, which is not worth a plan of its own.
        if (count > loop.period && count <= statements.size() &&
            (count < statements.size() || loop.goes_on ||
             known_.contains(take_up(statements, treatment::whole))))
            if (const partition& whole = partition_of(statements.first(count), treatment::whole);
                !whole.empty()) {
                run_groups(whole, statements, loop);
                statements = statements.subspan(count);
                continue;
            }
        const std::span step = statements.first(std::min(loop.period, statements.size()));
        if (count > loop.period)
            ending_ = "the last steps run singly";
        run_cut(step, loop);
        statements = statements.subspan(step.size());
    }
}

// Several steps in one plan read and write their arrays once. A stencil then computes the neighbours that it
// needs of the earlier steps, so more steps gain less and less.
std::size_t sequencer::steps_to_merge(std::span<const live_statement> statements, std::size_t period) {
    constexpr double worthwhile = 0.9;
    const std::size_t steps = statements.size() / period;
    const std::size_t most = std::bit_floor(
        std::min({most_merged_steps, longest_block / period, steps - std::min<std::size_t>(steps, 2)}));
    if (most < 2)
        return 1;
    double best_time =
        time_in_series(partition_of(statements.first(period), treatment::cut), plans_.profile());
    block_.assign(*all_, statements.first(most * period));
    const auto [known, is_new] = merged_steps_.try_emplace(block_.key, 1);
    for (std::size_t count = 2; is_new && count <= most; count *= 2) {
        block_.assign(*all_, statements.first(count * period));
        const double time = time_if_merged(block_, plans_) / static_cast<double>(count);
        if (time > worthwhile * best_time)
            break;
        known->second = count;
        best_time = time;
    }
    return known->second;
}

/// Where a step had best begin, since its last statements may gain by joining the first of the next.
std::size_t sequencer::best_phase(std::span<const live_statement> statements, std::size_t period) {
    constexpr double worthwhile = 0.95;
    constexpr std::size_t fewest_steps = 4;
    if (statements.size() < fewest_steps * period)
        return 0;
    const partition& plain = partition_of(statements.first(period), treatment::cut);
    const std::size_t phase = plain.back().first;
    const partition& turned = partition_of(statements.subspan(phase, period), treatment::cut);
    return time_in_series(turned, plans_.profile()) < worthwhile * time_in_series(plain, plans_.profile())
               ? phase
               : 0;
}

void sequencer::run_cut(std::span<const live_statement> statements, const stretch& within) {
    if (statements.size() == 1 && within.steps == 1)
        return run_singly(statements, within);
    const std::string_view of_last = ending_;
    while (statements.size() > longest_block) {
        // The last group may yet grow, so the next block starts with it.
        std::span<const statement_group> groups =
            partition_of(statements.first(longest_block), treatment::cut);
        const bool is_whole = 2 * groups.back().count > longest_block;
        groups = groups.first(groups.size() - (is_whole ? 0 : 1));
        ending_ =
            is_whole ? std::string_view("no more statements are considered at once") : groups.back().cut;
        run_groups(groups, statements, within);
        statements = statements.subspan(groups.back().first + groups.back().count);
    }
    ending_ = of_last;
    if (!statements.empty())
        run_groups(partition_of(statements, treatment::cut), statements, within);
}

void sequencer::run_groups(std::span<const statement_group> groups,
                           std::span<const live_statement> statements, const stretch& within) {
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
