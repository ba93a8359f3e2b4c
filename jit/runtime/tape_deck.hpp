// Puts tapes on a device, and launches the resident kernels that run them.
#pragma once

#include "resident/tape.hpp"
#include "runtime/dispatcher.hpp"
#include "runtime/residents.hpp"

#include <array>

namespace fusel::detail {

class tape_deck {
public:
    tape_deck(cl::Context context, ordered_queue& queue, dispatcher& out)
        : context_(std::move(context)), queue_(queue), out_(out) {}
    tape_deck(const tape_deck&) = delete;
    tape_deck& operator=(const tape_deck&) = delete;
    ~tape_deck();

    /// Waits for the device only if that is a whole deck of tapes behind.
    void play(tape& recorded, const resident_kernel& kernel, std::span<const argument_value> buffers,
              const std::function<std::string()>& describe);

private:
    /// A tape stays for a while, since a solver's next step often has the same one.
    struct slot {
        pooled_buffer on_device;
        std::span<std::uint64_t> words; ///< in `pinned_`
        cl::Event uploaded;
    };

    const slot& holding(std::span<const std::uint64_t> words);

    cl::Context context_;
    ordered_queue& queue_;
    dispatcher& out_;

    std::mutex mutex_;
    cl::Buffer pinned_;
    std::uint64_t* host_ = nullptr;
    std::array<slot, 8> slots_;
    std::size_t uploads_ = 0;
    pooled_buffer counters_;
    std::size_t counter_words_ = 0;
    std::uint64_t turn_ = 0;
};

} // namespace fusel::detail
