// A GPU's schedules: neighbouring threads touch neighbouring addresses, 16 bytes each where alignment allows,
// and teams of threads share a row through local memory.
#include "ir/shapes.hpp"
#include "plan/survey.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace fusel::detail {
namespace {

/// Looking back takes the same time for any tile, so the tiles of a chained scan are as large as registers
/// allow.
constexpr int chain_width = 16;

int power_of_two_over(double n, int most) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::ceil(std::clamp<double>(n, 1, most)))));
}

class gpu_scheduler {
public:
    explicit gpu_scheduler(const survey& facts)
        : facts_(facts), k_(facts.k), busy_(static_cast<double>(facts.profile.busy_threads)),
          vector_(std::min(16 / facts.element_bytes(), 8)) {
        s_.order = facts.order;
        s_.ordered = facts.ordered;
        s_.specialised = facts.large;
        s_.group = std::min(256, facts.profile.max_group);
    }

    schedule run() {
        s_.bypass_cache = facts_.profile.has_ptx && facts_.large && facts_.looks_up();
        s_.bound_by_arithmetic = facts_.large && !k_.inner.empty() && facts_.streams.empty();
        s_.along = facts_.prefers_along(9);
        if (k_.inner.empty())
            map();
        else if (!k_.scans.empty() && (s_.along || k_.chained_scan() != nullptr))
            scan_along_rows();
        else if (s_.along)
            along_rows();
        else
            across_rows();
        fit_local_memory();
        shuffle_scans();
        consider_splitting();
        unroll_loops();
        prefetch_streams();
        return s_;
    }

private:
    /// Whether the heavy accesses that run along `v` can all be aligned vectors.
    [[nodiscard]] bool is_aligned_along(variable v) const {
        return std::ranges::all_of(facts_.main_accesses, [&](const memory_access& a) {
            return a.runs_along(v) ? is_aligned(*a.at, v, vector_) : a.stride(v) != -1;
        });
    }

    /// Whether those vectors also fill the rows exactly.
    [[nodiscard]] bool is_in_runs(variable v) const {
        return is_aligned_along(v) && k_.extent(v) % vector_ == 0;
    }

    /// Whether a heavy access jumps along `v`. Then neighbouring threads should take neighbouring values.
    [[nodiscard]] bool jumps_along(variable v) const {
        return std::ranges::any_of(facts_.main_accesses, [&](const memory_access& a) {
            return std::abs(a.stride(v)) > 1 || ((a.irregular & bit(v)) != 0 && !facts_.looks_up());
        });
    }

    /// Whether a scan packs elements, and keeps so many that closing up its stores matters more than loading
    /// in vectors.
    [[nodiscard]] bool packs_densely() const {
        constexpr double dense_share = 0.6;
        const store& first = k_.stores[0];
        const bool may_interleave = facts_.large && facts_.profile.shuffles && is_in_runs(k_.inner[0]);
        return first.scatters &&
               (!may_interleave ||
                static_cast<double>(k_.footprint_of(first.at).highest()) > dense_share * facts_.work);
    }

    void contiguous_lanes(variable v, int width) {
        s_.lanes = v;
        s_.width = s_.run = v == no_variable ? 1 : width;
        s_.separate_tail = s_.width > 1;
    }

    /// Lanes that are checked run by run, for code that holds barriers or has short rows.
    void checked_lanes(variable v, int width, bool interleaved) {
        s_.lanes = v;
        s_.width = width;
        const bool in_runs = is_in_runs(v) && !(interleaved && jumps_along(v));
        s_.run = in_runs ? std::min(vector_, width) : 1;
        s_.interleaved = interleaved && s_.run < width;
        s_.separate_tail = false;
    }

    void map() {
        const variable v = facts_.best_outer;
        if (v == no_variable)
            return;
        const bool rows_fill_warps = facts_.large && k_.extent(s_.order[0]) >= small_extent;
        if (const variable marching = rows_fill_warps ? facts_.stencil_axis() : no_variable;
            marching != no_variable)
            stencil(marching);
        else if (facts_.large && facts_.transposes())
            transpose();
        else if (v == s_.order[0] && is_aligned_along(v) && !jumps_along(v))
            contiguous_lanes(v, vector_);
        else
            checked_lanes(v, 4, true);
    }

    // A warp covers a few rows and a few columns, so both the straight and the transposed accesses use whole
    // sectors. That keeps up with memory, with no tile in local memory.
    void transpose() {
        const bool in_vectors = is_aligned({0, facts_.accesses.back().at->terms}, s_.order[0], vector_);
        if (in_vectors)
            contiguous_lanes(s_.order[0], vector_);
        else
            march(s_.order[1], 4);
        s_.tile_x = std::min(in_vectors ? 4 : warp, s_.group);
        s_.tile_y = s_.group / s_.tile_x;
    }

