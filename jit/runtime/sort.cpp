#include "runtime/sort.hpp"

#include "front/syntax.hpp"
#include "runtime/engine.hpp"
#include "runtime/sort_plan.hpp"
#include "runtime/statement.hpp"

namespace fusel::detail {

region sort_rows(const term& rows, sort_result wanted, const std::source_location& where) {
    const bool indexed = wanted == sort_result::indices;
    region result = unallocated(indexed ? dtype::i64 : rows.type(), rows.shape());
    if (result.memory == nullptr)
        return result;

    const auto* given = rows.get()->as<prim::load>();
    const term stored =
        given != nullptr && is_contiguous(rows.shape(), given->strides) ? rows : evaluate(rows, where);
    const node& load = *stored.get();
    refuse_stale(load);
    const std::int64_t length = load.shape[load.shape.size() - 1];
    const sort_job job{load.type, indexed, element_count(load.shape) / length, length,
                       load.as<prim::load>()->offset};

    result.memory->allocate(load.memory->owner);
    bindings bound;
    bound.buffers = {load.memory.get(), result.memory.get()};
    load.memory->owner->run(
        [&](const device_profile& profile) {
            return (profile.gpu || !profile.has_deep_stacks ? gpu_sort_plan : cpu_sort_plan)(job, profile);
        },
        bound, where);
    return result;
}

} // namespace fusel::detail
