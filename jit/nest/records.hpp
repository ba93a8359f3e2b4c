// The exchange of records: threads leave theirs in local memory, and the group writes them out in order.
#pragma once

#include "nest/frame.hpp"

namespace fusel::detail::nest {

/// Runs `body`, in which `leave_record` may be called, and then writes what was left.
void with_records(frame& f, const action& body);

/// Leaves this thread's record, which starts at `at` in its buffer, and whose fields hold `values` for each
/// lane.
void leave_record(frame& f, const waiting_record& record, const val& at, const vals& values);

} // namespace fusel::detail::nest
