// A CPU's product. One work-item has the whole tile, and takes its blocks in turn. Between stretches their
// results wait in local memory.
#include "nest/addresses.hpp"
#include "nest/products.hpp"
#include "nest/values.hpp"

namespace fusel::detail::nest {
namespace {

class cpu_product {
public:
    cpu_product(frame& f, const vals& origins)
        : f_(f), tile_(f, origins), p_(tile_.sizes), width_(f.lanes.width) {}

    void run() {
        measure_tile();
        for (const value_id id : p_.operands.left)
            panels_[id] = f_.out.array("left", loops::space::group, f_.k.values[id].type, 1,
                                       (p_.left_along_depth ? p_.most_rows : p_.depth) * left_pitch());
        for (const value_id id : p_.operands.right)
            panels_[id] = f_.out.array("right", loops::space::group, f_.k.values[id].type, width_,
                                       right_pitch() * p_.most_units);
        tile_.declare_results(loops::space::group, p_.most_rows * p_.most_units);
        for_results([&](const val& row, const val& unit) { tile_.begin_result(slot_of(row, unit)); });
        f_.loop("start", f_.index, {tile_.first_term, tile_.end_term, p_.depth}, [&](const val& start) {
            steps_ = f_.out.let("steps", f_.loop_end(tile_.end_term - start, p_.depth));
            end_ = start + p_.depth;
            tile_.in_turn(start, [&](const val& own_start, const value_list& left, const value_list& right) {
                fill_left_panels(own_start, left);
                fill_right_panels(own_start, right);
            });
            count("unit", units_, p_.block_units, [&](const val& unit) {
                count("row", rows_, p_.block_rows, [&](const val& row) {
                    if (p_.fetches_ahead)
                        fetch_share(unit / p_.block_units * (rows_ / p_.block_rows) + row / p_.block_rows);
                    run_block(row, unit);
                });
            });
        });
        for_results([&](const val& row, const val& unit) {
            tile_.store_result(row, unit, slot_of(row, unit), true);
        });
    }

private:
    using pair_visitor = std::function<void(const val&, const val&)>;

    void count(std::string_view stem, const val& end, int step, const visitor& body) {
        f_.loop(stem, dtype::i32, {0, end, step}, body);
    }

    /// The tile ends with the last useful block.
    void measure_tile() {
        const std::vector<step::tile> tiles = f_.s.all<step::tile>();
        const auto within_tile = [&](const val& rest, const step::tile& tile) {
            return convert(f_.loop_end(rest, f_.parameters.number("tile", tile.size, {tile.over})),
                           dtype::i32);
        };
        const auto whole_blocks = [](const val& count, int block) {
            return (count + (block - 1)) / block * block;
        };
        real_rows_ = f_.out.let("real_rows", within_tile(f_.extent(tile_.row) - tile_.first_row, tiles[1]));
        rows_ = f_.out.let("rows", whole_blocks(real_rows_, p_.block_rows));
        units_ =
            f_.out.let("units", whole_blocks(within_tile(tile_.unit_count() - tile_.first_unit, tiles[0]),
                                             p_.block_units));
    }

    /// The left operand is copied as it lies, with padding that spreads it over the sets of the cache.
    [[nodiscard]] std::int64_t left_pitch() const {
        return (p_.left_along_depth ? p_.depth : p_.most_rows) + width_;
    }

    /// A step is copied to all the blocks at once, so they too are spread over the sets.
    [[nodiscard]] std::int64_t right_pitch() const { return p_.depth + 1; }

    /// With indices as wide as a pointer, the rows of a block are constant offsets from one.
    val left_element(value_id id, const val& first_row, int row, const val& step) {
        const val first = convert(first_row, dtype::i64);
        return panels_[id][p_.left_along_depth ? first * left_pitch() + step + row * left_pitch()
                                               : step * left_pitch() + first + row];
    }

    /// What one block reads is kept together. `first` is the first unit of a block.
    val right_unit(value_id id, const val& first, const val& within, const val& step) {
        return panels_[id][first * right_pitch() + step * p_.block_units + within];
    }

    /// Whole vectors along the faster side of the panel, and then what is left one by one.
    void fill_left_panels(const val& start, const value_list& values) {
        const bool along = p_.left_along_depth;
        const variable fast = along ? f_.k.inner[0] : tile_.row;
        const val first = along ? start : tile_.first_row;
        const val length = along ? steps_ : real_rows_;
        const val whole = f_.out.let("whole", length / width_ * width_);
        count("line", along ? rows_ : steps_, 1, [&](const val& line) {
            along ? f_.bind(tile_.row, tile_.first_row + min(line, real_rows_ - 1))
                  : tile_.bind_term(start + line);
            hoist(f_, values);
            const auto element = [&](std::size_t i, const val& place) {
                return panels_[p_.operands.left[i]][line * left_pitch() + place];
            };
            count("place", whole, width_, [&](const val& place) {
                f_.bind({fast, width_, width_, {f_.out.let("first", first + place)}});
                for (std::size_t i = 0; i < values.size(); ++i)
                    f_.out.run(builtin::store, {element(i, place), splat(value_of(f_, values[i]), width_)});
            });
            f_.loop("place", dtype::i32, {whole, along ? steps_ : rows_, 1, 1}, [&](const val& place) {
                f_.bind(fast, first + min(place, length - 1));
                for (std::size_t i = 0; i < values.size(); ++i)
                    f_.out.assign(element(i, place), value_of(f_, values[i]));
            });
        });
    }

