// What the host pays: to build an expression, to launch a cached statement, and to move data.
#include "modes.hpp"
#include "raw_device.hpp"
#include "table.hpp"
#include "timing.hpp"
#include "workload.hpp"

#include <fusel/fusel.hpp>

#include <stdexcept>

namespace bench {
namespace {

namespace fl = fusel;

/// The time to enqueue one call, in a burst too short to fill the driver's queue.
double enqueue_seconds(const action& enqueue, const action& wait) {
    constexpr int burst = 32;
    // The first call after a wait also wakes the device or its threads.
    enqueue();
    const double seconds = seconds_of([&] {
        for (int i = 0; i < burst; ++i)
            enqueue();
    });
    wait();
    return seconds / burst;
}

void report_building(const options& chosen) {
    const fl::array<float> u = fl::zeros<float>({32, 32}), v = u;
    const fl::expr<float> e = u + v;
    const fl::slice inner(1, -1);
    const table out(chosen.json, "building", {{"expression", 0, 26}, {"operations"}, {"each_ns", 1}});
    const auto report = [&](const char* name, int operations, const auto& build) {
        constexpr int calls = 100;
        std::vector<double> samples(301);
        for (double& seconds : samples)
            seconds = seconds_of([&] {
                for (int i = 0; i < calls; ++i)
                    static_cast<void>(build());
            });
        out.print({name, std::int64_t{operations}, median(samples) * 1e9 / calls / operations});
    };
    report("u + v", 1, [&] { return u + v; });
    report("2.5 * e", 1, [&] { return 2.5 * e; });
    report("u(inner, inner)", 1, [&] { return u(inner, inner); });
    report("roll(u, 1, 0)", 1, [&] { return fl::roll(u, 1, 0); });
    report("shift(u, 1, 0)", 1, [&] { return fl::shift(u, 1, 0); });
    report("sum(e)", 1, [&] { return fl::sum(e); });
    report("a step of diffusion", 14, [&] {
        const auto around = fl::roll(u, 1, 0) + fl::roll(u, -1, 0) + fl::roll(u, 1, 1) + fl::roll(u, -1, 1);
        return u + 0.16 * (around - 4 * u) - u * v * v;
    });
}

} // namespace

void report_overhead(const options& chosen) {
    const workload small = find_row("small").make(1);
    if (chosen.check)
        small.check();
    const action statement = small.call;
    const raw_launcher raw = raw_small(choose_sizes(1).small);

    // The two alternate, so that a change in the machine's load affects both.
    constexpr std::size_t bursts = 301;
    std::vector<double> ours(bursts);
    std::vector<double> drivers(bursts);
    for (std::size_t i = 0; i < bursts; ++i) {
        ours[i] = enqueue_seconds(statement, fl::sync) * 1e6;
        drivers[i] = enqueue_seconds(raw.enqueue, raw.wait) * 1e6;
    }
    table(chosen.json, "overhead", {{"statement_us", 2}, {"raw_launch_us", 2}, {"overhead_us", 2}})
        .print({median(ours), median(drivers), median(ours) - median(drivers)});
    report_building(chosen);
}

void report_transfers(const options& chosen) {
    const auto count = static_cast<std::size_t>(choose_sizes(chosen.scale).quarter);
    const std::vector<float> sent = fl::to_vector(fl::random::uniform<float>(count, 1));
    const fl::array<float> on_device = fl::from_host(sent);
    std::vector<float> received(count);
    fl::to_host(on_device, received);
    if (chosen.check && received != sent)
        throw std::runtime_error("wrong result: the download differs from the upload");

    const double upload = seconds_per_call([&] { started(fl::from_host(sent)); }, fl::sync);
    const double download = seconds_per_call([&] { fl::to_host(on_device, received); }, fl::sync);
    const auto bytes = static_cast<double>(count * sizeof(float));
    table(chosen.json, "transfers", {{"moved_mb", 2}, {"upload_gb_s", 1}, {"download_gb_s", 1}})
        .print({bytes / 1e6, bytes / upload / 1e9, bytes / download / 1e9});
}

} // namespace bench
