// What the host pays: to launch a cached statement, and to move data.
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
