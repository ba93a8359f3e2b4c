// The launches of one thread, on their way to the queue. Short ones wait here, so that they can share a tape.
#pragma once

#include "runtime/executable.hpp"

namespace fusel::detail {

class engine;
struct resident_kernel;

class launcher {
public:
    /// The device should not idle for long while the host gathers launches.
    static constexpr std::size_t most_waiting = 2048;

    explicit launcher(engine& on) : on_(on) {}

    /// Memory for the launches to come.
    pooled_buffer take(std::int64_t bytes);
    /// Memory that only the launches so far use. Any other that they use must outlive `finish`.
    void give_back(pooled_buffer used);

    void add(const std::shared_ptr<executable>& ready, const launch& step, const operands& with);
    /// Enqueues whatever waits; without it, that is lost. More may be added afterwards.
    void finish();

    [[nodiscard]] std::span<const launch* const> waiting() const { return {steps_.data(), steps_.size()}; }
    /// How many launches it has taken.
    [[nodiscard]] std::size_t count() const { return count_; }
    /// Whether the driver has refused some that `add` had accepted earlier.
    [[nodiscard]] bool has_dropped() const { return has_dropped_; }
    [[nodiscard]] engine& on() const { return on_; }

private:
    struct waiting_launch {
        const executable* ready;
        std::size_t first_argument;
    };

    [[nodiscard]] std::span<const argument_value> arguments_of(std::size_t i) const;
    [[nodiscard]] std::string_view origin_of(std::size_t i) const;
    /// For a trace: how often each formula ran.
    [[nodiscard]] std::string tally(std::size_t first, std::size_t end) const;
    /// For FUSEL_DUMP: the lines that each stage runs for.
    [[nodiscard]] std::string heading_of(const stage_set& stages) const;
    void enqueue_alone(std::size_t i);
    /// Enqueues one tape of the launches from `first` on, and returns where it ends.
    std::size_t enqueue_tape(const resident_kernel& kernel, std::size_t first, std::size_t end);

    engine& on_;
    small_vector<const launch*> steps_;
    small_vector<waiting_launch> waiting_; ///< for each of `steps_`
    small_vector<argument_value, 64> arguments_;
    std::vector<std::string> origins_; ///< of `steps_`, up to the last that has one
    small_vector<std::shared_ptr<executable>> owners_;
    /// In the pool, they could be written before the launches that wait have read them.
    small_vector<pooled_buffer> spare_;
    std::int64_t spare_bytes_ = 0;
    std::size_t count_ = 0;
    bool has_dropped_ = false;
};

} // namespace fusel::detail
