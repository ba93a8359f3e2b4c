#include "program/partition.hpp"

#include "ir/shapes.hpp"
#include "plan/cuts.hpp"
#include "transform/forwarding.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fusel::detail {
namespace {

/// No kernel would hold more.
constexpr std::size_t most_merged_nodes = 1200;

struct merge_trial {
    std::size_t first;
    std::size_t end;
    double time = HUGE_VAL;
    renumbered code{};
    std::string_view obstacle = "together they are too long for one kernel"; ///< if the time is infinite
};

class block_merger {
public:
    explicit block_merger(const statement_block& block) : block_(block), shapes_(block.buffers.size()) {
        for (const statement_block::item& each : block.items) {
            decoded_.push_back(decode(each.placed->alone->key));
            for (std::size_t i = 0; i < each.placed->operands.size(); ++i)
                if (const std::optional<dims>& array = each.placed->operands[i].array)
                    shapes_[block.buffers_of(each)[i]] = array;
        }
    }

    [[nodiscard]] merger ways(std::size_t first, std::size_t end) const {
        const std::string_view obstacle = obstacle_among(first, end);
        return obstacle.empty() ? forward(members(first, end), shapes_) : merger{{}, obstacle};
    }

    [[nodiscard]] merge_trial attempt(std::size_t first, std::size_t end, plan_cache& plans) const {
        const merger found = ways(first, end);
        merge_trial best{first, end};
        if (found.ways.empty())
            best.obstacle = found.obstacle;
        for (const statement& way : found.ways) {
            renumbered code = encode(way);
            if (const double time = plans.sketched_time_in_series(code.key); time < best.time)
                best = {first, end, time, std::move(code)};
        }
        return best;
    }

    [[nodiscard]] std::optional<statement_group> planned_in_full(merge_trial trial, plan_cache& plans) const {
        std::shared_ptr<const planned> as_one =
            std::isinf(trial.time) ? nullptr : plan_if_possible(trial.code.key, plans);
        if (as_one == nullptr ||
            (as_one->steps.checks_indices && checking_among(trial.first, trial.end) == 0))
            return std::nullopt;
        return statement_group{trial.first, trial.end - trial.first, std::move(as_one),
                               std::move(trial.code.buffers), std::move(trial.code.scalars)};
    }

private:
    [[nodiscard]] std::ptrdiff_t checking_among(std::size_t first, std::size_t end) const {
        return std::ranges::count_if(std::span(block_.items).subspan(first, end - first),
                                     [](const statement_block::item& each) {
                                         return each.live->is->first_plan->steps.checks_indices;
                                     });
    }

    [[nodiscard]] std::string_view obstacle_among(std::size_t first, std::size_t end) const {
        if (checking_among(first, end) > 1)
            return "both check indices, and an error must name its line";
        std::size_t nodes = 0;
        for (std::size_t i = first; i < end; ++i) {
            const statement_block::item& each = block_.items[i];
            if (each.placed->alone->calls_library)
                return "a library does part of the work";
            if (std::ranges::any_of(decoded_[i].nodes,
                                    [](const term& t) { return t.get()->as<prim::repeat>() != nullptr; }))
                return "the time of a loop node is not known";
            if (each.earliest_partner > first ||
                std::ranges::any_of(each.placed->operands, &placement::operand::renamed))
                return "a moving slice meets what another statement writes";
            if (nodes += decoded_[i].nodes.size(); nodes > most_merged_nodes)
                return merge_trial{first, end}.obstacle;
        }
        return {};
    }

    [[nodiscard]] std::vector<member> members(std::size_t first, std::size_t end) const {
        std::vector<member> all;
        for (std::size_t i = first; i < end; ++i) {
            const statement_block::item& each = block_.items[i];
            all.push_back(
                {&decoded_[i], block_.buffers_of(each), static_cast<std::int64_t>(each.first_scalar), {}});
            for (const std::size_t life : each.live->lives)
                all.back().outputs.push_back(each.placed->alone->steps.checks_indices ? fate::checked
                                             : life >= end - i                        ? fate::kept
                                                                                      : fate::dropped);
        }
        return all;
    }

