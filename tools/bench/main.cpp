// fusel-bench: times Fusel's workloads on the current device. compare.py sets them beside other libraries.
#include "modes.hpp"
#include "sizes.hpp"
#include "trial.hpp"
#include "workload.hpp"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

template <class Range>
std::vector<std::string> names_of(const Range& items) {
    std::vector<std::string> names;
    names.reserve(items.size());
    for (const auto& item : items)
        names.emplace_back(item.name);
    return names;
}

int run(int argc, char** argv) {
    bench::options chosen;
    chosen.rows = names_of(bench::all_rows());
    chosen.variants = names_of(bench::sweep_variants);
    chosen.jobs = std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, 16);
    std::string probe;

    CLI::App app("Checks and times Fusel's workloads on the device that FUSEL_DEVICE selects.",
                 "fusel-bench");
    app.add_option("rows", chosen.rows, "The workloads to run (default: all)")
        ->check(CLI::IsMember(chosen.rows));
    app.add_flag("--json", chosen.json, "Print one JSON object a line");
    app.add_option("--scale", chosen.scale, "Multiply the work by this, for a quick run")
        ->check(CLI::Range(1e-6, 100.0));
    app.add_flag("--no-check{false}", chosen.check, "Do not compare results with the host's");
    app.add_flag("--no-time{false}", chosen.time,
                 "Run each port, statement or program once, and do not time it");
    app.add_option("--jobs", chosen.jobs,
                   "How many processes build the kernels of statements and --cliffs first")
        ->check(CLI::Range(1, 256))
        ->capture_default_str();
    app.add_option("--probe", probe)->check(CLI::IsMember({"inputs", "call"}))->group("");

    const auto mode = [&](const char* name, const char* description) {
        return app.add_flag(name)
            ->description(description)
            ->group("Instead of the table of rows (these combine)");
    };
    const auto* dump = mode("--dump", "Each row's plan and OpenCL source");
    auto* sweep =
        mode("--sweep", "Each row's rate at awkward shapes, other sizes and the other floating type");
    const auto* overhead =
        mode("--overhead", "Host time to build, record and launch a statement or a formula");
    const auto* transfers = mode("--transfers", "Upload and download bandwidth");
    const auto* first_result = mode(
        "--first-result", "Each row's first call, or each program's first run, with empty and warm caches");
    auto* compile_time =
        mode("--compile-time", "The C++ compiler's time on 50 statements, and on 50 formulas");
    auto* cliffs = mode("--cliffs", "Random statements, beside their floors and their versions with eval");
    const auto of_cliffs = [&](const char* name, auto& value, const char* description) {
        app.add_option(name, value, description)
            ->check(CLI::Range(1, 1'000'000'000))
            ->capture_default_str()
            ->needs(cliffs);
    };
    of_cliffs("--seed", chosen.seed, "The seed of the first statement; each has the next");
    of_cliffs("--count", chosen.count, "How many statements to draw");
    of_cliffs("--tries", chosen.tries, "How many versions with eval each one gets, at most");
    app.add_option("--variants", chosen.variants, "Sweep only these, separated by commas")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember(chosen.variants))
        ->needs(sweep);
    app.add_option("--compiler", chosen.compiler, "The compiler to time")
        ->capture_default_str()
        ->needs(compile_time);
    app.fallthrough();
    auto* ports = app.add_subcommand("ports", "Run ports of NPBench on the arguments that compare.py wrote");
    ports->add_option("folders", chosen.folders, "Each is named after its port, and receives the results")
        ->check(CLI::ExistingDirectory);
    const auto add_suite = [&](const char* name, const char* description) {
        std::vector<std::string> names = names_of(bench::rows_of(name));
        auto* suite = app.add_subcommand(name, description);
        suite->add_option("names", chosen.statements, "The rows to run (default: all)")
            ->check(CLI::IsMember(names));
        suite->add_option("--size", chosen.size, "The sizes (default: those for the device)")
            ->check(CLI::IsMember({"tiny", "cpu", "gpu"}));
        suite->callback([&chosen, name, all = std::move(names)] {
            chosen.suite = name;
            if (chosen.statements.empty())
                chosen.statements = all;
            if (!chosen.parameters.empty() && chosen.statements.size() != 1)
                throw CLI::ValidationError("--parameters", "name one row");
        });
        return suite;
    };
    add_suite("statements", "Time ordinary statements from several fields");
    add_suite("functions", "Time each elementwise function alone");
    for (auto* suite : {add_suite("programs", "Time whole programs with plain loops"),
                        add_suite("gradients", "Time the gradients of whole programs, and those alone")})
        suite
            ->add_option("--parameters", chosen.parameters,
                         "Other numbers for the size of one row: 1024,10000")
            ->delimiter(',')
            ->allow_extra_args(false)
            ->check(CLI::Range(1, 1 << 27));
    CLI11_PARSE(app, argc, argv)

    if (*ports)
        return bench::report_ports(chosen) ? 0 : 1;
    if (!probe.empty()) {
        bench::probe_first_result(chosen, probe == "call");
        return 0;
    }
    if (*first_result && !chosen.parameters.empty())
        throw std::runtime_error("--first-result takes --size, and not --parameters");
    if (!chosen.suite.empty())
        return (*first_result ? bench::report_first_results : bench::report_statements)(chosen) ? 0 : 1;
    bool passed = true;
    if (*dump)
        bench::dump_rows(chosen);
    if (*overhead)
        bench::report_overhead(chosen);
    if (*transfers)
        bench::report_transfers(chosen);
    if (*compile_time)
        bench::report_compile_time(chosen);
    if (*first_result)
        passed &= bench::report_first_results(chosen);
    if (*sweep)
        passed &= bench::report_sweep(chosen);
    if (*cliffs)
        passed &= bench::report_cliffs(chosen);
    if (!(*dump || *overhead || *transfers || *compile_time || *first_result || *sweep || *cliffs))
        passed = bench::report_rows(chosen);
    return passed ? 0 : 1;
}

} // namespace

/// Exits with 1 if a row failed and the others went on, and with 2 if the run could not go on.
int main(int argc, char** argv) {
    try {
        return run(argc, argv);
    } catch (const std::exception& failure) {
        fmt::print(stderr, "fusel-bench: {}\n", failure.what());
        return 2;
    }
}
