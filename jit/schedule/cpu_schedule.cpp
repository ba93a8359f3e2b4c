// A CPU's schedules: explicit wide vectors, and work-items that each loop over a large tile. No barriers.
#include "ir/shapes.hpp"
#include "kernel/indices.hpp"
#include "kernel/rewriter.hpp"
#include "kernel/traffic.hpp"
#include "schedule/blocks.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace fusel::detail {
namespace {

using ending = step::vectorise::ending;

/// 64 bytes: two AVX2 registers for each value hide the latency of a chain, and more would spill.
int full_width(const kernel& k) {
    variable_set steps = 0; // if there are any, nearly all the time goes there
    for (const loop& l : k.loops)
        steps |= l.is_repeat() ? set_of(l.variables) : 0;
    const auto is_double = [&](value_id id) {
        return k.values[id].type == dtype::f64 && (k.values[id].depends & (steps != 0 ? steps : ~0U)) != 0;
    };
    return std::ranges::any_of(k.cone(k.roots()), is_double) ? 8 : 16;
}

class cpu_scheduler {
public:
    cpu_scheduler(const survey& facts, schedule& s) : facts_(facts), k_(facts.k), s_(s) {}

    void run() {
        choose_lanes();
        choose_tiles();
        interleave_repeats();
        stage_transposed_loads();
        stream_stores();
        // A long kernel is not worth a second copy for the sake of other extents.
        constexpr std::size_t long_kernel = 48;
        if (lanes_.end == ending::peeled && k_.extent(lanes_.over) % lanes_.width == 0 && k_.scans.empty() &&
            k_.cone(k_.roots()).size() > long_kernel)
            lanes_.end = ending::overlapped;
        if (lanes_.over != no_variable)
            s_.add(lanes_);
        for (const step::tile& each : tiles_)
            s_.add(each);
        prefetch_streams();
        if (!s_.has<step::interleave>())
            consider_interior(k_, s_, lanes_.over, 0, facts_.profile);
        consider_splitting();
    }

private:
    [[nodiscard]] bool in_strips() const {
        return !tiles_.empty() && tiles_[0].walked == step::tile::by::strip;
    }

    // Each lane of a sweep along the rows keeps a cache line of each array, and rows whose length is a
    // multiple of a page put all those in one set.
    [[nodiscard]] int lanes_of_sweep(variable v) const {
        constexpr std::int64_t page = 4096;
        const std::int64_t in_one_set = facts_.streams.size() > 8 ? 2 : 4;
        std::int64_t lanes = 8;
        for (const memory_access& a : facts_.streams)
            lanes = std::min(lanes, in_one_set * page / std::gcd(a.stride(v) * a.bytes, page));
        return static_cast<int>(lanes);
    }

    void choose_lanes() {
        int width = full_width(k_);
        // A few columns, each long, fill the lanes better by their length whatever the stride.
        along_ = facts_.prefers_along(width) ||
                 (facts_.best_inner != no_variable &&
                  k_.extent(facts_.best_outer) < std::min<std::int64_t>(8, k_.extent(facts_.best_inner)));
        const variable v = along_ ? facts_.best_inner : facts_.best_outer;
        if (v == no_variable || facts_.is_ragged(v))
            return;
        if (facts_.large)
            width = static_cast<int>(std::bit_floor(std::min<std::uint64_t>(width, k_.extent(v))));
        const auto runs = [v](const memory_access& a) { return a.runs_along(v); };
        if (facts_.large && facts_.sequential && !along_ && !k_.scans.empty() &&
            std::ranges::none_of(facts_.streams, runs))
            width = std::min(width, lanes_of_sweep(v));
        // A partial unit is slow, which matters if it comes in each of many rows.
        const bool has_many_rows = facts_.work >= static_cast<double>(small_extent * k_.extent(v));
        const bool overlaps = k_.extent(v) >= width && (facts_.large || has_many_rows) &&
                              facts_.may_repeat_points() && !(along_ && !k_.scans.empty());
        lanes_ = {v,       width, width, false, overlaps && !along_ ? ending::overlapped : ending::peeled,
                  overlaps};
        if (!along_) { // the innermost loop of a tile steps the lanes
            const auto place = std::ranges::find(s_.order, v);
            std::rotate(s_.order.begin(), place, place + 1);
        }
    }

