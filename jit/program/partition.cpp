#include "program/partition.hpp"

#include "ir/shapes.hpp"
#include "schedule/cost.hpp"
#include "transform/forwarding.hpp"

#include <algorithm>
#include <numeric>

namespace fusel::detail {
namespace {

/// The planner would cut a larger statement again, and less well.
constexpr std::size_t most_merged_nodes = 1200;

class partitioner {
public:
    partitioner(const statement_block& block, plan_cache& plans)
        : block_(block), plans_(plans), shapes_(block.buffers.size()) {
        for (const statement_block::item& each : block.items) {
            decoded_.push_back(decode(each.placed->alone->key));
            for (std::size_t i = 0; i < each.placed->operands.size(); ++i)
                if (const std::optional<dims>& array = each.placed->operands[i].array)
                    shapes_[block.buffers_of(each)[i]] = array;
        }
    }

    // A merge that gains nothing may still lead to one that does, as when a temporary's last reader joins.
    [[nodiscard]] statement_group group_from(std::size_t first) const {
        constexpr double worthwhile = 0.95;
        constexpr std::size_t lookahead = 3;
        statement_group best = group_of_one(block_, first);
        double best_time = time_of(best);
        double passed_over = 0; // the time of the statements after `best`, each alone
        std::string cut;
        for (std::size_t end = first + 1; end <= block_.items.size() && end <= first + best.count + lookahead;
             ++end) {
            const double added = time_of(group_of_one(block_, end - 1));
            passed_over += end > first + 1 ? added : 0;
            statement_group trial = merged(first, end);
            const double to_beat = best_time + passed_over -
                                   (1 - worthwhile) * std::min(best_time, std::max(passed_over, added));
            if (trial.as_one != nullptr && time_of(trial) < to_beat) {
                best = std::move(trial);
                best_time = time_of(best);
                passed_over = 0;
                cut.clear();
            } else if (end == first + best.count + 1) {
                cut = trial.as_one == nullptr
                          ? trial.cut
                          : fmt::format("together they would take {:.3g} µs, and apart {:.3g} µs",
                                        time_of(trial), best_time + passed_over);
            }
        }
        best.cut = std::move(cut);
        return best;
    }

    /// If it has no plan, its `cut` says why.
    [[nodiscard]] statement_group merged(std::size_t first, std::size_t end) const {
        statement_group best{first, end - first, nullptr, {}, {}, std::string(obstacle_among(first, end))};
        if (!best.cut.empty())
            return best;
        const merger found = forward(members(first, end), shapes_);
        best.cut = found.obstacle;
        for (const statement& way : found.ways) {
            renumbered code = encode(way);
            try {
                std::shared_ptr<const planned> plan = plans_.get(code.key);
                if (plan->calls_library)
                    best.cut = "a library does part of the work";
                else if (plan->steps.checks_indices && checking_among(first, end) == 0)
                    best.cut = "together they would check indices that none does alone";
                else if (best.as_one == nullptr || time_in_series(*plan, plans_.profile()) < time_of(best))
                    best = {first, end - first, std::move(plan), std::move(code.buffers),
                            std::move(code.scalars)};
            } catch (const error& refusal) { // each has a plan of its own to fall back on
                best.cut = refusal.what();
            }
        }
        return best;
    }

private:
    [[nodiscard]] double time_of(const statement_group& g) const {
        return time_in_series(*g.as_one, plans_.profile());
    }

    [[nodiscard]] std::ptrdiff_t checking_among(std::size_t first, std::size_t end) const {
        return std::count_if(&block_.items[first], &block_.items[first] + (end - first),
                             [](const statement_block::item& each) {
                                 return each.live->is->first_plan->steps.checks_indices;
                             });
    }

    [[nodiscard]] std::string_view obstacle_among(std::size_t first, std::size_t end) const {
        std::size_t nodes = 0;
        if (checking_among(first, end) > 1)
            return "both check indices, and an error must name its line";
        for (std::size_t i = first; i < end; ++i) {
            const statement_block::item& each = block_.items[i];
            if (each.placed->alone->calls_library)
                return "a library does part of the work";
            if (each.earliest_partner > first ||
                std::ranges::any_of(each.placed->operands, &placement::operand::renamed))
                return "a moving slice meets what another statement writes";
            if (nodes += decoded_[i].nodes.size(); nodes > most_merged_nodes)
                return "they are too long for one kernel";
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
    plan_cache& plans_;
    std::vector<statement> decoded_;
    std::vector<std::optional<dims>> shapes_;
};

} // namespace

double time_in_series(const planned& p, const device_profile& profile) {
    const double spared = profile.gpu ? 0.5 : 0.8;
    return p.microseconds - spared * launch_time(profile) * static_cast<double>(p.steps.launches.size());
}

double time_in_series(const partition& groups, const device_profile& profile) {
    double time = 0;
    for (const statement_group& g : groups)
        time += time_in_series(*g.as_one, profile);
    return time;
}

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

partition cut_into_groups(const statement_block& block, plan_cache& plans) {
    const partitioner parts(block, plans);
    partition groups;
    for (std::size_t first = 0; first < block.items.size(); first += groups.back().count)
        groups.push_back(parts.group_from(first));
    return groups;
}

partition merge_all(const statement_block& block, plan_cache& plans) {
    statement_group all = partitioner(block, plans).merged(0, block.items.size());
    return all.as_one != nullptr ? partition{std::move(all)} : partition{};
}

} // namespace fusel::detail
