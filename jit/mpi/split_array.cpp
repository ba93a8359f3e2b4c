#include "mpi/split_array.hpp"

#include "ir/shapes.hpp"
#include "mpi/statement.hpp"
#include "runtime/statement.hpp"

#include <boost/container_hash/hash.hpp>

#include <numeric>

namespace fusel::detail::mpi {
namespace {

/// A step along an axis of extent n lies in (-n, n), so it is one digit of a number in base 2n - 1.
dims pitches_of(const dims& shape) {
    dims pitches = shape;
    std::int64_t pitch = 2;
    for (std::size_t axis = shape.size(); axis-- > 0; pitch *= 2 * shape[axis] - 1)
        pitches[axis] = pitch;
    return pitches;
}

/// The steps along each axis that add up to `distance`.
dims digits_of(std::int64_t distance, const dims& pitches) {
    dims digits;
    for (const std::int64_t pitch : pitches) {
        digits.push_back((distance + (distance < 0 ? -pitch : pitch) / 2) / pitch);
        distance -= digits.back() * pitch;
    }
    return digits;
}

bool are_even(const words& bounds) {
    const int ranks = static_cast<int>(bounds.size()) - 1;
    for (int rank = 0; rank < ranks; ++rank)
        if (bounds[rank] != even_rows(bounds.back(), rank, ranks).first)
            return false;
    return true;
}

} // namespace

split_array::split_array(std::shared_ptr<channel> over, const dims& shape, std::size_t axis, words bounds,
                         region elements, std::int64_t depth)
    : over(std::move(over)), shape(shape), axis(axis), bounds(std::move(bounds)),
      part(std::make_shared<block>(std::move(elements), shape, axis, rows_of(this->over->rank()), depth)),
      identity(boost::hash_value(std::tuple(this->over->statements(), axis, own().elements.type,
                                            boost::hash_range(shape.begin(), shape.end())))),
      is_even(are_even(this->bounds)) {}

std::int64_t split_array::ghost_depth() const {
    return mpi::ghost_depth(own().elements.type, shape, axis, over->size());
}

// The statement may replace the last array that holds this one, so the channel is held apart.
void split_array::assign(std::span<assignment> statement, const std::source_location& where) const {
    run_statement(std::shared_ptr(over), statement, where);
}

term split_array::gathered(const term& value) const {
    return whole_value(over, value, true);
}

const split_array* split_of(const std::shared_ptr<storage>& memory) {
    return memory != nullptr ? static_cast<const split_array*>(memory->split.get()) : nullptr;
}

region allocate_split(const std::shared_ptr<channel>& over, dtype type, const dims& shape, std::size_t axis,
                      bool with_ghosts) {
    const std::int64_t depth = with_ghosts ? ghost_depth(type, shape, axis, over->size()) : 0;
    words heights(over->size());
    for (int rank = 0; rank < over->size(); ++rank)
        heights[rank] = even_rows(shape[axis], rank, over->size()).size();
    return join_blocks(over,
                       allocate(*over, type, with_extent(shape, axis, heights[over->rank()] + 2 * depth)),
                       axis, heights, depth);
}

region join_blocks(const std::shared_ptr<channel>& over, const region& elements, std::size_t axis,
                   const words& heights, std::int64_t depth) {
    words bounds(heights.size() + 1);
    std::partial_sum(heights.begin(), heights.end(), bounds.begin() + 1);
    const dims shape = with_extent(elements.shape, axis, bounds.back());
    const auto stand_in = std::make_shared<storage>(0);
    stand_in->owner = over->own_engine();
    stand_in->split = std::make_unique<split_array>(over, shape, axis, std::move(bounds), elements, depth);
    return {stand_in, elements.type, shape, pitches_of(shape)};
}

split_view::split_view(const region& elements)
    : array_(split_of(elements.memory)), map_{elements.shape, {}}, type_(elements.type),
      parts_(size_of(array_->own().elements.type) / size_of(type_)), part_(elements.offset % parts_) {
    const dims pitches = pitches_of(array_->shape);
    const dims starts = digits_of(elements.offset / parts_, pitches);
    for (std::size_t axis = 0; axis < starts.size(); ++axis)
        map_.sources[axis].start = starts[axis];
    for (std::int64_t along = 0; along < std::ssize(elements.shape); ++along) {
        if (elements.shape[along] == 1)
            continue;
        const dims steps = digits_of(elements.strides[along] / parts_, pitches);
        for (std::size_t axis = 0; axis < steps.size(); ++axis)
            if (steps[axis] != 0)
                map_.sources[axis] = {along, starts[axis], steps[axis]};
    }
}

split_view::split_view(const node& load)
    : split_view(region{load.memory, load.type, load.shape, load.as<prim::load>()->strides,
                        load.as<prim::load>()->offset}) {}

region split_view::within(const held_part& part, const box& wanted) const {
    region result = remap(part.elements, narrowed(map_, wanted, part.place));
    result.type = type_;
    result.offset = result.offset * parts_ + part_;
    for (std::int64_t& stride : result.strides)
        stride *= parts_;
    return result;
}

region split_view::at_hand(const box& wanted) const {
    return within(array_->part->around(reach(wanted)), wanted);
}

} // namespace fusel::detail::mpi
