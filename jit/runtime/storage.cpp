#include "runtime/storage.hpp"

#include "driver/fork.hpp"
#include "runtime/engine.hpp"

namespace fusel::detail {

storage::storage(std::shared_ptr<engine> on, cl::Buffer foreign, std::int64_t size, host_claim claim)
    : owner(std::move(on)), claim(std::move(claim)), memory(std::move(foreign)), bytes(size), exposed(true) {}

storage::~storage() {
    if (in_forked_child)
        return;
    if (exposed.load(std::memory_order_relaxed) || borrowed != nullptr)
        exposed_storages::of_process().forget(*this);
}

void storage::allocate(std::shared_ptr<engine> on) {
    owner = std::move(on);
    try {
        memory = pooled_buffer(owner->pool(), bytes);
    } catch (const device_error&) { // pending programs may hold arrays that are gone
        owner->pending().flush_all();
        memory = pooled_buffer(owner->pool(), bytes);
    }
}

void storage::count_own_write() {
    version.fetch_add(1, std::memory_order_relaxed);
    renew_stamp();
}

void storage::count_write() {
    count_own_write();
    if (exposed.load(std::memory_order_relaxed))
        exposed_storages::of_process().count_write(memory.get().handle());
    if (borrowed != nullptr)
        exposed_storages::of_process().count_write(borrowed->elements.span);
}

void storage::exchange_elements(storage& other) {
    std::swap(owner, other.owner);
    std::swap(memory, other.memory);
    std::swap(checks, other.checks);
    std::swap(split, other.split);
    std::swap(is_lost, other.is_lost);
    count_write();
    other.count_write();
}

bool storage::is_twin_of(const storage& other) const {
    return exposed.load(std::memory_order_relaxed) && &other != this &&
           memory.get().handle() == other.memory.get().handle();
}

void count_view(const region& window, int change) noexcept {
    if (window.memory != nullptr)
        window.memory->views.fetch_add(change, std::memory_order_relaxed);
}

exposed_storages& exposed_storages::of_process() {
    static auto* const all = new exposed_storages; // never destroyed: global arrays may outlive any static
    return *all;
}

std::shared_ptr<storage> exposed_storages::unify(const std::shared_ptr<storage>& candidate, dtype type) {
    cl_mem buffer = candidate->memory.get().handle();
    const std::scoped_lock lock(mutex_);
    for (auto [known, end] = by_buffer_.equal_range(buffer); known != end; ++known)
        if (known->second.type == real_type(type) && known->second.address->owner == candidate->owner)
            if (std::shared_ptr<storage> earlier = known->second.share.lock())
                return earlier;
    candidate->exposed = true;
    by_buffer_.insert({buffer, {candidate.get(), candidate, real_type(type)}});
    return candidate;
}

void exposed_storages::add_borrowed(storage& borrowed) {
    const std::scoped_lock lock(mutex_);
    borrowed_.insert(&borrowed);
}

void exposed_storages::forget(storage& dying) {
    const std::scoped_lock lock(mutex_);
    borrowed_.erase(&dying);
    for (auto [known, end] = by_buffer_.equal_range(dying.memory.get().handle()); known != end;)
        known = known->second.address == &dying ? by_buffer_.erase(known) : std::next(known);
}

void exposed_storages::count_write(cl_mem buffer) {
    const std::scoped_lock lock(mutex_);
    for (auto [known, end] = by_buffer_.equal_range(buffer); known != end; ++known)
        known->second.address->count_own_write();
}

void exposed_storages::count_write(const host_bytes& range) {
    const std::scoped_lock lock(mutex_);
    for (storage* each : borrowed_)
        if (each->borrowed->elements.span.overlaps(range))
            each->count_own_write();
}

} // namespace fusel::detail
