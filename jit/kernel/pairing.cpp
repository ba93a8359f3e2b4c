#include "kernel/pairing.hpp"

#include "ir/shapes.hpp"
#include "kernel/work.hpp"

#include <algorithm>
#include <map>

namespace fusel::detail {
namespace {

/// With more work than this on each pair, or more operands, memory is not what limits the speed.
constexpr int most_cost_of_pair = 8;
constexpr std::size_t most_paired_operands = 6;

value_list elements_of(const kernel& k, const value_list& loops) {
    value_list all;
    for (const value_id id : loops)
        std::ranges::copy(k.loop_at(id).elements, std::back_inserter(all));
    return all;
}

/// Fills in the operands of `p`. Returns whether a few cheap operations on them give the elements.
bool separate_operands(const kernel& k, const value_list& loops, pairing& p) {
    const variable_set inner = set_of(k.loop_at(loops[0]).variables);
    const variable_set both = bit(p.row) | bit(p.column);
    int cost = 0;
    bool separates = true;
    k.descend(elements_of(k, loops), [&](value_id id) {
        const value& v = k.values[id];
        if ((v.depends & both) == both) {
            separates &= v.code == opcode::elementwise;
            cost += operations_of(k, v);
            return separates;
        }
        if ((v.depends & (both | inner)) != 0)
            ((v.depends & bit(p.column)) != 0 ? p.right : p.left).push_back(id);
        return false;
    });
    const auto has_matrix = [&](const value_list& side, variable v) {
        return std::ranges::any_of(side, [&](value_id id) {
            return (k.values[id].depends & bit(v)) != 0 && (k.values[id].depends & inner) != 0;
        });
    };
    return separates && cost <= most_cost_of_pair && p.left.size() + p.right.size() <= most_paired_operands &&
           has_matrix(p.left, p.row) && has_matrix(p.right, p.column);
}

/// The passes in the order in which the kernel adds them up, if it does nothing else with them.
std::optional<series> as_series(const kernel& k, value_list& passes) {
    const auto depth = static_cast<std::int64_t>(k.points(set_of(k.inner)));
    if (k.passes.size() < 2 || k.inner.size() != 1 || k.part != no_variable || depth > plain_terms ||
        depth % 16 != 0)
        return std::nullopt;
    std::vector<int> uses(k.values.size());
    const std::vector<value_id> all = k.cone(k.roots());
    for (const value_id id : all)
        for (const value_id input : k.inputs(id))
            ++uses[input];
    for (const value_id id : k.roots())
        ++uses[id];
    const auto takes_pass = [&](value_id id) {
        const value& v = k.values[id];
        const bool is_own =
            v.code == opcode::state && uses[id] == 1 && std::ranges::count(k.passes, v.operands[0]) != 0;
        const loop* l = is_own ? &k.loop_at(v.operands[0]) : nullptr;
        if (l != nullptr && l->is_floating_sum() && !l->how.traced() &&
            k.values[l->elements[0]].is(op::multiply))
            passes.insert(passes.begin(), l->self);
        return !passes.empty() && l != nullptr && passes[0] == l->self;
    };
    for (auto total = all.rbegin(); total != all.rend(); ++total) {
        passes.clear();
        value_id rest = *total;
        while (k.values[rest].is(op::add) && (rest == *total || uses[rest] == 1) &&
               takes_pass(k.values[rest].operands[1]))
            rest = k.values[rest].operands[0];
        const bool starts_with_scalar = k.values[rest].depends == 0;
        if ((starts_with_scalar || takes_pass(rest)) && passes.size() == k.passes.size())
            return series{starts_with_scalar ? std::optional(rest) : std::nullopt, {}, {}, *total};
    }
    return std::nullopt;
}

/// Fills in the operands of `p`, for products that take turns if they can.
bool separate_passes(const kernel& k, pairing& p) {
    value_list passes;
    std::optional<series> in_turn = as_series(k, passes);
    for (std::size_t i = 0; in_turn && i < passes.size(); ++i) {
        pairing own{p.row, p.column};
        if (separate_operands(k, {passes[i]}, own) && own.left.size() == 1 && own.right.size() == 1 &&
            std::ranges::is_permutation(k.values[k.loop_at(passes[i]).elements[0]].operands,
                                        value_list{own.left[0], own.right[0]})) {
            in_turn->left.push_back(own.left[0]);
            in_turn->right.push_back(own.right[0]);
        } else {
            in_turn.reset();
        }
    }
    p.passes = in_turn ? value_list{passes[0]} : k.rounds()[0];
    p.in_turn = std::move(in_turn);
    return separate_operands(k, p.passes, p);
}

std::optional<pairing> find_pairing(const kernel& k, const value_list& loops,
                                    const variable_list& candidates) {
    if (k.points(set_of(k.loop_at(loops[0]).variables)) < least_depth)
        return std::nullopt;
    // Skinnier products would leave most of a tile empty, and run well as plain reductions.
    constexpr std::int64_t least_columns = 16;
    constexpr std::int64_t least_rows = 4;
    const auto filling = [&](variable v) { // of tiles, by long rows
        return std::min<std::int64_t>(k.extent(v), 128) * k.extent(v) / round_up(k.extent(v), 64);
    };
    std::optional<pairing> best;
    for (const variable column : candidates) {
        if (column == k.part || k.extent(column) < least_columns)
            continue;
        for (const variable row : candidates) {
            pairing p{row, column};
            const bool is_better = !best || (best->column == column ? filling(row) > filling(best->row)
                                                                    : std::min(k.extent(row), least_columns) >
                                                                          k.extent(best->row));
            if (row != column && row != k.part && k.extent(row) >= least_rows && is_better &&
                separate_passes(k, p))
                best = std::move(p);
        }
    }
    return best;
}

/// Compares values, one of which has its row and column exchanged.
class mirror {
public:
    mirror(const kernel& k, const pairing& paired) : k_(k), sides_(bit(paired.row) | bit(paired.column)) {}

