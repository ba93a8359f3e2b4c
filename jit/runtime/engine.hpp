// What stands behind a fusel::device: one queue, its memory and its caches.
#pragma once

#include "driver/early_builds.hpp"
#include "driver/once_cache.hpp"
#include "driver/queue.hpp"
#include "driver/transfers.hpp"
#include "runtime/dispatcher.hpp"
#include "runtime/recorders.hpp"
#include "runtime/tape_deck.hpp"

#include <mutex>

namespace fusel::detail {

class engine {
public:
    /// Statements are recorded only if the queue `is_own`.
    engine(const cl::CommandQueue& queue, bool is_own);
    engine(const engine&) = delete;
    engine& operator=(const engine&) = delete;
    ~engine();

    /// Records the statement, or else enqueues it. Whatever can fail, short of the driver itself, does so
    /// now, and before anything is written. It waits for `on_host`, the targets in borrowed memory.
    void submit(signature& key, const bindings& bound, std::span<storage* const> written,
                std::span<const region* const> on_host);
    /// `heading` gives the first lines of its file under FUSEL_DUMP.
    std::shared_ptr<executable> built(const planned& p, const std::function<std::string()>& heading);
    /// Null unless `built` has made it.
    std::shared_ptr<executable> find_built(const planned& p) { return executables_.find(p.key); }
    /// Sets the driver to work on what `built` would wait for.
    void start_builds(const planned& p, const std::function<std::string()>& heading, early_builds& builds);
    /// Notes which checks the results depend on. Returns the statement's own, if it has one.
    std::shared_ptr<const open_checks::entry> check_indices(const plan& p, const bindings& bound,
                                                            std::span<storage* const> written);

    void upload(storage& to, const void* data, std::size_t bytes, std::size_t offset = 0);
    /// These three wait, and throw for a bad index that concerns this thread.
    void download(const storage& from, std::size_t offset, void* data, std::size_t bytes);
    void check_indices_behind(const storage& read);
    void sync();
    /// Waits, and keeps bad indices for later.
    void drain() noexcept;

    [[nodiscard]] const cl::Device& handle() const { return device_; }
    [[nodiscard]] const cl::Context& context() const { return context_; }
    [[nodiscard]] ordered_queue& queue() { return queue_; }
    [[nodiscard]] buffer_pool& pool() { return pool_; }
    [[nodiscard]] transfer_engine& transfers() { return transfers_; }
    [[nodiscard]] dispatcher& dispatch() { return dispatcher_; }
    [[nodiscard]] resident_kernels& residents() { return residents_; }
    [[nodiscard]] tape_deck& deck() { return deck_; }
    [[nodiscard]] program_cache& programs() { return programs_; }
    [[nodiscard]] plan_cache& plans() { return plans_; }
    [[nodiscard]] recorder_set& pending() { return pending_; }
    [[nodiscard]] const device_profile& profile() const { return plans_.profile(); }
    void use_profile(const device_profile& profile);

private:
    std::shared_ptr<executable> build(const planned& p, const std::function<std::string()>& heading);
    void run_at_once(const signature& key, const bindings& bound, std::span<storage* const> written,
                     std::span<const region* const> on_host);

    cl::Device device_;
    cl::Context context_;
    ordered_queue queue_;
    plan_cache plans_;
    buffer_pool pool_;
    transfer_engine transfers_;
    program_cache programs_;
    dispatcher dispatcher_;
    resident_kernels residents_{programs_};
    tape_deck deck_{context_, queue_, dispatcher_};
    once_cache<signature, executable, signature::hasher> executables_{4096};

    std::mutex checks_mutex_;
    open_checks checks_;
    recorder_set pending_;
};

} // namespace fusel::detail
