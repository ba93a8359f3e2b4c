// fusel-random: runs seeded random programs in Fusel and in the host oracle, and compares the results.
#include "device_shape.hpp"
#include "generator.hpp"
#include "ir/profile.hpp"
#include "whole/judge.hpp"

#include <fusel/runtime.hpp>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

namespace fuzz {
namespace {

namespace fd = fusel::detail;

/// Enough to pass the thresholds of a miniature profile, and of a normal one.
constexpr std::int64_t miniature_elements = 5'000;
constexpr std::int64_t normal_elements = 70'000;

/// A run in which the oracle could not judge more than this share of the elements proves too little.
constexpr double most_unknown = 0.25;

struct settings {
    std::uint64_t seed = 0;
    std::uint64_t count = 1;
    std::string schedule;
    std::int64_t elements = normal_elements;
    bool shuffles = false;
    bool flush_subnormals = false;
    bool fast_math = false;
    bool whole = false;
    std::int64_t steps = 700;
    int shrink_tries = 100;
    std::string only;
    debugging debug;
};

/// One telling of a seed's program. The later ones meet the plans that the first left in the cache.
struct variation {
    const char* name;
    int drift = 0;
    std::int64_t stretch = 0;
};

std::vector<variation> variations(dice& d) {
    return {{"first run"},
            {"with other data"},
            d.pick<variation>(
                {{"with other details", 10}, {"with longer axes", 0, 16}, {"with longer axes", 0, 1}})};
}

/// A failed program may leave a bad index on record, which is not the next one's fault.
void forget_pending_errors() {
    try {
        fusel::sync();
    } catch (const fusel::error& pending) {
        fmt::print("also pending: {}\n", pending.what());
    }
}

std::string options_that_repeat(std::uint64_t seed, const settings& given) {
    return fmt::format("--seed {} --schedule {} --elements {}{}{}{}{}{}", seed, given.schedule,
                       given.elements, given.whole ? fmt::format(" --whole --steps {}", given.steps) : "",
                       given.only.empty() ? "" : " --only " + given.only, given.shuffles ? " --shuffles" : "",
                       given.flush_subnormals ? " --flush-subnormals" : "",
                       given.fast_math ? " --fast-math" : "");
}

bool passes(std::uint64_t seed, const settings& given, const fd::device_profile& device, tally& compared) {
    dice d(seed);
    const bool miniature = seed % 4 != 0;
    fd::device_profile tuned = tuned_for(device, given.schedule == "gpu", d.pick({1, 2, 3, 8}));
    tuned.shuffles |= given.shuffles;
    tuned.vector_bytes = seed % 3 == 0 ? 32 : 64;
    if (miniature)
        tuned = fd::miniature(tuned);
    if (const int tiny_group = 1 << d.below(6); d.chance(25))
        tuned.max_group = std::min(tuned.max_group, tiny_group);
    if (dice maker(~seed); maker.chance(50))
        tuned = reshaped(tuned, maker.fork());
    impose(tuned);
    fusel::set_strict_math(d.chance(10));
    fusel::set_fast_math(given.fast_math);

    const std::int64_t limit = std::min(given.elements, miniature ? miniature_elements : normal_elements);
    if (given.whole) {
        const auto failure =
            whole::failure_among(d, {limit, given.steps, given.debug.echo, given.shrink_tries}, compared);
        if (failure)
            fmt::print("{}\nFAILED {}\n", *failure, options_that_repeat(seed, given));
        return !failure;
    }

    const std::uint64_t structure = d.bits();
    for (const variation& v : variations(d)) {
        if (given.debug.echo)
            fmt::print(stderr, "# seed {}, {}\n", seed, v.name);
        program p(compared, given.debug);
        generator g{p, dice(structure, v.drift), d.fork(), {limit, v.stretch}, given.only};
        try {
            write_program(g);
        } catch (const std::exception& failure) {
            fmt::print("{}\n{}\nFAILED {} ({}): {}\n", p.plan(), p.listing(),
                       options_that_repeat(seed, given), v.name, failure.what());
            forget_pending_errors();
            return false;
        }
    }
    return true;
}

bool run(const settings& given) {
    if (given.flush_subnormals)
        flush_subnormals();
    const fd::device_profile device = fd::current_profile();
    oracle::allow_flushing(given.flush_subnormals || !device.keeps_subnormals);
    tally compared;
    int failures = 0;
    for (std::uint64_t seed = given.seed; seed < given.seed + given.count; ++seed) {
        fmt::print("seed {}\n", seed);
        std::fflush(stdout); // a crash must not lose its seed
        failures += passes(seed, given, device, compared) ? 0 : 1;
    }
    fmt::print("{} of {} seeds failed; {} sources built; elements: {} exact, {} bounded, {} unknown\n",
               failures, given.count, fusel::counters().compiles, compared.exact, compared.bounded,
               compared.unknown);
    const bool conclusive = given.count < 10 || static_cast<double>(compared.unknown) <=
                                                    most_unknown * static_cast<double>(compared.total());
    if (!conclusive)
        fmt::print("FAILED: the oracle could not judge enough of the elements\n");
    return failures == 0 && conclusive;
}

} // namespace
} // namespace fuzz

int main(int argc, char** argv) try {
    fuzz::settings given;
    CLI::App app("Compares random Fusel programs with a host interpreter.");
    app.add_option("--seed", given.seed, "The first seed")->capture_default_str();
    app.add_option("--count", given.count, "How many seeds to run")
        ->capture_default_str()
        ->check(CLI::PositiveNumber);
    app.add_option("--schedule", given.schedule, "The family of schedules, whatever the device is")
        ->required()
        ->check(CLI::IsMember({"cpu", "gpu"}));
    app.add_option("--elements", given.elements, "About the most elements of one value")
        ->capture_default_str()
        ->check(CLI::PositiveNumber);
    app.add_flag("--shuffles", given.shuffles, "Scan as on NVIDIA, with the shuffles emulated");
    app.add_flag("--flush-subnormals", given.flush_subnormals, "Have the driver take them for zeros");
    app.add_option("--only", given.only, "Write statements of just this family")
        ->check(CLI::IsMember(fuzz::family_names()));
    app.add_flag("--whole", given.whole,
                 "Write whole programs, with loops and threads, and also compare them with undeferred runs")
        ->excludes("--only");
    app.add_option("--steps", given.steps, "The most steps of a loop in time, in a whole program")
        ->capture_default_str()
        ->check(CLI::PositiveNumber)
        ->needs("--whole");
    app.add_option("--shrink", given.shrink_tries, "How many smaller programs to try when a whole one fails")
        ->capture_default_str()
        ->needs("--whole");
    app.add_flag("--fast-math", given.fast_math,
                 "Allow roundings that the oracle does not, to see the comparison fail");
    app.add_flag("--echo", given.debug.echo, "Print each line of a program before it runs");
    app.add_flag("--each", given.debug.each_value,
                 "Also check each subexpression alone, to find the first wrong one");
    CLI11_PARSE(app, argc, argv);
    return fuzz::run(given) ? 0 : 1;
} catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
}
