#include "mpi/ghosts.hpp"

#include "ir/shapes.hpp"

#include <boost/container_hash/hash.hpp>

#include <bit>

namespace fusel::detail::mpi {
namespace {

std::int64_t extent_of(const split_array& array) {
    return array.shape[array.axis];
}

interval rows_of(const split_view& view) {
    return view.reach(all_of(view.map().shape))[view.array().axis];
}

/// Unlike the fingerprint, it covers the scalars.
std::size_t recipe_of(const survey& graph) {
    std::size_t recipe = graph.fingerprint();
    for (const survey::entry& each : graph.entries())
        if (const auto* constant = each.n->as<prim::constant>())
            boost::hash_combine(recipe, constant->bits);
        else if (each.n->as<prim::argument>() != nullptr)
            boost::hash_combine(recipe, each.n->value.bits);
    return recipe;
}

/// As the rows of a boundary condition are not.
bool are_ghosts_anywhere(interval rows, const split_array& array, const ghost_state& state) {
    const interval between_ranks{array.bounds[1], array.bounds[array.bounds.size() - 2]};
    return state.wraps || !intersection(rows, grown(between_ranks, array.part->depth())).empty();
}

} // namespace

bool reads_ghosts(const channel& over, const survey& graph) {
    return std::ranges::any_of(
        graph.arrays(), [&](const split_array* each) { return over.ghosts().state_of(*each).valid > 0; });
}

ghost_statement::ghost_statement(channel& over, const survey& graph, std::span<const term> values,
                                 std::span<const region> targets, bool moves_rows)
    : over_(over), graph_(graph), targets_(targets) {
    if ((!moves_rows && !over.ghosts().is_open()) || !is_repeatable(graph))
        return;
    std::vector<output> outputs;
    for (std::size_t i = 0; i < values.size(); ++i) {
        const split_array* array = split_of(targets[i].memory);
        if (array == nullptr)
            return;
        const split_view target(targets[i]);
        std::optional reads = reaches_of(graph, values[i], target);
        const auto is_too_far = [](const reach& each) { return 2 * each.rows > each.array->ghost_depth(); };
        if (!reads || std::ranges::any_of(*reads, is_too_far))
            return;
        const bool is_whole = targets[i].type == array->own().elements.type &&
                              element_count(targets[i].shape) == element_count(array->shape);
        outputs.push_back({target, is_whole, std::move(*reads)});
    }
    outputs_ = std::move(outputs);
    forecast();
}

void ghost_statement::forecast() {
    const std::size_t recipe = recipe_of(graph_);
    trust_ = graph_.fingerprint();
    for (output& each : outputs_)
        forecast(each, recipe);
}

// The margin does not shrink with the valid rows, so that the steps of a loop are one statement to the
// engine.
void ghost_statement::forecast(output& out, std::size_t recipe) {
    const split_array& array = out.target.array();
    const interval rows = rows_of(out.target);
    const ghost_state before = over_.ghosts().use(array);
    boost::hash_combine(recipe, std::tuple(array.identity, rows.first, rows.end));
    out.margin = array.part->depth();
    out.result = {out.margin, before.wraps || (out.is_whole && !out.reads.empty())};
    for (const reach& each : out.reads) {
        const ghost_state read = over_.ghosts().use(*each.array);
        const std::int64_t valid = read.wraps || !each.wraps ? read.valid : 0;
        out.margin = std::min(out.margin, each.array->part->depth() - each.rows);
        out.result.valid = std::min(out.result.valid, valid - each.rows);
        out.result.wraps &= read.wraps && extent_of(*each.array) == extent_of(array);
        boost::hash_combine(recipe, std::tuple(each.array->identity, each.rows, read.recipe));
        if (each.rows != 0)
            boost::hash_combine(trust_, read.recipe);
    }
    out.is_covered = out.result.valid >= 0;
    if (!out.is_whole) {
        boost::hash_combine(recipe, before.recipe);
        out.result.valid = are_ghosts_anywhere(rows, array, out.result)
                               ? std::min(out.result.valid, before.valid)
                               : before.valid;
    }
    out.result.recipe = recipe;
}

bool ghost_statement::is_covered() const {
    return std::ranges::all_of(outputs_, &output::is_covered);
}

bool ghost_statement::keeps_ghosts() const {
    return is_covered() &&
           std::ranges::any_of(outputs_, [](const output& each) { return each.result.valid > 0; });
}

// A stencil's first run is no sign of a loop. One whose ghosts never last asks for them ever more seldom.
bool ghost_statement::obtain_ghosts(const std::string& purpose) {
    if (outputs_.empty())
        return false;
    std::uint64_t& exchanges = over_.ghosts().exchanges_of(graph_.fingerprint());
    if (exchanges != 0 && is_covered()) {
        exchanges = 1;
        over_.check_at_next_meeting(trust_);
        return true;
    }
    if (!std::has_single_bit(exchanges++))
        return false;
    over_.meet(purpose + " in a loop", graph_.fingerprint());
    const auto wraps = [](const output& each) { return std::ranges::any_of(each.reads, &reach::wraps); };
    over_.ghosts().renew(over_, extent_of(outputs_[0].target.array()), std::ranges::any_of(outputs_, wraps));
    forecast();
    return is_covered();
}

small_vector<box, 2> ghost_statement::places_of(std::size_t number) const {
    const output& out = outputs_[number];
    const split_array& array = out.target.array();
    const axis_map& map = out.target.map();
    const std::optional<std::size_t> axis = placement_of(out.target).axis;
    const interval computed = grown(array.rows_of(over_.rank()), out.margin);
    if (axis && out.result.wraps && keeps_axis(map, array.shape, array.axis))
        return {with_rows(all_of(map.shape), *axis, computed)};
    small_vector<box, 2> places;
    const interval rows = rows_of(out.target);
    for (const std::int64_t lap : {-1, 0, 1})
        if (const interval part = intersection(rows, moved(computed, lap * extent_of(array)));
            !part.empty() && (lap == 0 || out.result.wraps))
            places.push_back(axis ? with_rows(all_of(map.shape), *axis, moved(part, -rows.first))
                                  : all_of(map.shape));
    return places;
}

void ghost_statement::note_run(bool on_ghosts) {
    if (outputs_.empty()) {
        for (const region& target : targets_)
            if (const split_array* array = split_of(target.memory))
                over_.ghosts().invalidate(*array);
        return;
    }
    for (auto each = outputs_.begin(); each != outputs_.end(); ++each) {
        ghost_state state = each->result;
        state.valid = on_ghosts ? state.valid : 0;
        for (const output& other : std::span(outputs_.begin(), each))
            if (&other.target.array() == &each->target.array()) {
                state.valid = std::min(state.valid, other.result.valid);
                state.wraps &= other.result.wraps;
                boost::hash_combine(state.recipe, other.result.recipe);
            }
        over_.ghosts().use(each->target.array()) = state;
    }
}

} // namespace fusel::detail::mpi
