#include "mpi/channel.hpp"

#include "ir/shapes.hpp"
#include "mpi/ledger.hpp"
#include "mpi/node_device.hpp"

#include <boost/container_hash/hash.hpp>
#include <fusel/linalg.hpp>

#include <chrono>
#include <list>
#include <mutex>
#include <set>
#include <thread>

namespace fusel::detail::mpi {
namespace {

/// MPI's own waits spin, which would take a core from the ranks that are late, as when they build a kernel.
template <class Done>
void wait_for_late_ranks(const Done& done) {
    using namespace std::chrono_literals;
    const auto patience = std::chrono::steady_clock::now() + 50ms;
    while (!done())
        if (std::chrono::steady_clock::now() > patience)
            std::this_thread::sleep_for(500us);
}

bool is_complete(MPI_Request& request) {
    int complete = 0;
    MPI_Test(&request, &complete, MPI_STATUS_IGNORE);
    return complete != 0;
}

/// What one rank tells another at a meeting.
struct greeting {
    std::uint64_t fingerprint = 0; ///< 0 if it is leaving
    std::uint64_t note_words = 0;
};

MPI_Request start_meeting(MPI_Comm ranks, const std::vector<greeting>& said, std::vector<greeting>& heard) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ialltoall(said.data(), sizeof(greeting), MPI_BYTE, heard.data(), sizeof(greeting), MPI_BYTE, ranks,
                  &request);
    return request;
}

/// The meeting at which a rank said that it was leaving.
struct farewell {
    MPI_Comm ranks;
    std::vector<greeting> said;
    std::vector<greeting> heard;
    MPI_Request request = start_meeting(ranks, said, heard);
};

/// What MPI_Finalize has to wind up. A communicator in `main` is still open by then.
struct unfinished_business {
    std::recursive_mutex mutex;
    std::set<channel*> open;
    std::list<farewell> farewells;

    void drop_finished_farewells() {
        farewells.remove_if([](farewell& each) {
            const bool done = is_complete(each.request);
            if (done)
                MPI_Comm_free(&each.ranks);
            return done;
        });
    }

    void wind_up() {
        const std::scoped_lock lock(mutex);
        while (!open.empty())
            (*open.begin())->leave();
        wait_for_late_ranks([&] {
            drop_finished_farewells();
            return farewells.empty();
        });
    }
};

unfinished_business& unfinished() {
    // MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
    static auto* const business = [] {
        auto* made = new unfinished_business; // never destroyed: a static may call MPI_Finalize
        const auto on_finalize = [](MPI_Comm, int, void* attribute, void*) -> int {
            static_cast<unfinished_business*>(attribute)->wind_up();
            return MPI_SUCCESS;
        };
        int key = MPI_KEYVAL_INVALID;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, made);
        return made;
    }();
    return *business;
}

void require_usable(MPI_Comm ranks) {
    int initialized = 0;
    int finalized = 0;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    if (initialized == 0 || finalized != 0)
        fail<error>("mpi::communicator: it must be made between MPI_Init and MPI_Finalize");
    int joins_two_groups = 0;
    if (ranks != MPI_COMM_NULL)
        MPI_Comm_test_inter(ranks, &joins_two_groups);
    if (ranks == MPI_COMM_NULL || joins_two_groups != 0)
        fail<error>("mpi::communicator: the communicator is null, or an intercommunicator");
}

int rank_on_node(MPI_Comm ranks) {
    MPI_Comm node = MPI_COMM_NULL;
    int rank = 0;
    MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &rank);
    MPI_Comm_free(&node);
    return rank;
}

/// Messages in flight.
class postbag {
public:
    explicit postbag(MPI_Comm ranks) : ranks_(ranks) {}

    /// A message may be shorter than its receiver expects, so one with no `data` keeps the order.
    void send(int peer, const void* data, std::size_t bytes) {
        for (std::size_t at = 0; at < bytes; at += longest)
            MPI_Isend(data != nullptr ? static_cast<const std::byte*>(data) + at : nullptr,
                      data != nullptr ? length(bytes - at) : 0, MPI_BYTE, peer, 0, ranks_,
                      &requests_.emplace_back());
    }
    void receive(int peer, void* data, std::size_t bytes) {
        for (std::size_t at = 0; at < bytes; at += longest)
            MPI_Irecv(static_cast<std::byte*>(data) + at, length(bytes - at), MPI_BYTE, peer, 0, ranks_,
                      &requests_.emplace_back());
    }
    void wait() { MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE); }

private:
    static constexpr std::size_t longest = 1 << 30; // MPI counts in int
    static int length(std::size_t bytes) { return static_cast<int>(std::min(bytes, longest)); }

    MPI_Comm ranks_;
    std::vector<MPI_Request> requests_;
};

/// An exception travels as the index of its class in this list, and its message.
template <class... Errors>
struct error_classes {
    static std::string encode(const std::exception_ptr& failure) {
        try {
            std::rethrow_exception(failure);
        } catch (const std::exception& thrown) {
            const std::array matches{(dynamic_cast<const Errors*>(&thrown) != nullptr)...};
            return static_cast<char>(std::ranges::find(matches, true) - matches.begin()) +
                   std::string(thrown.what());
        }
    }

    [[noreturn]] static void raise(char index, const std::string& text) {
        ((index-- == 0 ? throw Errors(text) : void()), ...);
        throw error(text);
    }
};

using travelling_errors = error_classes<shape_error, index_error, stale_error, device_error, linalg_error>;

} // namespace

