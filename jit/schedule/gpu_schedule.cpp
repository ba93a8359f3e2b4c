// A GPU's schedules: neighbouring threads touch neighbouring addresses, 16 bytes each where alignment allows,
// and teams of threads share a row through local memory.
#include "ir/shapes.hpp"
#include "schedule/blocks.hpp"
#include "schedule/records.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace fusel::detail {
namespace {

int power_of_two_over(double n, int most) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::ceil(std::clamp<double>(n, 1, most)))));
}

/// Chooses lanes, by how the heavy accesses lie in memory.
class lane_chooser {
public:
    explicit lane_chooser(const survey& facts)
        : vector(std::min(16 / facts.element_bytes(), 8)), facts_(facts) {}

    /// Whether the heavy accesses that run along `v` can all be aligned vectors.
    [[nodiscard]] bool is_aligned_along(variable v) const {
        return std::ranges::all_of(facts_.main_accesses, [&](const memory_access& a) {
            return a.runs_along(v) ? is_aligned(*a.at, v, vector) : a.stride(v) != -1;
        });
    }

    /// Whether those vectors also fill the rows exactly.
    [[nodiscard]] bool is_in_runs(variable v) const {
        return is_aligned_along(v) && facts_.k.extent(v) % vector == 0;
    }

    /// Whether a heavy access jumps along `v`. Then neighbouring threads should take neighbouring values.
    [[nodiscard]] bool jumps_along(variable v) const {
        return std::ranges::any_of(facts_.main_accesses, [&](const memory_access& a) {
            return std::abs(a.stride(v)) > 1 || ((a.irregular & bit(v)) != 0 && !facts_.looks_up());
        });
    }

    /// Whether every heavy access takes short steps along `v`, in rows that start on whole vectors.
    [[nodiscard]] bool has_aligned_rows(variable v, std::int64_t longest_step) const {
        return std::ranges::all_of(facts_.main_accesses, [&](const memory_access& a) {
            return (a.depends & bit(v)) == 0 ||
                   ((a.irregular & bit(v)) == 0 && a.stride(v) > 0 && a.stride(v) <= longest_step &&
                    is_aligned({0, a.flow.terms}, v, vector));
        });
    }

    [[nodiscard]] static step::vectorise contiguous(variable v, int width) {
        return v == no_variable ? step::vectorise{}
                                : step::vectorise{v, width, width, false, step::vectorise::ending::peeled};
    }

    /// Lanes that are checked run by run, for code that holds barriers or has short rows.
    [[nodiscard]] step::vectorise checked(variable v, int width, bool interleaved) const {
        const int run = is_in_runs(v) && !(interleaved && jumps_along(v)) ? std::min(vector, width) : 1;
        return {v, width, run, interleaved && run < width};
    }

    int vector; ///< elements in the widest load

private:
    const survey& facts_;
};

/// For kernels with no inner loop.
class gpu_map_scheduler {
public:
    gpu_map_scheduler(kernel& k, const survey& facts, schedule& s)
        : facts_(facts), k_(k), s_(s), profile_(facts.profile), lanes_(facts), row_(s.order[0]),
          warp_(facts.profile.warp) {}

    void run() {
        const variable v = facts_.best_outer;
        const bool fills_warps = facts_.large && k_.extent(row_) >= small_extent;
        const variable_list axes = fills_warps ? facts_.stencil_axes(row_) : variable_list{};
        if (facts_.is_ragged(v))
            return;
        if (fills_warps && stores_across())
            return transpose_stores();
        if (fills_warps && suits_wide_blocks(!axes.empty()))
            wide_blocks(axes);
        else if (!axes.empty())
            columns(axes[0]);
        else if (facts_.large && facts_.transposes())
            transpose();
        else if (k_.scatter == scatter_method::atomic && !facts_.scatters_along(v))
            s_.add(step::vectorise{v, 4, 1, true}); // the atomics of a warp should meet in one cache line
        else if (v == row_ && (is_plain(v) || is_packed(v)))
            s_.add(lane_chooser::contiguous(v, lanes_.vector));
        else if (is_light() && (!fills_warps || records_along(k_, row_).empty()))
            s_.add(lanes_.checked(v, 4, true));
        if (fills_warps)
            exchange_records(k_, s_, row_, profile_);
        const auto units = static_cast<double>(units_of(k_, s_.lanes(), row_));
        consider_interior(k_, s_, v, std::min(1.0, 2 * warp_ / units), profile_);
    }

private:
    [[nodiscard]] bool is_plain(variable v) const {
        return lanes_.is_aligned_along(v) && !lanes_.jumps_along(v);
    }

