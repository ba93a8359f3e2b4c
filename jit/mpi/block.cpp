#include "mpi/block.hpp"

#include "ir/scalars.hpp"
#include "ir/shapes.hpp"
#include "runtime/statement.hpp"
#include "runtime/storage.hpp"

#include <cmath>

namespace fusel::detail::mpi {

region allocate(const channel& on, dtype type, const dims& shape) {
    region made = unallocated(type, shape);
    if (made.memory != nullptr)
        made.memory->allocate(on.own_engine());
    return made;
}

// With d ghosts, each step computes d more rows on each side and pays for 1/d of an exchange. The sum is
// least where d is the root of the number of rows that cost as much as an exchange.
std::int64_t ghost_depth(dtype type, const dims& shape, std::size_t axis, int ranks) {
    constexpr double bytes_worth_an_exchange = 1 << 20;
    constexpr std::int64_t deepest = 64;
    const std::int64_t row_bytes = element_count(shape) / shape[axis] * size_of(type);
    const auto best =
        static_cast<std::int64_t>(std::sqrt(bytes_worth_an_exchange / static_cast<double>(row_bytes)));
    const std::int64_t depth = std::min({best, deepest, shape[axis] / ranks / 4});
    return ranks > 1 && depth > 1 ? depth : 0;
}

block::block(region elements, const dims& shape, std::size_t axis, interval rows, std::int64_t depth)
    : axis_(axis), shape_(shape),
      all_{std::move(elements), with_rows(all_of(shape), axis, grown(rows, depth))},
      own_{this->rows(rows), with_rows(all_of(shape), axis, rows)} {}

held_part block::around(const box& place) const {
    const interval held = all_.place[axis_];
    const std::int64_t laps = floor_div(place[axis_].first - held.first, shape_[axis_]);
    return {all_.elements, with_rows(all_.place, axis_, moved(held, laps * shape_[axis_]))};
}

region block::rows(interval which) const {
    return cropped(all_.elements, all_.place, with_rows(all_.place, axis_, which));
}

block block::widened(const channel& on, std::int64_t depth) const {
    const interval own = own_.place[axis_];
    block wider(allocate(on, own_.elements.type, with_extent(shape_, axis_, grown(own, depth).size())),
                shape_, axis_, own, depth);
    assign(wider.own_.elements, own_.elements, false);
    return wider;
}

void block::move_into(block wider) {
    wider.shown_ = std::move(own_);
    *this = std::move(wider);
    drop_shown_unless_held();
}

const held_part& block::shown() {
    if (depth() == 0)
        return own_;
    if (!shown_)
        shown_ = {evaluate(own_.elements), own_.place};
    return *shown_;
}

void block::update_shown() {
    drop_shown_unless_held();
    if (shown_)
        assign(shown_->elements, own_.elements, false);
}

void block::drop_shown_unless_held() {
    if (!shown_)
        return;
    const std::shared_ptr<storage>& memory = shown_->elements.memory;
    if (!memory->exposed && memory.use_count() <= 1 + memory->recorders)
        shown_.reset();
}

} // namespace fusel::detail::mpi
