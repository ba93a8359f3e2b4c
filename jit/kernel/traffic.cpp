#include "kernel/traffic.hpp"

#include "kernel/accesses.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace fusel::detail {
namespace {

/// The accesses to one buffer touch no more than their points, nor than the lattice that holds them all. The
/// first bound is exact for disjoint slices, and the second for the shifted slices of a stencil.
std::int64_t distinct_bytes(const kernel& k, const std::vector<memory_access>& accesses) {
    if (accesses.empty())
        return 0;
    double points = 0;
    std::int64_t lowest = INT64_MAX;
    std::int64_t highest = INT64_MIN;
    std::int64_t spacing = 0;
    for (const memory_access& access : accesses) {
        const footprint touched = k.footprint_of(*access.at);
        points += k.points(access.depends);
        lowest = std::min(lowest, touched.lowest());
        highest = std::max(highest, touched.highest());
        spacing = std::gcd(spacing, access.at->offset - accesses[0].at->offset);
        for (const footprint::axis& axis : touched.axes)
            spacing = std::gcd(spacing, axis.stride);
    }
    const std::int64_t lattice = spacing == 0 ? 1 : (highest - lowest) / spacing + 1;
    return accesses[0].bytes *
           (points < static_cast<double>(lattice) ? static_cast<std::int64_t>(points) : lattice);
}

/// Hash tables and the tables of chained scans are reached by atomics, which are neither loads nor stores.
void add_tables(const kernel& k, std::vector<buffer_traffic>& traffic) {
    const auto add = [&](std::int64_t buffer, std::int64_t words) {
        if (std::ranges::count(traffic, buffer, &buffer_traffic::buffer) == 0)
            traffic.push_back({buffer, 8 * words, 8 * words});
    };
    for (const value& v : k.values)
        if (v.code == opcode::claim)
            add(v.immediate, static_cast<std::int64_t>(k.points(v.depends)));
    for (const loop& l : k.loops)
        if (l.chain_table)
            add(*l.chain_table, k.chain_words(l));
}

} // namespace

std::vector<buffer_traffic> traffic_of(const kernel& k) {
    struct uses {
        std::vector<memory_access> loads, stores;
    };
    std::map<std::int64_t, uses> by_buffer;
    for (const memory_access& access : accesses_of(k)) {
        const auto combines_with_old = [&](const store& s) {
            return &s.at == access.at && s.how != update::replace;
        };
        if (access.is_store)
            by_buffer[access.buffer].stores.push_back(access);
        if (!access.is_store || std::ranges::any_of(k.stores, combines_with_old))
            by_buffer[access.buffer].loads.push_back(access);
    }
    std::vector<buffer_traffic> traffic;
    traffic.reserve(by_buffer.size());
    for (const auto& [buffer, used] : by_buffer)
        traffic.push_back({buffer, distinct_bytes(k, used.loads), distinct_bytes(k, used.stores)});
    add_tables(k, traffic);
    return traffic;
}

} // namespace fusel::detail
