// A CPU's product. One work-item has the whole tile, and takes its blocks in turn. Between stretches their
// results wait in local memory.
#include "codegen/products.hpp"

#include <algorithm>

namespace fusel::detail {

class emitter::cpu_product_writer : product_writer {
public:
    explicit cpu_product_writer(emitter& e) : product_writer(e) {}

    void run() {
        measure_tile();
        declare_panels();
        declare_results("local", p_.most_rows * p_.most_units);
        for_results(
            [&](const std::string& row, const std::string& unit) { begin_result(slot_of(row, unit)); });
        for_stretches([&] {
            fill_left_panels();
            fill_right_panels();
            count("unit", "0", units_, p_.block_units, [&](const std::string& unit) {
                count("row", "0", rows_, p_.block_rows,
                      [&](const std::string& row) { run_block(row, unit); });
            });
        });
        for_results([&](const std::string& row, const std::string& unit) {
            store_result(row, unit, slot_of(row, unit), true);
        });
    }

private:
    using pair_visitor = std::function<void(const std::string&, const std::string&)>;

    /// The tile ends with the last useful block.
    void measure_tile() {
        real_rows_ = e_.declare("int", "real_rows",
                                e_.loop_end(fmt::format("{} - {}", e_.extent(row_), e_.tile_origin_[1]),
                                            e_.parameters_.number("tile", s_.tile_y, {row_})));
        const auto whole_blocks = [&](std::string_view stem, const std::string& count, int block) {
            return e_.declare("int", stem, fmt::format("({0} + {1}) / {2} * {2}", count, block - 1, block));
        };
        rows_ = whole_blocks("rows", real_rows_, p_.block_rows);
        units_ = whole_blocks("units",
                              e_.loop_end(fmt::format("{} - {}", unit_count(), e_.tile_origin_[0]),
                                          e_.parameters_.number("tile", s_.tile_x, {column_})),
                              p_.block_units);
    }

    /// The left operand is copied as it lies, with padding that spreads it over the sets of the cache.
    void declare_panels() {
        for (const value_id id : p_.operands.left) {
            panels_[id] = e_.fresh("left");
            e_.locals_.line("local {} {}[{}][{}] __attribute__((aligned(16)));", type_of(id, 1), panels_[id],
                            p_.left_along_depth ? p_.most_rows : p_.depth,
                            (p_.left_along_depth ? p_.depth : p_.most_rows) + s_.width);
        }
        for (const value_id id : p_.operands.right) {
            panels_[id] = e_.fresh("right");
            e_.locals_.line("local {} {}[{}];", type_of(id, s_.width), panels_[id], p_.depth * p_.most_units);
        }
    }

    std::string left_element(value_id id, const std::string& row, const std::string& step) {
        return fmt::format("{}[{}][{}]", panels_[id], p_.left_along_depth ? row : step,
                           p_.left_along_depth ? step : row);
    }

    /// What one block reads is kept together. `first` is the first unit of a block.
    std::string right_unit(value_id id, const std::string& first, const std::string& within,
                           const std::string& step) {
        return fmt::format("{}[({}) * {} + {} * {} + {}]", panels_[id], first, p_.depth, step, p_.block_units,
                           within);
    }

    void for_stretches(const action& body) {
        start_ = e_.fresh("start");
        e_.block(fmt::format("for ({0} {1} = {2}; {1} < {3}; {1} += {4})", e_.index_, start_, first_term_,
                             end_term_, p_.depth),
                 [&] {
                     steps_ = e_.declare(
                         "int", "steps",
                         e_.loop_end(fmt::format("{} - {}", end_term_, start_), std::to_string(p_.depth)));
                     body();
                 });
    }

    /// Runs `body(place, step)` over a panel, in the order of memory.
    void for_panel(bool along_depth, const std::string& places, const pair_visitor& body) {
        const auto visit = [&](const std::string& place, const std::string& step) {
            bind_term(fmt::format("{} + {}", start_, step));
            body(place, step);
        };
        if (along_depth)
            count("place", "0", places, 1, [&](const std::string& place) {
                count("step", "0", steps_, 1, [&](const std::string& step) { visit(place, step); });
            });
        else
            count("step", "0", steps_, 1, [&](const std::string& step) {
                count("place", "0", places, 1, [&](const std::string& place) { visit(place, step); });
            });
    }

    // The copy stops at the last row, since it would not be vectorised with a minimum in it.
    void fill_left_panels() {
        for_panel(p_.left_along_depth, real_rows_, [&](const std::string& row, const std::string& step) {
            e_.bind_variable(row_, fmt::format("{} + {}", e_.tile_origin_[1], row));
            for (const value_id id : p_.operands.left)
                e_.assign_all({left_element(id, row, step)}, {e_.name(id)});
        });
    }

    // Units past the end are moved back to end with the row.
    void fill_right_panels() {
        for_panel(p_.right_along_depth, units_, [&](const std::string& unit, const std::string& step) {
            const std::string column =
                e_.index_name(fmt::format("min(({} + {}) * {}, ({})({} - {}))", e_.tile_origin_[0], unit,
                                          s_.width, e_.index_, e_.extent(column_), s_.width),
                              1, "first");
            e_.scopes_.back().lanes = {column_, s_.width, s_.width, {column}, {}, {}};
            e_.scopes_.back().bound |= bit(column_);
            const std::string first = fmt::format("{} & -{}", unit, p_.block_units);
            const std::string within = fmt::format("({} & {})", unit, p_.block_units - 1);
            for (const value_id id : p_.operands.right)
                e_.assign_all({right_unit(id, first, within, step)}, {e_.name(id)});
        });
    }

    [[nodiscard]] std::string slot_of(const std::string& row, const std::string& unit) const {
        return fmt::format("{} * {} + {}", row, p_.most_units, unit);
    }

    void for_results(const pair_visitor& body) {
        count("row", "0", rows_, 1, [&](const std::string& row) {
            count("unit", "0", units_, 1, [&](const std::string& unit) { body(row, unit); });
        });
    }

    void run_block(const std::string& row, const std::string& unit) {
        std::vector<accumulator> waiting;
        for (int r = 0; r < p_.block_rows; ++r)
            for (int u = 0; u < p_.block_units; ++u)
                for (const accumulator& arrays : results_)
                    waiting.push_back(at_slot(arrays, plus(slot_of(row, unit), r * p_.most_units + u)));
        std::vector<accumulator> running = waiting;
        for (accumulator& a : running)
            a.states = e_.declare_all(*a.of, "sum", a.states, s_.width);

        count("step", "0", steps_, 1, [&](const std::string& step) {
            run_step(
                running,
                [&](value_id id, int r) {
                    return left_element(id, fmt::format("min({}, {} - 1)", plus(row, r), real_rows_), step);
                },
                [&](value_id id, int u) { return right_unit(id, unit, std::to_string(u), step); });
        });

        when_carrying(
            start_, [&] { std::ranges::for_each(running, [&](const accumulator& a) { e_.end_block(a); }); });
        for (std::size_t i = 0; i < running.size(); ++i)
            e_.assign_all(waiting[i].states, running[i].states);
    }

    std::string rows_;      ///< of this tile
    std::string real_rows_; ///< those that are not past the end
    std::string units_;
    std::string start_; ///< of the stretch
    std::string steps_;
};

void emitter::run_cpu_product() {
    cpu_product_writer(*this).run();
}

} // namespace fusel::detail
