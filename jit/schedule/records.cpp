#include "schedule/records.hpp"

#include "kernel/indices.hpp"

#include <algorithm>
#include <numeric>

namespace fusel::detail {

std::vector<std::vector<std::size_t>> records_along(const kernel& k, variable v) {
    const auto store_after = [&](const store& s, std::int64_t distance) {
        return std::ranges::find_if(k.stores, [&](const store& other) {
            return other.buffer == s.buffer && other.at == affine(s.at).add({distance});
        });
    };
    std::vector<std::vector<std::size_t>> records;
    for (const store& first : k.stores) {
        if (first.scatters || store_after(first, -1) != k.stores.end())
            continue;
        std::vector<std::size_t> fields;
        for (auto next = store_after(first, 0); next != k.stores.end(); next = store_after(*next, 1))
            fields.push_back(next - k.stores.begin());
        if (fields.size() > 1 && without_borders(k, first.at).coefficient(v) == std::ssize(fields))
            records.push_back(std::move(fields));
    }
    return records;
}

void exchange_records(const kernel& k, schedule& s, variable v, const device_profile& profile) {
    const step::vectorise lanes = s.lanes();
    if (s.group < profile.warp || lanes.run != lanes.width || (lanes.width > 1 && lanes.over != v))
        return;
    std::int64_t room = profile.local_bytes / s.group;
    for (std::vector<std::size_t>& fields : records_along(k, v)) {
        const store& first = k.stores[fields[0]];
        const int bytes = size_of(k.values[first.value].type);
        const std::int64_t length = std::ssize(fields) * lanes.width;
        std::int64_t piece = std::gcd(std::gcd(length, first.at.offset), 16 / bytes);
        for (const auto& [atom, coefficient] : first.at.terms)
            piece = std::gcd(piece, coefficient * (atom == lanes.over ? lanes.width : 1));
        // Local memory may hold a narrow element as a register does.
        const std::int64_t needed = (length + piece + length / 8) * std::max(bytes, 4) + 12;
        if (piece < length && (length * bytes != 16 || v != s.order[0]) && needed <= room) {
            s.add(step::exchange{std::move(fields), static_cast<int>(piece), v != s.order[0]});
            room -= needed;
        }
    }
}

} // namespace fusel::detail