    void choose_tiles() {
        const variable_list& order = s_.order;
        if (order.empty() || order[0] == k_.part)
            return;
        const device_profile& profile = facts_.profile;
        const std::int64_t across = units_of(k_, lanes_, order[0]);
        const auto runs = [&](const memory_access& a) { return a.runs_along(lanes_.over); };
        if (!along_ && facts_.large && facts_.row_length > small_extent && across > 1 &&
            std::ranges::any_of(facts_.streams, runs)) {
            // Long runs of a row suit the memory, as long as the accumulators stay in the core's own cache. A
            // loop that is not cut into parts has only its strips to share among the cores.
            const bool only_strips_share = facts_.sequential || !k_.scans.empty();
            const std::int64_t loops = std::ssize(k_.loops);
            const std::int64_t shrinking = loops > 1           ? 64 * std::max<std::int64_t>(loops, 4)
                                           : only_strips_share ? 64
                                                               : 16;
            const std::int64_t capacity =
                profile.has_deep_stacks ? std::max<std::int64_t>(4, profile.grain / shrinking) : 16;
            const double rows = facts_.rows / static_cast<double>(k_.extent(order[0]));
            const auto strips =
                static_cast<std::int64_t>(facts_.sequential ? profile.compute_units / rows : 1);
            const std::int64_t each =
                std::max<std::int64_t>(4, ceil_div(across, std::max<std::int64_t>(strips, 1)));
            tiles_.push_back(
                {order[0], std::min({across, capacity, each}), step::tile::by::strip, 0, capacity});
            return;
        }
        // Small work is still cut finely enough for the workers of a resident kernel to get even shares.
        const auto grain = static_cast<double>(profile.grain);
        const double even = facts_.work / static_cast<double>(profile.busy_threads);
        const double share = std::max(std::clamp(even, grain / 8, grain), even / 4);
        const double unit_work = facts_.work / facts_.rows * (along_ ? 1 : lanes_.width);
        const auto units = std::max<std::int64_t>(1, static_cast<std::int64_t>(share / unit_work));
        tiles_.push_back({order[0], std::min(across, units), step::tile::by::trips});
        if (order.size() == 1 || order[1] == k_.part)
            return;
        if (k_.extent(order[1]) < small_extent) // the rows of the tile revisit its cache lines
            tiles_[0].size = std::min<std::int64_t>(tiles_[0].size, 64);
        tiles_.push_back({order[1], std::clamp<std::int64_t>(units / tiles_[0].size, 1, k_.extent(order[1])),
                          step::tile::by::trips});
    }

    // One unit keeps two operations in flight, and a core has room for eight. Units that end at different
    // steps wait for one another, which takes back some of the gain.
    void interleave_repeats() {
        if (tiles_.empty() || tiles_[0].over != lanes_.over || lanes_.width == 1 || !k_.inner.empty() ||
            k_.stores[0].scatters || !std::ranges::any_of(k_.loops, &loop::is_repeat) || facts_.looks_up())
            return;
        constexpr std::int64_t most_values = 160;
        constexpr std::int64_t most_states = 12;
        constexpr std::int64_t most_waiting = 16;
        std::int64_t units = std::min<std::int64_t>(4, k_.extent(lanes_.over) / lanes_.width);
        for (const loop& l : k_.loops) {
            const auto is_in_step = [&](value_id id) {
                return k_.values[id].code == opcode::elementwise &&
                       (k_.values[id].depends & set_of(l.variables)) != 0;
            };
            const auto values = std::ranges::count_if(k_.cone({l.self}), is_in_step);
            const bool waits = l.condition || (l.count && k_.values[*l.count].depends != 0);
            units = std::min<std::int64_t>({units, most_values / (values + 1),
                                            most_states / std::max<std::int64_t>(std::ssize(l.carried), 1),
                                            waits ? most_waiting / lanes_.width : 4});
        }
        if (units < 2)
            return;
        tiles_[0].size = round_up(tiles_[0].size, units);
        s_.add(step::interleave{static_cast<int>(units)});
    }

