#include "driver/early_builds.hpp"

namespace fusel::detail {

void early_builds::start(const program_source& source, const std::function<void()>& if_new) {
    if (source.kernels.empty() || started_.contains(source.text) || programs_.holds(source))
        return;
    try {
        if (threads_.size() < programs_.build_threads())
            threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    } catch (const std::system_error&) { // the system has no more to give
    }
    if (threads_.empty())
        return;
    if_new();
    started_.insert(source.text);
    const std::scoped_lock lock(mutex_);
    done_.push_back(queue_.emplace_back([this, source] { programs_.get(source, [] {}); }).get_future());
    has_work_.notify_one();
}

void early_builds::wait_for_first(std::size_t count) {
    for (; awaited_ < count; ++awaited_)
        done_[awaited_].wait();
}

void early_builds::work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (has_work_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested()) {
        std::packaged_task<void()> build = std::move(queue_.front());
        queue_.pop_front();
        lock.unlock();
        build();
        lock.lock();
    }
}

} // namespace fusel::detail