    // Units past the end are moved back to end with the row.
    void fill_right_panels(const val& start, const value_list& values) {
        const auto copy = [&](const val& unit, const val& step) {
            tile_.bind_term(start + step);
            const val first = min((tile_.first_unit + unit) * width_, f_.extent(tile_.column) - width_);
            f_.bind({tile_.column, width_, width_, {f_.out.let("first", first)}});
            for (std::size_t i = 0; i < values.size(); ++i)
                f_.out.assign(right_unit(p_.operands.right[i], unit & -p_.block_units,
                                         unit & (p_.block_units - 1), step),
                              value_of(f_, values[i]));
        };
        if (p_.right_along_depth) // in the order of memory
            count("unit", units_, 1, [&](const val& unit) {
                count("step", steps_, 1, [&](const val& step) { copy(unit, step); });
            });
        else
            count("step", steps_, 1, [&](const val& step) {
                count("unit", units_, 1, [&](const val& unit) { copy(unit, step); });
            });
    }

    /// Asks for the elements that `values` load at this point, but for lookups and vectors.
    void fetch_matrices(const value_list& values, variable own) {
        for (const value_id id : f_.k.cone(values)) {
            const value& v = f_.k.values[id];
            if (v.code == opcode::load && v.at.is_of_variables() && v.at.coefficient(own) != 0 &&
                v.at.coefficient(f_.k.inner[0]) != 0)
                fetch(f_, v.immediate, v.at, v.type);
        }
    }

    /// Before each block, asks for its share of what the next stretch will copy.
    void fetch_share(const val& block) {
        const val blocks = f_.out.let("blocks", units_ / p_.block_units * (rows_ / p_.block_rows));
        const val steps = f_.out.let("next_steps", convert(min(tile_.end_term - end_, p_.depth), dtype::i32));
        const auto fetch_panel = [&](const value_list& values, variable own, const val& first,
                                     const val& places, bool along) {
            const val lines = along ? places : steps;
            const val share = f_.out.let("share", (lines + blocks - 1) / blocks);
            const val begin = f_.out.let("begin", block * share);
            f_.loop("line", dtype::i32, {begin, min(begin + share, lines), 1, 1}, [&](const val& line) {
                f_.loop("place", dtype::i32, {0, along ? steps : places, width_, 1}, [&](const val& place) {
                    f_.bind(own, first + (along ? line : place));
                    tile_.bind_term(end_ + (along ? place : line));
                    fetch_matrices(values, own);
                });
            });
        };
        f_.when(0 < steps, [&] {
            fetch_panel(p_.operands.left, tile_.row, tile_.first_row, real_rows_, p_.left_along_depth);
            fetch_panel(p_.operands.right, tile_.column, tile_.first_unit * width_, units_ * width_,
                        p_.right_along_depth);
        });
    }

    [[nodiscard]] val slot_of(const val& row, const val& unit) const { return row * p_.most_units + unit; }

    void for_results(const pair_visitor& body) {
        count("row", rows_, 1,
              [&](const val& row) { count("unit", units_, 1, [&](const val& unit) { body(row, unit); }); });
    }

    void run_block(const val& row, const val& unit) {
        std::vector<accumulator> waiting;
        for (int r = 0; r < p_.block_rows; ++r)
            for (int u = 0; u < p_.block_units; ++u)
                for (const accumulator& arrays : tile_.results)
                    waiting.push_back(arrays.at(slot_of(row, unit) + (r * p_.most_units + u)));
        // Each stretch is summed by itself, so that many of them add up before a carry is due.
        const auto starts_anew = [&](const accumulator& a) {
            return a.of->is_floating_sum() && tile_.turns == 1;
        };
        std::vector<accumulator> running = waiting;
        for (accumulator& a : running)
            a.states = variables(f_, "sum", starts_anew(a) ? values_of(f_, a.of->start, width_) : a.states);

        f_.loop("step", dtype::i64, {0, convert(steps_, dtype::i64)}, [&](const val& step) {
            tile_.run_step(
                running, [&](value_id id, int r) { return left_element(id, row, r, step); },
                [&](value_id id, int u) { return right_unit(id, unit, u, step); });
        });

        for (std::size_t i = 0; i < running.size(); ++i)
            if (starts_anew(running[i]))
                f_.out.assign(running[i].states[0], waiting[i].states[0] + running[i].states[0]);
        tile_.carry(end_, [&](const auto& visit) { std::ranges::for_each(running, visit); });
        for (std::size_t i = 0; i < running.size(); ++i)
            f_.out.assign(waiting[i].states, running[i].states);
    }

    frame& f_;
    product_tile tile_;
    const step::multiply& p_;
    int width_;
    std::unordered_map<value_id, val> panels_;
    val rows_;      ///< of this tile
    val real_rows_; ///< those that are not past the end
    val units_;
    val end_; ///< of the stretch
    val steps_;
};

} // namespace

void multiply_on_cpu(frame& f, const vals& origins) {
    cpu_product(f, origins).run();
}

} // namespace fusel::detail::nest
