// The schedule of a large product. Its sizes follow from the device's registers and local memory.
#include "ir/shapes.hpp"
#include "kernel/blas.hpp"
#include "kernel/indices.hpp"
#include "schedule/survey.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace fusel::detail {
namespace {

/// A CPU sums each stretch by itself, and adds up this many of those before it carries them to a total.
constexpr int plain_stretches = 32;

class product_scheduler {
public:
    product_scheduler(const survey& facts, const pairing& paired)
        : facts_(facts), k_(facts.k), profile_(facts.profile) {
        p_.operands = paired;
        for (const value_id pass : paired.passes) {
            const loop& l = k_.loop_at(pass);
            state_bytes_ += bytes_of(l.start);
            total_bytes_ += l.is_floating_sum() ? bytes_of(l.start) : 0;
        }
        const auto along_depth = [&](const value_list& side, variable own) {
            return k_.inner.size() == 1 && spread_of(side, k_.inner[0]) < spread_of(side, own);
        };
        p_.left_along_depth = along_depth(paired.left, paired.row);
        p_.right_along_depth = along_depth(paired.right, paired.column);
    }

    bool run(schedule& s) {
        if (is_better_unrolled())
            return false;
        profile_.gpu ? size_for_gpu() : size_for_cpu();
        if (local_bytes() > profile_.local_bytes)
            return false;
        const auto [row, column] = std::pair(p_.operands.row, p_.operands.column);
        // The scattered stores of the mirror image cost as much as many terms.
        p_.symmetric = facts_.row_length >= 128 && rows() > tile_rows_ && is_symmetric(k_, p_.operands);
        s.order = {column, row};
        std::ranges::copy_if(facts_.order, std::back_inserter(s.order),
                             [&](variable v) { return v != p_.operands.column && v != p_.operands.row; });
        s.group = group_;
        s.add(step::vectorise{column, width_, width_, false, step::vectorise::ending::peeled});
        s.add(step::tile{column, tile_units_, step::tile::by::trips});
        s.add(step::tile{row, tile_rows_, step::tile::by::trips});
        s.add(p_);
        consider_splitting(s);
        return true;
    }

private:
    /// A plain loop over a short sum is unrolled. A GPU then gains by a tile only if it has many rows, and a
    /// CPU only if its vectors would be gathered.
    [[nodiscard]] bool is_better_unrolled() const {
        return facts_.row_length <= small_extent && !p_.operands.in_turn &&
               (profile_.gpu ? rows() < small_extent : !p_.right_along_depth);
    }

    [[nodiscard]] std::int64_t bytes_of(const value_list& values) const {
        std::int64_t bytes = 0;
        for (const value_id id : values)
            bytes += std::max(4, size_of(k_.values[id].type));
        return bytes;
    }

    /// How far apart the loads of `side` are for neighbouring values of `v`.
    [[nodiscard]] std::int64_t spread_of(const value_list& side, variable v) const {
        std::int64_t spread = 0;
        for (const value_id id : k_.cone(side))
            if (k_.values[id].code == opcode::load)
                spread +=
                    std::min(std::abs(without_borders(k_, k_.values[id].at).coefficient(v)), small_extent);
        return spread;
    }

    [[nodiscard]] std::int64_t rows() const { return k_.extent(p_.operands.row); }
    [[nodiscard]] std::int64_t units() const { return ceil_div(k_.extent(p_.operands.column), width_); }

    [[nodiscard]] double tiles() const {
        return k_.points(set_of(k_.outer) & ~bit(p_.operands.column) & ~bit(p_.operands.row)) *
               static_cast<double>(ceil_div(rows(), tile_rows_) * ceil_div(units(), tile_units_));
    }

    /// A little more than the kernel declares.
    [[nodiscard]] std::int64_t local_bytes() const {
        const std::int64_t columns = p_.most_units * width_;
        const std::int64_t left = bytes_of(p_.operands.left);
        const std::int64_t right = bytes_of(p_.operands.right);
        if (profile_.gpu) {
            constexpr int padding = step::multiply::padding;
            return 256 + 2 * ((p_.depth + padding) * (p_.most_rows + padding) * left +
                              p_.depth * (columns + padding) * right);
        }
        const bool has_totals =
            p_.operands.in_turn || k_.points(set_of(k_.inner)) > plain_stretches * p_.depth;
        return 2048 + (p_.depth + width_) * (p_.most_rows + width_) * left +
               (p_.depth + 1) * (columns + width_) * right +
               p_.most_rows * columns * (state_bytes_ + (has_totals ? total_bytes_ : 0));
    }

