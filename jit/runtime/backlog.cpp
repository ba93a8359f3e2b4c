#include "runtime/backlog.hpp"

#include "runtime/engine.hpp"
#include "runtime/launcher.hpp"

namespace fusel::detail {

backlog::backlog(const launcher& out) : out_(out), on_(out.on()), builds_(on_.programs()) {}

bool backlog::hold(const task& t, const std::function<std::string()>& heading) {
    const std::size_t earlier = builds_.size();
    on_.start_builds(t.what, heading, builds_);
    if (tasks_.empty() && builds_.size() == earlier)
        return false;
    tasks_.push_back({on_.plans().get(t.what.key),
                      t.statements,
                      {t.buffers.begin(), t.buffers.end()},
                      {t.scalars.begin(), t.scalars.end()},
                      t.within,
                      t.cut,
                      t.is_last_resort,
                      t.is_loop,
                      {t.table.begin(), t.table.end()},
                      builds_.size()});
    for (buffer_place& each : tasks_.back().buffers)
        each.as = nullptr; // may not last as long
    return true;
}

// This guesses how the launcher will gather the launches. A wrong guess costs a build, and nothing else.
void backlog::start_resident_builds() {
    std::vector<std::vector<const launch*>> series(1);
    series[0].assign(out_.waiting().begin(), out_.waiting().end());
    for (const held_task& t : tasks_)
        for (const launch& step : t.what->steps.launches) {
            if (step.is_tail)
                continue;
            if (step.staged != nullptr)
                series.back().push_back(&step);
            if (step.staged == nullptr || series.back().size() == launcher::most_waiting)
                series.emplace_back();
        }
    for (const program_source& source : on_.residents().foresee(series, on_.profile()))
        builds_.start(source, [] {});
}

void backlog::release(const std::function<void(const task&)>& run) {
    if (!tasks_.empty() && on_.programs().build_threads() > 1)
        start_resident_builds();
    for (const held_task& t : std::exchange(tasks_, {})) {
        builds_.wait_for_first(t.builds);
        run({*t.what, t.statements, t.buffers, t.scalars, t.within, t.cut, t.is_last_resort, t.is_loop,
             t.table});
    }
    builds_.wait_for_first(builds_.size());
}

} // namespace fusel::detail
