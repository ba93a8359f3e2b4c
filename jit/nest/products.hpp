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
    /// How many products take turns. Their terms are numbered as those of one sum.
    const int turns;

    /// Runs `copy` for the product whose stretch begins at `start`. It is given that start within the
    /// product, and the product's own operands.
    void in_turn(
        const val& start,
        const std::function<void(const val& start, const value_list& left, const value_list& right)>& copy);
    /// Gives the inner variables the values of that term of the sum.
    void bind_term(const val& term);

    void declare_results(loops::space lives_in, std::int64_t slots);
    void begin_result(const val& slot);
    /// Carries sums to their totals, if that is due after the stretch that ends at `end`. `for_sums` visits
    /// them.
    void carry(const val& end,
               const std::function<void(const std::function<void(const accumulator&)>&)>& for_sums);
    /// Adds a term to each result of a block. `running` is by row, then unit, then pass.
    void run_step(const std::vector<accumulator>& running,
                  const std::function<val(value_id, int row)>& left_element,
                  const std::function<val(value_id, int unit)>& right_unit);
    /// With `moved_back`, a partial unit was computed so as to end with the row.
    void store_result(const val& row_in_tile, const val& unit_in_tile, const val& slot, bool moved_back);

private:
    val side_of(variable v);
    vals finished(const accumulator& a, bool moved_back);
    void store_mirror_image(const val& own_row, const std::vector<vals>& all);

    frame& f_;
    val is_own_ = 1; ///< the tile is not the mirror image of others
    val depth_;      ///< of each product
};

} // namespace fusel::detail::nest