    /// A longer body keeps enough loads in flight by itself, and several copies of it would spill.
    [[nodiscard]] bool is_light() const {
        constexpr std::int64_t light_values = 200;
        return std::ssize(k_.cone(k_.roots())) <= light_values;
    }

    /// Short records, such as pixels. Single elements of them load well enough unless they are narrow, but
    /// they never store well.
    [[nodiscard]] bool is_packed(variable v) const {
        return facts_.large && lanes_.has_aligned_rows(v, 4) &&
               std::ranges::any_of(facts_.main_accesses, [&](const memory_access& a) {
                   return a.stride(v) > 1 && (a.is_store || a.bytes < 4);
               });
    }

    void add_tiles(std::int64_t across, std::int64_t lead = 0) {
        if (s_.order.size() == 1)
            return;
        s_.add(step::tile{row_, across, step::tile::by::threads, lead});
        s_.add(step::tile{s_.order[1], s_.group / across, step::tile::by::threads});
    }

    /// The widest tile, up to `most`, that wastes few threads at the end of a row.
    [[nodiscard]] static int tile_width(std::int64_t threads, int most, int least) {
        int width = std::max(most, 1);
        while (width > least && 8 * round_up(threads, width) > 9 * round_up(threads, least))
            width /= 2;
        return width;
    }

    // A warp covers a few rows and a few columns, so both the straight and the transposed accesses use whole
    // sectors. That keeps up with memory, with no tile in local memory.
    void transpose() {
        const bool in_vectors = is_aligned({0, facts_.accesses.back().at->terms}, row_, lanes_.vector);
        if (in_vectors)
            s_.add(lane_chooser::contiguous(row_, lanes_.vector));
        else
            march(s_.order[1], 4);
        add_tiles(std::min(in_vectors ? 4 : warp_, s_.group));
    }

    [[nodiscard]] bool stores_across() const {
        const memory_access& written = facts_.accesses.back();
        return s_.order.size() > 1 && std::abs(written.stride(row_)) >= small_extent &&
               across() != s_.order.end() && can_unroll(facts_, *across(), 4);
    }

    /// The variable that the stores, or their short records, run along.
    [[nodiscard]] variable_list::iterator across() const {
        return std::ranges::find_if(s_.order, [&](variable v) {
            const std::int64_t stride = facts_.accesses.back().stride(v);
            return stride > 0 && stride <= 4;
        });
    }

    // The loads have set the order, so each thread makes a short run of the stores, and a group joins those
    // up.
    void transpose_stores() {
        std::rotate(s_.order.begin() + 1, across(), across() + 1);
        march(s_.order[1], static_cast<int>(8 / facts_.accesses.back().stride(s_.order[1])));
        add_tiles(std::min(warp_, s_.group));
        exchange_records(k_, s_, s_.order[1], profile_);
        consider_interior(k_, s_, row_, std::min(1.0, 2.0 * warp_ / static_cast<double>(k_.extent(row_))),
                          profile_);
    }

    /// Gives each thread up to `most` consecutive values of `v`.
    void march(variable v, int most) {
        auto factor = static_cast<int>(
            std::min<std::int64_t>({most, 8, 512 / std::ssize(k_.cone(k_.roots())), k_.extent(v)}));
        while (factor > 1 && !can_unroll(facts_, v, factor))
            --factor;
        add_unroll(k_, s_, v, std::max(factor, 1));
    }

