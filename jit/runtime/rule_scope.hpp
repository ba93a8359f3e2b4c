// A user's rule for a derivative runs long after its call, when the arrays that it has captured hold their
// last values. Each write is stamped with the count of calls so far, which tells whether it came after one.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <utility>

namespace fusel::detail {

/// This thread runs the rule of a call for as long as it lives.
class rule_scope {
public:
    /// Of a write that every rule may read.
    static constexpr std::uint64_t timeless = 0;

    explicit rule_scope(std::uint64_t call) : outer_(std::exchange(running, call)) {}
    rule_scope(const rule_scope&) = delete;
    rule_scope& operator=(const rule_scope&) = delete;
    ~rule_scope() { running = outer_; }

    /// Numbers a call of a function with a rule, once the function has returned.
    static std::uint64_t count_call() { return ++calls; }
    static std::uint64_t stamp_of_write() {
        return running == none ? calls.load(std::memory_order_relaxed) : timeless;
    }
    static bool is_after_call(std::uint64_t stamp) { return stamp >= running; }

private:
    static constexpr std::uint64_t none = std::numeric_limits<std::uint64_t>::max();
    static inline constinit std::atomic<std::uint64_t> calls = timeless;
    static inline constinit thread_local std::uint64_t running = none;

    std::uint64_t outer_;
};

} // namespace fusel::detail