    // A group takes a patch of a plane, so that neighbours come from the first-level cache, and each thread
    // marches along the slow axis, so that those come from its registers.
    void stencil(variable marching) {
        const variable v = s_.order[0];
        const memory_access& written = facts_.accesses.back();
        const std::int64_t line = 128 / written.bytes;
        const bool in_lines =
            written.runs_along(v) && is_aligned({0, written.at->terms}, v, static_cast<int>(line));
        s_.lead = in_lines ? written.at->offset % line : 0;
        const std::int64_t threads = k_.extent(v) + *s_.lead;
        if (facts_.work >= 4 * busy_) // the larger the patch, the less of it is rim
            s_.group = std::min(512, facts_.profile.max_group);
        s_.tile_x = std::clamp(s_.group / 4, 1, 128);
        while (s_.tile_x > warp && 8 * round_up(threads, s_.tile_x) > 9 * round_up(threads, warp))
            s_.tile_x /= 2;
        s_.tile_y = s_.group / s_.tile_x;
        // Where rows straddle cache lines, a short march is about a tenth faster on an H100.
        march(marching, in_lines ? 32 / facts_.element_bytes() : 3);
    }

    /// Gives each thread up to `most` consecutive values of `v`.
    void march(variable v, int most) {
        const auto factor =
            std::min<std::int64_t>({most, 8, 512 / std::ssize(k_.cone(k_.roots())), k_.extent(v),
                                    facts_.profile.argument_bytes / (8 * std::ssize(facts_.accesses))});
        if (factor > 1 && k_.loops.empty() && facts_.may_repeat_points()) {
            s_.unrolled = v;
            s_.unroll = static_cast<int>(factor);
        }
    }

    /// Enough threads for each to make about `trips` trips, or more if there are too few rows for the device.
    void choose_team(double trips) {
        const double units = facts_.row_length / s_.width;
        // Small kernels all get one size, so that their extents do not change the source.
        s_.team =
            k_.scatter == scatter_method::bins || k_.outer.empty() ? s_.group
            : facts_.large
                ? power_of_two_over(std::max(units / trips, std::min(units, busy_ / facts_.rows)), s_.group)
                : std::min(warp, s_.group);
    }

    void along_rows() {
        const variable v = facts_.best_inner;
        // Unaligned lanes are loaded one at a time, and the more there are, the worse those loads coalesce.
        const bool only_streams = facts_.large && !facts_.looks_up() && k_.scatter == scatter_method::none;
        const bool narrow = only_streams && v != no_variable && !is_aligned_along(v);
        contiguous_lanes(v, facts_.ordered ? 16 : narrow ? vector_ / 2 : vector_);
        if (facts_.sequential)
            return;
        // Few large groups leave more of the cache to a table, and have fewer bins to flush.
        if ((s_.bypass_cache && set_of(k_.outer) == bit(k_.part)) || k_.scatter == scatter_method::bins)
            s_.group = std::min(facts_.profile.max_group, 1024);
        choose_team(8);
        if (facts_.large && k_.inner.size() == 1 && k_.part == no_variable && !facts_.ordered &&
            !k_.passes.empty() && (k_.stores_inside || k_.rounds().size() > 1))
            hold_row(v);
    }

    void scan_along_rows() {
        s_.along = true;
        // Without shuffles the lanes of a thread are contiguous, so the more there are, the worse single
        // elements coalesce.
        const bool narrow =
            packs_densely() || !is_in_runs(k_.inner[0]) || (facts_.large && facts_.row_length < 1024);
        checked_lanes(k_.inner[0], k_.chained_scan() != nullptr ? chain_width : narrow ? 4 : 8, false);
        if (k_.chained_scan() != nullptr) {
            s_.team = s_.group = static_cast<int>(k_.chunk / s_.width);
            std::rotate(s_.order.begin(), s_.order.end() - 1,
                        s_.order.end()); // the tiles of a row are consecutive
            return;
        }
        choose_team(1);
        while (k_.chunk % (std::int64_t{s_.team} * s_.width) != 0)
            s_.team /= 2;
    }

    void hold_row(variable v) {
        const std::int64_t n = k_.extent(v);
        const int width = n <= 64 ? 4 : n <= 256 ? 8 : 16;
        const std::int64_t threads = ceil_div(n, width);
        if (threads > facts_.profile.max_group || k_.scatter != scatter_method::none)
            return;
        const int team = threads > std::int64_t{2} * warp
                             ? static_cast<int>(round_up(threads, warp))
                             : power_of_two_over(static_cast<double>(threads), 2 * warp);
        const int group = std::max(s_.group / team, 1) * team;
        if (team == 1 || scratch_per_thread() * group > facts_.profile.local_bytes)
            return;
        checked_lanes(v, width, true);
        s_.resident = true;
        s_.team = team;
        s_.group = group;
    }

