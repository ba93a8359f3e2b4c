#include "driver/timeline.hpp"

#include "driver/choose_device.hpp"
#include "ir/shapes.hpp"

namespace fusel::detail {
namespace {

constexpr std::string_view closing = "\n]\n";

} // namespace

timeline::timeline(const std::string& path) : file_(path) {
    file_ << R"([{"ph":"M","pid":1,"name":"process_name","args":{"name":"Fusel"}})" << closing << std::flush;
    if (!file_)
        fail<error>("FUSEL_TRACE: cannot write {}", path);
}

timeline* timeline::of_process() {
    // Never destroyed, since static destructors may still run statements.
    static auto* const instance =
        environment("FUSEL_TRACE").empty() ? nullptr : new timeline(environment("FUSEL_TRACE"));
    return instance;
}

// Each event overwrites the closing bracket and brings a new one, so the file is whole however the process
// ends.
void timeline::append(const std::string& event) {
    file_.seekp(-std::ssize(closing), std::ios::cur);
    file_ << ",\n" << event << closing << std::flush;
}

int timeline::add_track(const std::string& title) {
    const std::scoped_lock lock(mutex_);
    append(fmt::format(R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":{:?}}}}})",
                       ++tracks_, title));
    return tracks_;
}

void timeline::add(int track, const activity& what, clock::time_point start, clock::time_point end) {
    using microseconds = std::chrono::duration<double, std::micro>;
    const std::scoped_lock lock(mutex_);
    append(fmt::format(
        R"({{"ph":"X","pid":1,"tid":{},"cat":"{}","name":{:?},"ts":{:.3f},"dur":{:.3f},"args":{{"detail":{:?}}}}})",
        track, what.category, what.name, microseconds(start - origin_).count(),
        microseconds(end - start).count(), what.detail));
}

void timeline::add_to_host(const activity& what, clock::time_point start) {
    thread_local const int track = add_track("host thread");
    add(track, what, start, clock::now());
}

} // namespace fusel::detail
