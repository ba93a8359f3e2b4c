// A GPU's product. Each thread keeps one block in its registers. The panels have two sides: while the group
// works from one, the next stretch is on its way from memory, through registers, to the other.
//
// The rows and units of a block are spread over the tile, so that neighbouring threads read neighbouring
// banks of the panels.
#include "nest/products.hpp"
#include "nest/values.hpp"

#include <algorithm>

namespace fusel::detail::nest {
namespace {

class gpu_product {
public:
    gpu_product(frame& f, const vals& origins)
        : f_(f), tile_(f, origins), p_(tile_.sizes), width_(f.lanes.width), group_(f.s.group),
          threads_across_(static_cast<int>(p_.most_units) / p_.block_units),
          threads_down_(group_ / threads_across_),
          row_run_(p_.matrix_cores ? 1 : std::min(width_, p_.block_rows)) {}

    void run() {
        seat_thread();
        left_ = declare_operand("left", p_.operands.left, tile_.row, p_.left_along_depth);
        right_ = declare_operand("right", p_.operands.right, tile_.column, p_.right_along_depth);
        tile_.declare_results(loops::space::thread, std::int64_t{p_.block_rows} * p_.block_units);
        for_slots([&](const val& slot) { tile_.begin_result(slot); });

        start_ = f_.out.variable("start", convert(tile_.first_term, f_.index));
        side_ = f_.out.variable("side", convert(val(0), dtype::i32));
        fetch();
        f_.out.repeat([&] {
            fill_panels();
            f_.out.add(loops::statement::kind::barrier);
            f_.when(p_.depth >= tile_.end_term - start_, [&] { f_.out.add(loops::statement::kind::stop); });
            f_.out.assign(start_, start_ + p_.depth);
            fetch();
            run_whole_stretch();
            f_.out.assign(side_, 1 - side_);
        });
        run_steps(f_.out.let("steps", convert(tile_.end_term - start_, dtype::i32)), 1);

        for_slots([&](const val& slot) {
            tile_.store_result(row_of(slot / p_.block_units), unit_of(slot % p_.block_units), slot, false);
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
        bool by_places = false; ///< the steps of a place are adjacent in the panel
        val first_place{};      ///< of this thread
        val first_step{};
        std::unordered_map<value_id, val> panels{};
        std::unordered_map<value_id, val> fetched{};
    };

    void unrolled(std::string_view stem, int end, int step, const visitor& body) {
        f_.loop(stem, dtype::i32, {0, end, step, loops::wholly}, body);
    }

    void for_slots(const visitor& body) { unrolled("slot", p_.block_rows * p_.block_units, 1, body); }

    /// Matrix cores want each warp to be 4 threads across and 8 down.
    void seat_thread() {
        const int in_warp = p_.matrix_cores ? 4 : std::min(threads_across_, warp);
        const int warps_across = threads_across_ / in_warp;
        thread_ = f_.out.let("thread", call(builtin::thread, dtype::i32, 1, {}) & (group_ - 1));
        across_ = f_.out.let("across", thread_ / warp % warps_across * in_warp + thread_ % in_warp);
        down_ =
            f_.out.let("down", thread_ / (warp * warps_across) * (warp / in_warp) + thread_ % warp / in_warp);
    }

    /// Where row `r` of this thread's block is in the tile. Rows come in runs that are read as one vector.
    [[nodiscard]] val row_of(const val& r) const {
        return (down_ + r / row_run_ * threads_down_) * row_run_ + r % row_run_;
    }

    [[nodiscard]] val unit_of(const val& u) const { return across_ + u * threads_across_; }

    /// Neighbouring threads copy what is contiguous in memory. Where that is across the panel, more than 8 of
    /// them would meet in its banks.
    operand declare_operand(std::string_view stem, const value_list& values, variable own, bool along_depth) {
        operand o{.values = values, .own = own};
        o.places = static_cast<int>(own == tile_.row ? p_.most_rows : p_.most_units * width_);
        o.by_places = p_.matrix_cores && own == tile_.row && along_depth;
        const int wanted_along_steps = o.by_places ? p_.depth : along_depth ? 8 : group_ / warp;
        o.threads_along_steps =
            std::min({std::max({wanted_along_steps, group_ / o.places, 1}), p_.depth, group_});
        o.threads_along_places = std::min(group_ / o.threads_along_steps, o.places);
        o.first_place =
            f_.out.let("place", thread_ / (along_depth ? o.threads_along_steps : 1) % o.threads_along_places);
        o.first_step =
            f_.out.let("step", thread_ / (along_depth ? 1 : o.threads_along_places) % o.threads_along_steps);
        for (const value_id id : values) {
            const dtype type = f_.k.values[id].type;
            const std::int64_t rest =
                own == tile_.row ? 0 : p_.least_bytes / size_of(type) - std::int64_t{2} * side_size(left_);
            o.panels[id] = f_.out.array(stem, loops::space::group, type, 1,
                                        std::max(std::int64_t{2} * side_size(o), rest));
            o.fetched[id] = f_.out.array("fetched", loops::space::thread, type, 1,
                                         p_.depth / o.threads_along_steps * std::int64_t{copied_places(o)});
        }
        return o;
    }

    [[nodiscard]] int pitch(const operand& o) const {
        return (o.by_places ? p_.depth : o.places) + step::multiply::padding;
    }
    [[nodiscard]] int side_size(const operand& o) const {
        return (o.by_places ? o.places : p_.depth) * pitch(o);
    }
    static int copied_places(const operand& o) { return o.places / o.threads_along_places; }

    val element(const operand& o, value_id id, const val& place, const val& step) {
        return o.panels.at(
            id)[side_ * side_size(o) + (o.by_places ? place * pitch(o) + step : step * pitch(o) + place)];
    }

    /// Runs `body(operand, place, step, index in fetched)` for what this thread copies.
    template <class Body>
    void for_copies(Body body) {
        for (const operand* o : {&left_, &right_})
            unrolled("s", p_.depth / o->threads_along_steps, 1, [&](const val& s) {
                unrolled("p", copied_places(*o), 1, [&](const val& p) {
                    body(*o, o->first_place + p * o->threads_along_places,
                         o->first_step + s * o->threads_along_steps, s * copied_places(*o) + p);
                });
            });
    }

    // Repeating the last term past the end is faster than a condition on each load.
    void fetch() {
        tile_.in_turn(start_, [&](const val& start, const value_list& left, const value_list& right) {
            for_copies([&](const operand& o, const val& place, const val& step, const val& at) {
                const val origin = o.own == tile_.row ? tile_.first_row : tile_.first_unit * width_;
                tile_.bind_term(tile_.turns > 1 ? start + step : min(start + step, tile_.end_term - 1));
                f_.bind(o.own, min(origin + place, f_.extent(o.own) - 1));
                for (std::size_t i = 0; i < o.values.size(); ++i)
                    f_.out.assign(o.fetched.at(o.values[i])[at],
                                  value_of(f_, (&o == &left_ ? left : right)[i]));
            });
        });
    }

    void fill_panels() {
        for_copies([&](const operand& o, const val& place, const val& step, const val& at) {
            for (const value_id id : o.values)
                f_.out.assign(element(o, id, place, step), o.fetched.at(id)[at]);
        });
    }

    // Only sums are unrolled: hundreds of dependent comparisons can take a compiler minutes.
    void run_whole_stretch() {
        const auto is_sum = [&](value_id pass) { return f_.k.loop_at(pass).how.builtin == op::add; };
        if (p_.matrix_cores)
            unrolled("step", p_.depth, 4, [&](const val& step) { run_four_steps(step); });
        else
            run_steps(p_.depth, std::ranges::all_of(f_.k.passes, is_sum) ? loops::wholly : 1);
        tile_.carry(start_, [&](const auto& visit) {
            if (p_.matrix_cores)
                return for_slots_in_memory(tile_.results[0], visit);
            for_slots([&](const val& slot) {
                for (const accumulator& arrays : tile_.results)
                    visit(arrays.at(slot));
            });
        });
    }

    /// A loop that is not unrolled keeps the totals out of the registers, and so lets more groups run at
    /// once. It works on a copy of the sums, which must stay in theirs.
    void for_slots_in_memory(const accumulator& arrays,
                             const std::function<void(const accumulator&)>& visit) {
        const int slots = p_.block_rows * p_.block_units;
        accumulator copy = arrays;
        copy.states = state_arrays(f_, *arrays.of, "copy", loops::space::thread, width_, slots);
        for_slots([&](const val& slot) { f_.out.assign(copy.at(slot).states, arrays.at(slot).states); });
        f_.loop("slot", dtype::i32, {0, slots, 1, 1}, [&](const val& slot) { visit(copy.at(slot)); });
        for_slots([&](const val& slot) { f_.out.assign(arrays.at(slot).states, copy.at(slot).states); });
    }

    void run_steps(const val& steps, int unroll) {
        std::vector<accumulator> running;
        for (int slot = 0; slot < p_.block_rows * p_.block_units; ++slot)
            for (const accumulator& arrays : tile_.results)
                running.push_back(arrays.at(slot));
        f_.loop("step", dtype::i32, {0, steps, 1, unroll}, [&](const val& step) {
            const auto vector = [&](const val& first, int width) {
                return width == 1 ? first : call(builtin::load_aligned, first->type, width, {first});
            };
            std::map<std::pair<value_id, int>, val> runs;
            tile_.run_step(
                running,
                [&](value_id id, int r) {
                    val& run = runs[{id, r / row_run_}];
                    if (!run.is_set())
                        run = f_.out.let("a", vector(element(left_, id, row_of(r), step), row_run_));
                    return lanes_of(run, r % row_run_);
                },
                [&](value_id id, int u) {
                    return vector(element(right_, id, unit_of(u) * width_, step), width_);
                });
        });
    }

    /// Each thread brings one of the four steps, for its own rows and for one of its warp's 8 columns.
    void run_four_steps(const val& first) {
        const val step = f_.out.let("step", first + thread_ % 4);
        const val column = f_.out.let("column", across_ / 4 * 8 + down_ % 8);
        vals columns;
        for (int u = 0; u < p_.block_units; ++u)
            columns.push_back(
                f_.out.let("b", element(right_, right_.values[0], column + 2 * u * threads_across_, step)));
        const val& sums = tile_.results[0].states[0];
        for (int r = 0; r < p_.block_rows; r += 2) {
            const val upper = f_.out.let("a", element(left_, left_.values[0], row_of(r), step));
            const val lower = f_.out.let("a", element(left_, left_.values[0], row_of(r + 1), step));
            for (int u = 0; u < p_.block_units; ++u)
                f_.out.run(builtin::multiply_in_warp,
                           {sums[r * p_.block_units + u], sums[(r + 1) * p_.block_units + u], upper, lower,
                            columns[u]});
        }
    }

    frame& f_;
    product_tile tile_;
    const step::multiply& p_;
    int width_;
    int group_;
    int threads_across_;
    int threads_down_;
    int row_run_;
    val thread_;
    val across_; ///< this thread's place in its group
    val down_;
    val start_; ///< of the stretch that was fetched last
    val side_;
    operand left_;
    operand right_;
};

} // namespace

void multiply_on_gpu(frame& f, const vals& origins) {
    gpu_product(f, origins).run();
}

} // namespace fusel::detail::nest
