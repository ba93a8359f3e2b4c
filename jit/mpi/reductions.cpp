// Each rank reduces its own rows. Then all get all the partial results, and reduce those in the order of the
// ranks: MPI's own reductions promise no order, and know neither Fusel's ops nor a user's.
#include "mpi/reductions.hpp"

#include "ir/shapes.hpp"
#include "mpi/localizer.hpp"

#include <deque>

namespace fusel::detail::mpi {
namespace {

/// Values to be stored by one statement, so that they share their passes over memory.
class batch {
public:
    explicit batch(const channel& on) : on_(on) {}

    /// Where `value` will be.
    region add(const term& value) {
        statement_.push_back(
            {&targets_.emplace_back(allocate(on_, value.type(), value.shape())), value, false});
        return targets_.back();
    }
    void run() { assign(statement_); }

private:
    const channel& on_;
    std::deque<region> targets_;
    std::vector<assignment> statement_;
};

class split_reduction {
public:
    split_reduction(const channel& over, const survey& graph, const node& n)
        : node_(n), how_(*n.as<prim::accumulate>()), inputs_(n.inputs.begin(), n.inputs.end()) {
        const placement lies =
            undo_ravel(graph) ? survey(over, inputs_).of(inputs_, shape()) : graph.of(inputs_, shape());
        axis_ = *lies.axis;
        // Where it can, a rank takes the rows that it has.
        moves_rows_ = !lies.aligned || lies.aligned->step < 0;
        for (int rank = 0; rank < over.size(); ++rank) {
            const interval rows =
                moves_rows_ ? even_rows(shape()[axis_], rank, over.size())
                            : preimage({0, lies.aligned->start, lies.aligned->step},
                                       even_rows(lies.aligned->rows, rank, over.size()), shape()[axis_]);
            partial_heights_.push_back(rows.empty() ? 0 : 1);
            if (rank == over.rank())
                own_ = with_rows(all_of(shape()), axis_, rows);
        }
    }

    [[nodiscard]] bool moves_rows() const { return moves_rows_; }

    void list_inputs(std::vector<piece>& pieces) const {
        for (std::size_t i = 0; i < inputs_.size(); ++i)
            pieces.push_back({inputs_[i], i < how_.elements ? own_ : box()});
    }

    /// Takes what `list_inputs` asked for from the front of `local`, and lists the partial results.
    void reduce_own_rows(const std::shared_ptr<channel>& over, std::span<const term>& local, batch& work,
                         std::vector<region>& partials) {
        inputs_.assign(local.begin(), local.begin() + std::ssize(inputs_));
        local = local.subspan(inputs_.size());
        dims kept = extents_of(own_);
        for (std::size_t axis = 0; axis < kept.size(); ++axis)
            if (how_.covers(axis))
                kept[axis] = std::min<std::int64_t>(kept[axis], 1);
        std::vector<term> states;
        if (volume_of(own_) != 0)
            states = make_accumulation(how_, {std::span(inputs_).first(how_.elements),
                                              traced(0),
                                              traced(unravelled_ ? 2 : 1),
                                              traced(2),
                                              {}});
        for (std::size_t state = 0; state < how_.states; ++state) {
            const dtype type = how_.traced() ? traced(0)[state].type() : node_.type;
            const region block = states.empty() ? region{nullptr, type, kept} : work.add(states[state]);
            partials.push_back(join_blocks(over, block, axis_, partial_heights_));
        }
    }

    /// Takes the partial results of all ranks from the front of `gathered`.
    [[nodiscard]] term result(std::span<const term>& gathered) const {
        const std::span<const term> partials = gathered.first(how_.states);
        gathered = gathered.subspan(how_.states);
        if (partials[0].shape()[axis_] == 1)
            return reshape(partials[how_.component], node_.shape);
        prim::accumulate across = how_;
        across.axes = static_cast<std::uint8_t>(1U << axis_);
        return reshape(
            make_accumulation(across, {partials, traced(0), traced(2), traced(2), {}})[how_.component],
            node_.shape);
    }

private:
    [[nodiscard]] const dims& shape() const { return inputs_[0].shape(); }