interval even_rows(std::int64_t extent, int rank, int ranks) {
    const auto start = [&](std::int64_t r) { return r * (extent / ranks) + std::min(r, extent % ranks); };
    return {start(rank), start(rank + 1)};
}

channel::channel(MPI_Comm ranks, const std::optional<device>& chosen)
    : ghosts_(std::make_unique<ghost_ledger>()) {
    require_usable(ranks);
    MPI_Comm_dup(ranks, &ranks_);
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
    const int turn = rank_on_node(ranks_);
    const std::exception_ptr failure = failure_of([&] {
        const std::scoped_lock lock(unfinished().mutex);
        // Its turn in a part of the world would put a rank on another's GPU.
        device_ = chosen ? *chosen : unfinished().open.empty() ? device_on_node(turn) : current_device();
    });
    if (const std::exception_ptr shared = failure_of([&] { deliver({}, {}, failure); })) {
        MPI_Comm_free(&ranks_);
        std::rethrow_exception(shared);
    }
    const std::scoped_lock lock(unfinished().mutex);
    unfinished().open.insert(this);
}

channel::~channel() {
    leave();
}

void channel::check_at_next_meeting(std::size_t fingerprint) {
    boost::hash_combine(spared_, fingerprint);
}

std::vector<words> channel::meet(const std::string& purpose, std::size_t fingerprint,
                                 const std::vector<words>& notes) {
    if (!why_closed_.empty())
        fail<error>("mpi: the communicator is closed, because {}", why_closed_);
    boost::hash_combine(fingerprint, purpose);
    boost::hash_combine(fingerprint, statements_);
    boost::hash_combine(fingerprint, spared_);
    std::vector<greeting> said(size_, {fingerprint | 1});
    std::vector<greeting> heard(size_);
    for (std::size_t peer = 0; peer < notes.size(); ++peer)
        said[peer].note_words = notes[peer].size();
    MPI_Request meeting = start_meeting(ranks_, said, heard);
    wait_for_late_ranks([&] { return is_complete(meeting); });

    if (const auto gone = std::ranges::find(heard, 0U, &greeting::fingerprint); gone != heard.end()) {
        why_closed_ = fmt::format("rank {} has left", gone - heard.begin());
        fail<error>("mpi: {}, and will not take part in {}", why_closed_, purpose);
    }
    const auto differs = [&](const greeting& each) { return each.fingerprint != heard[0].fingerprint; };
    if (const auto odd = std::ranges::find_if(heard, differs); odd != heard.end()) {
        const int other = static_cast<int>(odd - heard.begin());
        const std::string own = fmt::format("{} (after {} statements)", purpose, statements_);
        const std::string first = text_of(0, own);
        why_closed_ =
            fmt::format("the ranks differ in their statements or shapes: rank 0 is at {}, rank {} at {}",
                        first, other, text_of(other, own));
        fail<shape_error>("mpi: {}", why_closed_);
    }

    std::vector<words> received(size_);
    postbag post(ranks_);
    for (int peer = 0; peer < size_; ++peer) {
        received[peer].resize(heard[peer].note_words);
        post.receive(peer, received[peer].data(), std::span(received[peer]).size_bytes());
        if (!notes.empty())
            post.send(peer, notes[peer].data(), std::span(notes[peer]).size_bytes());
    }
    post.wait();
    return received;
}

words channel::from_each(const words& own) {
    words all(own.size() * size_);
    const int count = static_cast<int>(own.size());
    MPI_Allgather(own.data(), count, MPI_INT64_T, all.data(), count, MPI_INT64_T, ranks_);
    return all;
}

void channel::deliver(std::span<const message> sends, std::span<const message> receives,
                      const std::exception_ptr& failure) {
    int first_failed = failure ? rank_ : size_;
    MPI_Request verdict = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, &first_failed, 1, MPI_INT, MPI_MIN, ranks_, &verdict);
    postbag post(ranks_);
    for (const message& each : receives)
        post.receive(each.peer, each.data, each.bytes);
    for (const message& each : sends)
        post.send(each.peer, failure ? nullptr : each.data, each.bytes);
    wait_for_late_ranks([&] { return is_complete(verdict); });
    post.wait();
    if (first_failed != size_)
        throw_failure_of(first_failed, failure);
}

void channel::leave() noexcept {
    if (ranks_ == MPI_COMM_NULL)
        return;
    const std::scoped_lock lock(unfinished().mutex);
    unfinished().open.erase(this);
    if (why_closed_.empty()) {
        why_closed_ = "its scope has ended, or MPI has";
        unfinished().farewells.emplace_back(std::exchange(ranks_, MPI_COMM_NULL),
                                            std::vector<greeting>(size_), std::vector<greeting>(size_));
    } else { // all the others know, and will call no more meetings
        MPI_Comm_free(&ranks_);
    }
    unfinished().drop_finished_farewells();
}

std::string channel::text_of(int rank, std::string own) {
    int length = static_cast<int>(own.size());
    MPI_Bcast(&length, 1, MPI_INT, rank, ranks_);
    own.resize(length);
    MPI_Bcast(own.data(), length, MPI_CHAR, rank, ranks_);
    return own;
}

void channel::throw_failure_of(int rank, const std::exception_ptr& own) {
    const std::string text = text_of(rank, own ? travelling_errors::encode(own) : "");
    travelling_errors::raise(text[0], fmt::format("on rank {}: {}", rank, text.substr(1)));
}

} // namespace fusel::detail::mpi
