// One run of one plan.
#pragma once

#include "runtime/launcher.hpp"

namespace fusel::detail {

/// `given` has the buffers of the statement, whose memory may be exchanged for a temporary's. Whatever can
/// fail, short of the driver itself, does so before the first launch.
void execute(const std::shared_ptr<executable>& ready, const operands& given, launcher& out);

} // namespace fusel::detail
