#include "kernel/accesses.hpp"

#include "kernel/indices.hpp"

#include <algorithm>

namespace fusel::detail {

std::vector<memory_access> accesses_of(const kernel& k) {
    std::vector<memory_access> all;
    const auto add = [&](std::int64_t buffer, const affine& at, dtype type, bool is_store) {
        variable_set irregular = 0;
        const affine flow = without_borders(k, at);
        for (const auto& [atom, coefficient] : flow.terms)
            irregular |= k.values[atom].code == opcode::variable ? 0 : k.values[atom].depends;
        const variable_set depends = k.depends(at);
        all.push_back({buffer, &at, flow, depends, irregular, size_of(type),
                       size_of(type) * k.points(depends & ~(is_store ? 0 : bit(k.part))), is_store});
    };
    for (const value_id id : k.cone(k.roots()))
        if (const value& v = k.values[id]; v.code == opcode::load)
            add(v.immediate, v.at, v.type, false);
    for (const store& s : k.stores)
        add(s.buffer, s.at, k.values[s.value].type, true);
    return all;
}

std::vector<memory_access> heavy(std::span<const memory_access> accesses) {
    double most = 0;
    for (const memory_access& a : accesses)
        most = std::max(most, a.traffic / a.bytes);
    std::vector<memory_access> kept;
    std::ranges::copy_if(accesses, std::back_inserter(kept),
                         [most](const memory_access& a) { return 2 * a.traffic / a.bytes > most; });
    return kept;
}

double cost_along(std::span<const memory_access> accesses, variable v) {
    constexpr std::int64_t own_line = 16; // from this stride on, every element has a cache line to itself
    constexpr std::int64_t unknown = 4;
    double cost = 0;
    for (const memory_access& a : accesses) {
        const std::int64_t spread =
            (a.irregular & bit(v)) != 0 ? unknown : std::min(std::abs(a.stride(v)), own_line);
        cost += a.traffic * static_cast<double>(spread) * (a.is_store ? 1.5 : 1);
    }
    return cost;
}

bool is_aligned(const affine& at, variable v, int run) {
    return at.offset % run == 0 && std::ranges::all_of(at.terms, [&](const affine::summand& term) {
               return term.atom == v || term.coefficient % run == 0;
           });
}

bool reads_target(const kernel& k, const store& s, bool harmless_too) {
    const footprint written = k.footprint_of(s.at);
    return std::ranges::any_of(k.cone(k.roots()), [&](value_id id) {
        const value& v = k.values[id];
        return v.code == opcode::load && v.immediate == s.buffer && (harmless_too || v.at != s.at) &&
               overlap(k.footprint_of(v.at), written);
    });
}

} // namespace fusel::detail
