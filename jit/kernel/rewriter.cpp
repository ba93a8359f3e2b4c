#include "kernel/rewriter.hpp"

#include "ir/shapes.hpp"
#include "kernel/indices.hpp"

#include <algorithm>

namespace fusel::detail {

bool rewriter::assume_within(const affine& at, std::int64_t limit) {
    if (assumed_ == nullptr || at.terms.empty() || !at.is_of_variables())
        return false;
    const affine terms{0, at.terms};
    const footprint range = k_.footprint_of(terms);
    const auto known = std::ranges::find(*assumed_, terms, &index_bounds::terms);
    index_bounds both =
        known != assumed_->end() ? *known : index_bounds{terms, range.lowest(), range.highest()};
    both.lowest = std::max(both.lowest, -at.offset);
    both.highest = std::min(both.highest, limit - 1 - at.offset);
    if (2 * (both.highest - both.lowest) < range.highest() - range.lowest())
        return false;
    (known != assumed_->end() ? *known : assumed_->emplace_back()) = both;
    return true;
}

affine rewriter::atom(value_id id) {
    const value& v = k_.values[id];
    if (v.code == opcode::quotient)
        return divided(k_, (*this)(v.at), v.immediate, v.limit);
    if (v.code == opcode::position)
        return as_index(k_, (*this)(v.operands[0]), v.limit);
    if (v.code != opcode::border)
        return affine::of(id);
    const affine at = (*this)(v.at);
    affine unwrapped = at;
    if (v.mode() == border_mode::wrap) { // the period that most points are in
        const footprint range = k_.footprint_of(at);
        unwrapped.offset -= floor_div((range.lowest() + range.highest()) / 2, v.limit) * v.limit;
    }
    return assume_within(unwrapped, v.limit) ? unwrapped : bordered(k_, at, v.limit, v.mode());
}

affine rewriter::operator()(const affine& at) {
    affine result{at.offset};
    for (const auto& [id, coefficient] : at.terms) {
        auto known = atoms_.find(id);
        if (known == atoms_.end())
            known = atoms_.emplace(id, atom(id)).first;
        result.add(known->second, coefficient);
    }
    return result;
}

value_id rewriter::operator()(value_id id) {
    if (const auto known = values_.find(id); known != values_.end())
        return known->second;
    value copy = k_.values[id];
    if (copy.code == opcode::state || copy.depends == 0)
        return id;
    if (copy.code == opcode::placeholder)
        return arguments_[copy.immediate];
    for (value_id& operand : copy.operands)
        operand = (*this)(operand);
    copy.at = (*this)(copy.at);
    if (copy.code == opcode::inside)
        return values_[id] = inside(k_, assume_within(copy.at, copy.limit) ? affine{} : copy.at, copy.limit);
    if (copy.code == opcode::elementwise)
        return values_[id] = compute(k_, static_cast<op>(copy.immediate), copy.type, copy.operands);
    return values_[id] = k_.intern(std::move(copy));
}

store rewriter::operator()(const store& s) {
    store copy = s;
    copy.at = (*this)(s.at);
    copy.value = (*this)(s.value);
    if (s.only_if)
        copy.only_if = (*this)(*s.only_if);
    return copy;
}

void unroll(kernel& k, variable v, int factor, int lead) {
    const std::int64_t extent = k.extent(v);
    k.values[v].limit = ceil_div(extent + lead, factor);
    const affine first =
        bordered(k, affine{-lead}.add(affine::of(v), factor), extent - factor + 1, border_mode::edge);
    const std::vector<store> stores = std::exchange(k.stores, {});
    for (int step = 0; step < factor; ++step) {
        rewriter moved(k, v, affine(first).add({step}));
        for (const store& s : stores)
            k.stores.push_back(moved(s));
    }
}

} // namespace fusel::detail
