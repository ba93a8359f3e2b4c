// The pending programs of one device, one for each thread.
#pragma once

#include "runtime/recorder.hpp"

#include <map>
#include <thread>

namespace fusel::detail {

class recorder_set {
public:
    /// Without `may_defer`, it never records.
    recorder_set(engine& on, bool may_defer) : on_(on), may_defer_(may_defer) {}

    /// Returns false if the statement must run at once. Whatever it must follow has then been started.
    bool record(signature& key, const bindings& bound, std::span<storage* const> written);
    /// After such a statement has run.
    void note_built(signature& key, const bindings& bound);

    /// Of this thread.
    void flush_own();
    void flush_all();
    /// This thread's program, and any other that writes `read`.
    void flush_for(storage& read);
    std::string describe_own();

    void forget_plans();
    /// The caller has the queue from now on.
    void stop_deferring();
    /// The calling thread ends, and records no more.
    void close_own();

private:
    recorder* own(bool makes_one);
    std::vector<std::shared_ptr<recorder>> all();
    void flush_others_for(std::span<storage* const> read, std::span<storage* const> written);

    engine& on_;
    std::atomic<bool> may_defer_;
    std::mutex mutex_;
    std::map<std::thread::id, std::shared_ptr<recorder>> by_thread_;
};

} // namespace fusel::detail
