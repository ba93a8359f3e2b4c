// OCL_ICD_FILENAMES, the OpenCL loader's list of drivers.
//
// The loader that comes with CUDA splits the list in place, by writing a NUL over each colon. Whatever that
// process starts afterwards inherits the first driver alone. mpirun is such a process, through hwloc.
#pragma once

#include "driver/opencl.hpp"

#include <vector>

namespace fusel::detail {

/// Those of the whole list, which stays whole for the processes that this one starts.
std::vector<cl::Platform> all_platforms();

/// Whether the list has a single driver, and no process above this one shows what it first was.
bool driver_list_may_be_cut();

} // namespace fusel::detail
