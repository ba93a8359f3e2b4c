// Every call to MPI that the ranks make together, arranged so that none waits for a rank that will not come.
//
// Whatever the ranks do together begins with a meeting, which is always the same collective call. So it is
// matched even by a rank that is at another statement, or that is leaving, and all of them learn of that.
#pragma once

#include "mpi/box.hpp"
#include "mpi/host_buffers.hpp"

#include <fusel/device.hpp>

#include <mpi.h>

#include <cstddef>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace fusel::detail::mpi {

class ghost_ledger;

using words = std::vector<std::int64_t>;

struct message {
    int peer;
    std::byte* data;
    std::size_t bytes;
};

/// The share of `rank` in `extent` rows. The first ranks have one more than the last, if that is needed.
interval even_rows(std::int64_t extent, int rank, int ranks);

class channel {
public:
    channel(MPI_Comm ranks, const std::optional<device>& chosen);
    channel(const channel&) = delete;
    channel& operator=(const channel&) = delete;
    ~channel();

    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] int size() const { return size_; }
    [[nodiscard]] const device& own_device() const { return *device_; }
    [[nodiscard]] const std::shared_ptr<engine>& own_engine() const { return access::handle(*device_); }
    [[nodiscard]] host_buffers& buffers() { return buffers_; }
    [[nodiscard]] ghost_ledger& ghosts() const { return *ghosts_; }

    /// So that a meeting can tell that a rank has skipped a statement.
    void count_statement() { ++statements_; }
    [[nodiscard]] std::int64_t statements() const { return statements_; }
    /// For what a meeting that was spared would have compared.
    void check_at_next_meeting(std::size_t fingerprint);

    /// Sends each rank its `notes`, if there are any, and returns each rank's for this one. Throws on every
    /// rank, then and ever after, if one has left or has come with another `purpose` or `fingerprint`.
    std::vector<words> meet(const std::string& purpose, std::size_t fingerprint = 0,
                            const std::vector<words>& notes = {});

    // The rest may follow a meeting, if nothing in between can throw on some ranks only.

    /// Each rank's `own` words, which are equally many, one after another.
    words from_each(const words& own);
    /// Messages between two ranks match in order. If any rank has a `failure`, all of them throw.
    void deliver(std::span<const message> sends, std::span<const message> receives,
                 const std::exception_ptr& failure);

    /// Tells the others, without waiting for them: they may be waiting on another communicator.
    void leave() noexcept;

private:
    std::string text_of(int rank, std::string own);
    [[noreturn]] void throw_failure_of(int rank, const std::exception_ptr& own);

    MPI_Comm ranks_ = MPI_COMM_NULL;
    int rank_ = 0;
    int size_ = 0;
    std::optional<device> device_;
    host_buffers buffers_;
    std::unique_ptr<ghost_ledger> ghosts_;
    std::int64_t statements_ = 0;
    std::size_t spared_ = 0;
    std::string why_closed_;
};

/// What `work` throws, if it does.
template <class Work>
std::exception_ptr failure_of(const Work& work) {
    try {
        work();
    } catch (...) {
        return std::current_exception();
    }
    return nullptr;
}

} // namespace fusel::detail::mpi
