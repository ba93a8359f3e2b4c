#pragma once

#include <fusel/runtime.hpp>

#include <functional>
#include <utility>
#include <vector>

namespace bench {

using action = std::function<void()>;

/// Starts the recorded statements while `result` is alive, and returns it. Each repetition of a timed call
/// ends so, or its work could be dropped as unread, or fused with that of the next.
template <class Result>
Result&& started(Result&& result) {
    fusel::flush();
    return std::forward<Result>(result);
}

/// The wall time of one run of `work`.
[[nodiscard]] double seconds_of(const action& work);

[[nodiscard]] double median(std::vector<double> samples);

/// After a warm-up, the median over 5 batches of back-to-back calls, each batch ending in one `wait`.
[[nodiscard]] double seconds_per_call(const action& call, const action& wait);

} // namespace bench
