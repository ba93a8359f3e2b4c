#include "nest/grid.hpp"

#include "ir/shapes.hpp"
#include "nest/scans.hpp"
#include "nest/values.hpp"

namespace fusel::detail::nest {
namespace {

using walked_by = step::tile::by;

/// The teams of a work-group. The threads of a product seat themselves.
int teams_in_group(const frame& f) {
    return f.s.has<step::multiply>() ? 1 : f.s.group / f.team;
}

void take_seat(frame& f) {
    if (f.s.group == 1 || f.s.has<step::multiply>())
        return;
    const int teams = teams_in_group(f);
    const val thread = f.out.let("thread", call(builtin::thread, dtype::i32, 1, {}));
    if (f.team > 1)
        f.thread.member =
            teams == 1 ? thread : f.out.let("member", f.along ? thread % f.team : thread / teams);
    if (teams > 1)
        f.thread.row = f.team == 1 ? thread : f.out.let("row", f.along ? thread / f.team : thread % teams);
}

/// Without barriers a thread past the end just leaves. With them it repeats the last point, and stores
/// nothing.
val limited(frame& f, const val& item, const val& count) {
    val own = f.out.let("item", item);
    if (f.team > 1 || f.s.has<step::exchange>()) {
        f.thread.live = f.thread.live && within(own, count);
        return f.out.let("item", min(f.team > 1 ? own : max(own, 0), count - 1));
    }
    f.when(outside(own, count), [&] { f.out.add(loops::statement::kind::leave); });
    return own;
}

/// The tile that a group takes. Those that run at once then cover a patch and not a row, and share more
/// panels.
val tile_in_band(frame& f, const val& group, int band, std::int64_t across, std::int64_t down) {
    constexpr std::int64_t key = -3;
    val bands = group;
    const val within = f.out.let("within", f.peel_digit(bands, band * across, key));
    const val top = f.out.let("top", bands * band);
    const val height = f.out.let("height", min(f.parameters.number("down", down) - top, band));
    return f.out.let("item",
                     (top + within % height) * f.parameters.number("across", across) + within / height);
}

/// Copies a load's part of the tile in the order of its memory, and gives what reads a unit from the copy.
action stage(frame& f, const vals& origins, value_id id) {
    const std::vector<step::tile> tiles = f.s.all<step::tile>();
    const variable x = tiles[0].over;
    const variable y = tiles[1].over;
    const int width = f.lanes.width;
    // A unit that was moved back may begin before the tile does, so the copy has room for one more unit. The
    // padding spreads a column of it over all the sets of the cache.
    const std::int64_t columns = (tiles[0].size + 1) * width;
    const std::int64_t pitch = tiles[1].size + 16;
    const val left = f.out.let("left", min((origins[0] - 1) * width, f.extent(x) - width));
    const val end = f.out.let("end", min(left + columns, f.extent(x)));
    const val begin = f.out.let("begin", f.lanes.end == step::vectorise::ending::realigned
                                             ? max(left, 0)
                                             : min(left + width, end - width));
    const val copy = f.out.array("tile", loops::space::thread, f.k.values[id].type, 1, columns * pitch);
    const auto element = [=, &f](const val& column) {
        return copy[(column - left) * pitch + (value_of(f, y) - origins[1])];
    };
    const unit_range rows{{y}, origins[1], f.out.let("end", min(origins[1] + tiles[1].size, f.extent(y)))};
    for_units(f, {{x}, begin, end},
              [&] { for_units(f, rows, [&] { f.out.assign(element(value_of(f, x)), value_of(f, id)); }); });
    return [=, &f] {
        vals lanes;
        for (int lane = 0; lane < width; ++lane)
            lanes.push_back(element(f.here.lanes.index(lane)));
        f.out.remember(id, f.out.let("x", vector_of(lanes)));
    };
}

} // namespace

// The launch is always 1-D. A thread's number is read as digits: its place in the group's tile, if there is
// one, and then a digit for each outer variable.
grid_place enter_grid(frame& f) {
    take_seat(f);
    const variable_list& order = f.s.order;
    const int teams = teams_in_group(f);
    grid_place place;
    if (order.empty()) { // idle threads must not read what the first one writes in place
        if (teams > 1)
            limited(f, f.thread.row, 1);
        return place;
    }
    std::vector<step::tile> tiles = f.s.all<step::tile>();
    const bool tile_of_threads = !tiles.empty() && tiles[0].walked == walked_by::threads;
    const auto count_along = [&](std::size_t i) {
        return i < tiles.size() ? ceil_div(f.units(order[i]) + tiles[i].lead, tiles[i].size)
                                : f.units(order[i]);
    };
    std::int64_t items = 1;
    for (std::size_t i = 0; i < order.size(); ++i)
        items *= count_along(i);
    place.groups = tile_of_threads ? items : ceil_div(items, teams);

    const loop* chained = f.k.chained_scan();
    val rest = chained != nullptr ? take_ticket(f, *chained) : call(builtin::group, f.index, 1, {});
    rest = teams > 1 && !tile_of_threads
               ? limited(f, rest * teams + f.thread.row, f.parameters.number("items", items))
               : f.out.let("item", rest);
    if (const auto* product = f.s.find<step::multiply>(); product && product->band > 1)
        rest = tile_in_band(f, rest, product->band, count_along(0), items / count_along(0));
    for (std::size_t i = 0; i < order.size(); ++i) {
        const variable v = order[i];
        val digit = i + 1 == order.size() ? rest : f.peel_digit(rest, count_along(i), v);
        if (i < tiles.size() && tile_of_threads) {
            digit = digit * tiles[i].size +
                    (i == 0 ? f.thread.row % tiles[0].size : f.thread.row / tiles[0].size);
            if (tiles[i].lead != 0)
                digit = digit - f.parameters.number("lead", tiles[i].lead);
            digit = limited(f, digit, f.parameters.number("units", f.units(v), {v}));
        } else if (i < tiles.size()) {
            // A CPU's cores take runs of tiles, so the long and the short rows of a triangle alternate.
            if (const auto* product = f.s.find<step::multiply>();
                i == 1 && product && product->symmetric && f.s.group == 1) {
                const val turn = f.out.let("turn", digit);
                digit = select(turn % 2, f.parameters.number("turns", count_along(i), {v}) - 1 - turn / 2,
                               turn / 2);
            }
            place.origins.push_back(
                f.out.let("origin", digit * f.parameters.number("tile", tiles[i].size, {v})));
            continue;
        }
        if (v == f.lanes.over)
            place.unit = f.out.let("unit", digit);
        else
            f.bind(v, digit);
    }
    return place;
}

void for_each_point(frame& f, const grid_place& place, const std::function<void(const inner_loops&)>& body) {
    const std::vector<step::tile> tiles = f.s.all<step::tile>();
    std::vector<unit_range> ranges;
    for (std::size_t i = 0; i < place.origins.size(); ++i) {
        const variable v = tiles[i].over;
        const val last = min(place.origins[i] + f.parameters.number("tile", tiles[i].size, {v}),
                             f.parameters.number("units", f.units(v), {v}));
        ranges.push_back({{v}, place.origins[i], f.out.let("last", last), 1, v == f.lanes.over});
    }
    if (!tiles.empty() && tiles[0].walked == walked_by::strip)
        return body(inner_loops(f, ranges[0]));

    std::vector<action> staged;
    for (const step::stage& each : f.s.all<step::stage>())
        staged.push_back(stage(f, place.origins, each.load));
    action nest = [&] {
        for (const action& read : staged)
            read();
        body(inner_loops(f));
    };
    if (place.unit.is_set())
        nest = [&, within = nest] { with_unit(f, place.unit, within); };
    for (const unit_range& range : ranges)
        nest = [&, within = nest] {
            const auto* interleave = range.with_lanes ? f.s.find<step::interleave>() : nullptr;
            interleave != nullptr ? for_interleaved_units(f, range, interleave->units, within)
                                  : for_units(f, range, within);
        };
    nest();
}

} // namespace fusel::detail::nest
