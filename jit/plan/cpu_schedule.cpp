// A CPU's schedules: explicit wide vectors, and work-items that each loop over a large tile. No barriers.
#include "ir/shapes.hpp"
#include "plan/survey.hpp"

#include <algorithm>
#include <bit>

namespace fusel::detail {
namespace {

/// 64 bytes: two AVX2 registers for each value hide the latency of a chain, and more would spill.
int full_width(const kernel& k) {
    const auto is_double = [&](value_id id) {
        return k.values[id].type == dtype::f64 && k.values[id].depends != 0;
    };
    return std::ranges::any_of(k.cone(k.roots()), is_double) ? 8 : 16;
}

void choose_lanes(const survey& facts, schedule& s) {
    const kernel& k = facts.k;
    s.width = full_width(k);
    // A few columns, each long, fill the lanes better by their length whatever the stride.
    s.along = facts.prefers_along(s.width) ||
              (facts.best_inner != no_variable &&
               k.extent(facts.best_outer) < std::min<std::int64_t>(8, k.extent(facts.best_inner)));
    s.lanes = s.along ? facts.best_inner : facts.best_outer;
    if (s.lanes == no_variable)
        s.width = 1;
    else if (facts.large)
        s.width = static_cast<int>(
            std::bit_floor(static_cast<std::uint64_t>(std::min<std::int64_t>(s.width, k.extent(s.lanes)))));
    s.run = s.width;
    // A partial unit is slow, which matters if it comes in each of many rows.
    const bool has_whole_units = s.width > 1 && k.extent(s.lanes) >= s.width;
    const bool has_many_rows =
        has_whole_units && facts.work >= static_cast<double>(small_extent * k.extent(s.lanes));
    s.overlaps = has_whole_units && (facts.large || has_many_rows) && facts.may_repeat_points() &&
                 !(s.along && !k.scans.empty());
    s.separate_tail = s.width > 1 && (s.along || !s.overlaps);
    if (!s.along && s.lanes != no_variable) { // the innermost loop of a tile steps the lanes
        const auto place = std::ranges::find(s.order, s.lanes);
        std::rotate(s.order.begin(), place, place + 1);
    }
}

void choose_tile(const survey& facts, schedule& s) {
    const kernel& k = facts.k;
    if (s.order.empty() || s.order[0] == k.part)
        return;
    const auto share = std::max(static_cast<double>(facts.profile.grain),
                                facts.work / static_cast<double>(4 * facts.profile.busy_threads));
    const double unit_work = facts.work / facts.rows * (s.along ? 1 : s.width);
    const auto units = std::max<std::int64_t>(1, static_cast<std::int64_t>(share / unit_work));
    const std::int64_t across = s.units(k, s.order[0]);
    s.strips =
        !s.along && facts.large && facts.row_length > small_extent && across > 1 &&
        std::ranges::any_of(facts.streams, [&](const memory_access& a) { return a.runs_along(s.lanes); });
    // Long runs of a row suit the memory, as long as the accumulators stay in the core's own cache. A loop
    // that is not cut into parts has only its strips to share among the cores.
    const bool only_strips_share = facts.sequential || !k.scans.empty();
    s.strip_units = std::max<std::int64_t>(4, facts.profile.grain / (k.loops.size() > 1  ? 256
                                                                     : only_strips_share ? 64
                                                                                         : 16));
    s.tile_x = std::min(across, s.strips ? s.strip_units : units);
    s.tile_y = 1;
    if (s.strips || s.order.size() == 1 || s.order[1] == k.part)
        return;
    if (k.extent(s.order[1]) < small_extent) // the rows of the tile revisit its cache lines
        s.tile_x = std::min<std::int64_t>(s.tile_x, 64);
    s.tile_y = std::clamp<std::int64_t>(units / s.tile_x, 1, k.extent(s.order[1]));
}

// Lanes that each read another row would evict one another's cache lines, whenever the stride is a power of
// two.
void stage_transposed_loads(const survey& facts, schedule& s) {
    constexpr std::size_t most_staged = 4;
    const kernel& k = facts.k;
    if (!facts.large || !k.loops.empty() || !k.inner.empty() || !facts.transposes() || s.order != facts.order)
        return;
    s.tile_x = staged_side / s.width;
    s.tile_y = staged_side;
    const auto is_variable = [](const affine::summand& term) { return term.atom < max_variables; };
    for (const value_id id : k.cone(k.roots()))
        if (const value& v = k.values[id]; v.code == opcode::load && s.staged.size() < most_staged &&
                                           std::abs(v.at.coefficient(s.lanes)) >= small_extent &&
                                           v.at.coefficient(s.order[1]) == 1 &&
                                           std::ranges::all_of(v.at.terms, is_variable))
            s.staged.push_back(id);
}

/// An ordinary store reads its cache line first. That is wasted on a result which will not stay in the cache.
void stream_stores(const survey& facts, schedule& s) {
    const kernel& k = facts.k;
    const auto fills_lines = [&](const memory_access& a) {
        return !a.is_store || (a.runs_along(s.lanes) && a.bytes * s.width >= 64 &&
                               a.traffic > static_cast<double>(facts.profile.cache_bytes));
    };
    if (!facts.profile.pocl || s.width == 1 || !facts.may_repeat_points() ||
        !std::ranges::all_of(facts.accesses, fills_lines))
        return;
    if (std::ranges::all_of(k.stores,
                            [&](const store& each) { return is_aligned(each.at, s.lanes, s.width); })) {
        s.streams_stores = s.separate_tail = true;
        s.overlaps = false;
        return;
    }
    // The ends of a realigned row are slow, so it has to be long.
    constexpr std::int64_t long_row = 2048;
    s.streams_stores = s.realigns = k.inner.empty() && s.tile_x != 0 && s.overlaps &&
                                    k.extent(s.lanes) >= std::min(facts.profile.grain, long_row);
}

/// How many elements further on `a` will be soon: in the next row of a strip, the next tile, or the next row
/// of several passes, which then loads while this one computes.
std::int64_t lookahead_of(const memory_access& a, const kernel& k, const schedule& s) {
    constexpr std::int64_t bytes_ahead = 4096;
    if (s.strips)
        return a.stride(k.inner.back());
    if (!s.staged.empty())
        return staged_side;
    if (s.along && k.stores_inside && !k.passes.empty() && !s.order.empty())
        return a.stride(s.order[0]);
    return bytes_ahead / a.bytes;
}

// The processor's own prefetcher starts anew on every page.
void prefetch_streams(const survey& facts, schedule& s) {
    if (!facts.large || !facts.profile.pocl || s.width == 1)
        return;
    for (const memory_access& a : facts.main_accesses) {
        const bool is_reused = 4 * a.traffic / a.bytes < facts.work;
        const bool follows_another = std::ranges::any_of(facts.main_accesses, [&](const memory_access& b) {
            return b.buffer == a.buffer && b.at->terms == a.at->terms && b.at->offset > a.at->offset;
        });
        if (a.irregular == 0 && a.runs_along(s.lanes) && !is_reused && !follows_another &&
            !(a.is_store && s.streams_stores))
            s.prefetched.push_back({a.buffer, *a.at, lookahead_of(a, facts.k, s)});
    }
}

void consider_splitting(const survey& facts, schedule& s) {
    double items = facts.rows;
    if (s.tile_x != 0 && !s.along)
        items /= static_cast<double>(s.width * (s.strips ? s.tile_x : 1));
    const auto busy = static_cast<double>(facts.profile.busy_threads);
    const double parts =
        std::min({4 * busy / std::max(items, 1.0), facts.work / static_cast<double>(2 * facts.profile.grain),
                  facts.row_length / 32});
    if (facts.can_split && (facts.k.stores_inside ? 4 : 2) * items < busy && parts >= 2)
        s.wanted_chunk = round_up(static_cast<std::int64_t>(facts.row_length / parts), 16);
}

} // namespace

schedule cpu_schedule(const survey& facts) {
    schedule s;
    s.order = facts.order;
    s.ordered = facts.ordered;
    s.specialised = facts.large;
    choose_lanes(facts, s);
    choose_tile(facts, s);
    stage_transposed_loads(facts, s);
    stream_stores(facts, s);
    prefetch_streams(facts, s);
    consider_splitting(facts, s);
    return s;
}

} // namespace fusel::detail