    bool reflects(value_id a, value_id b) {
        if (((k_.values[a].depends | k_.values[b].depends) & sides_) == 0)
            return a == b;
        if (k_.values[a].code == opcode::variable || k_.values[b].code == opcode::variable)
            return a < max_variables && b < max_variables && (bit(a) | bit(b)) == sides_;
        const auto [entry, is_new] = known_.try_emplace({a, b});
        if (is_new)
            entry->second = reflects(k_.values[a], k_.values[b]);
        return entry->second;
    }

private:
    bool reflects(const value& a, const value& b) {
        const auto alike = [this](value_id x, value_id y) { return reflects(x, y); };
        const auto has_image = [&](const affine::summand& term) {
            return std::ranges::any_of(b.at.terms, [&](const affine::summand& other) {
                return term.coefficient == other.coefficient && reflects(term.atom, other.atom);
            });
        };
        const bool commutes = a.is(op::multiply) || a.is(op::add);
        return a.code == b.code && a.code != opcode::loop && a.type == b.type && a.immediate == b.immediate &&
               a.limit == b.limit && a.at.offset == b.at.offset && a.at.terms.size() == b.at.terms.size() &&
               std::ranges::all_of(a.at.terms, has_image) &&
               (std::ranges::equal(a.operands, b.operands, alike) ||
                (commutes && reflects(a.operands[0], b.operands[1]) &&
                 reflects(a.operands[1], b.operands[0])));
    }

    const kernel& k_;
    variable_set sides_;
    std::map<std::pair<value_id, value_id>, bool> known_;
};

} // namespace

bool is_symmetric(const kernel& k, const pairing& paired) {
    mirror compare(k, paired);
    return !paired.in_turn && k.extent(paired.row) == k.extent(paired.column) &&
           std::ranges::all_of(elements_of(k, k.rounds()[0]),
                               [&](value_id id) { return compare.reflects(id, id); });
}

std::optional<pairing> pairing_of_passes(const kernel& k, variable_list outer) {
    const auto is_exacting = [](const loop& l) { return l.how.reproducible || l.count; };
    if (k.stores_inside || outer.size() < 2 || k.stores[0].scatters || k.stores.back().in_pass ||
        k.rounds().size() != 1 || std::ranges::any_of(k.loops, is_exacting))
        return std::nullopt;
    std::ranges::stable_sort(outer, {}, [&](variable v) {
        const std::int64_t stride = std::abs(k.stores[0].at.coefficient(v));
        return stride == 0 || stride >= 16;
    });
    return find_pairing(k, k.rounds()[0], outer);
}

} // namespace fusel::detail
