// The process-wide state: waiting, counting, and looking at what would run.
#pragma once

#include <fusel/array.hpp>
#include <fusel/tie.hpp>

#include <cstdint>
#include <string>
#include <tuple>
#include <utility>

namespace fusel {

/// Starts every statement that has been recorded, and does not wait.
void flush();

/// The same, and waits for the work of every device. Throws index_error if a kernel met a bad index.
void sync();

struct counter_values {
    std::int64_t launches = 0;   ///< kernels enqueued
    std::int64_t compiles = 0;   ///< programs built from source
    std::int64_t disk_hits = 0;  ///< programs loaded from the disk cache
    std::int64_t live_bytes = 0; ///< device memory held by arrays and temporaries, but not idle in the pool
    std::int64_t peak_bytes = 0; ///< the most that live_bytes has been
};

/// Starts the recorded statements first, so that they count.
[[nodiscard]] counter_values counters();

/// Lowers `peak_bytes` to `live_bytes`, to measure what follows.
void reset_peak_bytes();

// By default + - * / and sqrt give the bits of IEEE operations done one at a time. Only a floating sum may
// fuse or rearrange the products, quotients and roots at the top of its term. These two settings apply to the
// statements forced from now on.

/// Takes that freedom from sums, and overrides fast math. It is off at the start unless FUSEL_STRICT is 1.
void set_strict_math(bool on);
[[nodiscard]] bool strict_math();

/// Lets any product fuse with an addition, and float division and `sqrt` round as loosely as OpenCL allows.
/// NaN and infinities are still honoured. It is off at the start.
void set_fast_math(bool on);
[[nodiscard]] bool fast_math();

/// What a flush would run of this thread's recorded statements on the current device: which lines became
/// which plan, why each plan ends where it does, and their source. Runs nothing.
[[nodiscard]] std::string dump();

/// The plan of `targets = values` and its OpenCL source. Runs nothing.
template <class... Targets, class... E>
    requires(sizeof...(E) == sizeof...(Targets))
[[nodiscard]] std::string dump(tied<Targets...> targets, const std::tuple<E...>& values) {
    auto statement = detail::access::handle(targets, values, std::index_sequence_for<E...>{});
    return detail::describe(statement);
}

/// The same for `destination = e`.
template <target Target, assignable_to<value_t<Target>> E>
[[nodiscard]] std::string dump(Target&& destination, const E& e) {
    return dump(fusel::tie(destination), bundle(e));
}

/// The same for `eval(values)`.
template <array_like... E>
[[nodiscard]] std::string dump(const std::tuple<E...>& values) {
    std::tuple<array<value_t<E>>...> results;
    return std::apply([&](auto&... result) { return dump(fusel::tie(result...), values); }, results);
}

/// The same for `eval(e)`.
template <array_like E>
[[nodiscard]] std::string dump(const E& e) {
    return dump(bundle(e));
}

} // namespace fusel
