#include "nest/products.hpp"

#include "nest/stores.hpp"
#include "nest/values.hpp"

#include <algorithm>

namespace fusel::detail::nest {

product_tile::product_tile(frame& f, const vals& origins)
    : sizes(*f.s.find<step::multiply>()), row(sizes.operands.row), column(sizes.operands.column),
      first_unit(origins[0]), first_row(origins[1]),
      end_term(f.parameters.number("depth", static_cast<std::int64_t>(f.k.points(set_of(f.k.inner))))),
      turns(sizes.operands.in_turn ? static_cast<int>(f.k.passes.size()) : 1), f_(f), depth_(end_term) {
    end_term = f.out.let("last", end_term * turns);
    if (sizes.symmetric)
        is_own_ = f.out.let("own", first_row < first_unit * f.lanes.width + side_of(column));
    for (const value_id pass : f.k.passes)
        hoist(f, f.k.values[pass].operands);
    if (f.k.part != no_variable) {
        const val span = f.parameters.number("span", f.k.chunk);
        first_term = f.out.let("begin", value_of(f, f.k.part) * span);
        end_term = f.out.let("last", f.loop_end(first_term + span, end_term));
    }
    // PoCL miscompiles a kernel that may leave before its barriers, so there a mirror image is only cut
    // short.
    if (f.s.group == 1)
        f.when(equal(is_own_, 0), [&] { f.out.add(loops::statement::kind::leave); });
    else if (sizes.symmetric)
        end_term = f.out.let("last", select(is_own_, end_term, convert(first_term + 1, f.index)));
}

val product_tile::unit_count() {
    return f_.parameters.number("units", f_.units(column), {column});
}

/// In elements. A GPU's tiles do not depend on the extents.
val product_tile::side_of(variable v) {
    const std::vector<step::tile> tiles = f_.s.all<step::tile>();
    const std::int64_t side = v == row ? tiles[1].size : tiles[0].size * f_.lanes.width;
    return f_.profile.gpu ? side : f_.parameters.number("side", side, {v});
}

void product_tile::in_turn(
    const val& start, const std::function<void(const val&, const value_list&, const value_list&)>& copy) {
    const std::optional<series>& products = sizes.operands.in_turn;
    if (!products)
        return copy(start, sizes.operands.left, sizes.operands.right);
    const val turn = f_.out.let("turn", f_.divided(start, f_.k.extent(f_.k.inner[0]), {-2}));
    const val within = f_.out.let("start", start - turn * depth_);
    for (int i = 0; i < turns; ++i)
        f_.when(equal(turn, i), [&] { copy(within, {products->left[i]}, {products->right[i]}); });
}

void product_tile::bind_term(const val& term) {
    const variable_list& inner = f_.k.inner;
    val rest = f_.out.let("k", term);
    for (auto v = inner.rbegin(); v != inner.rend(); ++v)
        f_.bind(*v, v + 1 == inner.rend() ? rest : f_.peel_digit(rest, f_.k.extent(*v), *v));
}

void product_tile::declare_results(loops::space lives_in, std::int64_t slots) {
    for (const value_id pass : sizes.operands.passes) {
        const loop& l = f_.k.loop_at(pass);
        const int width = f_.lanes.width;
        results.push_back({&l, width, state_arrays(f_, l, "results", lives_in, width, slots)});
        if (l.is_floating_sum() && (turns > 1 || f_.k.points(set_of(f_.k.inner)) > sizes.plain_terms))
            results.back().total = state_arrays(f_, l, "totals", lives_in, width, slots)[0];
    }
}

void product_tile::begin_result(const val& slot) {
    const std::optional<series>& products = sizes.operands.in_turn;
    const val start = products && products->start ? splat(value_of(f_, *products->start), f_.lanes.width)
                                                  : loops::constant(-0.0);
    for (const accumulator& arrays : results) {
        const accumulator a = arrays.at(slot);
        f_.out.assign(a.states, values_of(f_, a.of->start, a.width));
        if (a.total.is_set())
            f_.out.assign(a.total, start);
    }
}

// Products that take turns are added as the statement adds them, so nothing of one is left for the next.
void product_tile::carry(
    const val& end, const std::function<void(const std::function<void(const accumulator&)>&)>& for_sums) {
    if (turns > 1)
        f_.when(equal(end % depth_, 0) && end < end_term, [&] {
            for_sums([&](const accumulator& a) {
                f_.out.assign(a.total, a.total + a.states[0]);
                f_.out.assign(a.states, values_of(f_, a.of->start, a.width));
            });
        });
    else if (std::ranges::any_of(results, &val::is_set, &accumulator::total))
        f_.when(sizes.depth < sizes.plain_terms ? end % sizes.plain_terms < sizes.depth : 1,
                [&] { for_sums([&](const accumulator& a) { end_block(f_, a); }); });
}

void product_tile::run_step(const std::vector<accumulator>& running,
                            const std::function<val(value_id, int)>& left_element,
                            const std::function<val(value_id, int)>& right_unit) {
    const pairing& operands = sizes.operands;
    f_.here.lanes = {column, f_.lanes.width, f_.lanes.width};
    std::vector<vals> of_unit(sizes.block_units);
    for (int u = 0; u < sizes.block_units; ++u)
        for (const value_id id : operands.right)
            of_unit[u].push_back(f_.out.let("b", right_unit(id, u)));
    auto next = running.begin();
    for (int r = 0; r < sizes.block_rows; ++r) {
        for (const value_id id : operands.left)
            f_.out.remember(id, f_.out.let("a", left_element(id, r)));
        for (const vals& right : of_unit)
            f_.scoped([&] {
                for (std::size_t i = 0; i < right.size(); ++i)
                    f_.out.remember(operands.right[i], right[i]);
                for (std::size_t pass = 0; pass < results.size(); ++pass, ++next)
                    accumulate(f_, *next, next->of->elements);
            });
    }
}

void product_tile::store_result(const val& row_in_tile, const val& unit_in_tile, const val& slot,
                                bool moved_back) {
    const val own_row = f_.out.let("i", first_row + row_in_tile);
    const val own_unit = f_.out.let("unit", first_unit + unit_in_tile);
    f_.when(is_own_ && own_row < f_.extent(row) && own_unit < unit_count(), [&] {
        with_unit(f_, own_unit, [&] {
            std::vector<vals> all;
            all.reserve(results.size());
            for (const accumulator& arrays : results)
                all.push_back(finished(arrays.at(slot), moved_back));
            if (sizes.symmetric)
                store_mirror_image(own_row, all);
            f_.bind(row, own_row);
            for (std::size_t pass = 0; pass < all.size(); ++pass)
                publish(f_, *results[pass].of, all[pass]);
            if (sizes.operands.in_turn)
                f_.out.remember(sizes.operands.in_turn->total, all[0][0]);
            write_results(f_, f_.k.stores);
        });
    });
}

vals product_tile::finished(const accumulator& a, bool moved_back) {
    const val count = f_.here.lanes.count;
    return each(a.results(), [&](const val& result) {
        if (!moved_back || !count.is_set())
            return f_.out.let("result", result);
        const val sources = min(loops::lane_numbers(dtype::i32, a.width) + (a.width - count), a.width - 1);
        return f_.out.let("result", call(builtin::permute, result->type, a.width, {result, sources}));
    });
}

/// Stores each lane of a unit with its row and column exchanged, if the tile of that point was left out.
void product_tile::store_mirror_image(const val& own_row, const std::vector<vals>& all) {
    const lane_set lanes = f_.here.lanes;
    const val tile_end = f_.out.let("end", (own_row / side_of(column) + 1) * side_of(column));
    f_.loop("lane", dtype::i32, {0, lanes.count.is_set() ? lanes.count : lanes.width}, [&](const val& lane) {
        f_.here.lanes = {};
        f_.bind(row, lanes.starts[0] + lane);
        f_.bind(column, own_row);
        f_.when(value_of(f_, row) / side_of(row) * side_of(row) >= tile_end, [&] {
            for (std::size_t pass = 0; pass < all.size(); ++pass)
                publish(f_, *results[pass].of, each(all[pass], [&](const val& unit) {
                            return f_.out.let("result", call(builtin::lane, unit->type, 1, {unit, lane}));
                        }));
            write_results(f_, f_.k.stores);
        });
    });
}

} // namespace fusel::detail::nest