    // A group takes a patch of a plane, so that neighbours come from the first-level cache, and each thread
    // marches along the slow axis, so that those come from its registers.
    void columns(variable marching) {
        const memory_access& written = facts_.accesses.back();
        const std::int64_t line = 128 / written.bytes;
        const bool in_lines =
            written.runs_along(row_) && is_aligned({0, written.at->terms}, row_, static_cast<int>(line));
        const std::int64_t lead = in_lines ? written.at->offset % line : 0;
        if (facts_.work >= 4 * static_cast<double>(profile_.busy_threads)) // less of a large patch is rim
            s_.group = std::min(512, profile_.max_group);
        if (facts_.loads() <= few_loads) {
            // Where rows straddle cache lines, a short march is about a tenth faster on an H100.
            march(marching, in_lines ? 32 / facts_.element_bytes() : 3);
        } else {
            s_.group = std::min(256, s_.group);
            add_best_block({marching}, 8);
        }
        add_tiles(tile_width(k_.extent(row_) + lead, std::min(s_.group / 4, 128), warp_), lead);
    }

    [[nodiscard]] int lead_of_blocks() const {
        return static_cast<int>(k_.stores[0].at.offset % lanes_.vector);
    }

    /// Whether loading single elements would keep the first-level cache busier than the memory.
    [[nodiscard]] bool suits_wide_blocks(bool has_rows_in_common) const {
        const bool exact = lead_of_blocks() == 0 && k_.extent(row_) % lanes_.vector == 0;
        return (has_rows_in_common || facts_.shares_loads_along(row_)) && lanes_.has_aligned_rows(row_, 2) &&
               can_unroll(facts_, row_, lanes_.vector, lead_of_blocks()) &&
               (exact || (k_.extent(row_) >= std::int64_t{2} * profile_.max_group &&
                          (facts_.loads() > few_loads || facts_.element_bytes() < 4))) &&
               k_.cone(k_.roots()).size() * lanes_.vector <= 3 * most_values;
    }

    // Each thread takes a block of whole vectors, and loads the window around it once.
    void wide_blocks(const variable_list& axes) {
        add_unroll(k_, s_, row_, lanes_.vector, lead_of_blocks());
        add_best_block(axes, lanes_.vector > 4 ? 4 : 8);
        s_.group = std::min(128, s_.group);
        add_tiles(tile_width(k_.extent(row_), std::min(s_.group, warp_), 8));
    }

    void add_best_block(const variable_list& axes, int most) {
        const double spare = 2 * k_.points(set_of(k_.outer)) / static_cast<double>(profile_.busy_threads);
        const block_choice block = best_block(k_, axes, static_cast<int>(std::min<double>(most, spare)),
                                              most_values, row_, profile_);
        add_unroll(k_, s_, block.over, block.factor);
    }

    /// The first-level cache serves this many loads of a point in the time that its bytes take.
    static constexpr std::int64_t few_loads = 8;
    static constexpr std::size_t most_values = 1600;

    const survey& facts_; ///< of the kernel before it is unrolled
    kernel& k_;
    schedule& s_;
    const device_profile& profile_;
    lane_chooser lanes_;
    variable row_;
    int warp_;
};

/// For kernels with one.
class gpu_loop_scheduler {
public:
    gpu_loop_scheduler(const survey& facts, schedule& s)
        : facts_(facts), k_(facts.k), s_(s), busy_(static_cast<double>(facts.profile.busy_threads)),
          choose_(facts), along_(facts.prefers_along(9)), warp_(facts.profile.warp) {}

