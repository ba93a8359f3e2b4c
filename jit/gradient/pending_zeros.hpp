#pragma once

#include "gradient/replay.hpp"

#include <algorithm>
#include <unordered_map>

namespace fusel::detail::calculus {

/// Parts of cotangents that are due to be zeros. Each is left until it is next used, so that it joins that
/// statement, or need never be written at all.
class pending_zeros {
public:
    explicit pending_zeros(variable_values& cotangents) : cotangents_(cotangents) {}

    void add(variable_id id, const window& place) {
        of_array& due = due_[id];
        due.places.push_back(place);
        due.lowest = std::min(due.lowest, place.elements().lowest());
        due.highest = std::max(due.highest, place.elements().highest());
    }

    void write_before_use(variable_id id, const window& used) {
        const auto due = due_.find(id);
        if (due == due_.end() || used.elements().highest() < due->second.lowest ||
            used.elements().lowest() > due->second.highest)
            return;
        const region& array = *cotangents_.to_write(id);
        for (const auto& [shape, strides, offset] : due->second.places) {
            region part{array.memory, array.type, shape, strides, offset};
            assign(part, literal_of(0, array.type), false);
        }
        due_.erase(due);
    }

    void drop(variable_id id) {
        cotangents_[id].reset();
        due_.erase(id);
    }

private:
    struct of_array {
        std::vector<window> places;
        std::int64_t lowest = INT64_MAX;
        std::int64_t highest = -1;
    };

    variable_values& cotangents_;
    std::unordered_map<variable_id, of_array> due_;
};

} // namespace fusel::detail::calculus
