// The counters and settings of the process.
#include "driver/choose_device.hpp"
#include "driver/counters.hpp"
#include "ir/math_mode.hpp"
#include "ir/shapes.hpp"
#include "runtime/deferring.hpp"

#include <fusel/runtime.hpp>

namespace fusel {
namespace {

bool switch_from_environment(const char* name, bool if_unset) {
    const std::string wanted = detail::environment(name);
    if (!wanted.empty() && wanted != "0" && wanted != "1")
        detail::fail<error>("{}={} is neither 0 nor 1", name, wanted);
    return wanted.empty() ? if_unset : wanted == "1";
}

std::atomic<bool>& strict_flag() {
    static std::atomic<bool> flag = switch_from_environment("FUSEL_STRICT", false);
    return flag;
}

std::atomic<bool>& defer_flag() {
    static std::atomic<bool> flag = switch_from_environment("FUSEL_DEFER", true);
    return flag;
}

constinit std::atomic<bool> fast_flag = false;

} // namespace

counter_values counters() {
    flush();
    const detail::live_counters& now = detail::process_counters;
    return {now.launches, now.compiles, now.disk_hits, now.live_bytes, now.peak_bytes};
}

void reset_peak_bytes() {
    flush();
    detail::process_counters.peak_bytes = detail::process_counters.live_bytes.load();
}

void set_strict_math(bool on) {
    strict_flag() = on;
}

bool strict_math() {
    return strict_flag().load(std::memory_order_relaxed);
}

void set_fast_math(bool on) {
    fast_flag = on;
}

bool fast_math() {
    return fast_flag.load(std::memory_order_relaxed);
}

bool detail::deferring() {
    return defer_flag().load(std::memory_order_relaxed);
}

void detail::set_deferring(bool on) {
    flush();
    defer_flag() = on;
}

detail::math_mode detail::current_math_mode() {
    return strict_math() ? math_mode::strict : fast_math() ? math_mode::fast : math_mode::standard;
}

} // namespace fusel