    void run() {
        if (facts_.sequential && facts_.large && !facts_.streams.empty() &&
            k_.scatter == scatter_method::none)
            spread_rows();
        if (waits_for_each_step())
            return read_ahead();
        if (!k_.scans.empty() && (along_ || k_.chained_scan() != nullptr))
            scan_along_rows();
        else if (along_)
            along_rows();
        else
            across_rows();
        fit_local_memory();
        shuffle_scans();
        if (lanes_.over != no_variable)
            s_.add(lanes_);
        if (team_.team > 1)
            s_.add(team_);
        if (is_bound_by_arithmetic())
            s_.add(step::reciprocal_roots{});
        consider_splitting();
        pipeline_loops();
        prefetch_streams();
        if (lanes_.over != no_variable)
            consider_interior(
                k_, s_, lanes_.over,
                std::min(1.0, 2.0 * warp_ / static_cast<double>(units_of(k_, lanes_, lanes_.over))),
                facts_.profile);
    }

private:
    /// Looking back takes the same time for any tile, so the tiles of a chained scan are as large as
    /// registers allow.
    static constexpr int chain_width = 16;

    /// A large reduction that streams nothing from memory, such as one over all pairs of two lists.
    [[nodiscard]] bool is_bound_by_arithmetic() const { return facts_.large && facts_.streams.empty(); }
    [[nodiscard]] bool spares_cache() const { return s_.has<step::stream_loads>(); }

    /// Whether a scan packs elements, and keeps so many that closing up its stores matters more than loading
    /// in vectors.
    [[nodiscard]] bool packs_densely() const {
        constexpr double dense_share = 0.6;
        const store& first = k_.stores[0];
        const bool may_interleave =
            facts_.large && facts_.profile.shuffles && choose_.is_in_runs(k_.inner[0]);
        return first.scatters &&
               (!may_interleave ||
                static_cast<double>(k_.footprint_of(first.at).highest()) > dense_share * facts_.work);
    }

    [[nodiscard]] bool streams_run_along(variable v) const {
        return std::ranges::any_of(facts_.streams, [&](const auto& a) { return std::abs(a.stride(v)) == 1; });
    }

    /// Whether the kernel only folds, and other threads neither hide the wait for an element nor share its
    /// sector.
    [[nodiscard]] bool waits_for_each_step() const {
        const auto is_plain_fold = [&](value_id id) {
            return k_.loop_at(id).how.order == ordering::sequential && !k_.loop_at(id).count;
        };
        return facts_.sequential && k_.scatter == scatter_method::none && k_.inner.size() == 1 &&
               k_.part == no_variable && std::ranges::all_of(k_.passes, is_plain_fold) &&
               std::ranges::all_of(k_.scans, is_plain_fold) && !facts_.streams.empty() &&
               !facts_.is_ragged(k_.inner[0]) &&
               (!facts_.large || (facts_.row_length > small_extent &&
                                  (2 * facts_.rows < busy_ || streams_run_along(k_.inner[0]))));
    }

    /// No team can share a fold, so its rows go in groups small enough for each compute unit to get several.
    void spread_rows() {
        const double wanted = facts_.rows / facts_.profile.compute_units / 8;
        s_.group = std::min(s_.group, std::max(warp_, power_of_two_over(wanted, s_.group)));
    }

    // A few threads have registers to spare for many steps. Many take a sector of each stream.
    void read_ahead() {
        const bool are_very_few = facts_.rows <= 2.0 * warp_ * facts_.profile.compute_units;
        const std::int64_t spare_bytes = are_very_few && !streams_run_along(k_.inner[0]) ? 1024 : 512;
        constexpr std::int64_t sector = 32;
        constexpr std::int64_t most_values = 1200;
        constexpr std::int64_t steps_of_small_kernel = 8; // whose source depends on no extent
        std::int64_t step_bytes = 0;
        for (const memory_access& a : facts_.streams)
            step_bytes += std::max(a.bytes, 4);
        const std::int64_t wanted = !facts_.large             ? steps_of_small_kernel
                                    : 4 * facts_.rows < busy_ ? spare_bytes / step_bytes
                                                              : sector / facts_.element_bytes();
        const std::int64_t steps = std::min(wanted, most_values / std::ssize(k_.cone(k_.roots())));
        const unsigned width = std::bit_floor(static_cast<unsigned>(std::clamp<std::int64_t>(steps, 2, 16)));
        lanes_ = lane_chooser::contiguous(k_.inner[0], static_cast<int>(width));
        lanes_.are_steps = true;
        if (facts_.profile.has_ptx && are_very_few &&
            facts_.work * static_cast<double>(step_bytes) > static_cast<double>(facts_.profile.cache_bytes))
            lanes_.units_ahead = 2;
        s_.add(lanes_);
        s_.add(step::pipeline{1});
    }

