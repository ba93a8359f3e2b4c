#include "plan/cuts.hpp"

#include "ir/conditions.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace fusel::detail {
namespace {

/// Drivers take more than linear time over a longer kernel, and a GPU runs out of registers.
constexpr std::int64_t most_operations = 400;

struct cost {
    std::int64_t operations = 0;
    std::int64_t nodes = 0; ///< views count here only; they bound the depth of the lowering
    std::int64_t argument_bytes = 0;

    cost& operator+=(const cost& other) {
        operations += other.operations;
        nodes += other.nodes;
        argument_bytes += other.argument_bytes;
        return *this;
    }

    /// The largest fraction of any budget that this uses.
    [[nodiscard]] double load(const device_profile& profile) const {
        const auto ratio = [](std::int64_t a, std::int64_t b) {
            return static_cast<double>(a) / static_cast<double>(b);
        };
        return std::max({ratio(operations, most_operations), ratio(nodes, 3 * most_operations),
                         ratio(argument_bytes, std::min(profile.argument_bytes, 4096) * 7 / 8)});
    }
};

bool is_index_map(const node& n) {
    return n.as<prim::remap>() != nullptr || n.as<prim::reshape>() != nullptr;
}

cost own_cost(const node& n) {
    if (n.as<prim::load>() != nullptr || n.as<prim::argument>() != nullptr)
        return {0, 1, 8};
    return {n.inputs.empty() || is_index_map(n) ? 0 : 1, 1, 0};
}

cost exact_cost(const node& root, const substitutions& known) {
    cost total;
    std::unordered_set<std::int64_t> buffers;
    const node* const roots[] = {&root};
    for (const node* n : cone_of(roots, known)) {
        total += own_cost(*n);
        if (const auto* load = n->as<prim::load>(); load != nullptr && !buffers.insert(load->buffer).second)
            total.argument_bytes -= 8; // views of one array share a pointer
    }
    return total;
}

bool can_store(const node& n) {
    return !n.inputs.empty() && !n.symbolic && n.as<prim::claim>() == nullptr;
}

/// One under `root` that is large enough to make a difference, if there is any.
const node* heaviest_whole_operand(const node& root, const substitutions& known,
                                   const device_profile& profile) {
    const node* const roots[] = {&root};
    const node* heaviest = nullptr;
    double most = 0.05;
    for (const node* n : cone_of(roots, known))
        if (is_whole_operand(*n) && can_store(known.resolve(n->input(0))))
            if (const double load = exact_cost(*n, known).load(profile); load > most) {
                most = load;
                heaviest = &known.resolve(n->input(0));
            }
    return heaviest;
}

} // namespace

std::vector<const node*> cone_of(std::span<const node* const> roots, const substitutions& known) {
    std::vector<const node*> found;
    std::unordered_set<const node*> seen;
    std::vector<std::pair<const node*, std::size_t>> path;
    const auto enter = [&](const node& n) {
        if (const node& resolved = known.resolve(n); seen.insert(&resolved).second)
            path.emplace_back(&resolved, 0);
    };
    for (const node* root : roots)
        for (enter(*root); !path.empty();) {
            const auto [n, next] = path.back();
            if (next < n->inputs.size()) {
                ++path.back().second;
                enter(n->input(next));
            } else {
                found.push_back(n);
                path.pop_back();
            }
        }
    return found;
}

// Summing the inputs' costs counts shared nodes twice, so it is only an upper bound. A cone is measured only
// when that bound passes the budget, and is then never much larger than the budget.
void cut_to_budget(std::span<const node* const> roots, const substitutions& known,
                   const device_profile& profile, const std::function<void(const node&)>& store) {
    std::unordered_map<const node*, cost> bounds;
    const auto bound_of = [&](const node& n) {
        const node& resolved = known.resolve(n);
        const auto found = bounds.find(&resolved);
        return found == bounds.end() ? own_cost(resolved) : found->second;
    };
    for (const node* n : cone_of(roots, known)) {
        cost total = own_cost(*n);
        for (const term& input : n->inputs)
            total += bound_of(*input.get());
        if (total.load(profile) > 1)
            total = exact_cost(*n, known);
        while (total.load(profile) > 1) {
            const node* heaviest = heaviest_whole_operand(*n, known, profile);
            for (const term& input : heaviest == nullptr ? n->inputs : term_list{})
                if (const node& candidate = known.resolve(*input.get());
                    can_store(candidate) && (heaviest == nullptr || bound_of(candidate).load(profile) >
                                                                        bound_of(*heaviest).load(profile)))
                    heaviest = &candidate;
            if (heaviest == nullptr)
                break;
            // A broadcast is larger than what it repeats.
            while (is_index_map(*heaviest) && known.resolve(heaviest->input(0)).inputs.size() > 0 &&
                   !is_index_map(known.resolve(heaviest->input(0))))
                heaviest = &known.resolve(heaviest->input(0));
            store(*heaviest);
            total = exact_cost(*n, known);
        }
        bounds[n] = total;
    }
}

bool has_room_for_arguments(const kernel& k, const device_profile& profile) {
    constexpr std::int64_t for_the_grid = 24;
    std::set<std::pair<opcode, std::int64_t>> named;
    std::set<std::pair<variable_set, std::int64_t>> strides;
    std::int64_t others = for_the_grid + std::ssize(k.stores);
    const auto add_address = [&](const affine& at) {
        others += at.offset != 0 ? 1 : 0;
        for (const auto& [atom, coefficient] : at.terms)
            strides.emplace(k.values[atom].depends, coefficient);
    };
    for (const value_id id : k.cone(k.roots())) {
        const value& v = k.values[id];
        if (v.code == opcode::load || v.code == opcode::argument || v.code == opcode::extent)
            named.emplace(v.code, v.immediate);
        others += v.code == opcode::border || v.code == opcode::inside || v.code == opcode::quotient ? 2 : 0;
        add_address(v.at);
    }
    for (const store& s : k.stores)
        add_address(s.at);
    return others + std::ssize(named) + std::ssize(strides) <= profile.most_arguments();
}

const node* halfway_node(const node& root, const substitutions& known) {
    const auto size_under = [&](const node& n) { return exact_cost(n, known).nodes; };
    const std::int64_t half = size_under(root) / 2;
    const node* best = nullptr;
    const node* best_view = nullptr; // serves only if there is nothing else, since it may be a broadcast
    for (const node* current = &known.resolve(root); best == nullptr || size_under(*current) > half;) {
        const auto heaviest = std::ranges::max_element(current->inputs, {},
                                                       [&](const term& t) { return size_under(*t.get()); });
        if (heaviest == current->inputs.end())
            break;
        current = &known.resolve(*heaviest->get());
        if (can_store(*current) && !is_index_map(*current))
            best = current;
        else if (can_store(*current) && (best_view == nullptr || size_under(*current) >= half))
            best_view = current;
    }
    return best != nullptr ? best : best_view;
}

} // namespace fusel::detail
