// The launches of one thread, on their way to the queue. Short ones wait here, so that they can share a tape.
#pragma once

#include "runtime/executable.hpp"

namespace fusel::detail {

class engine;
struct resident_kernel;

class launcher {
public:
    explicit launcher(engine& on) : on_(on) {}

    /// Memory for the launches to come.
    pooled_buffer take(std::int64_t bytes);
    /// Memory that only the launches so far use. Any other that they use must outlive `finish`.
    void give_back(pooled_buffer used);

    void add(const std::shared_ptr<executable>& ready, const launch& step, const operands& with);
    /// Enqueues whatever waits; without it, that is lost. More may be added afterwards.
    void finish();

    [[nodiscard]] engine& on() const { return on_; }

private:
    struct waiting_launch {
        const executable* ready;
        std::size_t first_argument;
    };

    [[nodiscard]] std::span<const argument_value> arguments_of(std::size_t i) const;
    void enqueue_alone(std::size_t i);
    /// Enqueues one tape of the launches from `first` on, and returns where it ends.
    std::size_t enqueue_tape(const resident_kernel& kernel, std::size_t first, std::size_t end);

    engine& on_;
    small_vector<const launch*> steps_;
    small_vector<waiting_launch> waiting_; ///< for each of `steps_`
    small_vector<argument_value, 64> arguments_;
    small_vector<std::shared_ptr<executable>> owners_;
    /// In the pool, they could be written before the launches that wait have read them.
    small_vector<pooled_buffer> spare_;
    std::int64_t spare_bytes_ = 0;
};

} // namespace fusel::detail
