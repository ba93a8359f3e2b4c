// The OpenCL bindings, and their failures as device_error.
#pragma once

#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include <string_view>

namespace fusel::detail {

[[noreturn]] void throw_driver_error(cl_int status, std::string_view doing);

inline void check(cl_int status, std::string_view doing) {
    if (status != CL_SUCCESS)
        throw_driver_error(status, doing);
}

/// Constructs an object of the bindings, whose last parameter is its status.
template <class Object, class... Arguments>
Object create(std::string_view doing, const Arguments&... arguments) {
    cl_int status = CL_SUCCESS;
    Object object(arguments..., &status);
    check(status, doing);
    return object;
}

inline bool is_out_of_memory(cl_int status) {
    return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY ||
           status == CL_OUT_OF_RESOURCES;
}

} // namespace fusel::detail
