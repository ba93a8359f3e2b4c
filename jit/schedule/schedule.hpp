// How a kernel's loops are laid over lanes, threads and work-groups: a list of steps. With none, each point
// has a work-item of its own, which runs its inner loops alone.
#pragma once

#include "ir/profile.hpp"
#include "kernel/kernel.hpp"
#include "kernel/pairing.hpp"

#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace fusel::detail {

namespace step {

/// A thread handles `width` values of a variable at once: a *unit*. Its lanes lie in contiguous runs.
struct vectorise {
    /// What becomes of a last unit that the variable does not fill.
    enum class ending : std::uint8_t {
        checked,    ///< every run of every unit is checked
        peeled,     ///< it has its own copy of the code
        overlapped, ///< it is moved back to end with the row, so its first lanes repeat earlier points
        /// All units are moved back in each row to start on a cache line. A row has one unit more, and its
        /// first and last store only some lanes.
        realigned,
    };
    variable over = no_variable;
    int width = 1;
    int run = 1;
    /// The runs do not adjoin, so that neighbouring threads touch neighbouring addresses.
    bool interleaved = false;
    ending end = ending::checked;
    /// A peeled unit is moved back too, and masks its repeated lanes out of reductions.
    bool loads_whole_units = false;
    /// The lanes are successive steps of folds. They are loaded and stored together, and folded one by one.
    bool are_steps = false;
    /// Those steps also ask for the memory of the ones this many units later.
    int units_ahead = 0;
};

/// A thread computes a block of consecutive points of an outer variable, which share what they have in
/// common. The scheduler applies it to the kernel at once, since later choices depend on the result.
struct unroll {
    variable over;
    int factor;
};

/// A thread runs the repeats of this many units in one loop, since the operations of each wait for one
/// another.
struct interleave {
    int units;
};

/// A work-group takes `size` units of an outer variable. Tiles are listed from the fastest.
struct tile {
    enum class by : std::uint8_t {
        threads, ///< one unit each
        trips,   ///< of one thread
        strip,   ///< the same, but within the inner loop, which then has an array of accumulators
    };
    variable over;
    std::int64_t size;
    by walked;
    /// The first tile starts this far before the row, so that every warp stores whole cache lines.
    std::int64_t lead = 0;
    std::int64_t capacity = 0; ///< of a strip's arrays
};

/// A *team* of threads shares the inner loops of one outer point.
struct share {
    int team;
    /// A scan passes values between the threads of a warp directly. Interleaved runs are then a warp apart.
    bool shuffles = false;

    /// A team merges in two steps, with two barriers: this many of its threads each merge a stretch, then all
    /// merge those. They divide the team, which may be any multiple of a narrow warp.
    [[nodiscard]] int leaders() const { return team <= 16 ? team : std::gcd(team, team <= 256 ? 16 : 32); }
};

/// Each member of a team takes one unit of the row, and keeps it in registers through all the passes.
struct hold {};

/// Long loops are unrolled this far, to keep more loads in flight.
struct pipeline {
    int trips;
};

/// A load that runs along the second tile is copied tile by tile, in its own order, before it is used.
struct stage {
    value_id load;
};

/// Units that no border passes through have a copy of the code without any.
struct separate_interior {};

/// Short loops and small strides are written into the source.
struct specialise {};

/// An access also asks for the memory `distance` elements further on.
struct prefetch {
    std::int64_t buffer;
    affine flow;
    std::int64_t distance;
    std::optional<affine> later{}; ///< in place of a distance, the address that the access will soon have
};

/// Streamed loads bypass the first-level cache, to leave it to a table.
struct stream_loads {};
/// Stores go around the cache, which they would only flush.
struct stream_stores {};

/// A group writes its threads' records through local memory, so that neighbouring threads fill whole sectors.
struct exchange {
    std::vector<std::size_t> fields; ///< the stores, by rising address
    int piece;                       ///< elements that are written at once
    bool crosswise;                  ///< the records adjoin along the second tile
};

/// Each pass over a row starts where the one before ended, whose last elements are still in the cache.
struct alternate {};

/// A term of a sum that divides by a power of a square root multiplies by one of its reciprocal.
struct reciprocal_roots {};

/// A work-group collects the updates of a scatter in this many local elements for each store.
struct privatise {
    std::int64_t bins;
};

/// A work-group computes a tile of a product, and a thread a block of that at a time, in registers. The two
/// tiles are of its column and its row.
struct multiply {
    pairing operands{};
    int block_rows = 1;
    int block_units = 1;
    /// What the group's memory has room for. The schedule's own tile may be smaller.
    std::int64_t most_rows = 0;
    std::int64_t most_units = 0;
    /// The terms of each sum whose operands are in local memory at once.
    int depth = 0;
    /// The terms that a floating sum adds without compensation, before it carries them to its total.
    int plain_terms = detail::plain_terms;
    /// The operand is more nearly contiguous along the sum than across it.
    bool left_along_depth = false;
    bool right_along_depth = false;
    /// Warps multiply parts of the panels in single instructions.
    bool matrix_cores = false;
    /// The panels take at least this much local memory.
    std::int64_t least_bytes = 0;
    /// Tiles below the diagonal are left out, and filled from their mirror images.
    bool symmetric = false;
    /// Groups take the tiles of a band of this many rows of them, a column at a time.
    int band = 1;
    /// A CPU asks for the operands of the next stretch while it works on this one.
    bool fetches_ahead = false;

