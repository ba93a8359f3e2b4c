// The launches that a resident kernel runs at one time, as 64-bit words.
//
// A launch is an *entry*: a word with the number of its stage and, above that, its count of groups; then a
// word for each argument, in which a buffer is its place among the kernel's own. Entries form *phases*, and a
// phase is cut into *shares*, each of which one worker runs once all earlier phases are done. So either a
// phase has one share, or its entries are independent.
//
// The entries are followed by a word for each phase and one for the end: the place of its first entry and,
// above that, the count of the shares before it.
#pragma once

#include "resident/stage.hpp"

#include <span>

namespace fusel::detail {

class tape {
public:
    static constexpr std::size_t most_buffers = 64;
    static constexpr std::size_t most_words = 32 << 10;
    /// A GPU's worker copies a phase to its local memory, along with the table of the buffers.
    static constexpr std::size_t phase_words = 512;
    static constexpr std::int64_t local_bytes = 8 * (phase_words + most_buffers) + 256;
    /// The counters that workers share are this many 32-bit words apart, so that each has a cache line.
    static constexpr int counter_spacing = 32;
    static std::size_t counter_words(const device_profile& profile);

    tape(const stage_set& stages, const device_profile& profile);

    /// Whether any launch may follow. The bound on time keeps a GPU's watchdog away.
    [[nodiscard]] bool has_room() const;
    /// `s` is in the set, and each buffer among `arguments` is a place below `most_buffers`.
    void add(const stage& s, std::size_t groups, std::span<const std::uint64_t> arguments);
    /// Ends the last phase, and gives the whole tape.
    std::span<const std::uint64_t> finish();

    /// These describe a finished tape.
    [[nodiscard]] std::size_t phases() const { return phases_.size() - 1; }
    [[nodiscard]] std::size_t workers() const;
    [[nodiscard]] std::size_t groups() const;

private:
    struct phase {
        std::size_t first = 0;
        std::int64_t shares = 0;
        double microseconds = 0;
        bool is_chain = false;  ///< an entry depends on an earlier one
        std::uint64_t read = 0; ///< a bit for each buffer
        std::uint64_t written = 0;
    };

    [[nodiscard]] std::int64_t shares_for(const stage& s, std::size_t groups) const;
    void end_phase();

    const stage_set& stages_;
    const device_profile& profile_;
    int worker_size_;
    std::vector<std::uint64_t> words_;
    std::vector<std::uint64_t> phases_{0};
    phase open_;
    std::int64_t widest_ = 1;
    double microseconds_ = 0;
};

} // namespace fusel::detail
