// A GPU's product. Each thread keeps one block in its registers. The panels have two sides: while the group
// works from one, the next stretch is on its way from memory, through registers, to the other.
//
// The rows and units of a block are spread over the tile, so that neighbouring threads read neighbouring
// banks of the panels.
#include "codegen/products.hpp"

#include <algorithm>

namespace fusel::detail {

class emitter::gpu_product_writer : product_writer {
public:
    explicit gpu_product_writer(emitter& e)
        : product_writer(e), threads_across_(static_cast<int>(p_.most_units) / p_.block_units),
          threads_down_(s_.group / threads_across_),
          row_run_(p_.matrix_cores ? 1 : std::min(s_.width, p_.block_rows)) {}

    void run() {
        place_thread();
        left_ = declare_operand("left", p_.operands.left, row_, p_.left_along_depth);
        right_ = declare_operand("right", p_.operands.right, column_, p_.right_along_depth);
        declare_results("private", std::int64_t{p_.block_rows} * p_.block_units);
        for_slots([&](const std::string& slot) { begin_result(slot); });

        start_ = e_.fresh("start");
        side_ = e_.fresh("side");
        e_.code_.line("{} {} = {};", e_.index_, start_, first_term_);
        e_.code_.line("int {} = 0;", side_);
        fetch();
        e_.block(fmt::format("for (;; {} ^= 1)", side_), [&] {
            fill_panels();
            e_.code_.line("barrier(CLK_LOCAL_MEM_FENCE);");
            e_.code_.line("if ({} - {} <= {})", end_term_, start_, p_.depth);
            e_.code_.line("    break;");
            e_.code_.line("{} += {};", start_, p_.depth);
            fetch();
            run_whole_stretch();
        });
        const std::string steps = e_.declare("int", "steps", fmt::format("{} - {}", end_term_, start_));
        run_rolled_steps(steps);

        for_slots([&](const std::string& slot) {
            store_result(row_of(fmt::format("{} / {}", slot, p_.block_units)),
                         unit_of(fmt::format("{} % {}", slot, p_.block_units)), slot, false);
        });
    }

private:
    /// The values of one operand, and how the threads share the copying of its panels.
    struct operand {
        value_list values;
        variable own = no_variable; ///< the row or the column: a *place* is one of its values in the tile
        int places = 0;
        int threads_along_places = 0;
        int threads_along_steps = 0;
        bool by_places = false;    ///< the steps of a place are adjacent in the panel
        std::string first_place{}; ///< of this thread
        std::string first_step{};
    };

    void unrolled(std::string_view stem, int last, int step, const visitor& body) {
        e_.code_.line("#pragma unroll");
        count(stem, "0", std::to_string(last), step, body);
    }

    void for_slots(const visitor& body) { unrolled("slot", p_.block_rows * p_.block_units, 1, body); }

    /// Matrix cores want each warp to be 4 threads across and 8 down.
    void place_thread() {
        const int in_warp = p_.matrix_cores ? 4 : std::min(threads_across_, warp);
        const int warps_across = threads_across_ / in_warp;
        thread_ = e_.declare("int", "thread", fmt::format("get_local_id(0) % {}", s_.group));
        across_ = e_.declare(
            "int", "across",
            fmt::format("{0} / {1} % {2} * {3} + {0} % {3}", thread_, warp, warps_across, in_warp));
        down_ = e_.declare("int", "down",
                           fmt::format("{0} / {1} * {2} + {0} % {3} / {4}", thread_, warp * warps_across,
                                       warp / in_warp, warp, in_warp));
    }

    /// Where row `r` of this thread's block is in the tile. Rows come in runs that are read as one vector.
    [[nodiscard]] std::string row_of(const std::string& r) const {
        return row_run_ == 1 ? fmt::format("{} + ({}) * {}", down_, r, threads_down_)
                             : fmt::format("({0} + ({1}) / {2} * {3}) * {2} + ({1}) % {2}", down_, r,
                                           row_run_, threads_down_);
    }

    [[nodiscard]] std::string unit_of(const std::string& u) const {
        return fmt::format("{} + ({}) * {}", across_, u, threads_across_);
    }

    /// Neighbouring threads copy what is contiguous in memory. Where that is across the panel, more than 8 of
    /// them would meet in its banks.
    operand declare_operand(std::string_view stem, const value_list& values, variable own, bool along_depth) {
        operand o{.values = values, .own = own};
        o.places = static_cast<int>(own == row_ ? p_.most_rows : p_.most_units * s_.width);
        o.by_places = p_.matrix_cores && own == row_ && along_depth;
        const int wanted_along_steps = o.by_places ? p_.depth : along_depth ? 8 : s_.group / warp;
        o.threads_along_steps =
            std::min({std::max({wanted_along_steps, s_.group / o.places, 1}), p_.depth, s_.group});
        o.threads_along_places = std::min(s_.group / o.threads_along_steps, o.places);
        const auto digit = [&](std::string_view name, int below, int radix) {
            return e_.declare("int", name, fmt::format("{} / {} % {}", thread_, below, radix));
        };
        o.first_place = digit("place", along_depth ? o.threads_along_steps : 1, o.threads_along_places);
        o.first_step = digit("step", along_depth ? 1 : o.threads_along_places, o.threads_along_steps);
        for (const value_id id : values) {
            panels_[id] = e_.fresh(stem);
            fetched_[id] = e_.fresh("fetched");
            e_.locals_.line("local {} {}[2][{}][{}] __attribute__((aligned(16)));", type_of(id, 1),
                            panels_[id], o.by_places ? o.places : p_.depth,
                            (o.by_places ? p_.depth : o.places) + product_tiling::padding);
            e_.locals_.line("{} {}[{}][{}];", type_of(id, 1), fetched_[id], p_.depth / o.threads_along_steps,
                            o.places / o.threads_along_places);
        }
        return o;
    }

