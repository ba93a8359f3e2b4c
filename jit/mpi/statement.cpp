// A rank computes the part of each target that it holds. The interior of that part reads only its own rows,
// and runs while the rows that the edges need are on their way. In a loop, ghosts mostly stand in for those.
#include "mpi/statement.hpp"

#include "ir/scalars.hpp"
#include "ir/shapes.hpp"
#include "mpi/ghosts.hpp"
#include "mpi/localizer.hpp"
#include "mpi/reductions.hpp"
#include "runtime/statement.hpp"

namespace fusel::detail::mpi {
namespace {

/// Pieces of a statement's values with their targets, which run as one statement on this rank.
class phase {
public:
    void add(const term& value, const box& place, const region& target) {
        if (volume_of(place) == 0)
            return;
        pieces_.push_back({value, place});
        const split_array* array = split_of(target.memory);
        targets_.push_back(array != nullptr ? split_view(target).at_hand(place) : target);
        if (array != nullptr)
            written_.push_back(array);
    }

    [[nodiscard]] std::span<const piece> pieces() const { return pieces_; }
    [[nodiscard]] const std::vector<const split_array*>& written() const { return written_; }

    void run(const std::vector<term>& values, const std::source_location& where) {
        std::vector<assignment> statement;
        statement.reserve(values.size());
        for (std::size_t i = 0; i < values.size(); ++i)
            statement.push_back({&targets_[i], values[i], false});
        if (!statement.empty())
            assign(statement, where);
        for (const split_array* array : written_)
            array->part->update_shown();
    }

private:
    std::vector<piece> pieces_;
    std::vector<region> targets_;
    std::vector<const split_array*> written_;
};

bool takes_new_shape(const assignment& output) {
    return output.takes_shape && output.value.shape() != output.target->shape;
}

/// A target that keeps its shape keeps its split. A new one is split as its value is.
region destination_of(const std::shared_ptr<channel>& over, const assignment& output, const survey& graph,
                      const placement& value) {
    const dims& shape = output.value.shape();
    if (takes_new_shape(output))
        return value.axis
                   ? allocate_split(over, output.target->type, shape, *value.axis, reads_ghosts(*over, graph))
                   : allocate(*over, output.target->type, shape);
    if (const split_array* array = split_of(output.target->memory))
        require_channel(*array, *over);
    else if (value.axis)
        fail<error>("mpi: the value of shape {} is split over ranks, but its target is not; make the target "
                    "with mpi::split, or pass the value through mpi::allgather",
                    shape);
    return *output.target;
}

class split_statement {
public:
    split_statement(channel& over, const survey& graph, std::span<const term> values,
                    std::span<const region> targets)
        : over_(over), graph_(graph), values_(values), targets_(targets) {
        for (std::size_t i = 0; i < values.size(); ++i) {
            const region& target = targets[i];
            const placement& own = held_.emplace_back(
                split_of(target.memory) != nullptr ? placement_of(split_view(target)) : placement{});
            const placement& value = graph.of(values[i]);
            moves_rows_ |= value.reads_split &&
                           !(value.aligned && value.aligned == own.aligned && value.axis == own.axis);
        }
        if (moves_rows_)
            purpose_ = fmt::format("a statement of {} {}", name_of(values[0].type()), values[0].shape());
    }

    void run(const std::source_location& where) {
        ghost_statement ghosts(over_, graph_, values_, targets_, moves_rows_);
        const bool on_ghosts = moves_rows_ ? ghosts.obtain_ghosts(purpose_) : ghosts.keeps_ghosts();
        if (on_ghosts) {
            run_on_ghosts(ghosts, where);
            ghosts.note_run(true);
        } else {
            ghosts.note_run(false); // first, since the interior is written even if the exchange fails
            run_on_own_rows(where);
        }
    }

private:
    void run_on_ghosts(const ghost_statement& ghosts, const std::source_location& where) const {
        phase all;
        for (std::size_t i = 0; i < values_.size(); ++i)
            for (const box& place : ghosts.places_of(i))
                all.add(values_[i], place, targets_[i]);
        all.run(localizer(graph_, all.pieces(), true).build(), where);
    }

    void run_on_own_rows(const std::source_location& where) {
        for (std::size_t i = 0; i < values_.size(); ++i)
            divide(values_[i], targets_[i], held_[i]);
        localizer edges(graph_, edges_.pieces());
        if (!moves_rows_)
            return edges_.run(edges.build(), where);
        const std::vector<term> interior = localizer(graph_, interior_.pieces()).build();
        exchange halos(over_, graph_, interior_.written());
        edges.order_from(halos);
        halos.run(purpose_, [&] { interior_.run(interior, where); });
        edges_.run(edges.build(&halos), where);
    }

    // A target that is not split is written last, since the edges may read it.
    void divide(const term& value, const region& target, const placement& held) {
        const placement& lies = graph_.of(value);
        const box own = held.local_box(target.shape);
        if (!moves_rows_ || !held.reads_split)
            return edges_.add(value, own, target);
        if (lies.is_all_local(target.shape))
            return interior_.add(value, own, target);
        const interval inner =
            held.axis && held.axis == lies.axis ? intersection(held.local, lies.local) : interval{};
        if (inner.empty())
            return edges_.add(value, own, target);
        interior_.add(value, with_rows(own, *held.axis, inner), target);
        for (const interval edge :
             {interval{held.local.first, inner.first}, interval{inner.end, held.local.end}})
            edges_.add(value, with_rows(own, *held.axis, edge), target);
    }

    channel& over_;
    const survey& graph_;
    std::span<const term> values_;
    std::span<const region> targets_;
    small_vector<placement> held_;
    bool moves_rows_ = false;
    std::string purpose_;
    phase interior_;
    phase edges_; ///< everything, if no rows move
};

} // namespace

void run_statement(const std::shared_ptr<channel>& over, std::span<assignment> statement,
                   const std::source_location& where) {
    const device_scope on(over->own_device());
    std::vector<term> values;
    for (const assignment& output : statement)
        if (element_count(output.value.shape()) != 0)
            values.push_back(output.value);
    const survey graph = compute_reductions(over, values);

    std::vector<region> targets;
    for (const assignment& output : statement)
        if (element_count(output.value.shape()) != 0)
            targets.push_back(destination_of(over, output, graph, graph.of(values[targets.size()])));
    split_statement(*over, graph, values, targets).run(where);
    over->count_statement();

    auto written = targets.begin();
    for (const assignment& output : statement) {
        const dims& shape = output.value.shape();
        const region result =
            element_count(shape) != 0 ? *written++ : unallocated(output.target->type, shape);
        if (output.target->memory != nullptr)
            output.target->memory->version.fetch_add(1, std::memory_order_relaxed);
        if (takes_new_shape(output))
            *output.target = result;
    }
}

term whole_value(const std::shared_ptr<channel>& over, const term& value, bool wanted) {
    const device_scope on(over->own_device());
    std::vector values{value};
    const placement lies = compute_reductions(over, values).of(values[0]);
    // The ranks share the work, and send only its result.
    if (lies.axis && values[0].get()->as<prim::load>() == nullptr)
        values[0] = evaluate(values[0]);
    const piece all{values[0], all_of(wanted ? value.shape() : dims(0))};
    return localize(*over, {&all, 1}, lies.reads_split,
                    fmt::format("a gather of {} {}", name_of(value.type()), value.shape()))[0];
}

} // namespace fusel::detail::mpi