    /// Enough threads for each to make about `trips` trips, or more if there are too few rows for the device.
    void choose_team(double trips) {
        const double units = facts_.row_length / lanes_.width;
        // Small kernels all get one size, so that their extents do not change the source.
        team_.team =
            k_.scatter == scatter_method::bins || k_.outer.empty() ? s_.group
            : facts_.large
                ? power_of_two_over(std::max(units / trips, std::min(units, busy_ / facts_.rows)), s_.group)
                : std::min(warp_, s_.group);
    }

    void along_rows() {
        const variable v = facts_.best_inner;
        // Unaligned lanes are loaded one at a time, and the more there are, the worse those loads coalesce.
        const bool only_streams = facts_.large && !facts_.looks_up() && k_.scatter == scatter_method::none;
        const bool narrow = only_streams && v != no_variable && !choose_.is_aligned_along(v);
        lanes_ = lane_chooser::contiguous(v, facts_.is_ragged(v) ? 1
                                             : k_.is_ordered()   ? 16
                                                                 : choose_.vector / (narrow ? 2 : 1));
        if (facts_.sequential)
            return;
        const bool rereads = !k_.passes.empty() && (k_.stores_inside || k_.rounds().size() > 1);
        // Few large groups leave more of the cache to a table, have fewer bins to flush, and have fewer rows
        // in the cache at once.
        if ((spares_cache() && set_of(k_.outer) == bit(k_.part)) || k_.scatter == scatter_method::bins ||
            (rereads && facts_.large && facts_.row_length > 16 * facts_.profile.max_group))
            s_.group = std::min(facts_.profile.max_group, 1024);
        choose_team(k_.bounded_pass() != nullptr ? 12 : 8);
        if (rereads && facts_.large && k_.inner.size() == 1 && k_.part == no_variable && !k_.is_ordered())
            hold_row(v);
        if (rereads && facts_.large && !s_.has<step::hold>() && k_.part == no_variable && !k_.is_ordered())
            s_.add(step::alternate{});
    }

    void scan_along_rows() {
        along_ = true;
        // Without shuffles the lanes of a thread are contiguous, so the more there are, the worse single
        // elements coalesce.
        const bool narrow =
            packs_densely() || !choose_.is_in_runs(k_.inner[0]) || (facts_.large && facts_.row_length < 1024);
        lanes_ = choose_.checked(k_.inner[0],
                                 k_.chained_scan() != nullptr ? chain_width
                                 : narrow                     ? 4
                                                              : 8,
                                 false);
        if (k_.chained_scan() != nullptr) {
            team_.team = s_.group = static_cast<int>(k_.chunk / lanes_.width);
            std::rotate(s_.order.begin(), s_.order.end() - 1,
                        s_.order.end()); // a row's tiles are consecutive
            return;
        }
        choose_team(1);
        while (k_.chunk % (std::int64_t{team_.team} * lanes_.width) != 0)
            team_.team /= 2;
    }