    /// The start values (0), the step (1) or the merge (2) of a traced op.
    [[nodiscard]] std::span<const term> traced(std::size_t which) const {
        const std::size_t count = how_.traced() ? how_.states : 0;
        return std::span(inputs_).subspan(how_.elements + which * count, count);
    }

    /// `argmin` and its kin flatten their operand, whose rows would then lie across the ranks' own.
    bool undo_ravel(const survey& graph) {
        const term flat = inputs_[0];
        unravelled_ = how_.order == ordering::commutative && flat.shape().size() == 1 &&
                      flat.get()->as<prim::reshape>() != nullptr && graph.of(flat.get()->inputs[0]).axis;
        if (!unravelled_)
            return false;
        inputs_[0] = flat.get()->inputs[0];
        for (std::size_t i = 1; i < how_.elements; ++i)
            inputs_[i] = reshape(inputs_[i], shape());
        how_.axes = checked_axes(std::nullopt, shape().size(), "reduce");
        return true;
    }

    const node& node_;
    prim::accumulate how_;
    std::vector<term> inputs_;
    /// Then the elements come in another order than the step may count on, so the merge stands in for it.
    bool unravelled_ = false;
    std::size_t axis_ = 0;
    bool moves_rows_ = false;
    box own_;
    words partial_heights_;
};

/// The results of the ready reductions, by node.
std::unordered_map<const node*, term> reduce_ready(const std::shared_ptr<channel>& over,
                                                   const survey& graph) {
    const std::string purpose =
        fmt::format("a reduction of shape {}", graph.ready_reductions()[0]->input(0).shape);
    std::vector<split_reduction> reductions;
    std::vector<piece> inputs;
    for (const node* n : graph.ready_reductions())
        reductions.emplace_back(*over, graph, *n).list_inputs(inputs);
    const std::vector<term> local =
        localize(*over, inputs, std::ranges::any_of(reductions, &split_reduction::moves_rows), purpose);

    batch own_rows(*over);
    std::vector<region> partials;
    std::span<const term> rest = local;
    for (split_reduction& each : reductions)
        each.reduce_own_rows(over, rest, own_rows, partials);
    own_rows.run();

    std::vector<piece> wanted;
    wanted.reserve(partials.size());
    for (const region& each : partials)
        wanted.push_back({each, all_of(each.shape)});
    const std::vector<term> gathered =
        localize(*over, wanted, true, fmt::format("{}, formula {:x}", purpose, graph.fingerprint()));

    // The results are stored: fused into kernels that differ from rank to rank, their rounding might too.
    batch across_ranks(*over);
    std::vector<region> stored;
    stored.reserve(reductions.size());
    rest = gathered;
    for (const split_reduction& each : reductions)
        stored.push_back(across_ranks.add(each.result(rest)));
    across_ranks.run();
    std::unordered_map<const node*, term> results;
    for (std::size_t i = 0; i < stored.size(); ++i)
        results.emplace(graph.ready_reductions()[i], stored[i]);
    return results;
}

} // namespace

survey compute_reductions(const std::shared_ptr<channel>& over, std::vector<term>& values) {
    while (true) {
        survey graph(*over, values);
        if (graph.ready_reductions().empty())
            return graph;
        std::unordered_map<const node*, term> replaced = reduce_ready(over, graph);
        const auto current = [&](const term& t) {
            const auto found = replaced.find(t.get());
            return found != replaced.end() ? found->second : t;
        };
        for (const survey::entry& each : graph.entries()) {
            if (!each.awaits_reduction || replaced.contains(each.n))
                continue;
            term_list inputs;
            std::ranges::transform(each.n->inputs, std::back_inserter(inputs), current);
            replaced.emplace(each.n, rebuilt(*each.n, each.n->shape, std::move(inputs)));
        }
        std::ranges::transform(values, values.begin(), current);
    }
}

} // namespace fusel::detail::mpi
