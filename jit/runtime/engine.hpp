// What stands behind a fusel::device: one queue, its memory and its caches.
#pragma once

#include "libraries/fourier.hpp"
#include "plan/plan.hpp"
#include "runtime/once_cache.hpp"
#include "runtime/programs.hpp"
#include "runtime/queue.hpp"
#include "runtime/storage.hpp"
#include "runtime/transfers.hpp"

#include <functional>
#include <mutex>
#include <source_location>

namespace fusel::detail {

class engine {
public:
    using planning = std::function<plan(const device_profile&)>;

    explicit engine(const cl::CommandQueue& queue);
    engine(const engine&) = delete;
    engine& operator=(const engine&) = delete;
    ~engine();

    /// Plans and builds the statement unless that is cached, and enqueues it. Whatever can fail, short of the
    /// driver itself, does so before anything is written.
    void run(const signature& key, const bindings& bound, std::span<storage* const> written);
    /// The same for kernels that are written by hand, whose result is the last buffer. Their program is
    /// cached, but their plan is not.
    void run(const planning& make_plan, const bindings& bound, const std::source_location& where);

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
    [[nodiscard]] fourier_plans& fourier() { return fourier_; }
    [[nodiscard]] transfer_engine& transfers() { return transfers_; }
    [[nodiscard]] const device_profile& profile() const { return profile_; }
    void use_profile(const device_profile& profile);

private:
    struct executable {
        plan steps;
        std::shared_ptr<program> built;
    };
    struct signature_hash {
        std::size_t operator()(const signature& key) const { return key.hash; }
    };

    std::shared_ptr<executable> prepare(const planning& make_plan);
    void execute(const executable& ready, const bindings& bound, std::span<storage* const> written);
    void enqueue(const launch& step, built_kernel& kernel, std::span<const device_buffer* const> buffers,
                 const bindings& bound, const device_buffer* fault);

    cl::Device device_;
    cl::Context context_;
    ordered_queue queue_;
    device_profile profile_;
    buffer_pool pool_;
    transfer_engine transfers_;
    program_cache programs_;
    fourier_plans fourier_;
    once_cache<signature, executable, signature_hash> executables_{4096};

    std::mutex launch_mutex_; ///< for the kernels' arguments and everything below
    std::int64_t launches_ = 0;
    cl::Event milestone_;
    open_checks checks_;
    bool used_blas_ = false;
};

} // namespace fusel::detail