    /// The elements after each line of a GPU's panel, which spread the lines over its banks.
    static constexpr int padding = 4;
};

/// The kernel would leave the device idle, so its inner range should be cut into parts this long. The planner
/// does that to the graph, and asks again.
struct split {
    std::int64_t chunk;
    bool chained = false; ///< the parts are the tiles of a scan that wait for one another
};

} // namespace step

struct schedule {
    using any_step =
        std::variant<step::vectorise, step::unroll, step::interleave, step::tile, step::share, step::hold,
                     step::pipeline, step::stage, step::separate_interior, step::specialise, step::prefetch,
                     step::stream_loads, step::stream_stores, step::exchange, step::alternate,
                     step::reciprocal_roots, step::privatise, step::multiply, step::split>;

    variable_list order; ///< of the outer variables, fastest first
    int group = 1;       ///< threads in a work-group
    std::vector<any_step> steps{};

    void add(any_step next) { steps.push_back(std::move(next)); }

    template <class Step>
    [[nodiscard]] std::vector<Step> all() const {
        std::vector<Step> found;
        for (const any_step& each : steps)
            if (const Step* wanted = std::get_if<Step>(&each))
                found.push_back(*wanted);
        return found;
    }
    template <class Step>
    [[nodiscard]] const Step* find() const {
        for (const any_step& each : steps)
            if (const Step* wanted = std::get_if<Step>(&each))
                return wanted;
        return nullptr;
    }
    template <class Step>
    [[nodiscard]] bool has() const {
        return find<Step>() != nullptr;
    }

    [[nodiscard]] step::vectorise lanes() const {
        return has<step::vectorise>() ? *find<step::vectorise>() : step::vectorise{};
    }
    [[nodiscard]] int team() const { return has<step::share>() ? find<step::share>()->team : 1; }
};

/// The steps that a loop over `v` takes.
std::int64_t units_of(const kernel& k, const step::vectorise& lanes, variable v);

/// The threads that shuffles and matrix cores span. Those of other devices are in their profiles.
inline constexpr int warp = 32;
/// The most that `specialise` writes into the source.
inline constexpr std::int64_t small_extent = 16;
/// The elements along each side of a staged tile.
inline constexpr std::int64_t staged_side = 64;

/// Applies any `unroll` to `k`.
schedule choose_schedule(kernel& k, const device_profile& profile);

/// How many bins of `bytes` each fit in the local memory of a group.
std::int64_t bin_capacity(const device_profile& profile, std::int64_t bytes);

/// One line for the dump.
std::string describe(const kernel& k, const schedule& s);

} // namespace fusel::detail
