// A work-group collects the updates of a scatter in local memory, and then adds them to the target
// atomically.
#include "ir/op_table.hpp"
#include "ir/scalars.hpp"
#include "nest/addresses.hpp"
#include "nest/stores.hpp"

#include <algorithm>
#include <bit>

namespace fusel::detail::nest {

void with_bins(frame& f, const std::function<void(std::span<const local_bins>)>& body) {
    const kernel& k = f.k;
    const std::int64_t capacity = f.s.find<step::privatise>()->bins;
    const auto span_of = [&](const store& s) { return k.footprint_of(s.at).highest() - s.at.offset + 1; };
    const std::int64_t span = span_of(std::ranges::max(k.stores, {}, span_of));
    const auto wanted = static_cast<std::uint64_t>(std::min<std::int64_t>({capacity / span, f.s.group, 32}));
    const val copies =
        f.s.group == 1 ? 1 : f.parameters.number("copies", static_cast<int>(std::bit_floor(wanted)));
    const val own_copy = f.out.let("copy", f.thread.member & (copies - 1));

    const auto for_bins = [&](const store& s, const val& each, const visitor& visit) {
        f.loop("bin", f.index,
               {f.thread.member, f.parameters.number("bins", span_of(s), {s.buffer}) * each, f.s.group},
               visit);
    };
    const auto empty = [&](const store& s) {
        const dtype type = k.values[s.value].type;
        return loops::constant(convert(identity_of(combining_op(s.how), type), word_type(type)));
    };
    std::vector<local_bins> all;
    for (const store& s : k.stores) {
        all.push_back(
            {f.out.array("bins", loops::space::group, empty(s)->type, 1, capacity), copies, own_copy});
        for_bins(s, copies, [&](const val& i) { f.out.assign(all.back().array[i], empty(s)); });
    }
    f.barrier();
    body(all);
    f.barrier();
    for (const store& s : k.stores)
        for_bins(s, 1, [&](const val& i) {
            const dtype type = k.values[s.value].type;
            const val& bins = all[&s - k.stores.data()].array;
            const val total = f.out.variable("total", bins[i * copies]);
            f.loop("copy", f.index, {1, copies}, [&](const val& copy) {
                f.out.assign(
                    total, loops::apply(combining_op(s.how), total->type, {total, bins[i * copies + copy]}));
            });
            f.when(unequal(total, empty(s)), [&] {
                f.out.run(atomic_for(s.how),
                          {f.parameters.buffer(s.buffer, type)[index_of(f, {s.at.offset}, s.buffer) + i],
                           type == dtype::b8 ? convert(unequal(total, 0), type) : total});
            });
        });
}

} // namespace fusel::detail::nest
