// Sharing out the devices of one node among its ranks.
#pragma once

#include <fusel/device.hpp>

namespace fusel::detail::mpi {

/// The device for the rank that comes at `turn` on its node. The candidates are those of the same type and
/// platform as the best, unless FUSEL_DEVICE asks for one by its index or name.
device device_on_node(int turn);

} // namespace fusel::detail::mpi
