#pragma once

#include "nest/reductions.hpp"

namespace fusel::detail::nest {

/// One trip of a scan, whose accumulator holds the merge of everything before it.
void run_scan(frame& f, const accumulator& a);

/// The number of this group's tile in a chained scan.
val take_ticket(frame& f, const loop& l);
/// The merge of all the earlier tiles of this row. `totals` are this tile's. A float sum comes in double
/// where the device has that, since the chain is as long as there are tiles.
vals look_back(frame& f, const loop& l, const vals& totals);

} // namespace fusel::detail::nest
