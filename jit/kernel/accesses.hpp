// How a kernel walks memory: what the choice of a schedule is based on.
#pragma once

#include "kernel/kernel.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace fusel::detail {

struct memory_access {
    std::int64_t buffer;
    const affine* at;
    affine flow; ///< `at` as it is away from all borders
    variable_set depends;
    variable_set irregular; ///< variables that move the address by other than a fixed stride
    int bytes;              ///< of one element
    double traffic;         ///< bytes over all the points that the address depends on
    bool is_store;

    [[nodiscard]] std::int64_t stride(variable v) const { return flow.coefficient(v); }
    /// Consecutive values of `v` touch consecutive elements.
    [[nodiscard]] bool runs_along(variable v) const { return (irregular & bit(v)) == 0 && stride(v) == 1; }
};

std::vector<memory_access> accesses_of(const kernel& k);

/// The accesses that carry a real share of the traffic.
std::vector<memory_access> heavy(std::span<const memory_access> accesses);

/// Roughly the bytes of cache lines touched if neighbouring lanes or threads take neighbouring values of `v`.
double cost_along(std::span<const memory_access> accesses, variable v);

/// Whether `at` is a multiple of `run` whenever `v` is.
bool is_aligned(const affine& at, variable v, int run);

/// Whether the kernel loads from a buffer that it stores to, at any of the addresses of `s`.
/// If `harmless_too` is false, loads of just the element that a point goes on to store do not count.
bool reads_target(const kernel& k, const store& s, bool harmless_too);

} // namespace fusel::detail
