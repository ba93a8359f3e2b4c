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

/// Shows that a time loop is alive.
class step_monitor {
public:
    void step_done(std::string_view status) {
        ++steps_;
        if (since_report_.seconds() > 2) {
            fl::sync(); // report the work that is done, not the work that is queued
            fmt::print(stderr, "  ... step {}: {}\n", steps_, status);
            since_report_ = {};
        }
    }

private:
    std::int64_t steps_ = 0;
    stopwatch since_report_;
};
