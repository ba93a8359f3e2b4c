// The functions of <fusel/opencl.hpp>.
#include "driver/fork.hpp"
#include "ir/scalars.hpp"
#include "ir/shapes.hpp"
#include "runtime/devices.hpp"
#include "runtime/interceptor.hpp"
#include "runtime/layout.hpp"
#include "runtime/statement.hpp"

#include <fusel/opencl.hpp>

namespace fusel {
namespace detail {
namespace {

/// Of the host memory that `buffer` lies over, if any.
host_claim checked_claim(const cl::Buffer& buffer, std::int64_t bytes, dtype type, const engine& on) {
    if ((buffer.getInfo<CL_MEM_FLAGS>() & CL_MEM_USE_HOST_PTR) == 0)
        return {};
    auto* const first = static_cast<std::byte*>(buffer.getInfo<CL_MEM_HOST_PTR>());
    // A GPU's kernels move 16 bytes at a time, counted from the buffer's start. One with memory of its own
    // works on an aligned copy.
    cl_bool in_place = CL_TRUE;
    on.handle().getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &in_place);
    const std::uintptr_t needed = on.profile().gpu && in_place != CL_FALSE ? 16 : size_of(real_type(type));
    if (reinterpret_cast<std::uintptr_t>(first) % needed != 0)
        fail<error>(
            "wrap: the buffer's host memory is not aligned to {} bytes, as this device's kernels need; "
            "start the buffer at an aligned address, and give the window an offset",
            needed);
    host_claim claim({first, bytes}, buffer());
    if (!claim)
        fail<error>(
            "wrap: another wrapped buffer lies over the same host memory, which OpenCL leaves undefined; "
            "wrap windows or sub-buffers of one buffer");
    return claim;
}

} // namespace

region wrap(const opencl::window& elements, dtype type, bool writable, const device& d) {
    refuse_forked_child();
    const std::shared_ptr<engine>& on = access::handle(d);
    region result{nullptr, type, elements.shape,
                  elements.strides.empty() ? row_major(elements.shape) : elements.strides};
    const reach covered = checked_reach(result.shape, result.strides, writable, "wrap");
    if (covered.length() == 0)
        return result;
    if (elements.buffer == nullptr)
        fail<error>("wrap: the buffer is null");
    cl::Buffer buffer(elements.buffer, true);
    if (buffer.getInfo<CL_MEM_TYPE>() != CL_MEM_OBJECT_BUFFER)
        fail<error>("wrap: the memory object is not a buffer");
    if (buffer.getInfo<CL_MEM_CONTEXT>()() != on->context()())
        fail<device_error>(
            "wrap: the buffer belongs to another context than the device; attach a queue of its context");
    const cl_mem_flags flags = buffer.getInfo<CL_MEM_FLAGS>();
    if ((flags & CL_MEM_WRITE_ONLY) != 0)
        fail<error>("wrap: the buffer is write-only, but kernels may read what they write");
    if ((flags & CL_MEM_READ_ONLY) != 0 && writable)
        fail<error>("wrap: the buffer is read-only, so its element type must be const");
    const auto capacity = static_cast<std::int64_t>(buffer.getInfo<CL_MEM_SIZE>()) / size_of(type);
    if (elements.offset < -covered.lowest || elements.offset >= capacity - covered.highest)
        fail<shape_error>(
            "wrap: shape {} with strides {} at offset {} does not lie within the buffer's {} elements of {}",
            result.shape, result.strides, elements.offset, capacity, name_of(type));

    // A sub-buffer is a window on its parent, through which it may overlap others.
    result.offset = elements.offset;
    if (const cl::Memory parent = buffer.getInfo<CL_MEM_ASSOCIATED_MEMOBJECT>(); parent() != nullptr) {
        result.offset += static_cast<std::int64_t>(buffer.getInfo<CL_MEM_OFFSET>()) / size_of(type);
        buffer = cl::Buffer(parent(), true);
    }
    const auto bytes = static_cast<std::int64_t>(buffer.getInfo<CL_MEM_SIZE>());
    result.memory = exposed_storages::of_process().unify(
        std::make_shared<storage>(on, buffer, bytes, checked_claim(buffer, bytes, type, *on)), type);
    return result;
}

opencl::window window_of(const region& elements) {
    if (interceptor::current() != nullptr)
        fail<error>("window_of: the arrays of a function that is being differentiated have no buffers");
    if (elements.memory == nullptr)
        return {nullptr, elements.shape, elements.strides};
    if (elements.memory->split != nullptr)
        fail<error>("an array that is split over ranks has no one buffer; use its mpi::local part");
    if (elements.memory->borrowed != nullptr)
        fail<error>(
            "window_of: borrowed host memory has no buffer between statements; copy it with from_host");
    elements.memory->owner->pending().flush_all();
    refuse_lost(*elements.memory);
    exposed_storages::of_process().unify(elements.memory, elements.type);
    return {elements.memory->memory.get().handle(), elements.shape, elements.strides, elements.offset};
}

} // namespace detail

namespace opencl {

device attach(cl_command_queue queue) {
    if (queue == nullptr)
        throw error("attach: the queue is null");
    return detail::access::make<device>(detail::engine_on(cl::CommandQueue(queue, true)));
}

cl_command_queue queue_of(const device& d) {
    detail::access::handle(d)->pending().stop_deferring();
    return detail::access::handle(d)->queue().handle()();
}

cl_context context_of(const device& d) {
    return detail::access::handle(d)->context()();
}

cl_device_id id_of(const device& d) {
    return detail::access::handle(d)->handle()();
}

void wait_for(std::span<const cl_event> events, const device& d) {
    if (events.empty())
        return;
    detail::access::handle(d)->pending().flush_all();
    detail::access::handle(d)->queue().join(events);
}

cl_event completion(const device& d) {
    detail::access::handle(d)->pending().flush_all();
    cl::Event done = detail::access::handle(d)->queue().join({});
    return std::exchange(done(), nullptr);
}

} // namespace opencl
} // namespace fusel
