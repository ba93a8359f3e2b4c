#include "timing.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace bench {

double seconds_of(const action& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> samples) {
    std::sort(samples.begin(), samples.end());
    return (samples.at((samples.size() - 1) / 2) + samples.at(samples.size() / 2)) / 2;
}

double seconds_per_call(const action& call, const action& wait) {
    // The same method as in peers/__main__.py.
    constexpr int batches = 5;
    constexpr double batch_seconds = 0.03;

    long calls = 1;
    const auto batch = [&] {
        for (long i = 0; i < calls; ++i)
            call();
        wait();
    };
    batch();
    double elapsed = 0;
    while ((elapsed = seconds_of(batch)) < batch_seconds)
        calls = std::lround(std::ceil(static_cast<double>(calls) * 1.25 * batch_seconds / elapsed));

    std::vector<double> samples(batches);
    std::generate(samples.begin(), samples.end(), [&] { return seconds_of(batch); });
    return median(samples) / static_cast<double>(calls);
}

} // namespace bench
