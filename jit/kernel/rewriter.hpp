// Copies of a kernel's values at other points. They share whatever they have in common with one another.
#pragma once

#include "kernel/kernel.hpp"

#include <unordered_map>

namespace fusel::detail {

/// lowest <= terms <= highest, where the terms are of variables alone.
struct index_bounds {
    affine terms;
    std::int64_t lowest;
    std::int64_t highest;
};

/// Loops and their results are left as they are.
class rewriter {
public:
    /// Puts `by` in the place of `v`.
    rewriter(kernel& k, variable v, const affine& by) : k_(k), atoms_{{v, by}} {}
    /// Puts `arguments` in the places of the placeholders of an op.
    rewriter(kernel& k, value_list arguments) : k_(k), arguments_(std::move(arguments)) {}
    /// Leaves out the borders that most points lie within. The copies hold where all of `assumed` does.
    rewriter(kernel& k, std::vector<index_bounds>& assumed) : k_(k), assumed_(&assumed) {}

    value_id operator()(value_id id);
    affine operator()(const affine& at);
    store operator()(const store& s);

private:
    affine atom(value_id id);
    bool assume_within(const affine& at, std::int64_t limit);

    kernel& k_;
    value_list arguments_;
    std::vector<index_bounds>* assumed_ = nullptr;
    std::unordered_map<value_id, affine> atoms_;
    std::unordered_map<value_id, value_id> values_;
};

/// Makes each point of `v` do the work of a block of `factor` consecutive ones. The first block starts `lead`
/// early. A block that would pass an end is moved inward, and repeats some points. There must be no loops.
void unroll(kernel& k, variable v, int factor, int lead = 0);

} // namespace fusel::detail
