// Moving one array into another. Without views nothing can tell the target's old storage from its new one;
// with views, the elements go to the storage that they look at.
#include "runtime/engine.hpp"
#include "runtime/interceptor.hpp"

namespace fusel::detail {
namespace {

bool is_unshared(const region& elements) {
    return elements.memory.use_count() == 1 && !elements.memory->exposed;
}

region settled_copy(const region& source) {
    region copy = evaluate(source);
    copy.memory->owner->pending().flush_own();
    return copy;
}

/// Returns false if the target's storage cannot hold elements that live where these do.
bool moved_under_views(region& target, const region& source) {
    storage& kept = *target.memory;
    const bool is_split = source.memory->split != nullptr;
    if (kept.owner != source.memory->owner)
        for (const storage* each : {&kept, source.memory.get()})
            each->owner->pending().flush_all();
    const bool is_intercepted = interceptor::current() != nullptr;
    const bool can_exchange = !kept.exposed && is_unshared(source) && kept.recorders == 0 && !is_intercepted;
    // A copy of a split array would be collective, and other ranks may have no views.
    if (is_split != (kept.split != nullptr) || (is_split && !can_exchange))
        return false;
    if (can_exchange)
        kept.exchange_elements(*source.memory);
    else if (kept.owner == source.memory->owner)
        assign(target, source, false);
    else if (!kept.exposed && !is_intercepted)
        kept.exchange_elements(*settled_copy(source).memory);
    else
        return false;
    source.memory->left_behind = true;
    return true;
}

} // namespace

void move_into(region& target, region source) {
    if (storage* const old = target.memory.get()) {
        if (target.shape == source.shape && (old->views != 0 || old->exposed) &&
            moved_under_views(target, source))
            return;
        old->left_behind = true;
    }
    target = std::move(source);
    if (target.memory != nullptr)
        target.memory->renew_stamp();
}

void swap_arrays(region& a, region& b) noexcept {
    std::swap(a, b);
    for (const region* each : {&a, &b})
        if (each->memory != nullptr)
            each->memory->renew_stamp();
}

} // namespace fusel::detail
