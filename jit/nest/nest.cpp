// The frame of every kernel: find this thread's points, run the passes, then the stores.
#include "nest/nest.hpp"

#include "kernel/formula.hpp"
#include "nest/grid.hpp"
#include "nest/products.hpp"
#include "nest/records.hpp"
#include "nest/scans.hpp"
#include "nest/stores.hpp"
#include "nest/values.hpp"

namespace fusel::detail {
namespace nest {
namespace {

/// For each trip of the inner loop, with the scans that they need.
void store_along_rows(frame& f, const inner_loops& inner, const std::vector<store>& stores,
                      std::span<const local_bins> bins = {}) {
    if (!f.s.has<step::hold>())
        hoist(f, f.k.roots());
    const std::vector<value_id> needed = f.k.cone(roots_of(stores));
    std::vector<accumulator> carries;
    carries.reserve(f.k.scans.size());
    for (const value_id id : f.k.scans)
        if (std::ranges::binary_search(needed, id))
            carries.push_back(
                begin_accumulator(f, inner, f.k.loop_at(id), f.along ? 1 : f.lanes.width, f.team == 1));
    const auto trip = [&] {
        for (const accumulator& carry : carries)
            run_scan(f, carry);
        f.when(f.thread.live && (f.along ? f.here.lanes.validity(0) : 1),
               [&] { write_results(f, stores, bins); });
        if (!carries.empty() && f.team > 1 && f.k.chained_scan() == nullptr)
            f.barrier();
    };
    inner.for_each_trip(f.lanes.are_steps ? roots_of(stores) : value_list{}, trip,
                        ending_blocks(f, inner, carries), !carries.empty());
}

void run_point(frame& f, inner_loops inner) {
    if (f.s.has<step::hold>())
        bind_unit(f, f.thread.member);
    for (const value_list& round : f.k.rounds()) {
        run_passes(f, inner, round);
        inner.backwards = f.s.has<step::alternate>() && !inner.backwards;
    }
    std::vector<store> stores = stores_of(f.k, false);
    if (const auto early = std::ranges::find_if(stores, &store::is_early); early != stores.end()) {
        store_along_rows(f, inner, {early, stores.end()});
        stores.erase(early, stores.end());
    }
    if (f.s.has<step::privatise>())
        return with_bins(f,
                         [&](std::span<const local_bins> bins) { store_along_rows(f, inner, stores, bins); });
    if (f.k.stores_inside)
        return store_along_rows(f, inner, stores);
    f.when(f.thread.live && equal(f.thread.member, 0), [&] {
        if (f.along)
            f.here.lanes = {};
        inner.for_strip([&] { write_results(f, stores); });
    });
}

} // namespace
} // namespace nest

loop_nest build_nest(kernel k, const schedule& s, const device_profile& profile, math_mode math) {
    nest::frame f(k, s, profile, math);
    std::size_t shown = k.stores.size();
    for (const step::unroll& each : s.all<step::unroll>())
        shown /= each.factor;
    std::vector<std::string> formulas = formulas_of(k, shown, [&](const value& v) {
        return (v.code == opcode::load ? f.parameters.buffer(v.immediate, v.type)
                                       : f.parameters.scalar_at(v.immediate, v.type))
            ->named->name;
    });

    const nest::grid_place place = enter_grid(f);
    if (s.has<step::multiply>())
        (profile.gpu ? nest::multiply_on_gpu : nest::multiply_on_cpu)(f, place.origins);
    else
        with_records(f, [&] {
            for_each_point(f, place, [&](const nest::inner_loops& inner) { nest::run_point(f, inner); });
        });
    return {{std::move(formulas), s.group, f.parameters.sorted(), f.out.finish()}, place.groups};
}

} // namespace fusel::detail
