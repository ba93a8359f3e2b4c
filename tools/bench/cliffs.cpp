// Looks for statements that an `eval` makes faster, or that are far from what the device allows.
#include "drawn.hpp"
#include "modes.hpp"
#include "process.hpp"
#include "raw_device.hpp"
#include "timing.hpp"
#include "trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <stdexcept>

namespace bench {
namespace {

namespace fl = fusel;

/// A statement that takes more than this many times its best version with `eval`s is a cliff.
constexpr double cliff_ratio = 1.3;

struct version {
    places stored;
    std::int64_t launches = 0;
    double seconds = INFINITY;
};

struct finding {
    std::int64_t seed;
    double over_eval, over_floor;
    std::string best_places, text;
};

std::string place_names(const drawn_statement& drawn, const places& stored) {
    std::string names;
    for (const std::size_t place : stored)
        names += (names.empty() ? "" : ",") + drawn.steps[place].name;
    return names;
}

/// Runs each version once, and throws unless it gives the results of the first.
void require_agreement(const drawn_statement& drawn, std::vector<version>& versions) {
    std::vector<checksum> expected;
    for (version& each : versions) {
        const std::int64_t launches_before = fl::counters().launches;
        const drawn_step::values results = drawn.run(each.stored);
        each.launches = fl::counters().launches - launches_before;
        for (std::size_t i = 0; i < results.size(); ++i) {
            const checksum got(results[i]);
            if (expected.size() == i)
                expected.push_back(got);
            // The second term is for results that cancel to nearly nothing.
            const double allowed = 1e-3 * expected[i].norm + 1e-6 * std::sqrt(results[i].size());
            if (std::abs(got.weighted_sum - expected[i].weighted_sum) > allowed)
                throw std::runtime_error(fmt::format("the checksum is {}, but {} with eval at {}",
                                                     expected[i].weighted_sum, got.weighted_sum,
                                                     place_names(drawn, each.stored)));
        }
    }
}

/// Keeps the least time so far. It is far briefer than `seconds_per_call`, as there are so many to time.
void time_briefly(const drawn_statement& drawn, version& timed) {
    const auto batch = [&](int calls) {
        const double seconds = seconds_of([&] {
            for (int i = 0; i < calls; ++i)
                started(drawn.run(timed.stored));
            fl::sync();
        });
        timed.seconds = std::min(timed.seconds, seconds / calls);
    };
    batch(1);
    for (int i = 0; i < 2 && timed.seconds < 0.1; ++i)
        batch(static_cast<int>(std::ceil(2e-3 / timed.seconds)));
}

/// Returns the fastest of the versions after the first.
const version& time_versions(const drawn_statement& drawn, std::vector<version>& versions) {
    for (version& each : versions)
        time_briefly(drawn, each);
    version &plain = versions.front(),
            &best = *std::ranges::min_element(versions.begin() + 1, versions.end(), {}, &version::seconds);
    // Noise alone should make no cliff.
    for (int i = 0; i < 3 && plain.seconds > cliff_ratio * best.seconds && plain.seconds < 0.1; ++i) {
        time_briefly(drawn, plain);
        time_briefly(drawn, best);
    }
    return best;
}

/// The kernels of so many statements fit in the disk cache.
constexpr int round_size = 100;

void build_round(const options& chosen, std::int64_t first) {
    // Short processes share the work evenly, and hold little of the device's memory.
    constexpr std::int64_t share = 3;
    const std::int64_t end = std::min(first + round_size, chosen.seed + chosen.count);
    std::vector<std::vector<std::string>> shares;
    for (std::int64_t seed = first; seed < end; seed += share)
        shares.push_back({"--cliffs", "--no-time", fmt::format("--seed={}", seed),
                          fmt::format("--count={}", std::min(share, end - seed)),
                          fmt::format("--tries={}", chosen.tries), fmt::format("--scale={}", chosen.scale)});
    fill_kernel_cache(shares, chosen.jobs);
}

void print_worst(std::vector<finding> found, double finding::*ratio, const char* title, std::size_t count) {
    std::ranges::sort(found, std::greater(), ratio);
    found.resize(std::min(count, found.size()));
    fmt::print("\n{}\n", title);
    for (const finding& f : found)
        fmt::print("\n--seed {}: {:.2f}x its time with eval at {}, and {:.1f}x its floor\nfusel-dump {}\n",
                   f.seed, f.over_eval, f.best_places, f.over_floor, f.text);
}

void print_summary(const std::vector<finding>& found, const options& chosen) {
    const auto cliffs =
        std::ranges::count_if(found, [](const finding& f) { return f.over_eval > cliff_ratio; });
    double log_sum = 0;
    for (const finding& f : found)
        log_sum += std::log(f.over_floor);
    if (!chosen.json) {
        print_worst(found, &finding::over_floor, "The furthest from their floors:", 5);
        print_worst(found, &finding::over_eval, "Those that gain most by an eval:", 10);
    }
    const std::int64_t timed = std::ssize(found);
    table(chosen.json, "summary", {{"statements"}, {"failed"}, {"over_1.3x"}, {"mean_over_floor", 2}})
        .print({std::int64_t{chosen.count}, chosen.count - timed, std::int64_t{cliffs},
                std::exp(log_sum / static_cast<double>(timed))});
}

} // namespace

bool report_cliffs(const options& chosen) {
    // Several times the caches.
    const double elements = chosen.scale * (fl::device_info().is_gpu ? 4e7 : 6e6);
    double bytes_per_second = 0, operations_per_second = 0;
    std::vector<column> columns{{"seed"}, {"launches"}};
    if (chosen.time) {
        bytes_per_second = copy_bandwidth(std::llround(2 * elements));
        operations_per_second = multiply_add_rate(std::llround(elements / 64));
        columns.insert(columns.end(), {{"time_us", 0},
                                       {"bytes_us", 0},
                                       {"operations_us", 0},
                                       {"over_floor", 1},
                                       {"eval_us", 0},
                                       {"eval_at"},
                                       {"over_eval", 2}});
        if (chosen.json)
            columns.push_back({"text"});
    }

    const table out(chosen.json, "drawn", columns);
    std::vector<finding> found;
    bool passed = true;
    for (std::int64_t seed = chosen.seed; seed < chosen.seed + chosen.count; ++seed) {
        if (chosen.time && (seed - chosen.seed) % round_size == 0)
            build_round(chosen, seed);
        std::string text;
        try {
            const drawn_statement drawn(seed, elements);
            text = drawn.text();
            std::vector<version> versions(1);
            for (const places& stored : drawn.sets_of_places(chosen.tries))
                versions.push_back({stored});
            require_agreement(drawn, versions);
            const version& plain = versions.front();
            if (!chosen.time) {
                out.print({seed, plain.launches});
                continue;
            }
            const version& best = time_versions(drawn, versions);
            const double moving = drawn.bytes / bytes_per_second,
                         computing = drawn.operations / operations_per_second;
            const finding f{seed, plain.seconds / best.seconds, plain.seconds / std::max(moving, computing),
                            place_names(drawn, best.stored), text};
            out.print({seed, plain.launches, plain.seconds * 1e6, moving * 1e6, computing * 1e6, f.over_floor,
                       best.seconds * 1e6, f.best_places, f.over_eval, text});
            found.push_back(f);
        } catch (const std::exception& failure) {
            out.print_error(std::to_string(seed), fmt::format("{}: fusel-dump {}", failure.what(), text));
            passed = false;
        }
    }
    if (chosen.time)
        print_summary(found, chosen);
    return passed;
}

} // namespace bench
