// Tells a tool which step of a trace each statement of a sweep comes from.
#pragma once

#include "gradient/replay.hpp"
#include "runtime/lines.hpp"

#include <functional>

namespace fusel::detail::calculus {

enum class sweep_direction : std::uint8_t { forward, back };

struct swept_step {
    const trace& all;
    const step& is;
    sweep_direction direction;
    variable_values& arrays; ///< the values, or on the way back the cotangents
};

/// Watches this thread's sweeps for as long as it lives.
class sweep_watcher {
public:
    sweep_watcher() : outer_(std::exchange(innermost, this)) {}
    sweep_watcher(const sweep_watcher&) = delete;
    sweep_watcher& operator=(const sweep_watcher&) = delete;
    virtual ~sweep_watcher() { innermost = outer_; }

    /// `run` makes the statements of a step. They get its line.
    static void run_as(const swept_step& s, const std::invocable auto& run) {
        const replayed_line line(s.is.where);
        if (innermost != nullptr)
            innermost->watch(s, run);
        else
            run();
    }

private:
    /// Must call `run`.
    virtual void watch(const swept_step& s, const std::function<void()>& run) = 0;

    static inline constinit thread_local sweep_watcher* innermost = nullptr;

    sweep_watcher* outer_;
};

} // namespace fusel::detail::calculus
