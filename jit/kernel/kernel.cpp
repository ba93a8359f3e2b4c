#include "kernel/kernel.hpp"

#include <boost/container_hash/hash.hpp>

#include <algorithm>

namespace fusel::detail {

variable_set set_of(const variable_list& variables) {
    variable_set set = 0;
    for (const variable v : variables)
        set |= bit(v);
    return set;
}

affine& affine::add(const affine& other, std::int64_t factor) {
    offset += factor * other.offset;
    for (const auto& [atom, coefficient] : other.terms) {
        auto place = std::ranges::lower_bound(terms, atom, {}, &summand::atom);
        if (place == terms.end() || place->atom != atom)
            place = terms.insert(place, {atom, 0});
        place->coefficient += factor * coefficient;
        if (place->coefficient == 0)
            terms.erase(place);
    }
    return *this;
}

std::int64_t affine::coefficient(value_id atom) const {
    const auto found = std::ranges::find(terms, atom, &summand::atom);
    return found == terms.end() ? 0 : found->coefficient;
}

kernel::kernel() {
    for (variable v = 0; v < max_variables; ++v)
        values.push_back({.code = opcode::variable, .limit = 1, .depends = bit(v)});
}

variable kernel::add_variable(std::int64_t limit, std::int64_t usual_extent) {
    if (variable_count == max_variables)
        return no_variable;
    values[variable_count].limit = limit;
    usual_[variable_count] = usual_extent;
    return variable_count++;
}

value_id kernel::intern(value v) {
    // A loop binds variables, so it says itself what it and its states depend on.
    if (v.code != opcode::loop && v.code != opcode::carried) {
        v.depends = v.code == opcode::placeholder ? on_placeholders : depends(v.at);
        for (const value_id operand : v.operands)
            v.depends |= values[operand].depends;
    }
    std::size_t hash = boost::hash_range(v.operands.begin(), v.operands.end());
    for (const std::int64_t field : {static_cast<std::int64_t>(v.code), v.immediate, v.at.offset})
        boost::hash_combine(hash, field);
    for (const auto& [atom, coefficient] : v.at.terms)
        boost::hash_combine(hash, atom);
    for (auto [same, end] = by_hash_.equal_range(hash); same != end; ++same)
        if (values[same->second] == v)
            return same->second;
    values.push_back(std::move(v));
    return by_hash_.emplace(hash, static_cast<value_id>(values.size() - 1))->second;
}

double kernel::points(variable_set variables) const {
    double product = 1;
    for (variable v = 0; v < variable_count; ++v)
        if ((variables & bit(v)) != 0)
            product *= static_cast<double>(extent(v));
    return product;
}

variable_set kernel::depends(const affine& at) const {
    variable_set set = 0;
    for (const auto& [atom, coefficient] : at.terms)
        set |= values[atom].depends;
    return set;
}

footprint kernel::footprint_of(const affine& at) const {
    footprint result{at.offset, {}};
    for (const auto& [atom, coefficient] : at.terms)
        result.axes.push_back({coefficient, values[atom].limit});
    return result;
}

std::vector<value_list> kernel::rounds() const {
    std::vector<std::size_t> rounds_needed(values.size());
    for (const value_id pass : passes)
        rounds_needed[pass] = 1;
    for (const value_id id : cone(roots())) {
        std::size_t before = 0;
        for (const value_id input : inputs(id))
            before = std::max(before, rounds_needed[input]);
        rounds_needed[id] += before;
    }
    std::vector<value_list> result;
    for (const value_id pass : passes) {
        result.resize(std::max(result.size(), rounds_needed[pass]));
        result[rounds_needed[pass] - 1].push_back(pass);
    }
    return result;
}

std::int64_t kernel::chain_words(const loop& scan) const {
    return 1 + 2 * static_cast<std::int64_t>(points(set_of(outer))) * scan.how.states;
}

bool kernel::is_ordered() const {
    return std::ranges::any_of(passes,
                               [&](value_id id) { return loop_at(id).how.order == ordering::associative; });
}

const loop* kernel::bounded_pass() const {
    return !passes.empty() && loop_at(passes[0]).count ? &loop_at(passes[0]) : nullptr;
}

const loop* kernel::chained_scan() const {
    return !scans.empty() && loop_at(scans[0]).how.chained ? &loop_at(scans[0]) : nullptr;
}

bool kernel::comes_from_data(value_id id) const {
    return std::ranges::any_of(cone({id}), [this](value_id below) {
        const opcode code = values[below].code;
        return code == opcode::load || code == opcode::placeholder || code == opcode::carried;
    });
}

value_list kernel::inputs(value_id id) const {
    value_list all = values[id].operands;
    for (const auto& [atom, coefficient] : values[id].at.terms)
        all.push_back(atom);
    return all;
}

value_list factors_of(const value& v) {
    const bool is_product = is_floating(v.type) && (v.is(op::multiply) || v.is(op::square));
    return is_product ? value_list{v.operands.front(), v.operands.back()} : value_list{};
}

value_list kernel::roots() const {
    return roots_of(stores);
}

value_list roots_of(std::span<const store> stores) {
    value_list all;
    for (const store& s : stores) {
        all.push_back(s.value);
        if (s.only_if)
            all.push_back(*s.only_if);
        for (const auto& [atom, coefficient] : s.at.terms)
            all.push_back(atom);
    }
    return all;
}

std::vector<value_id> kernel::cone(const value_list& from) const {
    std::vector<bool> needed(values.size());
    for (const value_id id : from)
        needed[id] = true;
    std::vector<value_id> found;
    for (auto id = static_cast<value_id>(values.size()); id-- > 0;) {
        if (!needed[id])
            continue;
        found.push_back(id);
        for (const value_id input : inputs(id))
            needed[input] = true;
    }
    std::ranges::reverse(found);
    return found;
}

void kernel::descend(value_list from, const std::function<bool(value_id)>& visit) const {
    std::vector<bool> seen(values.size());
    while (!from.empty()) {
        const value_id id = from.back();
        from.pop_back();
        if (!seen[id] && visit(id))
            std::ranges::copy(values[id].operands, std::back_inserter(from));
        seen[id] = true;
    }
}

namespace {

template <class Visitor>
void for_each_address(kernel& k, Visitor visit) {
    for (const value_id id : k.cone(k.roots()))
        visit(k.values[id].at);
    for (store& s : k.stores)
        visit(s.at);
}

std::vector<variable_list*> variable_lists(kernel& k) {
    std::vector<variable_list*> lists{&k.outer, &k.inner};
    for (loop& l : k.loops)
        lists.push_back(&l.variables);
    return lists;
}

bool can_merge(kernel& k, variable slow, variable fast) {
    bool can = slow != k.part && fast != k.part;
    for (const variable_list* list : variable_lists(k)) {
        const auto place = std::ranges::find(*list, slow);
        can &= place == list->end() ? std::ranges::count(*list, fast) == 0
                                    : place + 1 != list->end() && place[1] == fast;
    }
    for (const loop& l : k.loops) {
        const variable_set depends = k.values[l.self].depends;
        can &= ((depends & bit(slow)) == 0) == ((depends & bit(fast)) == 0);
    }
    for_each_address(
        k, [&](const affine& at) { can &= at.coefficient(slow) == at.coefficient(fast) * k.extent(fast); });
    return can;
}

void merge(kernel& k, variable slow, variable fast) {
    for_each_address(k, [&](affine& at) { at.add(affine::of(slow), -at.coefficient(slow)); });
    k.values[fast].limit *= std::exchange(k.values[slow].limit, 1);
    for (value& v : k.values)
        v.depends &= ~bit(slow);
    for (variable_list* list : variable_lists(k))
        list->erase(std::remove(list->begin(), list->end(), slow), list->end());
}

} // namespace

void merge_variables(kernel& k) {
    for (const variable_list* list : variable_lists(k))
        for (std::size_t i = list->size(); i-- > 1;)
            if (can_merge(k, (*list)[i - 1], (*list)[i]))
                merge(k, (*list)[i - 1], (*list)[i]);
}

} // namespace fusel::detail
