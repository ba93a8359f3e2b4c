#include "plan/sharing.hpp"

#include "ir/repeat.hpp"
#include "plan/cuts.hpp"
#include "plan/storing.hpp"

#include <algorithm>

namespace fusel::detail {

shared_sums::shared_sums(std::span<const node* const> roots, const substitutions& known) : known_(known) {
    for (const node* root : roots)
        readers_[root].push_back(nullptr);
    for (const node* n : cone_of(roots, known))
        for (const term& input : n->inputs)
            readers_[input.get()].push_back(n);
}

void shared_sums::note_stored(const node& n, std::span<const node* const> originals) {
    kept_.push_back(share(n));
    std::ranges::copy(originals, std::back_inserter(stored_[&n]));
}

std::vector<const node*> shared_sums::siblings_of(const node& state) const {
    const auto* how = state.as<prim::accumulate>();
    const bool has_some = state.as<prim::repeat>() != nullptr || (how != nullptr && how->states > 1);
    if (!has_some || !readers_.contains(&state) || &known_.resolve(state) != &state)
        return {};
    const auto is_alike = [&](const node& other) {
        const auto* theirs = other.as<prim::accumulate>();
        return how == nullptr
                   ? same_loop(other, state)
                   : theirs != nullptr && theirs->component != how->component && theirs->is == how->is &&
                         theirs->axes == how->axes && theirs->chunk == how->chunk &&
                         std::ranges::equal(other.inputs, state.inputs, {}, &term::get, &term::get);
    };
    std::vector<const node*> found;
    for (const node* other : readers_.at(&state.input(0)))
        if (other != nullptr && other != &state && is_alike(*other) && &known_.resolve(*other) == other &&
            !stored_.contains(other))
            found.push_back(other);
    return found;
}

std::vector<obstacle> shared_sums::with_siblings(std::vector<obstacle> obstacles) const {
    for (const auto& [what, why] : std::vector(obstacles))
        for (const node* other : siblings_of(*what))
            obstacles.push_back({other, why});
    return obstacles;
}

std::vector<obstacle> shared_sums::needed_elsewhere(std::span<const write> writes, const kernel& k,
                                                    const device_profile& profile) const {
    // One that is too large to store runs in a single thread wherever it is needed, always in the same order.
    const auto rounds = [&](const loop& l) {
        return !l.variables.empty() && !l.source->symbolic &&
               (l.is_repeat() || depends_on_grouping(*l.source)) && !stored_.contains(l.source) &&
               may_store(*l.source, profile);
    };
    if (std::ranges::none_of(k.loops, rounds))
        return {};

    std::vector<const node*> roots;
    std::unordered_set<const node*> here; // computed by this kernel, and by no other
    std::unordered_map<const node*, std::size_t> times_written;
    for (const write& w : writes) {
        const node& root = *w.value.get();
        ++times_written[&root];
        if (w.updates_only) {
            here.insert(&root);
            roots.insert(roots.end(), {&root.input(1), &root.input(2)});
        } else {
            roots.push_back(&root);
        }
    }
    const std::vector<const node*> cone = cone_of(roots, known_);
    std::unordered_map<const node*, std::vector<const node*>>
        written_as; // the statement's own nodes, for each
    for (const node* n : cone)
        for (const term& input : n->inputs)
            written_as[&known_.resolve(*input.get())].push_back(input.get());
    for (const node* root : roots)
        written_as[&known_.resolve(*root)].push_back(root);

    const auto is_read_only_here = [&](const node* original) {
        const auto found = readers_.find(original);
        return found == readers_.end() ||
               static_cast<std::size_t>(std::ranges::count_if(found->second, [&](const node* reader) {
                   return !here.contains(reader);
               })) <= times_written[original];
    };
    for (auto n = cone.rbegin(); n != cone.rend(); ++n) {
        const std::vector<const node*>& originals = written_as[*n];
        if (const auto stored = stored_.find(*n); stored != stored_.end())
            here.insert(stored->second.begin(), stored->second.end());
        else if (!std::ranges::all_of(originals, is_read_only_here))
            continue;
        here.insert(*n);
        here.insert(originals.begin(), originals.end());
    }

    std::vector<obstacle> found;
    for (const loop& l : k.loops) {
        const auto is_pass = [&](const loop& each) { return std::ranges::count(k.passes, each.self) != 0; };
        const auto runs_otherwise = [&](const loop& other) {
            return other.source == l.source && is_pass(other) != is_pass(l);
        };
        const auto is_elsewhere = [&](const node* state) { return !here.contains(state); };
        std::vector<const node*> states = l.states;
        for (const node* other : l.is_repeat() ? siblings_of(*l.source) : std::vector<const node*>{})
            if (other->shape == l.source->shape)
                states.push_back(other);
        if (rounds(l) &&
            (std::ranges::any_of(states, is_elsewhere) || std::ranges::any_of(k.loops, runs_otherwise)))
            for (const node* state : l.states)
                found.push_back({state, l.is_repeat()
                                            ? "two kernels read it, and each would run its loop"
                                            : "two kernels read it, and each would round it in its own way"});
    }
    return found;
}

} // namespace fusel::detail
