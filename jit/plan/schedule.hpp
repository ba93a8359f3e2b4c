// How a kernel's loops are laid over lanes, threads and work-groups. One emitter follows any of these.
#pragma once

#include "plan/kernel.hpp"
#include "plan/pairing.hpp"
#include "plan/profile.hpp"

#include <cstdint>
#include <optional>
#include <string>

namespace fusel::detail {

/// How a large product is cut up. A group computes a tile of the results, and a thread a block of that at a
/// time, in registers.
struct product_tiling {
    pairing operands{};
    int block_rows = 1;
    int block_units = 1;
    /// What the group's memory has room for. The schedule's own tile may be smaller.
    std::int64_t most_rows = 0;
    std::int64_t most_units = 0;
    /// The terms of each sum whose operands are in local memory at once.
    int depth = 0;
    /// The operand is more nearly contiguous along the sum than across it.
    bool left_along_depth = false;
    bool right_along_depth = false;
    /// Warps multiply parts of the panels in single instructions.
    bool matrix_cores = false;
    /// Tiles below the diagonal are left out, and filled from their mirror images.
    bool symmetric = false;

    /// The elements after each line of a GPU's panel, which spread the lines over its banks.
    static constexpr int padding = 4;
};

struct schedule {
    // A thread handles `width` values of the variable `lanes` at once: a *unit*. Its lanes lie in contiguous
    // runs of `run`, which either adjoin or, if `interleaved`, are a whole row of units apart, so that
    // neighbouring threads touch neighbouring addresses.
    variable lanes = no_variable;
    int width = 1;
    int run = 1;
    bool interleaved = false;
    /// The last, partial unit has its own copy of the code. Otherwise every run is checked.
    bool separate_tail = false;
    /// The last unit is moved back to end with the row, so that it is whole. Its first lanes repeat earlier
    /// points.
    bool overlaps = false;
    /// The lanes are on an inner variable.
    bool along = false;

    /// The threads that share the inner loops of one outer point, and the threads of a work-group.
    int team = 1;
    int group = 1;
    /// Each thread takes one unit of the row and keeps it in registers through all the passes.
    bool resident = false;
    /// Some pass does not commute, so lanes and threads combine strictly left to right.
    bool ordered = false;

    /// A scan passes values between the threads of a warp directly. Interleaved runs are then a warp apart.
    bool shuffles = false;

    /// The outer variables, fastest first.
    variable_list order;
    /// Units of the first two of them: the threads of a group on a GPU, the loops of one thread on a CPU.
    /// 0 means that a group takes consecutive points instead.
    std::int64_t tile_x = 0;
    std::int64_t tile_y = 0;
    /// The first tile of threads starts this far before the row, so that every warp stores whole cache lines.
    std::optional<std::int64_t> lead;
    /// The loop over the tile goes inside the inner loop, with an array of accumulators, to read along the
    /// rows.
    bool strips = false;
    /// The length of those arrays.
    std::int64_t strip_units = 0;

    /// If set, the first two variables of `order` are the column and the row of a product.
    std::optional<product_tiling> product;

    /// Loads that run along the second variable, and are copied tile by tile into the cache before they are
    /// used.
    std::vector<value_id> staged;
    /// Accesses that also ask for the memory `distance` elements further on.
    struct lookahead {
        std::int64_t buffer;
        affine at;
        std::int64_t distance;
    };
    std::vector<lookahead> prefetched;
    /// Stores go around the cache, which they would only flush.
    bool streams_stores = false;
    /// The units that store are moved back in each row to start on a cache line, as those stores need. A row
    /// then has one unit more, and its first and last store only some lanes.
    bool realigns = false;

    /// An outer variable of which each thread takes `unroll` consecutive values.
    variable unrolled = no_variable;
    int unroll = 1;

    /// How far the loops are unrolled that are too long to unroll wholly. 0 leaves it to the driver.
    int trips_at_once = 0;

    /// Short loops and small strides are written into the source.
    bool specialised = false;

    /// A large reduction that streams nothing from memory, such as one over all pairs of two lists.
    bool bound_by_arithmetic = false;

    /// Streamed loads bypass the first-level cache, to leave it to a table.
    bool bypass_cache = false;

    /// Local elements for each store of a binned scatter.
    std::int64_t bins = 0;

    /// Not 0 if this kernel would leave the device idle, and its inner range should be cut into parts this
    /// long.
    std::int64_t wanted_chunk = 0;
    /// Those parts should be the tiles of a chained scan.
    bool wants_chain = false;

    /// A team merges in two steps, with two barriers: this many of its threads each merge a stretch, then all
    /// merge those.
    [[nodiscard]] int leaders() const { return team <= 16 ? team : team <= 256 ? 16 : 32; }
    /// The steps that a loop over `v` takes.
    [[nodiscard]] std::int64_t units(const kernel& k, variable v) const;
};

/// The threads of a GPU that run in step.
inline constexpr int warp = 32;
/// The most that `specialised` writes into the source.
inline constexpr std::int64_t small_extent = 16;
/// The elements along each side of a staged tile.
inline constexpr std::int64_t staged_side = 64;

schedule choose_schedule(const kernel& k, const device_profile& profile);

/// How many bins of `bytes` each fit in the local memory of a group.
std::int64_t bin_capacity(const device_profile& profile, std::int64_t bytes);

/// One line for the dump.
std::string describe(const kernel& k, const schedule& s);

} // namespace fusel::detail
