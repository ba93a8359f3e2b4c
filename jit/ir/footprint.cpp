#include "ir/footprint.hpp"

#include "ir/shapes.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <vector>

namespace fusel::detail {
namespace {

/// Searches for steps x[i] in [0, most[i]] whose sum of stride[i] * x[i] is a given distance.
class step_search {
public:
    explicit step_search(const std::map<std::int64_t, std::int64_t>& most_by_stride) {
        std::int64_t reach = 0;
        std::int64_t divisor = 0;
        for (const auto& [stride, most] : most_by_stride) {
            divisor = std::gcd(divisor, stride);
            levels_.push_back({stride, most, reach, divisor});
            reach += stride * most;
        }
    }

    bool reaches(std::int64_t distance) { return reaches(distance, levels_.size()); }

private:
    struct level {
        std::int64_t stride;
        std::int64_t most;
        std::int64_t reach_below; ///< of the smaller strides together
        std::int64_t divisor;     ///< of this and the smaller strides
    };

    bool reaches(std::int64_t distance, std::size_t levels) {
        if (levels == 0)
            return distance == 0;
        const level& top = levels_[levels - 1];
        if (distance % top.divisor != 0)
            return false;
        const std::int64_t fewest =
            ceil_div(std::max<std::int64_t>(distance - top.reach_below, 0), top.stride);
        for (std::int64_t steps = std::min(top.most, distance / top.stride); steps >= fewest; --steps)
            if (--patience_ < 0 || reaches(distance - steps * top.stride, levels - 1))
                return true;
        return false;
    }

    std::vector<level> levels_;
    int patience_ = 1 << 20;
};

} // namespace

std::int64_t footprint::lowest() const {
    std::int64_t result = offset;
    for (const axis& a : axes)
        result += std::min<std::int64_t>(0, a.stride * (a.count - 1));
    return result;
}

std::int64_t footprint::highest() const {
    std::int64_t result = offset;
    for (const axis& a : axes)
        result += std::max<std::int64_t>(0, a.stride * (a.count - 1));
    return result;
}

footprint footprint_of(const dims& shape, const dims& strides, std::int64_t offset) {
    footprint result{offset, {}};
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        result.axes.push_back({strides[axis], shape[axis]});
    return result;
}

// Walking up from the lowest element of a and down from the highest of b, the two meet if the steps of both
// add up to the distance between those ends.
bool overlap(const footprint& a, const footprint& b) {
    if (a.highest() < b.lowest() || b.highest() < a.lowest())
        return false;
    std::map<std::int64_t, std::int64_t> most_by_stride;
    for (const footprint* side : {&a, &b})
        for (const footprint::axis& axis : side->axes) {
            if (axis.count == 0)
                return false;
            if (axis.stride != 0 && axis.count > 1)
                most_by_stride[std::abs(axis.stride)] += axis.count - 1;
        }
    return step_search(most_by_stride).reaches(b.highest() - a.lowest());
}

} // namespace fusel::detail
