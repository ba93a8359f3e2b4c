// Sharing out the devices of one node among its ranks.
#pragma once

#include <fusel/device.hpp>

#include <cstddef>

namespace fusel::detail::mpi {

/// The index of the device for the rank that comes at `turn` on its node, among those that are like the best.
std::size_t index_on_node(int turn);

/// That device, unless FUSEL_DEVICE asks for one by its index or name.
device device_on_node(int turn);

} // namespace fusel::detail::mpi
