#include "plan/scatters.hpp"

#include "ir/op_table.hpp"
#include "ir/shapes.hpp"
#include "schedule/schedule.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

/// Each bin should expect this many updates, to repay clearing and flushing it.
constexpr std::int64_t updates_per_bin = 16;

const prim::scatter& scatter_of(const write& w) {
    return std::get<prim::scatter>(w.value.get()->is);
}

std::size_t walked_axis(const write& w) {
    return static_cast<std::size_t>(std::max<int>(scatter_of(w).axis, 0));
}

/// Then it does not matter which duplicate wins.
bool writes_one_value(const write& w) {
    const node& values = w.value.get()->input(2);
    const std::size_t axis = walked_axis(w);
    if (const auto* load = values.as<prim::load>())
        return load->strides[axis] == 0;
    const auto* remap = values.as<prim::remap>();
    return remap != nullptr && std::ranges::none_of(remap->sources, [axis](const axis_source& source) {
               return source.step != 0 && source.axis == static_cast<std::int64_t>(axis);
           });
}

/// A long integer can be added a word at a time.
bool has_atomics_for(const write& w, const device_profile& profile) {
    const dtype type = w.value.type();
    return size_of(type) < 8 || profile.has_long_atomics ||
           (is_integer(type) && scatter_of(w).how == update::add);
}

std::int64_t span_of(const footprint& f) {
    return f.highest() - f.lowest() + 1;
}

int bin_bytes(dtype type) {
    return std::max(4, size_of(type));
}

std::int64_t widest_target(const kernel& k) {
    std::int64_t span = 1;
    for (const store& s : k.stores)
        span = std::max(span, span_of(k.footprint_of(s.at)));
    return span;
}

} // namespace

bool can_scatter_together(const write& a, const write& b) {
    const prim::scatter& first = scatter_of(a);
    const prim::scatter& second = scatter_of(b);
    return &a.value.get()->input(1) == &b.value.get()->input(1) && domain_of(a) == domain_of(b) &&
           first.axis == second.axis && first.how == second.how && first.unique == second.unique;
}

std::optional<scatter_method> choose_scatter_method(std::span<const write> updates,
                                                    const device_profile& profile) {
    const prim::scatter& how = scatter_of(updates[0]);
    const dims domain = domain_of(updates[0]);
    if (how.unique || domain[walked_axis(updates[0])] == 1)
        return scatter_method::none;
    if (how.how == update::replace) {
        if (std::ranges::all_of(updates, writes_one_value))
            return scatter_method::none;
        return profile.gpu ? std::nullopt : std::optional(scatter_method::serial);
    }
    std::int64_t span = 1;
    std::int64_t bytes = 0;
    bool contiguous = true; // otherwise the quotients in the address would hide its range
    for (const write& w : updates) {
        span = std::max(span, element_count(w.value.shape()));
        bytes += bin_bytes(w.value.type());
        contiguous &= is_contiguous(w.value.shape(), w.target.strides);
        if (!has_atomics_for(w, profile))
            return scatter_method::serial;
    }
    const std::int64_t count = element_count(domain);
    if (contiguous && span <= bin_capacity(profile, bytes) &&
        count >= std::max(profile.large_work, 2 * updates_per_bin * span))
        return scatter_method::bins;
    return profile.gpu ? scatter_method::atomic : scatter_method::serial;
}

term make_positions_unique(std::span<write> updates, const device_profile& profile) {
    prim::scatter how = scatter_of(updates[0]);
    const node& first = *updates[0].value.get();
    const std::int64_t extent =
        how.axis == prim::scatter::flat ? element_count(first.shape) : first.shape[how.axis];
    const last_writers last =
        keep_last_duplicates(first.inputs[1], walked_axis(updates[0]), extent, profile.has_long_atomics,
                             profile.large_work * profile.large_work / 64);
    how.skips = how.unique = true;
    for (write& w : updates) {
        const node& n = *w.value.get();
        w.value = make_node(how, n.type, n.shape, {n.inputs[0], last.positions, n.inputs[2]});
    }
    return last.table;
}

bool are_best_sorted(std::span<const write> updates, const device_profile& profile) {
    constexpr std::int64_t enough_threads = 256;
    const std::int64_t count = updates[0].value.get()->input(1).shape[walked_axis(updates[0])];
    return profile.gpu && count >= profile.large_work / 8 && count <= INT32_MAX / 2 &&
           element_count(domain_of(updates[0])) / count < enough_threads &&
           choose_scatter_method(updates, profile) == scatter_method::serial;
}

sorted_updates make_runs_unique(std::span<write> updates) {
    prim::scatter how = scatter_of(updates[0]);
    sorted_updates runs(updates[0].value.get()->inputs[1], walked_axis(updates[0]));
    const term positions = runs.unique_positions();
    how.skips = how.unique = true;
    for (write& w : updates) {
        const node& n = *w.value.get();
        w.value = make_node(how, n.type, n.shape,
                            {n.inputs[0], positions, runs.totals(n.inputs[2], combining_op(how.how))});
    }
    return runs;
}

void share_among_groups(kernel& k, const device_profile& profile) {
    const auto count = static_cast<std::int64_t>(k.points(set_of(k.inner)));
    // A CPU flushes a bin in the time of dozens of updates, so a short list gets just one part for each core.
    const std::int64_t groups =
        profile.gpu ? std::max<std::int64_t>(profile.busy_threads / 1024, 2)
                    : std::clamp(count / (512 * widest_target(k)),
                                 ceil_div(profile.busy_threads, items_per_core), profile.busy_threads);
    const std::int64_t least = std::max(ceil_div(count, groups), updates_per_bin * widest_target(k));
    // Parts that start on a line of the cache load no line twice.
    k.chunk = round_up(least, least > 4096 ? 256 : 16);
    k.part = k.add_variable(ceil_div(count, k.chunk));
    k.outer.push_back(k.part);
}

} // namespace fusel::detail