    // Lanes that each read another row would evict one another's cache lines, whenever the stride is a power
    // of two.
    void stage_transposed_loads() {
        constexpr std::size_t most_staged = 4;
        if (!facts_.large || !k_.loops.empty() || !k_.inner.empty() || !facts_.transposes() ||
            s_.order != facts_.order)
            return;
        tiles_[0].size = staged_side / lanes_.width;
        tiles_[1].size = staged_side;
        for (const value_id id : k_.cone(k_.roots()))
            if (const value& v = k_.values[id];
                v.code == opcode::load && s_.all<step::stage>().size() < most_staged &&
                v.at.is_of_variables() && std::abs(v.at.coefficient(lanes_.over)) >= small_extent &&
                v.at.coefficient(s_.order[1]) == 1)
                s_.add(step::stage{id});
    }

    /// An ordinary store reads its cache line first. That is wasted on a result which will not stay in the
    /// cache.
    void stream_stores() {
        double written = 0;
        for (const memory_access& a : facts_.accesses) {
            if ((a.depends & bit(lanes_.over)) == 0)
                continue;
            if (a.is_store && !(a.runs_along(lanes_.over) && a.bytes * lanes_.width >= 64))
                return;
            written += a.is_store ? a.traffic : 0;
        }
        if (!facts_.profile.pocl || written <= static_cast<double>(facts_.profile.cache_bytes) ||
            !facts_.may_repeat_points() || std::ranges::any_of(k_.stores, [&](const store& each) {
                return k_.moving.contains(each.buffer);
            }))
            return;
        const auto is_aligned_store = [&](const store& each) {
            return each.at.coefficient(lanes_.over) == 0 || is_aligned(each.at, lanes_.over, lanes_.width);
        };
        const auto is_like_first = [&](const store& each) {
            return is_aligned(affine(each.at).add(k_.stores[0].at, -1), no_variable, lanes_.width);
        };
        constexpr std::int64_t long_row = 2048; // the ends of a realigned row are slow
        if (std::ranges::all_of(k_.stores, is_aligned_store))
            lanes_ = {lanes_.over, lanes_.width, lanes_.run, false, ending::peeled};
        else if (k_.inner.empty() && !tiles_.empty() && lanes_.loads_whole_units &&
                 std::ranges::all_of(k_.stores, is_like_first) &&
                 k_.extent(lanes_.over) >= std::min(facts_.profile.grain, long_row))
            lanes_.end = ending::realigned;
        else
            return;
        s_.add(step::stream_stores{});
    }

    /// How many elements further on `a` will be soon: in the next row of a strip, the next tile, or the next
    /// row of several passes, which then loads while this one computes.
    [[nodiscard]] std::int64_t lookahead_of(const memory_access& a) const {
        constexpr std::int64_t bytes_ahead = 4096;
        if (in_strips())
            return a.stride(k_.inner.back());
        if (s_.has<step::stage>())
            return staged_side;
        if (along_ && k_.stores_inside && !k_.passes.empty() && !s_.order.empty())
            return a.stride(s_.order[0]);
        return bytes_ahead / a.bytes;
    }

    /// Whether its arrays are likely to be in a cache still, from the step before.
    [[nodiscard]] bool stays_in_cache() const {
        std::int64_t bytes = 0;
        for (const buffer_traffic& each : traffic_of(k_))
            bytes += std::max(each.read, each.written);
        return 2 * bytes <= facts_.profile.cache_bytes;
    }

    // The processor's own prefetcher starts anew on every page. But each request takes the place of a load.
    void prefetch_streams() {
        if (!facts_.large || !facts_.profile.pocl || lanes_.width == 1 || stays_in_cache())
            return;
        for (const memory_access& a : facts_.main_accesses) {
            const bool is_reused = 4 * a.traffic / a.bytes < facts_.work;
            // Of the rows that a block reads, only the last few are new.
            const std::int64_t row = s_.has<step::unroll>() ? a.stride(s_.find<step::unroll>()->over) : 0;
            const bool follows_another =
                std::ranges::any_of(facts_.main_accesses, [&](const memory_access& b) {
                    const std::int64_t ahead = b.flow.offset - a.flow.offset;
                    return b.buffer == a.buffer && b.flow.terms == a.flow.terms && ahead > 0 &&
                           (ahead < small_extent || ahead >= std::abs(row));
                });
            if (a.irregular == 0 && a.runs_along(lanes_.over) && !is_reused && !follows_another &&
                !(a.is_store && s_.has<step::stream_stores>()))
                s_.add(step::prefetch{a.buffer, a.flow, lookahead_of(a)});
        }
    }

