// One thread's pending program on one device: it holds the arrays of the recorded statements, and runs them.
#pragma once

#include "program/sequencer.hpp"
#include "runtime/launcher.hpp"
#include "runtime/storage.hpp"

#include <mutex>

namespace fusel::detail {

/// Another thread may flush it, so each function takes its lock.
class recorder {
public:
    explicit recorder(engine& on);

    enum class outcome : std::uint8_t { recorded, must_run_at_once, waits_for_other_threads };
    /// Plans the statement and sets its memory aside, so that it throws what running it would.
    outcome record(signature& key, const bindings& bound, std::span<storage* const> written);
    /// The statement has run at once, so its source is known to build.
    void note_built(signature& key, const bindings& bound);

    void flush();
    /// Flushes if it writes any of `read`, or uses any of `written`.
    void flush_if_in_the_way(std::span<storage* const> read, std::span<storage* const> written);
    /// Flushes, and forgets all plans.
    void reset();
    /// What a flush would run.
    std::string describe();

private:
    struct held_array {
        std::shared_ptr<storage> memory;
        /// Numbers of statements, plus one.
        std::size_t last_use = 0;
        std::size_t last_write = 0;
    };

    form& form_of(signature& key, const bindings& bound);
    [[nodiscard]] bool is_in_other_hands(const bindings& bound, std::span<storage* const> written) const;
    bool set_memory_aside(const form& is, std::span<storage* const> written);
    [[nodiscard]] std::optional<array_id> id_of(const storage& memory) const;
    array_id hold(storage& memory);
    [[nodiscard]] bool holds_much_in_vain();
    [[nodiscard]] std::vector<bool> outliving() const;

    void run(bool is_cut_short);
    /// Returns how many statements are done with.
    std::size_t run_tasks(bool is_cut_short, launcher& out);
    /// Builds its plan unless that is `ready`.
    bool run_task(const task& t, std::shared_ptr<executable> ready, launcher& out);
    void give_back_dead(const task& t, launcher& out);
    void lose_from(std::size_t first);
    void forget_first(std::size_t count);

    engine& on_;
    std::mutex mutex_;
    recording statements_;
    sequencer sequencer_;
    std::vector<std::shared_ptr<const open_checks::entry>> checks_; ///< of each statement, if it has one

    std::vector<held_array> arrays_;
    std::vector<array_id> free_ids_;
    /// Of arrays that another thread's program held first. The others keep their own.
    std::unordered_map<const storage*, array_id> shared_ids_;
    /// For arrays that have no memory yet, and may never need any.
    std::vector<std::pair<array_id, reserved_buffer>> reserved_;
    std::int64_t unexamined_bytes_ = 0;

    // Of the run in progress.
    std::vector<bool> outlives_;
    std::size_t done_ = 0;     ///< statements whose launches the launcher has
    std::size_t enqueued_ = 0; ///< and those of which none waits there
    bool shows_origins_ = false;
};

} // namespace fusel::detail
