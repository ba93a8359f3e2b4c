#pragma once

namespace fusel::detail {

/// Whether statements are recorded, or each runs at once. It is on at the start unless FUSEL_DEFER is 0.
[[nodiscard]] bool deferring();
/// Runs what has been recorded first. For tests.
void set_deferring(bool on);

} // namespace fusel::detail
