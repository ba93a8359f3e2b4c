// The one emitter. Its parts are in skeleton.cpp (the grid and the order of things), loops.cpp (units and
// lanes), accumulate.cpp (reductions), scans.cpp and chain.cpp, products.hpp, values.cpp (expressions),
// roots.cpp, memory.cpp (loads and stores) and pairs.cpp.
//
// Code is written on demand: asking for the name of a value writes whatever computes it, once for each scope.
#pragma once

#include "codegen/emit.hpp"
#include "codegen/parameters.hpp"
#include "codegen/syntax.hpp"

#include <functional>
#include <optional>
#include <unordered_map>

namespace fusel::detail {

class emitter {
public:
    emitter(const kernel& k, const schedule& s, const device_profile& profile, function_library& functions);
    emitted_kernel run();

private:
    using action = std::function<void()>;
    using names = std::vector<std::string>;

    /// Which values of the lane variable the lanes hold. A lane past the end repeats a valid one.
    struct lane_set {
        variable on = no_variable;
        int width = 1;
        int run = 1;
        names starts;          ///< of each run
        names valid;           ///< a condition for each run; empty text where it always holds
        std::string count;     ///< of a partial unit whose lanes start at starts[0]; otherwise empty
        std::string repeats{}; ///< how many of the first lanes an earlier unit has covered; may be empty
        std::string moved{};   ///< of a realigned unit: its aligned start, less the one that fits the row

        [[nodiscard]] bool is_full() const;
        [[nodiscard]] std::string index(int lane) const;
        [[nodiscard]] std::string validity(int lane) const;
        [[nodiscard]] std::string inside(dtype mask) const;
    };

    struct scope {
        std::unordered_map<value_id, std::string> values;
        std::unordered_map<std::string, std::string> shared; ///< names, by their text
        variable_set bound = 0;                              ///< here and outside
        lane_set lanes;
        int op_width = 1;          ///< of the placeholders
        variable_set unrolled = 0; ///< those whose loops the driver will unroll wholly
    };

    /// Units first, first + step, ... below last, of a loop over `variables` that has `total` units in all.
    struct unit_range {
        variable_list variables;
        std::string first;
        std::string last;
        int step = 1;
        bool with_lanes = false;
        std::int64_t most_trips = 0; ///< if the source may rely on it; otherwise 0
    };

    /// The running states of one reduction.
    struct accumulator {
        const loop* of;
        int width;
        names states;
        std::string total; ///< of the finished blocks, if this is a compensated sum
    };

    // skeleton.cpp
    void decode_position();
    void run_tile(const action& body);
    void run_point();
    void run_stores();

    // loops.cpp
    void scoped(const action& body);
    void block(const std::string& head, const action& body);
    void when(const std::string& condition, const action& body);
    void barrier();
    std::string extent(variable v);
    std::string size(std::string_view stem, std::int64_t n, const std::vector<std::int64_t>& key = {});
    std::string divided(const std::string& dividend, std::int64_t divisor, int width,
                        const std::vector<std::int64_t>& key);
    std::string peel_digit(std::string& rest, std::int64_t radix, std::int64_t key);
    void bind_variable(variable v, const std::string& text);
    void bind_checked_lanes(const std::string& unit);
    void with_unit(const std::string& unit, const action& body);
    void bind_realigned_lanes(const std::string& unit);
    void with_whole_unit(const std::string& unit, const action& body);
    void with_partial_unit(const std::string& unit, const action& body);
    std::string loop_end(const std::string& wanted, const std::string& limit);
    void for_units(const unit_range& range, const action& body, const action& after_block = {});
    unit_range inner_range(bool scans);
    void for_inner(const action& body, const action& after_block = {}, bool scans = false);
    void for_strip(const action& body);

    // accumulate.cpp
    void run_passes(const value_list& passes);
    void run_nested(const loop& l);
    accumulator begin_accumulator(const loop& l, int width, bool compensated);
    void accumulate(accumulator& a);
    void end_block(const accumulator& a);
    action ending_blocks(const std::vector<accumulator>& all);
    void publish(const loop& l, const names& states);
    names elements_of(const loop& l, int width);
    names combine(const value_list& results, const names& left, const names& right, int width);
    void assign_all(const names& targets, const names& values);
    names declare_all(const loop& l, std::string_view stem, const names& values, int width);
    names fold_lanes(const loop& l, names vectors, int width);
    names team_scratch(const loop& l, int width);
    std::string team_slot(const std::string& member);
    void merge_team(std::vector<accumulator>& accumulators);

    // scans.cpp
    void run_scan(const accumulator& a);
    names scan_team(const loop& l, const names& totals, const names& carry);
    std::vector<names> scan_warps(const loop& l, const std::vector<names>& totals, const names& carry);

    // chain.cpp
    std::string take_ticket(const loop& l);
    names look_back(const loop& l, const names& totals);

    // products.hpp
    class product_writer;
    class cpu_product_writer;
    class gpu_product_writer;
    void run_cpu_product();
    void run_gpu_product();

    // values.cpp
    [[nodiscard]] int width_of(value_id id) const;
    [[nodiscard]] const std::string* find(value_id id) const;
    std::string fresh(std::string_view stem);
    std::string declare(std::string_view type, std::string_view stem, const std::string& text);
    std::string shared_name(std::string_view type, std::string_view stem, const std::string& text);
    std::string index_name(const std::string& text, int width = 1, std::string_view stem = "at");
    std::string name(value_id id);
    std::string name(value_id id, int width);
    names name_all(const value_list& ids, int width);
    void hoist(const value_list& roots);
    std::string compute(value_id id);
    std::string compute_elementwise(value_id id);
    std::string compute_report(value_id id);
    std::string lane_indices();

    // roots.cpp
    std::optional<std::string> divide_by_root(value_id id);

    // memory.cpp
    struct address;
    address locate(const affine& at, std::int64_t buffer);
    std::string index_text(const affine& at, std::int64_t buffer);
    std::string lane_address(const address& a, int lane);
    std::string pointer_to(std::int64_t buffer, dtype type, const affine& at, int lane);
    void stage_tile();
    void prefetch(std::int64_t buffer, const affine& at, dtype type);
    std::optional<std::string> load_from_short_row(const value& v);
    std::string load(value_id id);
    void write(const store& s, const std::string& text);
    void write_lanes(const store& s, const std::string& text);
    void with_bins(const action& body);

    // pairs.cpp
    [[nodiscard]] int pairs_in_vector(const affine& at, dtype type) const;
    std::optional<std::string> load_from_pair(const value& v);
    bool write_in_pair(const store& s, const names& values);

    const kernel& k_;
    const schedule& s_;
    const device_profile& profile_;
    function_library& functions_;
    parameter_list parameters_;
    std::string index_; ///< the name of the index type
    std::vector<int> uses_;
    bool contracts_;

    code_writer locals_{1};
    code_writer code_{1};
    std::vector<scope> scopes_{1};
    std::unordered_map<std::string, int> taken_names_;
    std::unordered_map<value_id, names> states_; ///< of the loops that have run

    std::int64_t groups_ = 1;
    std::string member_; ///< this thread's number in its team
    std::string row_;    ///< its team's number in the group
    std::string live_;   ///< false in a thread that has no point and is there only for the barriers
    std::string ticket_; ///< the number of this group's tile in a chained scan
    std::string lane_unit_;
    names tile_origin_;
    std::unordered_map<value_id, std::string> staged_; ///< the element of a load's tile at $x and $y
    std::optional<unit_range> strip_;
    names bins_;
    std::string bin_copy_;
};

} // namespace fusel::detail
