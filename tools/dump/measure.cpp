#include "measure.hpp"

#include "../bench/timing.hpp"
#include "front/syntax.hpp"
#include "ir/scalars.hpp"

#include <fusel/device.hpp>
#include <fusel/runtime.hpp>

#include <algorithm>
#include <chrono>

namespace fusel::detail::tool {
namespace {

constexpr std::int64_t elements_shown = 6;

void enqueue(std::vector<output>& outputs) {
    std::vector<assignment> statement = assignments_to(outputs);
    assign(statement);
}

/// Unless each were started at once, all the runs but the last would be dropped as unread.
double seconds_per_run(const bench::action& record) {
    return bench::seconds_per_call([&] { record(), fusel::flush(); }, sync);
}

measurement::result result_of(const std::string& name, const region& all) {
    const std::int64_t count = std::min(element_count(all.shape), elements_shown);
    const std::size_t size = size_of(all.type);
    std::vector<std::byte> bytes(count * size);
    download(slice_along(reshape(all, element_count(all.shape)), 0, 0, count), bytes.data(), count,
             "fusel-dump");
    std::vector<scalar> elements(count);
    for (std::size_t i = 0; i < elements.size(); ++i)
        elements[i] = read_element(all.type, &bytes[i * size]);
    return {name, all.type, all.shape, elements};
}

class on_device : public statement_sink {
public:
    void take(const sentence&, std::vector<output>& outputs, const scope&) override {
        call_library([&] { enqueue(outputs); });
    }
    void flush() override { call_library(fusel::flush); }

    double interpreting_seconds = 0; ///< before each call of the library

private:
    using clock = std::chrono::steady_clock;

    void call_library(const bench::action& call) {
        interpreting_seconds += std::chrono::duration<double>(clock::now() - returned_).count();
        call();
        returned_ = clock::now();
    }

    clock::time_point returned_ = clock::now();
};

} // namespace

double copy_bandwidth() {
    // Larger than the caches, if the device has the room.
    const std::int64_t count = std::min<std::int64_t>(256 << 20, device_info().memory_bytes / 32) / 4;
    const region source = evaluate(full(count, 1, dtype::f32));
    region target{nullptr, dtype::f32};
    return 8 * static_cast<double>(count) / seconds_per_run([&] { assign(target, source, true); });
}

measurement measure(const std::function<std::vector<output>()>& build) {
    measurement found;
    std::vector<output> outputs = build();
    const bool writes_inputs =
        std::ranges::any_of(outputs, [](const output& o) { return o.target.memory != nullptr; });
    sync();
    found.first_seconds = bench::seconds_of([&] {
        enqueue(outputs);
        sync();
    });
    for (const output& each : outputs)
        found.results.push_back(result_of(each.name, each.target));
    const auto again = [&] {
        if (writes_inputs)
            outputs = build();
        enqueue(outputs);
    };
    found.seconds = seconds_per_run(again);
    found.copy_bytes_per_second = copy_bandwidth();
    return found;
}

measurement measure(const procedure& program, const std::function<scope()>& inputs) {
    constexpr std::size_t most_runs = 9;
    constexpr double enough_seconds = 1;
    measurement found;
    scope left;
    const auto run = [&] {
        left.clear();
        left = inputs();
        sync();
        on_device device;
        const double until_recorded = bench::seconds_of([&] { left = program(std::move(left), device); });
        return std::pair(until_recorded + bench::seconds_of(sync), device.interpreting_seconds);
    };
    found.first_seconds = run().first;
    for (const auto& [name, value] : left)
        if (const region* array = value.as<region>())
            found.results.push_back(result_of(name, *array));
    std::vector<std::pair<double, double>> runs;
    for (double spent = 0; runs.size() < most_runs && spent < enough_seconds;)
        spent += runs.emplace_back(run()).first;
    std::ranges::sort(runs);
    std::tie(found.seconds, found.interpreting_seconds) = runs[runs.size() / 2];
    found.copy_bytes_per_second = copy_bandwidth();
    return found;
}

} // namespace fusel::detail::tool
