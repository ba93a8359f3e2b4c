// The frame of every kernel: find this thread's point or tile, run the passes, then the stores.
#include "codegen/emitter.hpp"
#include "codegen/formula.hpp"
#include "ir/shapes.hpp"

#include <algorithm>

namespace fusel::detail {

emitter::emitter(const kernel& k, const schedule& s, const device_profile& profile,
                 function_library& functions)
    : k_(k), s_(s), profile_(profile), functions_(functions), parameters_(k),
      index_(stored_name(parameters_.index_type())), uses_(k.values.size()),
      contracts_(std::ranges::none_of(k.loops, [](const loop& l) { return l.how.reproducible; })) {
    for (const value_id id : k.cone(k.roots()))
        for (const value_id input : k.inputs(id))
            ++uses_[input];
    for (const value_id id : k.roots())
        ++uses_[id];
}

// The launch is always 1-D. A thread's number is read as digits: its place in the group's tile, if there is
// one, and then a digit for each outer variable.
void emitter::decode_position() {
    const int rows = s_.product ? 1 : s_.group / s_.team; // the threads of a product place themselves
    const bool threads_tile = s_.tile_x != 0 && profile_.gpu && !s_.product;
    member_ = row_ = "0";
    if (s_.group > 1 && !s_.product) {
        const std::string thread = declare("int", "thread", "get_local_id(0)");
        const auto part_of_thread = [&](std::string_view stem, char operation, int by) {
            return declare("int", stem, fmt::format("{} {} {}", thread, operation, by));
        };
        member_ = rows == 1      ? thread
                  : s_.team == 1 ? "0"
                  : s_.along     ? part_of_thread("member", '%', s_.team)
                                 : part_of_thread("member", '/', rows);
        row_ = s_.team == 1 ? thread
               : rows == 1  ? "0"
               : s_.along   ? part_of_thread("row", '/', s_.team)
                            : part_of_thread("row", '%', rows);
    }
    if (s_.order.empty()) {
        if (rows > 1 && s_.team == 1) { // idle threads must not read what the first one writes in place
            code_.line("if ({} != 0)", row_);
            code_.line("    return;");
        } else if (rows > 1) {
            live_ = row_ + " == 0";
        }
        return;
    }

    const std::array tile{s_.tile_x, s_.tile_y};
    const auto tiles_along = [&](std::size_t i) {
        return ceil_div(s_.units(k_, s_.order[i]) + (i == 0 ? s_.lead.value_or(0) : 0),
                        i < tile.size() && s_.tile_x != 0 ? tile[i] : 1);
    };
    std::int64_t items = 1;
    for (std::size_t i = 0; i < s_.order.size(); ++i)
        items *= tiles_along(i);
    groups_ = threads_tile ? items : ceil_div(items, rows);

    // Without barriers a thread past the end just leaves. With them it repeats the last point, and stores
    // nothing.
    const auto limited = [&](const std::string& text, const std::string& count) {
        std::string own = index_name(text, 1, "item");
        if (s_.team == 1) {
            code_.line("if ((u{0}){1} >= (u{0}){2})", index_, own, count);
            code_.line("    return;");
            return own;
        }
        live_ = fmt::format("{} < {}", own, count);
        return index_name(fmt::format("min({}, {} - 1)", own, count), 1, "item");
    };
    const loop* chained = k_.chained_scan();
    std::string rest =
        chained != nullptr ? take_ticket(*chained) : fmt::format("({})get_group_id(0)", index_);
    rest = rows > 1 && !threads_tile
               ? limited(fmt::format("{} * {} + {}", rest, rows, row_), parameters_.number("items", items))
               : index_name(rest, 1, "item");
    for (std::size_t i = 0; i < s_.order.size(); ++i) {
        const variable v = s_.order[i];
        const std::int64_t units = s_.units(k_, v);
        std::string digit = i + 1 == s_.order.size() ? rest : peel_digit(rest, tiles_along(i), v);
        if (threads_tile && i < tile.size()) {
            digit = fmt::format("({}) * {} + {} {} {}", digit, tile[i], row_, i == 0 ? '%' : '/', s_.tile_x);
            if (i == 0 && s_.lead)
                digit += " - " + parameters_.number("lead", *s_.lead);
            digit = limited(digit, parameters_.number("units", units, {v}));
        } else if (s_.tile_x != 0 && i < (s_.strips ? 1 : tile.size()) && v != k_.part) {
            // A CPU's cores take runs of tiles, so the long and the short rows of a triangle alternate.
            if (i == 1 && s_.product && s_.product->symmetric && s_.group == 1)
                digit =
                    fmt::format("{0} % 2 == 0 ? {0} / 2 : {1} - 1 - {0} / 2", index_name(digit, 1, "turn"),
                                parameters_.number("turns", tiles_along(i), {v}));
            tile_origin_.push_back(index_name(
                fmt::format("({}) * {}", digit, parameters_.number("tile", tile[i], {v})), 1, "origin"));
            continue;
        }
        if (v == s_.lanes)
            lane_unit_ = index_name(digit, 1, "unit");
        else if (v == s_.unrolled) // the last unit overlaps the one before, rather than being partial
            bind_variable(v, fmt::format("min(({}) * {}, ({})({} - {}))", digit, s_.unroll, index_, extent(v),
                                         s_.unroll));
        else
            bind_variable(v, digit);
    }
}

/// Runs `body` for each point or unit of this thread.
void emitter::run_tile(const action& body) {
    const auto range_of = [&](std::size_t i) {
        const variable v = s_.order[i];
        const std::string last = fmt::format("min({} + {}, {})", tile_origin_[i],
                                             parameters_.number("tile", i == 0 ? s_.tile_x : s_.tile_y, {v}),
                                             parameters_.number("units", s_.units(k_, v), {v}));
        return unit_range{{v}, tile_origin_[i], index_name(last, 1, "last"), 1, v == s_.lanes};
    };
    if (s_.strips) {
        strip_ = range_of(0);
        body();
    } else if (tile_origin_.size() == 2) {
        stage_tile();
        const unit_range columns = range_of(0);
        for_units(range_of(1), [&] { for_units(columns, body); });
    } else if (tile_origin_.size() == 1) {
        for_units(range_of(0), body);
    } else {
        lane_unit_.empty() ? body() : with_unit(lane_unit_, body);
    }
}

void emitter::run_point() {
    if (s_.resident)
        bind_checked_lanes(member_);
    for (const value_list& round : k_.rounds())
        run_passes(round);
    run_stores();
}

void emitter::run_stores() {
    // Every value is computed before the first store, since a store may overwrite what another output reads.
    const auto store_all = [&] {
        const int width = scopes_.back().lanes.width;
        names values;
        for (const store& s : k_.stores) {
            const std::string text = name(s.value, width);
            values.push_back(width_of(s.value) == width
                                 ? text
                                 : declare(register_name(k_.values[s.value].type, width), "value", text));
        }
        for (std::size_t i = 0; i < values.size(); ++i)
            if (!write_in_pair(k_.stores[i], values))
                write(k_.stores[i], values[i]);
    };
    const auto live_and = [&](const std::string& condition) {
        return live_.empty() || condition.empty() ? live_ + condition : live_ + " && " + condition;
    };
    if (!k_.stores_inside)
        return when(live_and(s_.team > 1 ? member_ + " == 0" : ""), [&] {
            for_strip([&] {
                s_.resident ? scoped([&] {
                    scopes_.back().lanes = {};
                    store_all();
                })
                            : store_all();
            });
        });

    const action store_unit = [&] {
        when(live_and(s_.along ? scopes_.back().lanes.validity(0) : ""), store_all);
    };
    if (k_.scatter == scatter_method::bins)
        return with_bins([&] { for_inner(store_unit); });
    if (!s_.resident)
        hoist(k_.roots());
    std::vector<accumulator> carries;
    carries.reserve(k_.scans.size());
    for (const value_id id : k_.scans)
        carries.push_back(begin_accumulator(k_.loop_at(id), s_.along ? 1 : s_.width, s_.team == 1));
    for_inner(
        [&] {
            for (const accumulator& carry : carries)
                run_scan(carry);
            store_unit();
            if (!carries.empty() && s_.team > 1 && k_.chained_scan() == nullptr)
                barrier();
        },
        ending_blocks(carries), !carries.empty());
}

emitted_kernel emitter::run() {
    const std::string formula = formula_of(k_, k_.stores.size() / s_.unroll, parameters_);
    if (!contracts_)
        locals_.line("#pragma OPENCL FP_CONTRACT OFF");
    contracts_ &= functions_.math() != math_mode::strict;
    // With AVX-512, a select of a constant becomes a masked load. If no lane ever chooses it, its page is
    // never faulted in, and every such load takes a microcode assist of some 100 ns.
    if (profile_.pocl && !profile_.gpu && s_.specialised)
        code_.line("*(volatile constant char*)\"\"; // maps the page of the constants");
    decode_position();
    if (s_.product)
        profile_.gpu ? run_gpu_product() : run_cpu_product();
    else
        run_tile([&] { run_point(); });

    const char* kind = k_.stores[0].scatters ? "scatter"
                       : s_.product          ? "product"
                       : !k_.scans.empty()   ? "scan"
                       : k_.loops.empty()    ? "map"
                       : k_.stores_inside    ? "rows"
                                             : "reduce";
    return {kind,
            fmt::format("{}__attribute__((reqd_work_group_size({}, 1, 1)))\nkernel void ", formula, s_.group),
            fmt::format("({}) {{\n{}{}}}\n", parameters_.declarations(), locals_.text(), code_.text()),
            parameters_.arguments(), groups_};
}

emitted_kernel emit(const kernel& k, const schedule& s, const device_profile& profile,
                    function_library& functions) {
    return emitter(k, s, profile, functions).run();
}

} // namespace fusel::detail
