#include "nest/neighbours.hpp"

namespace fusel::detail::nest {

neighbours::neighbours(const kernel& k, const value_list& roots, std::span<const store> stores,
                       std::int64_t gap)
    : gap_(gap) {
    for (const value_id id : k.cone(roots)) {
        const value& v = k.values[id];
        const bool is_load = v.code == opcode::load;
        if (!is_load && v.at.terms.empty())
            continue;
        family& alike = families_[key_of(is_load ? v.immediate : no_buffer, v.at)];
        alike.all.insert(v.at.offset);
        if (is_load)
            alike.loaded.insert(v.at.offset);
    }
    for (const store& s : stores)
        families_[key_of(s.buffer, s.at)].all.insert(s.at.offset);
}

std::vector<std::int64_t> neighbours::key_of(std::int64_t buffer, const affine& at) {
    std::vector<std::int64_t> key{buffer};
    for (const auto& [atom, coefficient] : at.terms)
        key.insert(key.end(), {atom, coefficient});
    return key;
}

std::int64_t neighbours::anchor_of(std::int64_t buffer, const affine& at) const {
    std::int64_t anchor = at.offset;
    if (const auto found = families_.find(key_of(buffer, at)); found != families_.end()) {
        const std::set<std::int64_t>& all = found->second.all;
        for (auto below = std::reverse_iterator(all.lower_bound(anchor));
             below != all.rend() && anchor - *below <= gap_; ++below)
            anchor = *below;
    }
    return anchor;
}

bool neighbours::loads(std::int64_t buffer, const affine& at) const {
    const auto found = families_.find(key_of(buffer, at));
    return found != families_.end() && found->second.loaded.contains(at.offset);
}

} // namespace fusel::detail::nest
