// Tasks that wait for their programs, so that those of later tasks can be built meanwhile.
#pragma once

#include "driver/early_builds.hpp"
#include "program/sequencer.hpp"

namespace fusel::detail {

class engine;
class launcher;

/// It changes when tasks run, but neither which nor in what order.
class backlog {
public:
    /// `out` is where the tasks will send their launches.
    explicit backlog(const launcher& out);

    /// Starts the builds that the task needs, and keeps it if it or an earlier task has to wait for one.
    /// `heading` gives the first lines of its files under FUSEL_DUMP.
    bool hold(const task& t, const std::function<std::string()>& heading);
    /// Hands over each task once its programs are there.
    void release(const std::function<void(const task&)>& run);

private:
    /// Its statements stay with the sequencer, which reuses the memory of all else.
    struct held_task {
        std::shared_ptr<const planned> what;
        std::span<const live_statement> statements;
        std::vector<buffer_place> buffers;
        std::vector<std::uint64_t> scalars;
        stretch within;
        std::string_view cut;
        bool is_last_resort;
        bool is_loop;
        std::vector<std::uint64_t> table;
        std::size_t builds; ///< that had been started by then
    };

    void start_resident_builds();

    const launcher& out_;
    engine& on_;
    early_builds builds_;
    std::vector<held_task> tasks_;
};

} // namespace fusel::detail
