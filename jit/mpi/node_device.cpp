#include "mpi/node_device.hpp"

#include "runtime/choose_device.hpp"

#include <boost/algorithm/string/predicate.hpp>

namespace fusel::detail::mpi {

device device_on_node(int turn) {
    const std::string wanted = environment("FUSEL_DEVICE");
    if (!wanted.empty() && !boost::iequals(wanted, "gpu") && !boost::iequals(wanted, "cpu"))
        return current_device();
    const device_description best = description_of(choose_device(wanted, "FUSEL_DEVICE"));
    const std::vector<device_description> devices = list_devices();
    std::vector<std::size_t> alike;
    for (std::size_t i = 0; i < devices.size(); ++i)
        if (devices[i].is_gpu == best.is_gpu && devices[i].platform == best.platform)
            alike.push_back(i);
    return open_device(std::to_string(alike[turn % alike.size()]));
}

} // namespace fusel::detail::mpi
