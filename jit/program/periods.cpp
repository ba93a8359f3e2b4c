#include "program/periods.hpp"

namespace fusel::detail {
namespace {

/// A loop of this many steps is one even within another.
constexpr std::size_t many_steps = 16;
constexpr std::size_t fewest_steps = 3;
/// A loop with fewer, such as one over the directions of a lattice, gains more by joining what is around it.
constexpr std::size_t fewest_statements = 24;

class loop_finder {
public:
    explicit loop_finder(std::span<const live_statement> statements) {
        forms_.reserve(statements.size());
        for (const live_statement& s : statements)
            forms_.push_back(s.is);
    }

    std::vector<stretch> run() {
        std::size_t done = 0;
        for (std::size_t at = 0; at < forms_.size();) {
            const stretch loop = shortest_at(at);
            if (loop.steps == 1) {
                ++at;
                continue;
            }
            add_short_loops(done, at);
            found_.push_back(loop);
            done = at = loop.end();
        }
        add_short_loops(done, forms_.size());
        return std::move(found_);
    }

private:
    [[nodiscard]] stretch with_period(std::size_t first, std::size_t end, std::size_t period) const {
        std::size_t at = first + period;
        while (at < end && forms_[at] == forms_[at - period])
            ++at;
        return {first, period, (at - first) / period};
    }

    /// A loop of many steps, with no other such in it.
    [[nodiscard]] stretch shortest_at(std::size_t first) const {
        for (std::size_t period = 1; period < many_steps && first + period * many_steps <= forms_.size();
             ++period)
            if (const stretch loop = with_period(first, forms_.size(), period); loop.steps >= many_steps)
                return loop;
        return {first, 1, 1};
    }

    /// Takes the loops that reach furthest.
    void add_short_loops(std::size_t first, std::size_t end) {
        std::size_t done = first;
        for (std::size_t at = first; at < end;) {
            stretch best{at, 1, 1};
            for (std::size_t period = 1; period <= longest_period && at + period * fewest_steps <= end;
                 ++period)
                if (const stretch loop = with_period(at, end, period); loop.steps >= fewest_steps &&
                                                                       loop.end() - at >= fewest_statements &&
                                                                       loop.end() > best.end())
                    best = loop;
            if (best.steps > 1) {
                add_plain(done, at);
                found_.push_back(best);
                done = best.end();
            }
            at = best.end();
        }
        add_plain(done, end);
    }

    void add_plain(std::size_t first, std::size_t end) {
        if (first < end)
            found_.push_back({first, end - first, 1});
    }

    std::vector<const form*> forms_;
    std::vector<stretch> found_;
};

} // namespace

std::vector<stretch> find_loops(std::span<const live_statement> statements) {
    return loop_finder(statements).run();
}

} // namespace fusel::detail
