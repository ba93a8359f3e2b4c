// Rewriting a graph over split arrays into one that computes boxes of it from this rank's memory.
#pragma once

#include "mpi/exchange.hpp"

namespace fusel::detail::mpi {

/// A box of a term.
struct piece {
    term value;
    box place;
};

class localizer {
public:
    /// Follows the boxes down to the loads. `graph` has the pieces' values, and no reduction to await.
    /// `on_ghosts`, a box may run over an end of the split axis, and then goes on at the other. So a roll is
    /// a plain slice.
    localizer(const survey& graph, std::span<const piece> pieces, bool on_ghosts = false);

    /// Tells `source` what the pieces read.
    void order_from(exchange& source) const;
    /// A term for each piece that has elements. With no `source`, they read only what this rank has at hand.
    [[nodiscard]] std::vector<term> build(const exchange* source = nullptr);

private:
    struct task_id {
        std::size_t entry;
        std::size_t number;
    };
    struct task {
        box place;
        small_vector<task_id, 3> inputs{};
        /// If set, the inputs are parts of this same entry, to be joined along this axis.
        std::optional<std::size_t> cut{};
        term result{};
    };

    task_id add(std::size_t entry, const box& place);
    [[nodiscard]] std::optional<std::int64_t> turn_along_split(const survey::entry& e) const;
    [[nodiscard]] bool reads_beyond_ends(const survey::entry& e, std::size_t axis) const;
    bool cut_at_ends(task_id id);
    void follow(const survey::entry& e, task& t);
    [[nodiscard]] term build(const survey::entry& e, const task& t, const exchange* source) const;
    [[nodiscard]] const task& at(task_id id) const { return tasks_[id.entry][id.number]; }

    const survey& graph_;
    bool on_ghosts_;
    std::vector<std::vector<task>> tasks_; ///< for each entry, one for each box of it that is read
    std::vector<std::optional<task_id>> pieces_;
};

/// `n` over other inputs, which give it `shape`.
term rebuilt(const node& n, const dims& shape, term_list inputs);

/// The pieces as terms on this rank. Unless `moves_rows`, which the ranks must agree on, all are at hand.
std::vector<term> localize(channel& over, std::span<const piece> pieces, bool moves_rows,
                           const std::string& purpose);

} // namespace fusel::detail::mpi
