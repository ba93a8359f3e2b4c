// From recorded statements to the runs of plans that do their work.
#pragma once

#include "program/periods.hpp"
#include "program/register_loop.hpp"

#include <boost/container_hash/hash.hpp>

namespace fusel::detail {

/// One run of one plan.
struct task {
    const planned& what;
    std::span<const live_statement> statements; ///< that it stands for
    std::span<const buffer_place> buffers;
    std::span<const std::uint64_t> scalars;
    const stretch& within;
    std::string_view cut;                   ///< why the next statement is not in it, if there is a reason
    bool is_last_resort;                    ///< it is one statement, under its own plan
    bool is_loop = false;                   ///< its kernel has a loop over the steps
    std::span<const std::uint64_t> table{}; ///< of scalars, for the buffers that stand for it
};

/// Unless that is the last resort, it may return false, having done nothing, to be given the statements one
/// by one instead.
using task_runner = std::function<bool(const task&)>;

class sequencer {
public:
    explicit sequencer(plan_cache& plans) : plans_(plans) {}

    /// With `is_cut_short`, more statements will follow, so the last ones wait to be seen with those. Returns
    /// how many of the recording are done with.
    std::size_t run(const recording& all, const std::vector<bool>& outlives, bool is_cut_short,
                    const task_runner& runner);
    /// For a task of the last run that was put off, and then could not be done.
    void run_singly(const task& failed, const task_runner& runner) {
        runner_ = &runner;
        run_singly(failed.statements, failed.within);
    }
    void forget_blocks();

private:
    enum class treatment : std::uint8_t { cut, whole };

    const std::vector<std::uint64_t>& take_up(std::span<const live_statement> statements, treatment how);
    const partition& partition_of(std::span<const live_statement> statements, treatment how);
    void run_loop(const stretch& loop);
    std::size_t run_in_registers(std::span<const live_statement> statements, std::size_t period,
                                 const stretch& loop);
    void run_steps(std::span<const live_statement> statements, const stretch& loop);
    std::size_t best_phase(std::span<const live_statement> statements, std::size_t period);
    void run_cut(std::span<const live_statement> statements, const stretch& within);
    std::size_t steps_to_merge(std::span<const live_statement> statements, std::size_t period);
    void run_groups(std::span<const statement_group> groups, std::span<const live_statement> statements,
                    const stretch& within);
    void run_singly(std::span<const live_statement> statements, const stretch& within);

    plan_cache& plans_;
    template <class T>
    using by_block =
        std::unordered_map<std::vector<std::uint64_t>, T, boost::hash<std::vector<std::uint64_t>>>;
    by_block<partition> known_;
    by_block<register_loop> register_loops_;
    by_block<std::size_t> merged_steps_;

    // Of the run in progress.
    const recording* all_ = nullptr;
    const task_runner* runner_ = nullptr;
    std::vector<live_statement> live_;
    std::string_view ending_; ///< why the block at hand ends where it does
    statement_block block_;
    statement_block single_;
    std::vector<buffer_place> buffers_;
    std::vector<std::uint64_t> scalars_;
};

} // namespace fusel::detail
