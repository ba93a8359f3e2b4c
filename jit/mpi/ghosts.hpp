// Sparing a loop most of its exchanges. Its arrays keep ghosts of their neighbours' rows, and each statement
// computes those too, so that only as many go out of date as it reaches.
#pragma once

#include "mpi/ledger.hpp"
#include "mpi/reach.hpp"

namespace fusel::detail::mpi {

/// Whether a new array for a value of `graph` should have room for ghosts.
bool reads_ghosts(const channel& over, const survey& graph);

/// The decisions are the same on every rank.
class ghost_statement {
public:
    ghost_statement(channel& over, const survey& graph, std::span<const term> values,
                    std::span<const region> targets, bool moves_rows);

    /// Whether a statement that moves no rows has ghosts to keep up to date.
    [[nodiscard]] bool keeps_ghosts() const;
    /// Whether one that does can read ghosts instead, which this renews if that is likely to pay.
    bool obtain_ghosts(const std::string& purpose);

    /// The parts of an output that this rank then computes.
    [[nodiscard]] small_vector<box, 2> places_of(std::size_t number) const;
    /// Enters the writes in the ledger, whichever way the statement runs.
    void note_run(bool on_ghosts);

private:
    struct output {
        split_view target;
        bool is_whole;
        small_vector<reach, 8> reads;
        // The forecast.
        ghost_state result{};
        std::int64_t margin = 0; ///< the ghosts on each side that are computed, valid or not
        bool is_covered = false; ///< what the own rows read is valid
    };

    [[nodiscard]] bool is_covered() const;
    void forecast();
    void forecast(output& out, std::size_t recipe);

    channel& over_;
    const survey& graph_;
    std::span<const region> targets_;
    std::vector<output> outputs_; ///< none if the statement cannot run on ghosts
    std::size_t trust_ = 0;       ///< a hash of the recipes of the ghosts that own rows read
};

} // namespace fusel::detail::mpi
