#include "codegen/products.hpp"

#include "ir/op_table.hpp"

#include <algorithm>

namespace fusel::detail {

emitter::product_writer::product_writer(emitter& e)
    : e_(e), k_(e.k_), s_(e.s_), p_(*e.s_.product), row_(p_.operands.row), column_(p_.operands.column),
      end_term_(e.parameters_.number("depth", static_cast<std::int64_t>(k_.points(set_of(k_.inner))))) {
    if (p_.symmetric) {
        e_.code_.line("if ({} >= {} * {} + {})", e_.tile_origin_[1], e_.tile_origin_[0], s_.width,
                      tile_side(column_));
        e_.code_.line("    return; // below the diagonal");
    }
    for (const value_id pass : k_.passes)
        e_.hoist(k_.values[pass].operands);
    if (k_.part != no_variable) {
        const std::string span = e_.parameters_.number("span", k_.chunk);
        first_term_ = e_.index_name(fmt::format("{} * {}", e_.name(k_.part), span), 1, "begin");
        end_term_ =
            e_.index_name(e_.loop_end(fmt::format("{} + {}", first_term_, span), end_term_), 1, "last");
    }
}

std::string emitter::product_writer::plus(const std::string& base, std::int64_t offset) {
    return offset == 0 ? base : fmt::format("{} + {}", base, offset);
}

emitter::accumulator emitter::product_writer::at_slot(accumulator arrays, const std::string& slot) {
    arrays.states = subscripted(arrays.states, slot);
    if (!arrays.total.empty())
        arrays.total += "[" + slot + "]";
    return arrays;
}

std::string emitter::product_writer::type_of(value_id id, int width) const {
    return register_name(k_.values[id].type, width);
}

std::string emitter::product_writer::unit_count() {
    return e_.parameters_.number("units", s_.units(k_, column_), {column_});
}

/// In elements. A GPU's tiles do not depend on the extents.
std::string emitter::product_writer::tile_side(variable v) {
    const std::int64_t side = v == row_ ? s_.tile_y : s_.tile_x * s_.width;
    return e_.profile_.gpu ? std::to_string(side) : e_.parameters_.number("side", side, {v});
}

void emitter::product_writer::count(std::string_view stem, const std::string& first, const std::string& last,
                                    int step, const visitor& body) {
    const std::string i = e_.fresh(stem);
    e_.block(fmt::format("for (int {0} = {1}; {0} < {2}; {0} += {3})", i, first, last, step),
             [&] { body(i); });
}

void emitter::product_writer::bind_term(const std::string& term) {
    std::string rest = e_.index_name(term, 1, "k");
    for (auto v = k_.inner.rbegin(); v != k_.inner.rend(); ++v)
        e_.bind_variable(*v, v + 1 == k_.inner.rend() ? rest : e_.peel_digit(rest, k_.extent(*v), *v));
}

void emitter::product_writer::declare_results(std::string_view address_space, std::int64_t slots) {
    const auto declare_array = [&](std::string_view stem, value_id like) {
        std::string array = e_.fresh(stem);
        e_.locals_.line("{} {} {}[{}];", address_space, type_of(like, s_.width), array, slots);
        return array;
    };
    for (const value_id pass : k_.passes) {
        const loop& l = k_.loop_at(pass);
        accumulator& arrays = results_.emplace_back(accumulator{&l, s_.width, {}, {}});
        for (const value_id start : l.start)
            arrays.states.push_back(declare_array("results", start));
        if (is_floating_sum(k_, l) && k_.points(set_of(k_.inner)) > plain_terms)
            arrays.total = declare_array("totals", l.start[0]);
    }
}

void emitter::product_writer::begin_result(const std::string& slot) {
    for (const accumulator& arrays : results_) {
        const accumulator a = at_slot(arrays, slot);
        e_.assign_all(a.states, e_.name_all(a.of->start, s_.width));
        if (!a.total.empty())
            e_.code_.line("{} = ({})-0.0f;", a.total, type_of(a.of->start[0], s_.width));
    }
}

void emitter::product_writer::when_carrying(const std::string& start, const action& carry) {
    if (!std::ranges::all_of(results_, &std::string::empty, &accumulator::total))
        e_.when(p_.depth < plain_terms ? fmt::format("{} % {} < {}", start, plain_terms, p_.depth) : "",
                carry);
}

void emitter::product_writer::run_step(std::vector<accumulator>& running,
                                       const std::function<std::string(value_id, int)>& left_element,
                                       const std::function<std::string(value_id, int)>& right_unit) {
    e_.scopes_.back().lanes = {column_, s_.width, s_.width, {}, {}, {}};
    std::vector<std::unordered_map<value_id, std::string>> of_unit(p_.block_units);
    for (int u = 0; u < p_.block_units; ++u)
        for (const value_id id : p_.operands.right)
            of_unit[u][id] = e_.declare(type_of(id, s_.width), "b", right_unit(id, u));
    auto next = running.begin();
    for (int r = 0; r < p_.block_rows; ++r) {
        for (const value_id id : p_.operands.left)
            e_.scopes_.back().values[id] = e_.declare(type_of(id, 1), "a", left_element(id, r));
        for (int u = 0; u < p_.block_units; ++u)
            e_.scoped([&] {
                e_.scopes_.back().values = of_unit[u];
                for (std::size_t pass = 0; pass < results_.size(); ++pass)
                    e_.accumulate(*next++);
            });
    }
}

void emitter::product_writer::store_result(const std::string& row, const std::string& unit,
                                           const std::string& slot, bool moved_back) {
    const std::string own_row = e_.index_name(fmt::format("{} + {}", e_.tile_origin_[1], row), 1, "i");
    const std::string own_unit = e_.index_name(fmt::format("{} + {}", e_.tile_origin_[0], unit), 1, "unit");
    e_.when(fmt::format("{} < {} && {} < {}", own_row, e_.extent(row_), own_unit, unit_count()), [&] {
        e_.with_unit(own_unit, [&] {
            std::vector<names> results;
            results.reserve(results_.size());
            for (const accumulator& arrays : results_)
                results.push_back(finished(at_slot(arrays, slot), moved_back));
            if (p_.symmetric)
                store_mirror_image(own_row, results);
            e_.bind_variable(row_, own_row);
            for (std::size_t pass = 0; pass < results.size(); ++pass)
                e_.publish(*results_[pass].of, results[pass]);
            e_.run_stores();
        });
    });
}

emitter::names emitter::product_writer::finished(const accumulator& a, bool moved_back) {
    const std::string count = e_.scopes_.back().lanes.count;
    return each(a.states, [&](std::string text, std::size_t i) {
        const value_id like = a.of->start[i];
        if (!a.total.empty())
            text += " + " + a.total;
        if (moved_back && !count.empty()) {
            const std::string mask =
                stored_name(size_of(k_.values[like].type) == 8 ? dtype::u64 : dtype::u32, s_.width);
            const names lanes = each(names(s_.width), [&](const std::string&, std::size_t lane) {
                return std::to_string(s_.width + lane);
            });
            text = fmt::format("shuffle({0}, min({1} - ({2}){3}, ({2}){4}))", text, vector_of(mask, lanes),
                               mask, count, s_.width - 1);
        }
        return e_.declare(type_of(like, s_.width), "result", text);
    });
}

/// Stores each lane of a unit with its row and column exchanged, if the tile of that point was left out.
void emitter::product_writer::store_mirror_image(const std::string& row, const std::vector<names>& results) {
    const lane_set lanes = e_.scopes_.back().lanes;
    const std::string tile_end =
        e_.index_name(fmt::format("({0} / {1} + 1) * {1}", row, tile_side(column_)), 1, "end");
    count("lane", "0", lanes.count.empty() ? std::to_string(s_.width) : lanes.count, 1,
          [&](const std::string& lane) {
              e_.scopes_.back().lanes = {};
              e_.bind_variable(row_, fmt::format("{} + {}", lanes.starts[0], lane));
              e_.bind_variable(column_, row);
              e_.when(fmt::format("{0} / {1} * {1} >= {2}", e_.name(row_), tile_side(row_), tile_end), [&] {
                  for (std::size_t pass = 0; pass < results.size(); ++pass) {
                      const loop& l = *results_[pass].of;
                      e_.publish(l, each(results[pass], [&](const std::string& unit, std::size_t i) {
                                     const std::string type = type_of(l.start[i], 1);
                                     return e_.declare(type, "result",
                                                       fmt::format("((const {}*)&{})[{}]", type, unit, lane));
                                 }));
                  }
                  e_.run_stores();
              });
          });
}

} // namespace fusel::detail
