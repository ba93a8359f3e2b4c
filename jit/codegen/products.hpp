// A large product, tile by tile. For each stretch of the sum, a group copies what its tile needs of each
// operand into a *panel*, and each *block* of results then runs through the panels in registers.
//
// Rows and columns past the end repeat earlier ones, so nothing is checked until the stores.
#pragma once

#include "codegen/emitter.hpp"

namespace fusel::detail {

/// What product_cpu.cpp and product_gpu.cpp share.
class emitter::product_writer {
protected:
    /// Leaves the kernel if the tile is the mirror image of others.
    explicit product_writer(emitter& e);

    using visitor = std::function<void(const std::string&)>;

    /// The terms that a floating sum adds plainly, before it carries them to its total exactly.
    static constexpr int plain_terms = 128;

    static std::string plus(const std::string& base, std::int64_t offset);
    static accumulator at_slot(accumulator arrays, const std::string& slot);

    [[nodiscard]] std::string type_of(value_id id, int width) const;
    std::string unit_count();
    void count(std::string_view stem, const std::string& first, const std::string& last, int step,
               const visitor& body);
    /// Gives the inner variables the values of that term of the sum.
    void bind_term(const std::string& term);

    /// Fills `results_`, with arrays of `slots` elements.
    void declare_results(std::string_view address_space, std::int64_t slots);
    void begin_result(const std::string& slot);
    /// Runs `carry` if the stretch at `start` is one after which sums go to their totals.
    void when_carrying(const std::string& start, const action& carry);
    /// Adds a term to each result of a block. `running` is by row, then unit, then pass.
    void run_step(std::vector<accumulator>& running,
                  const std::function<std::string(value_id, int row)>& left_element,
                  const std::function<std::string(value_id, int unit)>& right_unit);
    /// With `moved_back`, a partial unit was computed so as to end with the row.
    void store_result(const std::string& row, const std::string& unit, const std::string& slot,
                      bool moved_back);

    emitter& e_;
    const kernel& k_;
    const schedule& s_;
    const product_tiling& p_;
    variable row_;
    variable column_;
    std::string first_term_ = "0"; ///< of this group's part of the sum
    std::string end_term_;
    std::unordered_map<value_id, std::string> panels_;
    std::vector<accumulator> results_; ///< the names of the arrays, for each pass

private:
    std::string tile_side(variable v);
    names finished(const accumulator& a, bool moved_back);
    void store_mirror_image(const std::string& row, const std::vector<names>& results);
};

} // namespace fusel::detail