    const statement_block& block_;
    std::vector<statement> decoded_;
    std::vector<std::optional<dims>> shapes_;
};

statement_group group_of_one(const statement_block& block, std::size_t item) {
    const statement_block::item& each = block.items[item];
    const std::span<const std::int64_t> buffers = block.buffers_of(each);
    statement_group g{item,
                      1,
                      each.placed->alone,
                      {buffers.begin(), buffers.end()},
                      std::vector<std::int64_t>(each.live->is->scalars)};
    std::iota(g.scalars.begin(), g.scalars.end(), each.first_scalar);
    return g;
}

// A merge that gains nothing may still lead to one that does, as when a temporary's last reader joins.
statement_group group_from(std::size_t first, const statement_block& block, const block_merger& merging,
                           plan_cache& plans) {
    constexpr double margin = 0.05;
    constexpr std::size_t lookahead = 5;
    const auto alone = [&](std::size_t i) {
        return time_in_series(*block.items[i].placed->alone, plans.profile());
    };
    merge_trial best{first, first + 1, alone(first)};
    double passed_over = 0; // the time of the statements after `best`, each alone
    double all_alone = 0;
    double apart = best.time; // of those that `best` has
    std::string cut;
    for (std::size_t end = first + 1; end <= std::min(block.items.size(), best.end + lookahead); ++end) {
        all_alone += alone(end - 1);
        passed_over += end > first + 1 ? alone(end - 1) : 0;
        merge_trial trial = merging.attempt(first, end, plans);
        const bool is_hopeless = std::isinf(trial.time) || trial.time > 4 * all_alone;
        if (trial.time <
            best.time + passed_over - margin * std::min(best.time, std::max(passed_over, alone(end - 1)))) {
            best = std::move(trial);
            apart = all_alone;
            passed_over = 0;
            cut.clear();
        } else if (end == best.end + 1) {
            cut = std::isinf(trial.time)
                      ? std::string(trial.obstacle)
                      : fmt::format("together they would take {:.3g} µs, and apart {:.3g} µs", trial.time,
                                    best.time + passed_over);
        }
        if (is_hopeless && end > first + 1)
            break;
    }
    std::optional<statement_group> found =
        best.code.buffers.empty() ? std::nullopt : merging.planned_in_full(std::move(best), plans);
    if (!found || time_in_series(*found->as_one, plans.profile()) > apart)
        found = group_of_one(block, first);
    found->cut = std::move(cut);
    return *found;
}

} // namespace

double time_in_series(const partition& groups, const device_profile& profile) {
    double time = 0;
    for (const statement_group& g : groups)
        time += time_in_series(*g.as_one, profile);
    return time;
}

partition cut_into_groups(const statement_block& block, plan_cache& plans) {
    const block_merger merging(block);
    partition groups;
    for (std::size_t first = 0; first < block.items.size(); first += groups.back().count)
        groups.push_back(group_from(first, block, merging, plans));
    return groups;
}

partition merge_all(const statement_block& block, plan_cache& plans) {
    const block_merger merging(block);
    std::optional<statement_group> all =
        merging.planned_in_full(merging.attempt(0, block.items.size(), plans), plans);
    return all ? partition{std::move(*all)} : partition{};
}

double time_if_merged(const statement_block& block, plan_cache& plans) {
    return block_merger(block).attempt(0, block.items.size(), plans).time;
}

std::optional<statement> as_one_statement(const statement_block& block) {
    merger found = block_merger(block).ways(0, block.items.size());
    if (found.ways.empty())
        return std::nullopt;
    statement& merged = found.ways[0];
    std::vector<const node*> roots;
    roots.reserve(merged.outputs.size());
    for (const statement::output& each : merged.outputs)
        roots.push_back(each.value.get());
    for (const node* n : cone_of(roots, substitutions()))
        merged.nodes.push_back(share(*n));
    return std::move(merged);
}

} // namespace fusel::detail
