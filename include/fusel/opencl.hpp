// Fusel inside a program that uses OpenCL itself. This is the only public header that includes OpenCL's.
//
// Fusel retains the handles that it is given, and releases them with the last device, array or expression
// that needs them. The handles that it returns are lent, except for the event of `completion`.
#pragma once

#include <fusel/device.hpp>

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>

#include <cstdint>
#include <span>
#include <type_traits>

namespace fusel::opencl {

/// Where an array's elements are. `offset` and `strides` count elements.
struct window {
    cl_mem buffer = nullptr;
    dims shape;
    dims strides{}; ///< if empty, `wrap` takes row-major ones
    std::int64_t offset = 0;
};

/// The device that runs its statements on `queue`, in that queue's context. On an out-of-order queue Fusel
/// keeps its own commands in order, and `wait_for` and `completion` order them with the caller's.
[[nodiscard]] device attach(cl_command_queue queue);

[[nodiscard]] cl_command_queue queue_of(const device& d = current_device());
[[nodiscard]] cl_context context_of(const device& d = current_device());
[[nodiscard]] cl_device_id id_of(const device& d = current_device());

/// Later statements on `d` start after `events`. The host does not wait.
void wait_for(std::span<const cl_event> events, const device& d = current_device());

/// An event that completes with all the statements so far on `d`. The caller releases it.
[[nodiscard]] cl_event completion(const device& d = current_device());

} // namespace fusel::opencl

namespace fusel::detail {

region wrap(const opencl::window& elements, dtype type, bool writable, const device& d);
opencl::window window_of(const region& elements);

} // namespace fusel::detail

namespace fusel::opencl {

/// A view of the caller's buffer, with no copy. A read-only buffer needs a const T.
template <class T>
    requires element<std::remove_const_t<T>>
[[nodiscard]] view<T> wrap(const window& elements, const device& d = current_device()) {
    return detail::access::make<view<T>>(
        detail::wrap(elements, detail::dtype_of<std::remove_const_t<T>>, !std::is_const_v<T>, d));
}

/// The memory of an array or a view, for a hand-written kernel. It stays in that buffer until the array is
/// destroyed, or given another shape or device. An empty array may have a null buffer.
template <stored_array E>
[[nodiscard]] window window_of(const E& e) {
    return detail::window_of(detail::handle(e));
}

/// The buffer of a temporary array would be back in the pool before it could be used.
template <element T>
window window_of(array<T>&&) = delete;

} // namespace fusel::opencl