    void hold_row(variable v) {
        const std::int64_t n = k_.extent(v);
        int width = n <= 64 ? 4 : n <= 256 ? 8 : 16;
        constexpr std::int64_t most_values = 1200; // more would not stay in registers
        while (width > 4 && width * std::ssize(k_.cone(k_.roots())) > most_values &&
               2 * n <= std::int64_t{width} * facts_.profile.max_group)
            width /= 2;
        const std::int64_t threads = ceil_div(n, width);
        if (threads > facts_.profile.max_group || k_.scatter != scatter_method::none)
            return;
        const int team = threads > std::int64_t{2} * warp_
                             ? static_cast<int>(round_up(threads, warp_))
                             : power_of_two_over(static_cast<double>(threads), 2 * warp_);
        const int group = std::max(s_.group / team, 1) * team;
        if (team == 1 || scratch_per_thread() * group > facts_.profile.local_bytes)
            return;
        lanes_ = choose_.checked(v, width, true);
        s_.add(step::hold{});
        team_.team = team;
        s_.group = group;
    }

    void across_rows() {
        const variable v = facts_.best_outer;
        const bool pairs = facts_.streams.empty();
        // A thread gains by sharing loads among several rows only if there is work enough for all threads.
        const bool are_few_pairs = pairs && facts_.large && facts_.work < 16 * busy_;
        const bool runs = std::ranges::any_of(facts_.streams, [&](const auto& a) { return a.runs_along(v); });
        const bool wide = v != no_variable && k_.extent(v) >= warp_;
        if (wide && (pairs || runs) && !are_few_pairs && !facts_.is_ragged(v))
            lanes_ = choose_.checked(v, pairs ? 4 : choose_.vector, true);
        if (facts_.sequential || k_.is_ordered() || !k_.scans.empty())
            return;
        const double threads = facts_.rows / lanes_.width;
        if (is_bound_by_arithmetic()) // small groups share out the arithmetic more evenly
            s_.group = std::min(s_.group, 128);
        const double units = v == no_variable ? 1 : static_cast<double>(units_of(k_, lanes_, v));
        const int beside = are_few_pairs ? 1 : std::min(pairs ? 4 : warp_, power_of_two_over(units, warp_));
        if (facts_.row_length <= small_extent || (!facts_.large && threads >= busy_))
            return;
        // With no memory to wait for, a member needs more trips to repay its share of the merge.
        const double points_in_trip = facts_.work / facts_.rows / facts_.row_length;
        const double least_trips = pairs && !are_few_pairs ? std::clamp(512 / points_in_trip, 8.0, 128.0) : 8;
        const double wanted = std::min((k_.part != no_variable ? 4
                                        : pairs                ? 2
                                                               : 1) *
                                           busy_ / threads,
                                       facts_.row_length / least_trips);
        team_.team =
            facts_.large ? power_of_two_over(wanted, std::max(s_.group / beside, 1)) : std::min(8, s_.group);
    }

    [[nodiscard]] int scratch_per_thread() const {
        int bytes = 0;
        for (const std::vector<value_id>* list : {&k_.passes, &k_.scans})
            for (const value_id id : *list)
                for (const value_id start : k_.loop_at(id).start)
                    bytes += std::max(4, size_of(k_.values[start].type)) * (list == &k_.scans ? 4 : 1);
        return bytes * (along_ ? 1 : lanes_.width);
    }

    void fit_local_memory() {
        while (team_.team > 1 && scratch_per_thread() * s_.group > facts_.profile.local_bytes) {
            s_.group /= 2;
            team_.team = std::min(team_.team, s_.group);
        }
    }

    // With shuffles, a further scan across the warp for each run costs less than stores that fill half a
    // sector. The stores of a dense packing are closest together if each run is a single element.
    void shuffle_scans() {
        team_.shuffles = facts_.profile.shuffles && along_ && !k_.scans.empty() && team_.team % warp == 0;
        if (!team_.shuffles || !k_.passes.empty())
            return;
        if (packs_densely())
            lanes_.run = 1;
        lanes_.interleaved = lanes_.run < lanes_.width;
    }

