#include "mpi/ledger.hpp"

#include "driver/choose_device.hpp"
#include "ir/shapes.hpp"
#include "runtime/engine.hpp"

#include <boost/container_hash/hash.hpp>

namespace fusel::detail::mpi {
namespace {

constexpr std::size_t most_listed = 63; // a bit for each in a word
constexpr std::size_t most_stencils = 4096;

/// One array's part in a renewal.
class renewal {
public:
    /// Takes all the memory that it will need, and changes nothing.
    renewal(channel& over, std::shared_ptr<block> part, std::int64_t depth) : part_(std::move(part)) {
        if (part_->depth() == 0)
            wider_ = part_->widened(over, depth);
        const region& own = part_->own().elements;
        side_bytes_ = element_count(with_extent(own.shape, part_->axis(), depth)) * size_of(own.type);
        buffer_ = over.buffers().take(4 * side_bytes_);
    }

    // Two ranks on a ring are each other's both neighbours, so messages are listed by their direction.
    void begin(const channel& over, bool wraps, std::vector<message>& sends, std::vector<message>& receives) {
        if (wider_)
            part_->move_into(*std::exchange(wider_, std::nullopt));
        const std::int64_t depth = part_->depth();
        const interval own = part_->own().place[part_->axis()];
        const auto add = [&](int peer, interval rows, std::vector<message>& messages, auto& edges) {
            if (!wraps && (peer < 0 || peer == over.size()))
                return;
            std::byte* data = buffer_.get() + side_bytes_ * (outgoing_.size() + incoming_.size());
            messages.push_back({static_cast<int>(floor_mod(peer, over.size())), data, side_bytes_});
            edges.push_back({part_->rows(rows), data});
        };
        add(over.rank() - 1, {own.first, own.first + depth}, sends, outgoing_);
        add(over.rank() + 1, {own.end, own.end + depth}, receives, incoming_);
        add(over.rank() + 1, {own.end - depth, own.end}, sends, outgoing_);
        add(over.rank() - 1, {own.first - depth, own.first}, receives, incoming_);
    }

    void download_edges() const {
        for (const auto& [rows, data] : outgoing_)
            download(rows, data, element_count(rows.shape), "mpi");
    }

    void upload_ghosts(const channel& over) {
        for (auto& [rows, data] : incoming_)
            if (is_contiguous(rows.shape, rows.strides))
                over.own_engine()->upload(*rows.memory, data, side_bytes_, rows.offset * size_of(rows.type));
            else
                assign(rows, upload(rows.type, rows.shape, data, element_count(rows.shape)), false);
    }

private:
    struct edge {
        region rows;
        std::byte* data;
    };

    std::shared_ptr<block> part_;
    std::optional<block> wider_;
    std::size_t side_bytes_ = 0;
    host_buffer buffer_;
    small_vector<edge, 2> outgoing_, incoming_;
};

/// The bits that are set in every rank's `ready`, unless their hashes differ.
std::optional<std::int64_t> agree(channel& over, std::size_t hash, std::int64_t ready) {
    const words all = over.from_each({static_cast<std::int64_t>(hash), ready});
    for (std::size_t i = 0; i < all.size(); i += 2) {
        if (all[i] != all[0])
            return std::nullopt;
        ready &= all[i + 1];
    }
    return ready;
}

} // namespace

std::size_t ghost_ledger::find(const split_array& array) const {
    const auto is_its = [&](const entry& each) {
        return !each.part.owner_before(array.part) && !array.part.owner_before(each.part);
    };
    return std::ranges::find_if(entries_, is_its) - entries_.begin();
}

ghost_state& ghost_ledger::use(const split_array& array) {
    if (const auto known = entries_.begin() + static_cast<std::ptrdiff_t>(find(array));
        known != entries_.end()) {
        std::rotate(known, known + 1, entries_.end());
    } else {
        if (entries_.size() == most_listed)
            entries_.erase(entries_.begin());
        entries_.push_back({array.part, array.identity, array.shape[array.axis], array.ghost_depth()});
    }
    entries_.back().is_used = true;
    return entries_.back().state;
}

ghost_state ghost_ledger::state_of(const split_array& array) const {
    const std::size_t known = find(array);
    return known != entries_.size() ? entries_[known].state : ghost_state{};
}

void ghost_ledger::invalidate(const split_array& array) {
    if (const std::size_t known = find(array); known != entries_.size())
        entries_[known].state = {};
}

std::uint64_t& ghost_ledger::exchanges_of(std::size_t fingerprint) {
    if (exchanges_.size() > most_stencils)
        exchanges_.clear();
    return exchanges_[fingerprint];
}

void ghost_ledger::renew(channel& over, std::int64_t extent, bool wraps) {
    // Another kind of device might round a ghost otherwise than its owner does.
    std::size_t hash = boost::hash_value(name_of(over.own_engine()->handle()));
    std::int64_t ready = 0;
    std::vector<std::pair<entry*, std::optional<renewal>>> chosen;
    for (entry& each : entries_) {
        ghost_state& state = each.state;
        if (!each.is_used || each.depth == 0 || std::abs(each.extent - extent) > each.depth)
            continue;
        const bool will_wrap = state.wraps || (wraps && each.extent == extent);
        const bool is_fresh = state.valid == each.depth && state.wraps == will_wrap;
        boost::hash_combine(hash, std::tuple(each.identity, state.recipe, is_fresh, will_wrap));
        each.is_used = false;
        state = {is_fresh ? each.depth : 0, will_wrap};
        if (is_fresh)
            continue;
        // An array that is gone on any rank, or that any has no room to widen, goes without.
        std::optional<renewal>& its = chosen.emplace_back(&each, std::nullopt).second;
        if (const std::shared_ptr<block> part = each.part.lock();
            part != nullptr && !failure_of([&] { its.emplace(over, part, each.depth); }))
            ready |= std::int64_t{1} << (chosen.size() - 1);
    }
    const std::optional<std::int64_t> agreed = agree(over, hash, ready);
    if (!agreed)
        return entries_.clear();

    std::vector<std::pair<entry*, renewal*>> renewed;
    std::vector<message> sends, receives;
    for (std::size_t i = 0; i < chosen.size(); ++i)
        if (auto& [each, its] = chosen[i]; its && (*agreed >> i & 1) != 0) {
            its->begin(over, each->state.wraps, sends, receives);
            renewed.emplace_back(each, &*its);
        }
    over.deliver(sends, receives, failure_of([&] {
                     if (renewed.empty()) // so that every rank hears of a bad index
                         over.own_engine()->sync();
                     for (const auto& [each, its] : renewed)
                         its->download_edges();
                 }));
    for (const auto& [each, its] : renewed) {
        its->upload_ghosts(over);
        each->state.valid = each->depth;
    }
}

} // namespace fusel::detail::mpi
