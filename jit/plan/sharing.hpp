// A value must have the same bits wherever it is used. Elementwise arithmetic does by itself, but how a long
// sum rounds depends on the schedule of its kernel. So one that two kernels need is stored by the first.
// So is the result of a repeat, which may take any time.
#pragma once

#include "plan/lower.hpp"

#include <unordered_map>
#include <unordered_set>

namespace fusel::detail {

class shared_sums {
public:
    /// `roots` are the values of the whole statement.
    shared_sums(std::span<const node* const> roots, const substitutions& known);

    /// Whatever computes `n` puts it in a temporary, for all its readers. It does the work of the
    /// `originals`.
    void note_stored(const node& n, std::span<const node* const> originals = {});

    /// `obstacles`, with the other states that the statement reads from the same loops.
    [[nodiscard]] std::vector<obstacle> with_siblings(std::vector<obstacle> obstacles) const;

    /// Those of the kernel's loops that round or repeat, and that would run again elsewhere.
    [[nodiscard]] std::vector<obstacle> needed_elsewhere(std::span<const write> writes, const kernel& k,
                                                         const device_profile& profile) const;

private:
    /// The other states of its loop that the statement reads, and that have yet to be stored.
    [[nodiscard]] std::vector<const node*> siblings_of(const node& state) const;

    const substitutions& known_;
    std::unordered_map<const node*, std::vector<const node*>> readers_; ///< null for an output
    std::unordered_map<const node*, std::vector<const node*>> stored_;  ///< with their originals
    std::vector<term> kept_;                                            ///< so that no address is reused
};

} // namespace fusel::detail
