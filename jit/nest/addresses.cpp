#include "nest/addresses.hpp"

#include "kernel/indices.hpp"
#include "nest/values.hpp"

#include <algorithm>
#include <numeric>

namespace fusel::detail::nest {

val address::at(frame& f, int lane) const {
    if (varying.is_set())
        return lanes_of(f.out.let("at", base + varying), lane);
    return stride == 0 ? base : f.here.lanes.index(lane) * step + base;
}

// Addresses with the same strides share their parameters and their arithmetic, and differ by an offset alone.
address locate(frame& f, const affine& at, std::int64_t buffer) {
    const auto varies = [&](const affine::summand& term) { return f.width_of(term.atom) > 1; };
    const bool linear = std::ranges::count_if(at.terms, varies) == 1 && at.coefficient(f.here.lanes.on) != 0;
    address result{convert(val(0), f.index)};
    for (const affine::summand& term : at.terms) {
        const val factor = std::abs(term.coefficient) == 1
                               ? val(term.coefficient)
                               : f.size("stride", term.coefficient, {f.k.values[term.atom].depends});
        result.width = std::max(result.width, f.width_of(term.atom));
        if (linear && varies(term)) {
            result.stride = term.coefficient;
            result.step = factor;
            continue;
        }
        val& sum = varies(term) ? result.varying : result.base;
        const val atom = value_of(f, term.atom);
        sum = !sum.is_set() ? atom * factor : factor.is(-1) ? sum - atom : sum + atom * factor;
    }
    result.base = f.out.let("at", result.base);
    const std::int64_t anchor = f.here.near->anchor_of(buffer, at);
    if (buffer == no_buffer && f.specialised && std::abs(anchor) <= small_extent)
        result.base = result.base + anchor;
    else if (anchor != 0 || f.k.moving.contains(buffer))
        result.base = result.base + f.parameters.place("offset", anchor, buffer, f.k.depends(at));
    result.base = result.base + (at.offset - anchor);
    return result;
}

val index_of(frame& f, const affine& at, std::int64_t buffer) {
    const address a = locate(f, at, buffer);
    return a.varying.is_set() ? a.varying + a.base
           : a.stride != 0    ? lane_indices(f) * a.step + a.base
                              : a.base;
}

val lane_indices(frame& f) {
    const lane_set& lanes = f.here.lanes;
    if (lanes.starts.size() == 1) {
        const val numbers = loops::lane_numbers(f.index, lanes.width);
        return f.out.let("lanes",
                         lanes.starts[0] + (lanes.count.is_set() ? min(numbers, lanes.count - 1) : numbers));
    }
    vals each;
    for (int lane = 0; lane < lanes.width; ++lane)
        each.push_back(lanes.index(lane));
    return f.out.let("lanes", vector_of(each));
}

int alignment_of(const frame& f, const affine& at, dtype type) {
    const lane_set& lanes = f.here.lanes;
    std::int64_t elements = 16 / size_of(type);
    for (const auto& [atom, coefficient] : at.terms)
        elements = std::gcd(elements, coefficient * (atom == lanes.on ? lanes.run : 1));
    return static_cast<int>(elements);
}

void fetch(frame& f, std::int64_t buffer, const affine& at, dtype type) {
    f.out.run(builtin::prefetch, {f.parameters.buffer(buffer, type)[locate(f, at, buffer).at(f, 0)]});
}

void prefetch(frame& f, std::int64_t buffer, const affine& at, dtype type) {
    const lane_set lanes = f.here.lanes;
    if (!f.s.has<step::prefetch>() || (!f.profile.gpu && (!lanes.is_full() || lanes.width == 1)))
        return;
    const std::vector<step::prefetch> all = f.s.all<step::prefetch>();
    const affine flow = without_borders(f.k, at);
    const auto ahead = std::ranges::find_if(
        all, [&](const step::prefetch& p) { return p.buffer == buffer && p.flow == flow; });
    if (ahead == all.end())
        return;
    if (ahead->later)
        return fetch(f, buffer, *ahead->later, type);
    const val array = f.parameters.buffer(buffer, type);
    const address a = locate(f, at, buffer);
    const val distance = f.parameters.number("ahead", ahead->distance, {buffer});
    if (!f.profile.gpu) {
        if (a.stride != 0)
            f.out.run(builtin::prefetch, {array[a.at(f, 0) + distance]});
        return;
    }
    // A GPU's prefetch must stay within the buffer.
    const val last =
        f.parameters.place("last_ahead", f.k.footprint_of(at).highest() - ahead->distance, buffer);
    for (int lane = 0; lane < lanes.width; lane += lanes.run)
        f.out.run(builtin::prefetch, {array[min(a.at(f, lane), last) + distance]});
}

} // namespace fusel::detail::nest
