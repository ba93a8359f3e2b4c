#include "mpi/exchange.hpp"

#include "ir/shapes.hpp"
#include "runtime/engine.hpp"

#include <fusel/runtime.hpp>

#include <map>

namespace fusel::detail::mpi {
namespace {

/// Moves `axis` to the front.
axis_map leading_with(std::size_t axis, const dims& shape) {
    dims order = axis;
    for (std::size_t other = 0; other < shape.size(); ++other)
        if (other != axis)
            order.push_back(static_cast<std::int64_t>(other));
    return transposing(shape, order);
}

/// The rows that this rank was asked for. A request is the number of an array and the bounds of a box.
class outbox {
public:
    outbox(const std::vector<const split_array*>& arrays, const std::vector<words>& requests) {
        for (int peer = 0; peer < std::ssize(requests); ++peer) {
            for (auto word = requests[peer].begin(); word != requests[peer].end();) {
                const auto first = word;
                const split_array& array = *arrays[*word++];
                box place;
                for (; place.size() < array.shape.size(); word += 2)
                    place.push_back({word[0], word[1]});
                parcel& wanted = parcels_[words(first, word)];
                wanted.elements = remap(cropped(array.own().elements, array.own().place, place),
                                        leading_with(array.axis, extents_of(place)));
                wanted.messages.push_back(messages.size());
                messages.push_back({peer, nullptr, wanted.bytes()});
            }
        }
    }

    /// Waits for the device, even with nothing to send, so that every rank hears of a bad index.
    void fill(channel& from) {
        if (parcels_.empty())
            from.own_engine()->sync();
        for (auto& [request, each] : parcels_) {
            each.data = from.buffers().take(each.bytes());
            download(each.elements, each.data.get(), element_count(each.elements.shape), "mpi");
            for (const std::size_t number : each.messages)
                messages[number].data = each.data.get();
        }
    }

    std::vector<message> messages;

private:
    /// Ranks that ask for the same share one.
    struct parcel {
        region elements;
        std::vector<std::size_t> messages;
        host_buffer data;

        [[nodiscard]] std::size_t bytes() const {
            return element_count(elements.shape) * size_of(elements.type);
        }
    };

    std::map<words, parcel> parcels_;
};

} // namespace

std::int64_t exchange::copy::byte_of(std::int64_t row) const {
    return (row - rows().first) * held.elements.strides[array->axis] * size_of(held.elements.type);
}

exchange::exchange(channel& over, const survey& graph, std::vector<const split_array*> overwritten)
    : over_(over), graph_(graph), overwritten_(std::move(overwritten)) {}

bool exchange::is_at_hand(const split_array& array, const box& place) const {
    return array.own().place[array.axis].contains(place[array.axis]) &&
           std::ranges::find(overwritten_, &array) == overwritten_.end();
}

// The points of a stencil want nearly the same rows, so boxes are joined wherever that moves no more.
void exchange::want(const split_array& array, box place) {
    if (is_at_hand(array, place))
        return;
    const auto joins = [&](const copy& other) {
        return other.array == &array &&
               volume_of(hull(place, other.held.place)) <= volume_of(place) + volume_of(other.held.place);
    };
    for (auto other = std::ranges::find_if(copies_, joins); other != copies_.end();
         other = std::ranges::find_if(copies_, joins)) {
        place = hull(place, other->held.place);
        copies_.erase(other);
    }
    copy& added = copies_.emplace_back();
    added.array = &array;
    added.held.place = place;
}

const held_part& exchange::find(const split_array& array, const box& place) const {
    if (is_at_hand(array, place))
        return array.own();
    const auto covers = [&](const copy& each) {
        return each.array == &array && hull(place, each.held.place) == each.held.place;
    };
    return std::ranges::find_if(copies_, covers)->held;
}

/// Makes room for the copies, and adds to each rank's `requests`.
std::vector<message> exchange::expect(std::vector<words>& requests) {
    std::vector<message> expected;
    for (copy& each : copies_) {
        const std::size_t axis = each.array->axis;
        const dims shape = extents_of(each.held.place);
        region& elements = each.held.elements = allocate(over_, each.array->own().elements.type, shape);
        elements.strides = row_major_strides(with_extent(shape, axis, 1));
        elements.strides[axis] = element_count(shape) / shape[axis];
        each.arrivals = over_.buffers().take(elements.memory->bytes);

        for (int peer = 0; peer < over_.size(); ++peer) {
            const interval rows = each.rows_of(peer);
            if (peer == over_.rank() || rows.empty())
                continue;
            requests[peer].push_back(std::ranges::find(graph_.arrays(), each.array) -
                                     graph_.arrays().begin());
            for (const interval along : with_rows(each.held.place, axis, rows))
                requests[peer].insert(requests[peer].end(), {along.first, along.end});
            expected.push_back({peer, each.arrivals.get() + each.byte_of(rows.first),
                                static_cast<std::size_t>(each.byte_of(rows.end) - each.byte_of(rows.first))});
        }
    }
    return expected;
}

void exchange::copy_own_rows() {
    for (const copy& each : copies_) {
        const box own = with_rows(each.held.place, each.array->axis, each.rows_of(over_.rank()));
        if (volume_of(own) == 0)
            continue;
        region target = cropped(each.held.elements, each.held.place, own);
        assign(target, cropped(each.array->own().elements, each.array->own().place, own), false);
    }
}

void exchange::upload_arrivals() const {
    for (const copy& each : copies_) {
        const interval own = each.array->rows_of(over_.rank());
        for (const interval side : {interval{0, own.first}, interval{own.end, INT64_MAX}}) {
            const interval rows = intersection(side, each.rows());
            if (rows.empty())
                continue;
            const std::int64_t offset = each.byte_of(rows.first);
            over_.own_engine()->upload(*each.held.elements.memory, each.arrivals.get() + offset,
                                       each.byte_of(rows.end) - offset, offset);
        }
    }
}

void exchange::run(const std::string& purpose, const std::function<void()>& meanwhile) {
    std::vector<words> requests(over_.size());
    std::vector<message> expected;
    // Even a rank with no memory for its copies has to tell the others.
    std::exception_ptr failure = failure_of([&] { expected = expect(requests); });
    if (failure)
        requests.clear();
    outbox asked(graph_.arrays(), over_.meet(purpose, graph_.fingerprint(), requests));
    const auto start_device = [&] {
        asked.fill(over_);
        copy_own_rows();
        if (meanwhile) {
            meanwhile();
            flush();
        }
    };
    if (!failure)
        failure = failure_of(start_device);
    over_.deliver(asked.messages, expected, failure);
    upload_arrivals();
}

} // namespace fusel::detail::mpi
