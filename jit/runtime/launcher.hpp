// The launches of one thread, on their way to the queue.
#pragma once

#include "runtime/executable.hpp"

namespace fusel::detail {

class engine;

class launcher {
public:
    explicit launcher(engine& on) : on_(on) {}

    /// Memory for the launches to come.
    pooled_buffer take(std::int64_t bytes);
    /// Memory that only the launches so far use. Any other that they use must outlive `finish`.
    void give_back(pooled_buffer used);

    void add(const std::shared_ptr<executable>& ready, const launch& step, const operands& with);
    /// Enqueues whatever waits. More may be added afterwards.
    void finish();

    [[nodiscard]] engine& on() const { return on_; }

private:
    engine& on_;
};

} // namespace fusel::detail