    std::string element(const operand& o, value_id id, const std::string& place, const std::string& step) {
        return fmt::format("{}[{}][{}][{}]", panels_[id], side_, o.by_places ? place : step,
                           o.by_places ? step : place);
    }

    /// Runs `body(operand, place, step, subscripts in fetched_)` for what this thread copies.
    template <class Body>
    void for_copies(Body body) {
        for (const operand* o : {&left_, &right_})
            unrolled("s", p_.depth / o->threads_along_steps, 1, [&](const std::string& s) {
                unrolled("p", o->places / o->threads_along_places, 1, [&](const std::string& p) {
                    body(*o, fmt::format("{} + {} * {}", o->first_place, p, o->threads_along_places),
                         fmt::format("{} + {} * {}", o->first_step, s, o->threads_along_steps),
                         fmt::format("[{}][{}]", s, p));
                });
            });
    }

    // Repeating the last term past the end is faster than a condition on each load.
    void fetch() {
        for_copies(
            [&](const operand& o, const std::string& place, const std::string& step, const std::string& at) {
                const auto below = [&](const std::string& wanted, const std::string& end) {
                    return fmt::format("min({}, ({})({} - 1))", wanted, e_.index_, end);
                };
                const std::string origin =
                    o.own == row_ ? e_.tile_origin_[1] : fmt::format("{} * {}", e_.tile_origin_[0], s_.width);
                bind_term(below(fmt::format("{} + {}", start_, step), end_term_));
                e_.bind_variable(o.own, below(fmt::format("{} + {}", origin, place), e_.extent(o.own)));
                for (const value_id id : o.values)
                    e_.assign_all({fetched_[id] + at}, {e_.name(id)});
            });
    }

    void fill_panels() {
        for_copies(
            [&](const operand& o, const std::string& place, const std::string& step, const std::string& at) {
                for (const value_id id : o.values)
                    e_.assign_all({element(o, id, place, step)}, {fetched_[id] + at});
            });
    }

    // Only sums are unrolled: hundreds of dependent comparisons can take a compiler minutes.
    void run_whole_stretch() {
        const auto is_sum = [&](value_id pass) { return k_.loop_at(pass).how.builtin == op::add; };
        if (p_.matrix_cores)
            unrolled("step", p_.depth, 4, [&](const std::string& step) { run_four_steps(step); });
        else if (std::ranges::all_of(k_.passes, is_sum))
            unrolled("step", p_.depth, 1, [&](const std::string& step) { run_plain_step(step); });
        else
            run_rolled_steps(std::to_string(p_.depth));
        when_carrying(start_, [&] {
            for_slots([&](const std::string& slot) {
                for (const accumulator& arrays : results_)
                    e_.end_block(at_slot(arrays, slot));
            });
        });
    }

    void run_rolled_steps(const std::string& steps) {
        e_.code_.line("#pragma unroll 1");
        count("step", "0", steps, 1, [&](const std::string& step) { run_plain_step(step); });
    }

    void run_plain_step(const std::string& step) {
        std::vector<accumulator> running;
        for (int slot = 0; slot < p_.block_rows * p_.block_units; ++slot)
            for (const accumulator& arrays : results_)
                running.push_back(at_slot(arrays, std::to_string(slot)));
        run_step(
            running, [&](value_id id, int r) { return element(left_, id, row_of(std::to_string(r)), step); },
            [&](value_id id, int u) {
                const std::string column = fmt::format("({}) * {}", unit_of(std::to_string(u)), s_.width);
                return fmt::format("*(local const {}*)&{}", type_of(id, s_.width),
                                   element(right_, id, column, step));
            });
    }

    /// Each thread brings one of the four steps, for its own rows and for one of its warp's 8 columns.
    void run_four_steps(const std::string& first) {
        const std::string step = e_.declare("int", "step", fmt::format("{} + {} % 4", first, thread_));
        const std::string column =
            e_.declare("int", "column", fmt::format("{} / 4 * 8 + {} % 8", across_, down_));
        names columns;
        for (int u = 0; u < p_.block_units; ++u)
            columns.push_back(e_.declare("double", "b",
                                         element(right_, right_.values[0],
                                                 plus(column, std::int64_t{2} * u * threads_across_), step)));
        const auto of_row = [&](int r) {
            return e_.declare("double", "a",
                              element(left_, left_.values[0], row_of(std::to_string(r)), step));
        };
        for (int r = 0; r < p_.block_rows; r += 2) {
            const std::string upper = of_row(r);
            const std::string lower = of_row(r + 1);
            for (int u = 0; u < p_.block_units; ++u)
                e_.code_.line("{0}({1} + {2}, {1} + {3}, {4}, {5}, {6});", e_.functions_.multiply_in_warp(),
                              results_[0].states[0], r * p_.block_units + u, (r + 1) * p_.block_units + u,
                              upper, lower, columns[u]);
        }
    }

    int threads_across_;
    int threads_down_;
    int row_run_;
    std::string thread_;
    std::string across_; ///< this thread's place in its group
    std::string down_;
    std::string start_; ///< of the stretch that was fetched last
    std::string side_;
    operand left_;
    operand right_;
    std::unordered_map<value_id, std::string> fetched_;
};

void emitter::run_gpu_product() {
    gpu_product_writer(*this).run();
}

} // namespace fusel::detail