    void consider_splitting() {
        double items = facts_.rows;
        if (!tiles_.empty() && !along_)
            items /= static_cast<double>(lanes_.width * (in_strips() ? tiles_[0].size : 1));
        const auto busy = static_cast<double>(facts_.profile.busy_threads);
        const double parts =
            std::min({4 * busy / std::max(items, 1.0),
                      facts_.work / static_cast<double>(2 * facts_.profile.grain), facts_.row_length / 32});
        // A scan in parts moves more bytes, and a floating sum most.
        const double least_gain = !k_.stores_inside ? 2 : facts_.has_running_sum() ? 8 : 4;
        if (facts_.can_split && least_gain * items < busy && parts >= 2)
            s_.add(step::split{round_up(static_cast<std::int64_t>(facts_.row_length / parts), 16)});
    }

    const survey& facts_;
    const kernel& k_;
    schedule& s_;
    bool along_ = false; ///< the lanes are on an inner variable
    step::vectorise lanes_;
    std::vector<step::tile> tiles_;
};

// A processor cannot foresee rows that are picked by data, so the indices are also read a little ahead.
void prefetch_rows(kernel& k, const survey& facts, schedule& s) {
    constexpr std::int64_t rows_ahead = 8;
    const variable fast = s.lanes().over;
    if (!facts.large || !facts.profile.pocl || s.lanes().width == 1 || !k.scans.empty() ||
        k.part != no_variable)
        return;
    for (const memory_access& a : facts.main_accesses) {
        const variable_set picking = a.irregular;
        if (picking == 0 || !a.runs_along(fast) || (picking & bit(fast)) != 0 ||
            k.footprint_of(a.flow).highest() * a.bytes < facts.profile.cache_bytes / 16)
            continue;
        const auto is_picked = [&](const affine::summand& term) { return k.comes_from_data(term.atom); };
        const auto needs_loop = [&](const affine::summand& term) {
            return std::ranges::any_of(k.cone({term.atom}), [&](value_id id) {
                return k.values[id].code == opcode::loop || k.values[id].code == opcode::carried;
            });
        };
        const auto along = std::ranges::find_if(s.order, [&](variable v) { return (picking & bit(v)) != 0; });
        if (along == s.order.end() || std::ranges::none_of(a.flow.terms, is_picked) ||
            std::ranges::any_of(a.flow.terms, needs_loop))
            continue;
        const auto in_step = static_cast<std::int64_t>(k.points(picking & set_of(k.inner)));
        const affine next = bordered(k, affine{ceil_div(rows_ahead, in_step)}.add(affine::of(*along)),
                                     k.extent(*along), border_mode::edge);
        s.add(step::prefetch{a.buffer, a.flow, 0, rewriter(k, *along, next)(*a.at)});
    }
}

} // namespace

void schedule_for_cpu(kernel& k, const survey& facts, schedule& s) {
    const double hidden_by_memory = 6.0 * std::max(facts.element_bytes(), 4); // instructions for each element
    constexpr std::size_t most_values = 700;
    // A block's results wait in registers for its stores: of those, AVX-512 has four times AVX2's bytes.
    const int most_points = facts.profile.vector_bytes >= 64 ? 8 : 2;
    const variable fast = facts.best_outer;
    const variable_list axes = facts.large ? facts.stencil_axes(fast) : variable_list{};
    const block_choice block =
        axes.empty() || best_block(k, {}, 1, 0, fast, facts.profile).instructions < hidden_by_memory
            ? block_choice{}
            : best_block(k, axes, most_points, most_values, fast, facts.profile);
    if (block.factor == 1) {
        cpu_scheduler(facts, s).run();
        return prefetch_rows(k, facts, s);
    }
    add_unroll(k, s, block.over, block.factor);
    const survey blocked(k, facts.profile, facts);
    cpu_scheduler(blocked, s).run();
}

} // namespace fusel::detail
