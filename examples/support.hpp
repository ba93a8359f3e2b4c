// What the examples share: failing loudly, timing, and watching a time loop.
#pragma once

#include <fusel/fusel.hpp>

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace fl = fusel;

inline void require(bool holds, const std::string& failure) {
    if (!holds)
        throw std::runtime_error(failure);
}

/// Turns what `example` throws into a message and an exit status.
template <class Example>
int exit_status(Example example) noexcept {
    try {
        return example();
    } catch (const std::exception& error) {
        std::cerr << "error: " << error.what() << '\n';
        return EXIT_FAILURE;
    }
}

class stopwatch {
public:
    [[nodiscard]] double seconds() const {
        return std::chrono::duration<double>(clock::now() - start_).count();
    }

private:
    using clock = std::chrono::steady_clock;
    clock::time_point start_ = clock::now();
};

/// Watches a time loop: shows that it is alive, and checks that only its first step needs new kernels.
class step_monitor {
public:
    /// Fused with the set-up, the first step would differ from the rest.
    step_monitor() { fl::flush(); }

    void step_done(std::string_view status) {
        // A program loaded from the disk counts too, or a warm cache would hide a late compile.
        const fl::counter_values now = fl::counters();
        const std::int64_t programs = now.compiles + now.disk_hits;
        require(steps_ == 0 || programs == programs_, "a kernel was compiled after the first step");
        programs_ = programs;
        ++steps_;

        if (since_report_.seconds() > 2) {
            fl::sync(); // report the work that is done, not the work that is queued
            fmt::print(stderr, "  ... step {}: {}\n", steps_, status);
            since_report_ = {};
        }
    }

private:
    std::int64_t steps_ = 0;
    std::int64_t programs_ = 0;
    stopwatch since_report_;
};
