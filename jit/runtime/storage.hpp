// The memory behind an array and its views.
#pragma once

#include "driver/pool.hpp"
#include "runtime/faults.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/rule_scope.hpp"
#include "runtime/split_storage.hpp"

#include <fusel/detail/dtype.hpp>
#include <fusel/shape.hpp>

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

namespace fusel::detail {

class engine;
class recorder;

class storage : public std::enable_shared_from_this<storage> {
public:
    /// It has no memory yet, which is enough to plan with.
    explicit storage(std::int64_t size) : bytes(size) {}
    /// Over a buffer that is not Fusel's. `claim` is to the host memory that the buffer lies over, if any.
    storage(std::shared_ptr<engine> on, cl::Buffer foreign, std::int64_t size, host_claim claim);
    storage(const storage&) = delete;
    storage& operator=(const storage&) = delete;
    ~storage();

    void allocate(std::shared_ptr<engine> on);
    [[nodiscard]] bool has_memory() const { return memory.get().handle() != nullptr; }
    /// The caller can reach its memory without Fusel.
    [[nodiscard]] bool is_known_to_caller() const {
        return borrowed != nullptr || exposed.load(std::memory_order_relaxed);
    }
    [[nodiscard]] bool is_withheld_from_this_thread() const {
        const std::thread::id holder = withheld_by.load(std::memory_order_relaxed);
        return holder != std::thread::id() && holder != std::this_thread::get_id();
    }
    /// Makes the expressions over this memory stale.
    void count_write();
    /// The same, but not for its other names.
    void count_own_write();
    void renew_stamp() { stamp.store(rule_scope::stamp_of_write(), std::memory_order_relaxed); }
    /// Both have the same size, and neither is exposed or in a pending program.
    void exchange_elements(storage& other);
    /// Whether `other` is the same buffer as another type.
    [[nodiscard]] bool is_twin_of(const storage& other) const;

    std::shared_ptr<engine> owner; ///< first, so that the pool outlives `memory`
    host_claim claim;
    pooled_buffer memory;
    const std::int64_t bytes;
    /// Of the row-major array that it was made for.
    std::optional<dims> shape;
    /// Counts the writes, so that an expression can tell that it is stale.
    std::atomic<std::uint64_t> version = 0;
    /// Of the last write, or of its move to another array, as `rule_scope` gives it.
    std::atomic<std::uint64_t> stamp = rule_scope::timeless;
    std::atomic<std::int64_t> views = 0;
    /// The caller knows the buffer, so no other may take its place.
    std::atomic<bool> exposed = false;
    /// Its array lives on in another storage, so a write here would be lost.
    bool left_behind = false;
    /// How many pending programs use it, and the one that writes it. Until that has run, it may have no
    /// memory.
    std::atomic<int> recorders = 0;
    std::atomic<const recorder*> pending_writer = nullptr;
    /// Its number in the pending program that took it while no other had it.
    std::atomic<std::uint32_t> first_holder_id = 0;
    /// A recorded statement that writes it could not be run.
    bool is_lost = false;
    /// The thread whose gradient has taken a statement that writes it, and has yet to run that.
    std::atomic<std::thread::id> withheld_by;
    /// Of the statements that its elements come from.
    check_set checks;
    /// If set, there is no buffer: each statement takes a `host_loan`.
    std::unique_ptr<const borrowed_elements> borrowed;
    /// If set, there is no buffer: the elements are split over processes.
    std::unique_ptr<const split_storage> split;
};

/// The storages whose memory has another name too. A buffer is one storage for each device and type, or the
/// planner would not see that two operands overlap.
class exposed_storages {
public:
    static exposed_storages& of_process();

    /// The storage that is known for the buffer of `candidate` as a `type`, which is `candidate` if none was.
    std::shared_ptr<storage> unify(const std::shared_ptr<storage>& candidate, dtype type);
    void add_borrowed(storage& borrowed);
    void forget(storage& dying);

    /// These two count a write in every storage over that memory.
    void count_write(cl_mem buffer);
    void count_write(const host_bytes& range);

private:
    struct entry {
        storage* address;
        std::weak_ptr<storage> share;
        dtype type;
    };

    std::mutex mutex_;
    std::multimap<cl_mem, entry> by_buffer_;
    std::set<storage*> borrowed_;
};

} // namespace fusel::detail
