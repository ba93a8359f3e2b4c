#include "trial.hpp"

#include "modes.hpp"
#include "process.hpp"
#include "timing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <numeric>
#include <stdexcept>

namespace bench {

namespace fl = fusel;

size_class size_named(std::string_view name) {
    if (name.empty())
        return fl::device_info().is_gpu ? size_class::gpu : size_class::cpu;
    return name == "tiny" ? size_class::tiny : name == "cpu" ? size_class::cpu : size_class::gpu;
}

fl::expr<int> hashed(const fl::dims& shape, std::uint32_t seed) {
    const std::int64_t count =
        std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
    fl::expr<std::uint32_t> h = fl::arange<std::uint32_t>(count) + seed * 100000007U;
    h = ((h >> 16) ^ h) * 0x45d9f3bU;
    h = ((h >> 16) ^ h) * 0x45d9f3bU;
    return fl::reshape(fl::cast<int>(((h >> 16) ^ h) & 0xffffffU), shape);
}

fl::expr<float> noise(const fl::dims& shape, std::uint32_t seed, float low, float high) {
    return fl::cast<float>(hashed(shape, seed)) * ((high - low) * 0x1p-24F) + low;
}

checksum::checksum(const fl::expr<float>& result) {
    const auto terms = fl::ravel(result) * noise(result.size(), 0);
    const auto [sum, squares] = fl::eval(fl::bundle(fl::sum(terms), fl::sum(terms * terms)));
    weighted_sum = fl::item(sum);
    norm = std::sqrt(fl::item(squares));
    if (!std::isfinite(norm))
        throw std::runtime_error("a result is not finite");
}

checksum::checksum(double value) : weighted_sum(value), norm(std::abs(value)) {
    if (!std::isfinite(value))
        throw std::runtime_error("a result is not finite");
}

std::int64_t trial::pick(std::int64_t tiny, std::int64_t cpu, std::int64_t gpu) const {
    return size_ == size_class::tiny ? tiny : size_ == size_class::cpu ? cpu : gpu;
}

int trial::parameter(int tiny, int cpu, int gpu) {
    const int picked = inputs.size() < parameters_.size() ? parameters_[inputs.size()]
                                                          : static_cast<int>(pick(tiny, cpu, gpu));
    inputs.push_back(std::to_string(picked));
    first_shape = fmt::format("{}", fmt::join(inputs, ", "));
    return picked;
}

fl::array<int> trial::offsets(std::int64_t count, int low, int high) {
    const auto lengths = hashed(count, note("offsets", "int32", count, low, high)) % (high - low) + low;
    return fl::pad(fl::cast<int>(fl::cumsum(lengths)), {{1, 0}});
}

void trial::allow_for_long_sums() {
    if (size_ != size_class::tiny)
        tolerance = 1e-2;
}

std::uint32_t trial::note(std::string_view kind, std::string_view type, const fl::dims& shape, double low,
                          double high) {
    if (inputs.empty())
        first_shape = fmt::format("{}", fmt::join(shape, " x "));
    inputs.push_back(fmt::format(R"({{"kind": "{}", "type": "{}", "shape": [{}], "low": {}, "high": {}}})",
                                 kind, type, fmt::join(shape, ", "), low, high));
    return static_cast<std::uint32_t>(inputs.size());
}

void trial::run(const std::function<results()>& call) {
    {
        const std::int64_t launches_before = fl::counters().launches;
        const results first = call();
        launches = fl::counters().launches - launches_before;
        for (const fl::expr<float>& result : first)
            checksums.emplace_back(result);
    }
    if (timed_)
        seconds = seconds_per_call([&] { started(call()); }, fl::sync);
}

void trial::run_first(const std::function<void()>& program) {
    if (!parameters_.empty() && parameters_.size() != inputs.size())
        throw std::runtime_error(fmt::format("--parameters needs {} numbers for this row", inputs.size()));
    fl::sync();
    setup_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    fl::reset_peak_bytes();
    const fl::counter_values before = fl::counters();
    first_seconds = seconds_of([&] {
        program();
        fl::sync();
    });
    const fl::counter_values after = fl::counters();
    launches = after.launches - before.launches;
    builds = after.compiles + after.disk_hits - before.compiles - before.disk_hits;
    peak_bytes = after.peak_bytes;
}

void trial::measure_program(const std::function<fl::expr<double>()>& program) {
    {
        fl::expr<double> result;
        run_first([&] { result = program(); });
        checksums.emplace_back(fl::item(result));
    }
    if (timed_)
        seconds = seconds_per_call([&] { started(program()); }, fl::sync);
}

void trial::run_gradient(const std::function<results()>& gradient, const std::function<results()>& function) {
    {
        results first;
        run_first([&] { first = gradient(); });
        for (const fl::expr<float>& result : first)
            checksums.emplace_back(result);
    }
    if (timed_) {
        seconds = seconds_per_call([&] { started(gradient()); }, fl::sync);
        function_seconds = seconds_per_call([&] { started(function()); }, fl::sync);
    }
}

std::span<const statement> rows_of(std::string_view suite) {
    return suite == "programs"    ? all_programs()
           : suite == "gradients" ? all_gradients()
           : suite == "functions" ? all_functions()
                                  : all_statements();
}

namespace {

void build_statements(const options& chosen, const std::string& size) {
    const std::size_t count = std::min<std::size_t>(chosen.jobs, chosen.statements.size());
    std::vector<std::vector<std::string>> shares(count, {chosen.suite, "--no-time", "--size", size});
    for (std::size_t i = 0; i < chosen.statements.size(); ++i)
        shares[i % count].push_back(chosen.statements[i]);
    fill_kernel_cache(shares, chosen.jobs);
}

template <class Items>
json_text json_list(const Items& items, const auto& text_of) {
    std::vector<std::string> texts(items.size());
    std::ranges::transform(items, texts.begin(), text_of);
    return {fmt::format("[{}]", fmt::join(texts, ", "))};
}

} // namespace

bool report_statements(const options& chosen) {
    const fl::device_description device = fl::device_info();
    const std::string type = device.is_gpu ? "gpu" : "cpu", size = chosen.size.empty() ? type : chosen.size;
    table(chosen.json, "device", {{"name"}, {"driver"}, {"type"}}).print({device.name, device.driver, type});
    // A program's first run is timed, so nothing is built for it beforehand.
    const bool programs = chosen.runs_whole_programs(), gradients = chosen.suite == "gradients";
    if (chosen.time && !programs)
        build_statements(chosen, size);

    std::vector<column> columns{{"name", 0, 18}, {"size", 0, 22}, {"launches"}};
    if (chosen.time)
        columns.push_back({"time_us", 1, 10});
    if (chosen.time && gradients)
        columns.insert(columns.end(), {{"function_us", 1}, {"cost", 2, 6}});
    if (gradients)
        columns.push_back({"peak_mb", 1});
    if (programs)
        columns.insert(columns.end(), {{"first_ms", 1}, {"builds"}, {"checksum", 0, 18}});
    if (chosen.json)
        columns.insert(columns.end(), {{"inputs"}, {"checksums"}, {"tolerance"}});
    const table out(chosen.json, "row", columns);
    const auto rows = rows_of(chosen.suite);
    bool passed = true;
    for (const std::string& name : chosen.statements) {
        try {
            trial t(size_named(size), chosen.time, chosen.parameters);
            std::ranges::find(rows, name, &statement::name)->run(t);
            std::vector<cell> cells{name, t.first_shape, t.launches};
            if (chosen.time)
                cells.emplace_back(t.seconds * 1e6);
            if (chosen.time && gradients)
                cells.insert(cells.end(), {t.function_seconds * 1e6, t.seconds / t.function_seconds});
            if (gradients)
                cells.emplace_back(static_cast<double>(t.peak_bytes) / 1e6);
            if (programs)
                cells.insert(cells.end(), {t.first_seconds * 1e3, t.builds,
                                           fmt::format("{:.12g}", t.checksums.at(0).weighted_sum)});
            const auto pair = [](const checksum& c) {
                return fmt::format("[{}, {}]", c.weighted_sum, c.norm);
            };
            cells.insert(cells.end(),
                         {json_list(t.inputs, std::identity()), json_list(t.checksums, pair), t.tolerance});
            out.print(cells);
        } catch (const std::exception& failure) {
            out.print_error(name, failure.what());
            passed = false;
        }
    }
    return passed;
}

} // namespace bench
