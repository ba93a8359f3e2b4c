#include "program/register_loop.hpp"

#include "program/periods.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

constexpr std::size_t fewest_rolled = 3;

/// Whether all that a step leaves behind is done with by the end of the next.
bool is_forgotten_soon(std::span<const live_statement> step) {
    for (std::size_t i = 0; i < step.size(); ++i)
        if (std::ranges::max(step[i].lives) >= 2 * step.size() - i)
            return false;
    return true;
}

} // namespace

register_loop::register_loop(const statement_block& first, plan_cache& plans)
    : plans_(plans), step_(as_one_statement(first)), is_read_(first.buffers.size()),
      is_written_(first.buffers.size()) {
    double microseconds = 0;
    for (const statement_block::item& each : first.items) {
        microseconds += each.placed->alone->microseconds;
        if (each.placed->alone->steps.checks_indices ||
            std::ranges::any_of(each.placed->operands, &placement::operand::moves))
            step_.reset();
    }
    if (!step_)
        return;
    constexpr double longest_launch = 50e3; // well short of a display's watchdog
    most_steps_ = static_cast<std::size_t>(
        std::min<double>(longest_launch / std::max(microseconds, 1.0), most_pending));
    for (const term& t : step_->nodes)
        if (const auto* load = t.get()->as<prim::load>())
            is_read_[load->buffer] = true;
    for (const statement::output& each : step_->outputs)
        is_written_[each.target.buffer] = true;
}

step_pattern register_loop::pattern_between(const statement_block& first,
                                            const statement_block& second) const {
    step_pattern pattern{{}, std::vector<bool>(first.scalars.size())};
    for (std::size_t i = 0; i < second.buffers.size(); ++i) {
        const std::size_t before =
            std::ranges::find(first.buffers, second.buffers[i].array, &buffer_place::array) -
            first.buffers.begin();
        const bool matters = is_read_[i] ? before < first.buffers.size() : is_written_[i] && before == i;
        pattern.before.push_back(matters ? std::optional<std::int64_t>(before) : std::nullopt);
    }
    return pattern;
}

bool register_loop::follows(const statement_block& before, const statement_block& next,
                            const step_pattern& pattern) const {
    if (next.key != before.key)
        return false;
    for (std::size_t i = 0; i < next.buffers.size(); ++i)
        if (const std::optional<std::int64_t> earlier = pattern.before[i];
            earlier && before.buffers[*earlier].array != next.buffers[i].array)
            return false;
    return true;
}

// A scalar that has changed once is read from the table from then on, so that there are few variants.
const register_loop::variant& register_loop::variant_for(step_pattern pattern) {
    for (auto known = variants_.rbegin(); known != variants_.rend(); ++known)
        if (known->pattern.before == pattern.before) {
            for (std::size_t i = 0; i < pattern.varies.size(); ++i)
                pattern.varies[i] = pattern.varies[i] || known->pattern.varies[i];
            if (known->pattern == pattern)
                return *known;
            break;
        }
    variant& made = variants_.emplace_back(variant{std::move(pattern)});
    if (const std::optional<statement> rolled =
            step_ ? roll_steps(*step_, made.pattern, most_pending) : std::nullopt) {
        made.code = encode(*rolled);
        made.as_one = plan_if_possible(made.code.key, plans_);
        if (made.as_one != nullptr &&
            (!made.as_one->steps.repetitions.empty() || made.as_one->steps.checks_indices))
            made.as_one = nullptr;
    }
    return made;
}

std::optional<rolled_steps>
register_loop::take(const recording& all, std::span<const live_statement> statements, std::size_t period) {
    if (std::min(most_steps_, statements.size() / period) < fewest_rolled)
        return std::nullopt;
    const auto step = [&](std::size_t i) { return statements.subspan(i * period, period); };
    statement_block first, last, next;
    first.assign(all, step(0));
    next.assign(all, step(1));
    if (next.key != first.key)
        return std::nullopt;
    step_pattern pattern = pattern_between(first, next);
    const auto is_hopeless = [&](const variant& v) {
        return v.pattern.before == pattern.before && v.as_one == nullptr;
    };
    if (std::ranges::any_of(variants_, is_hopeless))
        return std::nullopt;

    std::vector<std::uint64_t> scalars = first.scalars;
    std::size_t steps = 1;
    for (last = first;
         steps < std::min(most_steps_, statements.size() / period) && is_forgotten_soon(step(steps - 1));
         ++steps) {
        next.assign(all, step(steps));
        if (!follows(last, next, pattern))
            break;
        for (std::size_t i = 0; i < next.scalars.size(); ++i)
            pattern.varies[i] = pattern.varies[i] || next.scalars[i] != first.scalars[i];
        scalars.insert(scalars.end(), next.scalars.begin(), next.scalars.end());
        std::swap(last, next);
    }
    if (steps < fewest_rolled)
        return std::nullopt;
    const variant& chosen = variant_for(std::move(pattern));
    if (chosen.as_one == nullptr)
        return std::nullopt;

    rolled_steps made{steps, chosen.as_one, {}, {}, {}};
    const std::size_t count = first.buffers.size();
    for (const std::size_t number : chosen.code.buffers)
        made.buffers.push_back({number < count       ? first.buffers[number].array
                                : number < 2 * count ? last.buffers[number - count].array
                                                     : table_of_scalars,
                                0, nullptr, number >= count && number < 2 * count});
    for (const std::size_t slot : chosen.code.scalars)
        made.scalars.push_back(slot < first.scalars.size() ? first.scalars[slot] : steps);
    for (std::size_t i = 0; i < scalars.size(); ++i)
        if (chosen.pattern.varies[i % first.scalars.size()])
            made.table.push_back(scalars[i]);
    made.table.resize(made.table.size() / steps * most_pending);
    return made;
}

} // namespace fusel::detail