    void across_rows() {
        const variable v = facts_.best_outer;
        const bool pairs = facts_.streams.empty();
        const bool runs = std::ranges::any_of(facts_.streams, [&](const auto& a) { return a.runs_along(v); });
        const bool wide = v != no_variable && k_.extent(v) >= warp;
        if (wide && pairs)
            checked_lanes(v, 4, true);
        else if (wide && runs)
            checked_lanes(v, vector_, true);
        if (facts_.sequential || facts_.ordered || !k_.scans.empty())
            return;
        const double threads = facts_.rows / s_.width;
        if (s_.bound_by_arithmetic) // small groups share out the arithmetic more evenly
            s_.group = std::min(s_.group, 128);
        const int beside =
            std::min(pairs ? 8 : warp,
                     power_of_two_over(v == no_variable ? 1 : static_cast<double>(s_.units(k_, v)), warp));
        if (facts_.row_length <= small_extent || (!facts_.large && threads >= busy_))
            return;
        // With no memory to wait for, a member needs more trips to repay its share of the merge.
        const double points_in_trip = facts_.work / facts_.rows / facts_.row_length;
        const double least_trips = pairs ? std::clamp(512 / points_in_trip, 8.0, 128.0) : 8;
        const double wanted =
            std::min((k_.part == no_variable ? 1 : 4) * busy_ / threads, facts_.row_length / least_trips);
        s_.team =
            facts_.large ? power_of_two_over(wanted, std::max(s_.group / beside, 1)) : std::min(8, s_.group);
    }

    [[nodiscard]] int scratch_per_thread() const {
        int bytes = 0;
        for (const std::vector<value_id>* list : {&k_.passes, &k_.scans})
            for (const value_id id : *list)
                for (const value_id start : k_.loop_at(id).start)
                    bytes += std::max(4, size_of(k_.values[start].type)) * (list == &k_.scans ? 4 : 1);
        return bytes * (s_.along ? 1 : s_.width);
    }

    void fit_local_memory() {
        while (s_.team > 1 && scratch_per_thread() * s_.group > facts_.profile.local_bytes) {
            s_.group /= 2;
            s_.team = std::min(s_.team, s_.group);
        }
    }

    // With shuffles, a further scan across the warp for each run costs less than stores that fill half a
    // sector. The stores of a dense packing are closest together if each run is a single element.
    void shuffle_scans() {
        s_.shuffles = facts_.profile.shuffles && s_.along && !k_.scans.empty() && s_.team % warp == 0;
        if (!s_.shuffles || !k_.passes.empty())
            return;
        if (packs_densely())
            s_.run = 1;
        s_.interleaved = s_.run < s_.width;
    }

    void consider_splitting() {
        const int lanes_in_row = s_.along ? s_.width : 1;
        const double threads = facts_.rows / (s_.along ? 1 : s_.width) * s_.team;
        const std::int64_t step = std::int64_t{s_.team} * lanes_in_row;
        const double trips = facts_.row_length / static_cast<double>(step);
        if (!facts_.can_split || !facts_.large || s_.resident || 4 * threads > busy_ ||
            trips < (facts_.profile.large_work > 1024 ? 16 : 2))
            return;
        const int chain_group = std::min(512, facts_.profile.max_group);
        s_.wants_chain = s_.along && !k_.scans.empty() && (is_in_runs(k_.inner[0]) || s_.shuffles) &&
                         facts_.profile.groups_progress && facts_.profile.has_long_atomics &&
                         scratch_per_thread() * chain_group <= facts_.profile.local_bytes;
        if (s_.wants_chain) {
            s_.wanted_chunk = std::int64_t{chain_group} * chain_width;
            return;
        }
        // Several waves of short parts finish more evenly than one wave of long ones.
        const double parts =
            std::min((s_.bypass_cache ? 1 : 4) * busy_ / threads, trips / (s_.along ? 2 : 8));
        const std::int64_t chunk =
            round_up(static_cast<std::int64_t>(facts_.row_length / std::max(parts, 2.0)),
                     std::max<std::int64_t>(step, 16));
        if (static_cast<double>(chunk) < facts_.row_length)
            s_.wanted_chunk = chunk;
    }

    // Unrolling keeps more loads in flight, which a full device does not need, and it is slow to build.
    void unroll_loops() {
        int bytes_in_trip = 0;
        for (const memory_access& a : facts_.main_accesses)
            bytes_in_trip += a.is_store ? 0 : a.bytes * s_.width;
        const bool keeps_memory_busy =
            s_.along && bytes_in_trip >= 32 && 2 * facts_.rows * s_.team > busy_ / (s_.bypass_cache ? 2 : 1);
        s_.trips_at_once = !facts_.large || keeps_memory_busy || !k_.scans.empty() ? 1 : 4;
    }

    // A group that waits at barriers, or for the tiles before its own, has no loads in flight meanwhile.
    void prefetch_streams() {
        if (!facts_.profile.has_ptx || !(s_.resident || k_.chained_scan() != nullptr))
            return;
        // Far enough to cover the wait, and near enough to stay in the second-level cache.
        const std::int64_t bytes_ahead = facts_.profile.busy_threads * (s_.resident ? 2 : 6);
        for (const memory_access& a : facts_.streams)
            if (!a.is_store && a.irregular == 0 && a.runs_along(s_.lanes) &&
                a.traffic > static_cast<double>(16 * bytes_ahead))
                s_.prefetched.push_back({a.buffer, *a.at, bytes_ahead / a.bytes});
    }

    const survey& facts_;
    const kernel& k_;
    double busy_;
    int vector_; ///< elements in the widest load
    schedule s_;
};

} // namespace

schedule gpu_schedule(const survey& facts) {
    return gpu_scheduler(facts).run();
}

} // namespace fusel::detail
