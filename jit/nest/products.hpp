// A large product, tile by tile. For each stretch of the sum, a group copies what its tile needs of each
// operand into a *panel*, and each *block* of results then runs through the panels in registers.
//
// Rows and columns past the end repeat earlier ones, so nothing is checked until the stores.
#pragma once

#include "nest/reductions.hpp"

namespace fusel::detail::nest {

/// `origins` are the tile's first unit and first row.
void multiply_on_cpu(frame& f, const vals& origins);
void multiply_on_gpu(frame& f, const vals& origins);

/// What the two share.
class product_tile {
public:
    /// Leaves the kernel if the tile is the mirror image of others.
    product_tile(frame& f, const vals& origins);

    const step::multiply& sizes;
    const variable row;
    const variable column;
    const val first_unit;
    const val first_row;
    val first_term = 0; ///< of this group's part of the sum
    val end_term;
    std::vector<accumulator> results; ///< arrays, for each pass

    val unit_count();
    /// Gives the inner variables the values of that term of the sum.
    void bind_term(const val& term);

    void declare_results(loops::space lives_in, std::int64_t slots);
    void begin_result(const val& slot);
    /// Runs `carry` if the stretch at `start` is one after which sums go to their totals.
    void when_carrying(const val& start, const action& carry);
    /// Adds a term to each result of a block. `running` is by row, then unit, then pass.
    void run_step(const std::vector<accumulator>& running,
                  const std::function<val(value_id, int row)>& left_element,
                  const std::function<val(value_id, int unit)>& right_unit);
    /// With `moved_back`, a partial unit was computed so as to end with the row.
    void store_result(const val& row_in_tile, const val& unit_in_tile, const val& slot, bool moved_back);

private:
    /// The terms that a floating sum adds plainly, before it carries them to its total exactly.
    static constexpr int plain_terms = 128;

    val side_of(variable v);
    vals finished(const accumulator& a, bool moved_back);
    void store_mirror_image(const val& own_row, const std::vector<vals>& all);

    frame& f_;
};

} // namespace fusel::detail::nest