    [[nodiscard]] bool computes_in_64_bits() const {
        return std::ranges::any_of(k_.cone(k_.roots()), [&](value_id id) {
            const value& v = k_.values[id];
            return size_of(v.type) == 8 && (v.code == opcode::elementwise || v.code == opcode::load);
        });
    }

    /// Whether the kernel only sums the products of two doubles.
    [[nodiscard]] bool suits_matrix_cores() const {
        const loop& l = k_.loop_at(k_.passes[0]);
        const value& term = k_.values[l.elements[0]];
        const value_list sides{p_.operands.left[0], p_.operands.right[0]};
        return profile_.matrix_cores && profile_.has_double && k_.passes.size() == 1 && l.is_floating_sum() &&
               l.step == l.merge && term.type == dtype::f64 && term.is(op::multiply) &&
               std::ranges::is_permutation(term.operands, sides);
    }

    // With its totals and the next stretch, a block of 256 bytes fills a thread's registers. So a compute
    // unit holds 256 threads, and two small groups of them hide each other's barriers.
    void size_for_gpu() {
        const auto is_wide = [&](value_id id) { return size_of(k_.values[id].type) == 8; };
        width_ = state_bytes_ > 4 || std::ranges::any_of(p_.operands.right, is_wide) ? 2 : 4;
        group_ = std::min(128, profile_.max_group);
        p_.depth = 16;
        const auto covering = [](std::int64_t extent, std::int64_t least, std::int64_t most) {
            return static_cast<std::int64_t>(
                std::bit_ceil(static_cast<std::uint64_t>(std::clamp(extent, least, most))));
        };
        tile_rows_ = p_.most_rows = covering(rows(), 16, units() <= 4 ? 256 : 128);
        tile_units_ = p_.most_units = covering(units(), 4, 64);
        const auto block = [&] { return p_.most_rows * p_.most_units / group_; };
        const auto halve_longer_side = [&] {
            if (p_.most_rows >= p_.most_units * width_)
                tile_rows_ = p_.most_rows /= 2;
            else
                tile_units_ = p_.most_units /= 2;
        };
        // Tiles that are small already are better left whole, if the sum can be split instead.
        const auto too_few = [&] {
            const double parts =
                facts_.can_split && !p_.operands.in_turn && block() * width_ <= 32 ? most_parts() : 1;
            return 12 * tiles() * std::max(parts, 1.0) * group_ < static_cast<double>(profile_.busy_threads);
        };
        // A short sum spends its time on the stores, which more threads hide better.
        const std::int64_t block_bytes =
            facts_.row_length <= 2 * p_.depth && !p_.operands.in_turn ? 128 : 256;
        while (p_.most_rows * p_.most_units > 64 &&
               ((block() > 1 && block() * width_ * state_bytes_ > block_bytes) ||
                (block() > 2 && too_few()) || local_bytes() > profile_.local_bytes))
            halve_longer_side();

        group_ = static_cast<int>(std::min<std::int64_t>(group_, p_.most_rows * p_.most_units));
        p_.matrix_cores = suits_matrix_cores() && p_.most_rows >= 16 && block() >= 2 && group_ >= warp;
        if (p_.matrix_cores) // double has digits to spare, and totals that are seldom used can lie in memory
            p_.plain_terms = 32 * plain_terms;
        // Where five groups would fit in Hopper's local memory, its assembler saves registers for them by
        // making the loads of a stretch wait for one another.
        if (p_.matrix_cores && block() * width_ * state_bytes_ == 256)
            p_.least_bytes = std::min(47 << 10, profile_.local_bytes - (1 << 10));
        // Matrix cores need at least 4 threads across the tile, and 8 down it.
        const std::int64_t best_rows = p_.matrix_cores ? std::min<std::int64_t>(p_.most_rows / 8, 4) : 8;
        const std::int64_t least_rows = (p_.matrix_cores ? 4 : 1) * p_.most_rows / group_;
        p_.block_rows = static_cast<int>(std::min(block(), std::max(best_rows, least_rows)));
        p_.block_units = static_cast<int>(block()) / p_.block_rows;
        // Each row of tiles reads the whole right operand, which may not stay in the cache till the next.
        if (2 * facts_.row_length * static_cast<double>(units() * width_ * bytes_of(p_.operands.right)) >
            static_cast<double>(profile_.cache_bytes))
            p_.band = 8;
    }

