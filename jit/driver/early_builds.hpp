// Programs that are built side by side, before they are asked for.
#pragma once

#include "driver/programs.hpp"

#include <condition_variable>
#include <deque>
#include <future>
#include <set>
#include <thread>

namespace fusel::detail {

/// Its threads end before it does, so none is left over at an exit or a fork.
class early_builds {
public:
    explicit early_builds(program_cache& programs) : programs_(programs) {}

    /// Does nothing if the program is built or on its way, or if no thread may build it. Else it calls
    /// `if_new` first.
    void start(const program_source& source, const std::function<void()>& if_new);
    /// How many have been started.
    [[nodiscard]] std::size_t size() const { return done_.size(); }
    /// A failure is not kept: whoever asks for that program meets it again.
    void wait_for_first(std::size_t count);

private:
    void work(const std::stop_token& stop);

    program_cache& programs_;
    std::set<std::string> started_;
    std::vector<std::future<void>> done_;
    std::size_t awaited_ = 0;

    std::mutex mutex_;
    std::condition_variable_any has_work_;
    std::deque<std::packaged_task<void()>> queue_;
    std::vector<std::jthread> threads_; ///< last, so that they end first
};

} // namespace fusel::detail
