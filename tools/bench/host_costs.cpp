// What the host pays: to build an expression, to record and launch a cached statement, and to move data.
#include "modes.hpp"
#include "raw_device.hpp"
#include "table.hpp"
#include "timing.hpp"
#include "workload.hpp"

#include <fusel/formula.hpp>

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

/// The median time of a call, in bursts that are too short to start what they record.
template <class Work>
double nanoseconds_of(const Work& work) {
    constexpr int calls = 100;
    std::vector<double> samples(301);
    for (double& seconds : samples) {
        static_cast<void>(work());
        seconds = seconds_of([&] {
            for (int i = 0; i < calls; ++i)
                static_cast<void>(work());
        });
        fl::sync();
    }
    return median(samples) * 1e9 / calls;
}

/// Of an expression, or of a placeholder. It takes two operations for each degree.
template <int Degree, class X>
constexpr auto polynomial(const X& x) {
    if constexpr (Degree == 0)
        return 1.0;
    else
        return polynomial<Degree - 1>(x) * x + 1.0 / Degree;
}

template <class U, class V>
constexpr auto diffused(const U& u, const V& v) {
    const auto around = fl::roll(u, 1, 0) + fl::roll(u, -1, 0) + fl::roll(u, 1, 1) + fl::roll(u, -1, 1);
    return u + 0.16 * (around - 4 * u) - u * v * v;
}

void report_building(const options& chosen) {
    const fl::array<float> u = fl::zeros<float>({32, 32}), v = u;
    const fl::expr<float> e = u + v;
    const fl::slice inner(1, -1);
    const table out(chosen.json, "building", {{"expression", 0, 26}, {"operations"}, {"each_ns", 1}});
    const auto report = [&](const char* name, int operations, const auto& build) {
        out.print({name, std::int64_t{operations}, nanoseconds_of(build) / operations});
    };
    report("u + v", 1, [&] { return u + v; });
    report("2.5 * e", 1, [&] { return 2.5 * e; });
    report("u(inner, inner)", 1, [&] { return u(inner, inner); });
    report("roll(u, 1, 0)", 1, [&] { return fl::roll(u, 1, 0); });
    report("shift(u, 1, 0)", 1, [&] { return fl::shift(u, 1, 0); });
    report("sum(e)", 1, [&] { return fl::sum(e); });
    report("mean(e)", 1, [&] { return fl::mean(e); });
    report("a step of diffusion", 14, [&] { return diffused(u, v); });
}

/// All that the host does for a statement until it is pending. What is not building is encoding it, matching
/// it with a known one and recording it.
void report_recording(const options& chosen) {
    using namespace fl::placeholders;
    const fl::array<float> u = fl::full<float>({32, 32}, 0.5), v = u;
    fl::array<float> y = u;
    const table out(chosen.json, "recording",
                    {{"assigned", 0, 30},
                     {"operations"},
                     {"statement_ns", 0},
                     {"build_each_ns", 1},
                     {"record_each_ns", 1}});
    const auto report = [&](const char* name, int operations, const auto& build) {
        const double building = nanoseconds_of(build);
        const double all = nanoseconds_of([&] { y = build(); });
        out.print(
            {name, std::int64_t{operations}, all, building / operations, (all - building) / operations});
    };
    static constexpr auto short_formula = _1 * _2 + 0.5 * _1;
    static constexpr auto stencil_formula = diffused(_1, _2);
    static constexpr auto long_formula = polynomial<50>(_1);
    report("u * v + 0.5 * u", 3, [&] { return u * v + 0.5 * u; });
    report("a step of diffusion", 14, [&] { return diffused(u, v); });
    report("a polynomial", 100, [&] { return polynomial<50>(u); });
    report("_1 * _2 + 0.5 * _1", 3, [&] { return short_formula(u, v); });
    report("the step, as a formula", 14, [&] { return stencil_formula(u, v); });
    report("the polynomial, as a formula", 100, [&] { return long_formula(u); });
}

} // namespace

void report_overhead(const options& chosen) {
    report_building(chosen);
    report_recording(chosen); // before the raw launcher takes the queue, which ends recording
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