    void consider_splitting() {
        const double threads = facts_.rows / (along_ ? 1 : lanes_.width) * team_.team;
        const std::int64_t stride = std::int64_t{team_.team} * (along_ ? lanes_.width : 1);
        const double trips = facts_.row_length / static_cast<double>(stride);
        const bool fills_device =
            4 * threads > busy_ && threads >= 2.0 * s_.group * facts_.profile.compute_units;
        if (!facts_.can_split || !facts_.large || s_.has<step::hold>() || fills_device ||
            trips < (facts_.profile.large_work > 1024 ? 16 : 2))
            return;
        const int chain_group = std::min(512, facts_.profile.max_group);
        if (along_ && !k_.scans.empty() && (choose_.is_in_runs(k_.inner[0]) || team_.shuffles) &&
            facts_.profile.groups_progress && facts_.profile.has_long_atomics &&
            scratch_per_thread() * chain_group <= facts_.profile.local_bytes)
            return s_.add(step::split{std::int64_t{chain_group} * chain_width, true});
        // Several waves of parts finish more evenly than one, if each part is long enough to repay its merge.
        constexpr double trips_in_long_part = 32;
        const double wave = busy_ / threads;
        const double parts =
            std::min({(spares_cache() || (!along_ && !k_.scans.empty()) ? 1 : 4) * wave,
                      std::max(wave / 2, trips / trips_in_long_part), trips / (along_ ? 2 : 8)});
        const std::int64_t chunk =
            round_up(static_cast<std::int64_t>(facts_.row_length / std::max(parts, 2.0)),
                     std::max<std::int64_t>(stride, 16));
        if (static_cast<double>(chunk) < facts_.row_length)
            s_.add(step::split{chunk});
    }

    // Unrolling keeps more loads in flight, which a full device does not need, and it is slow to build.
    void pipeline_loops() {
        int bytes_in_trip = 0;
        for (const memory_access& a : facts_.main_accesses)
            bytes_in_trip += a.is_store ? 0 : a.bytes * lanes_.width;
        const bool keeps_memory_busy =
            along_ && bytes_in_trip >= 32 && 2 * facts_.rows * team_.team > busy_ / (spares_cache() ? 2 : 1);
        s_.add(step::pipeline{!facts_.large || keeps_memory_busy || (along_ && !k_.scans.empty()) ? 1 : 4});
    }

    // A group that waits at barriers, or for the tiles before its own, has no loads in flight meanwhile.
    void prefetch_streams() {
        const bool holds = s_.has<step::hold>();
        if (!facts_.profile.has_ptx || !(holds || k_.chained_scan() != nullptr))
            return;
        // Far enough to cover the wait, and near enough to stay in the second-level cache.
        const std::int64_t bytes_ahead = facts_.profile.busy_threads * (holds ? 2 : 9);
        for (const memory_access& a : facts_.streams)
            if (!a.is_store && a.irregular == 0 && a.runs_along(lanes_.over) && a.flow == *a.at &&
                a.traffic > static_cast<double>(16 * bytes_ahead))
                s_.add(step::prefetch{a.buffer, a.flow, bytes_ahead / a.bytes});
    }

    const survey& facts_;
    const kernel& k_;
    schedule& s_;
    double busy_;
    lane_chooser choose_;
    bool along_; ///< the lanes are on an inner variable
    int warp_;
    step::vectorise lanes_;
    step::share team_{1};
};

} // namespace

void schedule_for_gpu(kernel& k, const survey& facts, schedule& s) {
    s.group = std::min(256, facts.profile.max_group);
    if (facts.profile.has_ptx && facts.large && facts.looks_up())
        s.add(step::stream_loads{});
    if (!k.inner.empty())
        return gpu_loop_scheduler(facts, s).run();
    if (facts.best_outer != no_variable)
        gpu_map_scheduler(k, facts, s).run();
    s.add(step::pipeline{facts.large ? 4 : 1});
}

} // namespace fusel::detail