    void size_for_cpu() {
        width_ = computes_in_64_bits() ? 8 : 16;
        // Three quarters of the registers hold sums: 24 of 64 bytes each, or else 12 of 32 or 24 of 16.
        const std::int64_t sums = (profile_.vector_bytes >= 64 ? 24 * 64 : 12 * 32) / (state_bytes_ * width_);
        p_.block_units = sums >= 24 ? 4 : sums >= 8 ? 2 : 1;
        while (p_.block_units > 1 && 4 * round_up(units(), p_.block_units) > 5 * units())
            p_.block_units /= 2;
        const std::int64_t most_block_rows = std::clamp<std::int64_t>(sums / p_.block_units, 1, 8);
        // A few rows are shared evenly, lest half of the last block be wasted.
        p_.block_rows = static_cast<int>(rows() < 32 ? ceil_div(rows(), ceil_div(rows(), most_block_rows))
                                                     : most_block_rows);

        // The whole tile should stay in the second-level cache.
        const std::int64_t budget =
            std::min<std::int64_t>({profile_.local_bytes, profile_.cache_bytes, 640 << 10});
        p_.depth = 128;
        p_.most_units = 256 / width_;
        p_.most_rows = round_up(192, p_.block_rows);
        while (local_bytes() > budget) {
            const bool has_rows = p_.most_rows > std::int64_t{2} * p_.block_rows;
            const bool has_units = p_.most_units > std::int64_t{2} * p_.block_units;
            if (p_.depth > 8 && (p_.depth > 2 * p_.most_rows || (!has_rows && !has_units)))
                p_.depth /= 2;
            else if (has_rows && (!has_units || 2 * p_.most_rows > p_.most_units * width_))
                p_.most_rows = round_up(p_.most_rows / 2, p_.block_rows);
            else if (has_units)
                p_.most_units /= 2;
            else
                break;
        }
        if (p_.operands.in_turn) // no stretch spans two products
            p_.depth =
                static_cast<int>(facts_.row_length <= p_.depth
                                     ? static_cast<std::int64_t>(facts_.row_length)
                                     : std::gcd(static_cast<std::int64_t>(facts_.row_length), p_.depth));
        p_.plain_terms = plain_stretches * p_.depth;
        p_.fetches_ahead =
            profile_.pocl && k_.inner.size() == 1 && facts_.row_length > p_.depth && !p_.operands.in_turn;
        share_among_cores();
    }

    /// Tiles of even size, and smaller ones while that gives idle cores some work.
    void share_among_cores() {
        const auto evened = [](std::int64_t extent, std::int64_t most, int block) {
            return round_up(ceil_div(extent, ceil_div(extent, most)), block);
        };
        tile_rows_ = evened(rows(), p_.most_rows, p_.block_rows);
        tile_units_ = evened(units(), p_.most_units, p_.block_units);
        constexpr std::int64_t least_side = 64;
        while (2 * tiles() < static_cast<double>(profile_.busy_threads)) {
            const std::int64_t columns = tile_units_ * width_;
            if (std::max(tile_rows_, columns) <= least_side)
                return;
            if (tile_rows_ >= columns)
                tile_rows_ = round_up(ceil_div(tile_rows_, 2), p_.block_rows);
            else
                tile_units_ = round_up(ceil_div(tile_units_, 2), p_.block_units);
        }
    }

    [[nodiscard]] double most_parts() const { return facts_.row_length / 8 / p_.depth; }

    /// Few results of long sums, as in the Gram matrix of a tall table, are summed in parts.
    void consider_splitting(schedule& s) const {
        const double idle =
            static_cast<double>(profile_.busy_threads) / (profile_.gpu ? 4 : 1) / (tiles() * group_);
        const double parts = std::min(profile_.gpu ? 2 * idle : idle, most_parts());
        if (facts_.can_split && !p_.operands.in_turn && !suits_blas(k_, p_.operands, profile_) && idle >= 4 &&
            parts >= 2)
            s.add(step::split{round_up(static_cast<std::int64_t>(facts_.row_length / parts), 16)});
    }

    const survey& facts_;
    const kernel& k_;
    const device_profile& profile_;
    std::int64_t state_bytes_ = 0; ///< of one result
    std::int64_t total_bytes_ = 0; ///< and what compensating its sums adds to that
    step::multiply p_;
    int width_ = 1;
    int group_ = 1;
    std::int64_t tile_rows_ = 0;
    std::int64_t tile_units_ = 0;
};

} // namespace

bool schedule_product(const survey& facts, schedule& s) {
    const std::optional<pairing> paired =
        facts.large ? pairing_of_passes(facts.k, facts.order) : std::nullopt;
    return paired && product_scheduler(facts, *paired).run(s);
}

} // namespace fusel::detail
