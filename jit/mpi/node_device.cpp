#include "mpi/node_device.hpp"

#include "driver/choose_device.hpp"
#include "driver/driver_list.hpp"
#include "ir/shapes.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <unistd.h>

namespace fusel::detail::mpi {
namespace {

/// A launcher that cannot be seen from here, on another machine or outside a container, may have cut the
/// list.
void require_no_hidden_gpu() {
    if (!driver_list_may_be_cut() || std::ranges::any_of(usable_devices(), is_gpu))
        return;
    for (const char* gpu : {"/dev/nvidiactl", "/dev/kfd", "/dev/dri/renderD128"})
        if (::access(gpu, R_OK | W_OK) == 0)
            fail<device_error>(
                "mpi: this node has a GPU ({}), but OCL_ICD_FILENAMES={} has no driver for it. "
                "mpirun may have cut that list at its first colon, as hwloc loaded OpenCL. "
                "Set HWLOC_COMPONENTS=-opencl for mpirun, or FUSEL_DEVICE=cpu to use the CPU",
                gpu, environment("OCL_ICD_FILENAMES"));
}

} // namespace

std::size_t index_on_node(int turn) {
    const std::string wanted = environment("FUSEL_DEVICE");
    if (!boost::iequals(wanted, "cpu"))
        require_no_hidden_gpu();
    const cl::Device best = choose_device(wanted, "FUSEL_DEVICE");
    const std::vector<cl::Device> devices = usable_devices();
    std::vector<std::size_t> alike;
    for (std::size_t i = 0; i < devices.size(); ++i)
        if (are_alike(devices[i], best))
            alike.push_back(i);
    return alike[turn % alike.size()];
}

device device_on_node(int turn) {
    const std::string wanted = environment("FUSEL_DEVICE");
    if (!wanted.empty() && !boost::iequals(wanted, "gpu") && !boost::iequals(wanted, "cpu"))
        return current_device();
    return open_device(std::to_string(index_on_node(turn)));
}

} // namespace fusel::detail::mpi
