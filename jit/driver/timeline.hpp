// FUSEL_TRACE: compiles, copies and kernels, in the Trace Event JSON that Perfetto opens.
#pragma once

#include <chrono>
#include <fstream>
#include <mutex>
#include <string>

namespace fusel::detail {

struct activity {
    const char* category;
    std::string name;
    std::string detail{};
};

class timeline {
public:
    using clock = std::chrono::steady_clock;

    /// Null unless FUSEL_TRACE names a file.
    static timeline* of_process();

    /// Returns the number of a new row with this title.
    int add_track(const std::string& title);
    void add(int track, const activity& what, clock::time_point start, clock::time_point end);
    /// For what the calling thread did from `start` until now.
    void add_to_host(const activity& what, clock::time_point start);

private:
    explicit timeline(const std::string& path);
    void append(const std::string& event);

    std::mutex mutex_;
    std::ofstream file_;
    clock::time_point origin_ = clock::now();
    int tracks_ = 0;
};

/// Returns `work()`, and puts its time on the calling thread's row.
template <class Work>
auto traced(const activity& what, Work work) {
    timeline* const trace = timeline::of_process();
    const auto start = timeline::clock::now();
    auto result = work();
    if (trace != nullptr)
        trace->add_to_host(what, start);
    return result;
}

} // namespace fusel::detail
