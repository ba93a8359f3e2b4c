// What a user waits for before any speed shows: the C++ compiler, and the first result.
#include "modes.hpp"
#include "process.hpp"
#include "table.hpp"
#include "timing.hpp"
#include "trial.hpp"
#include "workload.hpp"

#include <fmt/core.h>
#include <fusel/fusel.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <sstream>
#include <stdexcept>

namespace bench {
namespace {

namespace fl = fusel;

struct first_result {
    double context_seconds = 0;
    double inputs_seconds = 0;
    double call_seconds = 0;
    std::int64_t builds = 0; ///< of programs, from source or from the disk
};

/// Runs a row once in a new process. Fusel's cache and the drivers' own are all in `cache`.
first_result probe(const std::vector<std::string>& arguments, const std::filesystem::path& cache) {
    std::vector<std::string> command{"env",
                                     "POCL_CACHE_DIR=" + (cache / "pocl").string(),
                                     "CUDA_CACHE_PATH=" + (cache / "cuda").string(),
                                     "FUSEL_CACHE_DIR=" + (cache / "fusel").string(),
                                     "XDG_CACHE_HOME=" + cache.string(),
                                     std::filesystem::read_symlink("/proc/self/exe")};
    command.insert(command.end(), arguments.begin(), arguments.end());
    std::istringstream output(run_process(command));
    first_result result;
    if (!(output >> result.context_seconds >> result.inputs_seconds >> result.call_seconds >> result.builds))
        throw std::runtime_error("cannot read the probe's output: " + output.str());
    return result;
}

first_result first_call_of_row(const options& chosen, bool call) {
    const auto builds = [] { return fl::counters().compiles + fl::counters().disk_hits; };
    first_result result;
    workload work;
    result.inputs_seconds = seconds_of([&] {
        work = find_row(chosen.rows.at(0)).make(chosen.scale);
        fl::sync();
    });
    const std::int64_t before = builds();
    if (call) {
        result.call_seconds = seconds_of([&] {
            work.call();
            fl::sync();
        });
    }
    result.builds = builds() - before;
    return result;
}

first_result first_run_of_program(const options& chosen) {
    trial once(size_named(chosen.size), false);
    std::ranges::find(rows_of(chosen.suite), chosen.statements.at(0), &statement::name)->run(once);
    return {0, once.setup_seconds, once.first_seconds, once.builds};
}

bool report_rows_first_calls(const options& chosen) {
    const table out(chosen.json, "first_result",
                    {name_column, {"context_ms", 1}, {"cold_ms", 1}, {"warm_ms", 1}, {"compiles"}});
    return for_each_row(chosen, out, [&](const row& which) {
        const std::string name(which.name);
        const temporary_directory cache;
        const auto run = [&](const char* stage) {
            return probe({"--probe", stage, "--scale", fmt::format("{}", chosen.scale), name}, cache.path());
        };
        // With the kernels that make the inputs cached, the row's own is the first that the driver compiles,
        // and so pays for starting the compiler.
        run("inputs");
        const first_result cold = run("call"), warm = run("call");
        out.print({name, cold.context_seconds * 1e3, cold.call_seconds * 1e3, warm.call_seconds * 1e3,
                   cold.builds});
    });
}

// Making the data builds kernels too, and the first of a process pays for starting the driver's compiler.
void report_programs_first_runs(const options& chosen) {
    const table out(chosen.json, "first_result",
                    {name_column, {"setup_ms"}, {"first_ms"}, {"both_ms"}, {"warm_ms"}, {"builds"}});
    std::array<std::vector<double>, 5> columns;
    const auto print = [&](const std::string& name, const auto& value_of) {
        std::vector<cell> cells{name};
        std::ranges::transform(columns, std::back_inserter(cells), value_of);
        out.print(cells);
    };
    for (const std::string& name : chosen.statements) {
        std::vector<std::string> arguments{"--probe", "call", chosen.suite, name};
        if (!chosen.size.empty())
            arguments.insert(arguments.end(), {"--size", chosen.size});
        const temporary_directory cache;
        const first_result cold = probe(arguments, cache.path()), warm = probe(arguments, cache.path());
        const std::array values{cold.inputs_seconds * 1e3, cold.call_seconds * 1e3,
                                (cold.inputs_seconds + cold.call_seconds) * 1e3, warm.call_seconds * 1e3,
                                static_cast<double>(cold.builds)};
        for (std::size_t i = 0; i < values.size(); ++i)
            columns.at(i).push_back(values.at(i));
        print(name, [](const std::vector<double>& column) { return column.back(); });
    }
    print("median", median);
}

} // namespace

void probe_first_result(const options& chosen, bool call) {
    const double context_seconds = seconds_of([] {
        const fl::array<float> one = {1};
        fl::sync();
    });
    const first_result result =
        chosen.runs_whole_programs() ? first_run_of_program(chosen) : first_call_of_row(chosen, call);
    fmt::print("{} {} {} {}\n", context_seconds, result.inputs_seconds, result.call_seconds, result.builds);
}

bool report_first_results(const options& chosen) {
    if (chosen.suite.empty())
        return report_rows_first_calls(chosen);
    if (!chosen.runs_whole_programs())
        throw std::runtime_error("--first-result is for the table of rows, for programs and for gradients");
    report_programs_first_runs(chosen);
    return true;
}

void report_compile_time(const options& chosen) {
    const std::filesystem::path root = FUSEL_SOURCE_DIR;
    const temporary_directory scratch;
    const auto seconds_for = [&](const char* file) {
        return seconds_of([&] {
            run_process({chosen.compiler, "-std=c++20", "-O2", "-I", root / "include", "-I", FUSEL_BOOST_DIR,
                         "-c", root / "tools/bench" / file, "-o", scratch.path() / "fifty.o"});
        });
    };
    table(chosen.json, "compile_time", {{"compiler"}, {"fifty_statements_s", 2}, {"fifty_formulas_s", 2}})
        .print({chosen.compiler, seconds_for("fifty_statements.cpp"), seconds_for("fifty_formulas.cpp")});
}

} // namespace bench
