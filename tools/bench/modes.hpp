// What fusel-bench can measure. Those that go on after a failure return whether there was none.
#pragma once

#include "table.hpp"
#include "workload.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace bench {

struct options {
    std::vector<std::string> rows;
    std::vector<std::string> variants;
    std::vector<std::string> folders;
    std::string suite; ///< "statements", "functions", "programs" or "gradients"
    std::vector<std::string> statements;
    std::string size;            ///< of the statements; if empty, that for the device
    std::vector<int> parameters; ///< of one program, in place of those for the size
    int jobs = 1;
    std::int64_t seed = 1; ///< of the first drawn statement; the next has the next seed
    int count = 100;
    int tries = 3;
    double scale = 1;
    bool json = false;
    bool check = true;
    bool time = true;
    std::string compiler = "g++";

    [[nodiscard]] bool runs_whole_programs() const { return suite == "programs" || suite == "gradients"; }
};

inline constexpr column name_column{.key = "name", .width = 13};

// rows.cpp
/// Calls `report` for each chosen row. If it throws, the error becomes that row's line of `out`.
[[nodiscard]] bool for_each_row(const options& chosen, const table& out,
                                const std::function<void(const row&)>& report);
[[nodiscard]] bool report_rows(const options& chosen);
[[nodiscard]] bool report_sweep(const options& chosen);
void dump_rows(const options& chosen);

// ports.cpp
[[nodiscard]] bool report_ports(const options& chosen);

// trial.cpp
[[nodiscard]] bool report_statements(const options& chosen);

// cliffs.cpp
[[nodiscard]] bool report_cliffs(const options& chosen);

// host_costs.cpp
void report_overhead(const options& chosen);
void report_transfers(const options& chosen);

// startup.cpp
/// Of the rows, or of the whole programs if they are the suite.
[[nodiscard]] bool report_first_results(const options& chosen);
/// The child process of `report_first_results`. Unless `call`, it stops once it has made the inputs.
void probe_first_result(const options& chosen, bool call);
void report_compile_time(const options& chosen);

} // namespace bench
