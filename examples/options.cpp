// Values a portfolio of European calls in one statement, and checks it against a loop on the host.
#include "support.hpp"

#include <fusel/npy.hpp>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <limits>
#include <numbers>
#include <random>
#include <sstream>
#include <string>
#include <vector>

namespace {

constexpr float rate = 0.02F;
constexpr float volatility = 0.3F;
/// Trading is halted in every thousandth option, which is booked at a fixed price.
constexpr int halted_every = 1000;
constexpr float halted_price = 0.25F;

/// The Black-Scholes formula. It takes floats and Fusel arrays alike.
auto call_price(const auto& spot, const auto& strike, const auto& years) {
    using std::erfc, std::exp, std::log, std::sqrt;
    const auto normal_cdf = [](const auto& x) {
        return 0.5F * erfc(x * (-0.5F * std::numbers::sqrt2_v<float>));
    };
    const auto spread = volatility * sqrt(years);
    const auto d1 = (log(spot / strike) + rate * years) / spread + 0.5F * spread;
    return spot * normal_cdf(d1) - strike * exp(-rate * years) * normal_cdf(d1 - spread);
}

double value_on_host(const std::vector<float>& spot, const std::vector<float>& strike,
                     const std::vector<float>& years) {
    double total = 0;
    for (std::size_t i = 0; i < spot.size(); ++i) {
        if (i % halted_every == 0)
            total += halted_price;
        else if (spot[i] > strike[i])
            total += call_price(spot[i], strike[i], years[i]);
    }
    return total;
}

struct timed_value {
    double value = 0;
    double seconds = std::numeric_limits<double>::infinity();
};

/// The fastest of a few runs, which leaves out the one that compiles.
timed_value timed(const auto& compute) {
    timed_value best;
    for (int run = 0; run < 5; ++run) {
        const stopwatch watch;
        best.value = compute();
        best.seconds = std::min(best.seconds, watch.seconds());
    }
    return best;
}

/// Prints the plan, which is the comment that opens `dump`, and the start of the first kernel, which prices.
void print_excerpt(const std::string& dump) {
    constexpr int most_lines = 24;
    std::istringstream lines(dump);
    std::string line;
    while (std::getline(lines, line) && line.starts_with("//"))
        fmt::print("{}\n", line);

    // A kernel's formula stands above it, after a blank line. On PoCL its body is a function before it.
    const std::size_t kernel = std::min(dump.find("\nkernel void"), dump.find("\nstatic void run_"));
    lines.str(dump.substr(dump.rfind("\n\n", kernel) + 1));
    for (int count = 0; count <= most_lines && line != "}" && std::getline(lines, line); ++count)
        fmt::print("{}\n", line);
    fmt::print("// ... --full-dump prints all {} lines\n", std::ranges::count(dump, '\n'));
}

/// Stands in for a user's own file: seeded options, saved and loaded again.
fl::array<float> generated_table(std::int64_t count) {
    const fl::array<float> lowest = {5, 1, 0.25};
    const fl::array<float> highest = {30, 40, 10};
    const std::filesystem::path path =
        std::filesystem::temp_directory_path() / fmt::format("options-{:08x}.npy", std::random_device{}());
    fl::save(path, lowest + (highest - lowest) * fl::random::uniform<float>({count, 3}, 1));
    fl::array<float> table = fl::load<float>(path);
    std::filesystem::remove(path);
    return table;
}

void value_portfolio(const fl::array<float>& table, bool full_dump) {
    require(table.rank() == 2 && table.shape()[0] > 0 && table.shape()[1] == 3,
            "expected a row of spot, strike and years for each option, but the shape is " +
                fl::to_string(table.shape()));
    const std::int64_t count = table.shape()[0];
    const fl::array<float> spot = table(fl::slice(), 0);
    const fl::array<float> strike = table(fl::slice(), 1);
    const fl::array<float> years = table(fl::slice(), 2);

    // These three lines only build an expression. Reading it with `item` runs it.
    const auto in_the_money = fl::select(spot > strike, call_price(spot, strike, years), 0);
    const auto booked = fl::put(in_the_money, fl::arange(0, count, halted_every), halted_price);
    const auto portfolio = fl::sum(booked);

    const timed_value device = timed([&] { return fl::item(portfolio); });
    const timed_value host =
        timed([spot = fl::to_vector(spot), strike = fl::to_vector(strike), years = fl::to_vector(years)] {
            return value_on_host(spot, strike, years);
        });

    fmt::print("{} options on {}\n", count, fl::device_info().name);
    fmt::print("  host loop, one thread {:14.2f} {:9.3f} ms\n", host.value, 1e3 * host.seconds);
    fmt::print("  Fusel                 {:14.2f} {:9.3f} ms, {:.1f} times as fast\n", device.value,
               1e3 * device.seconds, host.seconds / device.seconds);

    const double difference = std::abs(device.value / host.value - 1);
    fmt::print("  relative difference   {:14.1e}\n\n", difference);
    require(difference < 1e-5, "the portfolio's value differs from the host's");

    if (full_dump)
        fmt::print("{}\n", fl::dump(portfolio));
    else
        print_excerpt(fl::dump(portfolio));
}

} // namespace

int main(int argc, char** argv) {
    return exit_status([&] {
        std::int64_t count = 1 << 22;
        std::string file;
        bool full_dump = false;
        CLI::App app("Values a portfolio of options with the Black-Scholes formula.");
        CLI::Option* const from_file = app.add_option(
            "--file", file, "A .npy file with a row of spot, strike and years for each option");
        app.add_option("--count", count, "Options to generate when there is no file")
            ->check(CLI::Range(1, 1 << 30))
            ->capture_default_str()
            ->excludes(from_file);
        app.add_flag("--full-dump", full_dump, "Print the source of every kernel");
        CLI11_PARSE(app, argc, argv);

        value_portfolio(*from_file ? fl::load<float>(file) : generated_table(count), full_dump);
        return EXIT_SUCCESS;
    });
}
