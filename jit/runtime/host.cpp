// Moving elements between the host's memory and a device's, or sharing them where the two are one.
#include "driver/fork.hpp"
#include "front/syntax.hpp"
#include "ir/parts.hpp"
#include "runtime/devices.hpp"
#include "runtime/interceptor.hpp"
#include "runtime/layout.hpp"
#include "runtime/statement.hpp"

#include <fusel/device.hpp>
#include <fusel/host.hpp>
#include <fusel/runtime.hpp>

#include <algorithm>
#include <vector>

namespace fusel {
namespace detail {
namespace {

/// The load that `value` begins with, if its elements can be copied straight out of Fusel's own memory. What
/// writes them has then been started.
const node* as_stored(const term& value) {
    const auto* load = value.get()->as<prim::load>();
    const node* first =
        load != nullptr && is_contiguous(value.shape(), load->strides) ? value.get() : as_loaded_pairs(value);
    if (first == nullptr)
        return nullptr;
    first->memory->owner->pending().flush_for(*first->memory);
    refuse_lost(*first->memory);
    return first->memory->memory.is_pooled() ? first : nullptr;
}

void copy_out(const term& value, void* data) {
    const term stored = as_stored(value) != nullptr ? value : evaluate(value);
    const node& load = *as_stored(stored);
    refuse_stale(load);
    const std::int64_t bytes = element_count(load.shape) * size_of(value.type());
    exposed_storages::of_process().count_write({static_cast<std::byte*>(data), bytes});
    load.memory->owner->download(*load.memory, load.as<prim::load>()->offset * size_of(load.type), data,
                                 bytes);
}

/// Has the kernel write to the host's memory itself. Returns false if it cannot. An operand that is borrowed
/// from the same memory then finds it claimed, and is copied first.
bool compute_into(const host_elements& out, const term& value) {
    if (!out.is_long())
        return false;
    const std::shared_ptr<engine> on = engine_of(value);
    const std::optional<host_bytes> range = out.shareable_with(*on);
    host_claim claim = range ? host_claim(*range) : host_claim();
    if (!claim)
        return false;
    const cl::Buffer buffer = buffer_over(*range, *on, CL_MEM_READ_WRITE);
    region target =
        out.within(std::make_shared<storage>(on, buffer, range->count, std::move(claim)), range->first);
    assign(target, value, false);
    exposed_storages::of_process().count_write(out.span);
    bring_up_to_date(out.span, buffer, range->first, *on);
    on->check_indices_behind(*target.memory);
    return true;
}

region borrowed_region(dtype type, const dims& shape, const std::optional<dims>& strides, const void* data,
                       std::size_t count, const char* caller, bool writable) {
    const dims full = strides ? shape : inferred_shape(shape, count, caller);
    const host_elements in(type, full, strides.value_or(row_major(full)), data, count, writable, caller);
    const std::int64_t elements = element_count(full);
    if (elements == 0)
        return unallocated(type, full);
    const std::shared_ptr<engine>& on = current_engine();
    // A write has to wait for the device in any case, so there even a short range gains from having no copy.
    const std::optional<host_bytes> shareable =
        writable || in.is_long() ? in.shareable_with(*on) : std::nullopt;
    // The device rearranges faster than the host, unless most of what it would be sent is gaps.
    const bool is_packed = !writable && !shareable && in.span.count > 2 * elements * size_of(type);
    const host_bytes covered = shareable.value_or(in.span);
    region result = is_packed ? unallocated(type, full)
                              : in.within(std::make_shared<storage>(covered.count), covered.first);
    result.memory->owner = on;
    result.memory->borrowed =
        std::make_unique<borrowed_elements>(borrowed_elements{in, shareable, is_packed});
    exposed_storages::of_process().add_borrowed(*result.memory);
    return result;
}

} // namespace

region upload(dtype type, const dims& shape, const void* data, std::size_t count) {
    region result = unallocated(type, inferred_shape(shape, count, "from_host"));
    if (count != 0) {
        result.memory->allocate(current_engine());
        result.memory->owner->upload(*result.memory, data, result.memory->bytes);
    }
    return result;
}

region borrow(dtype type, const dims& shape, const std::optional<dims>& strides, const void* data,
              std::size_t count, const char* caller) {
    return borrowed_region(type, shape, strides, data, count, caller, false);
}

region borrow_writable(dtype type, const dims& shape, const std::optional<dims>& strides, void* data,
                       std::size_t count) {
    return borrowed_region(type, shape, strides, data, count, "borrow_mutable", true);
}

void download(const term& value, void* data, std::size_t count, const char* caller,
              const std::source_location& where) {
    const line_scope line(where);
    refuse_forked_child();
    if (element_count(value.shape()) != static_cast<std::int64_t>(count))
        fail<shape_error>("{}: shape {} does not have exactly {} element{}", caller, value.shape(), count,
                          count == 1 ? "" : "s");
    if (count == 0)
        return sync();
    if (interceptor* const taker = interceptor::current()) {
        const term released = taker->released(value, caller);
        const interceptor::pause outside;
        download(released, data, count, caller);
        return taker->note_read(value.type(), data);
    }
    if (const split_storage* split = split_read_by(value))
        return download(split->gathered(value), data, count, caller);
    const term array = strong(value);
    if (as_stored(array) != nullptr ||
        !compute_into({array.type(), array.shape(), row_major(array.shape()), data, count, true, caller},
                      array))
        copy_out(array, data);
}

void download(const term& value, const dims& strides, void* data, std::size_t count,
              const std::source_location& where) {
    const line_scope line(where);
    refuse_forked_child();
    host_elements out(value.type(), value.shape(), strides, data, count, true, "to_host");
    if (out.span.count == 0)
        return sync();
    if (interceptor* const taker = interceptor::current()) {
        const term released = taker->released(value, "to_host");
        const interceptor::pause outside;
        return download(released, strides, data, count, where);
    }
    if (const split_storage* split = split_read_by(value))
        return download(split->gathered(value), strides, data, count, where);
    if (compute_into(out, value))
        return;
    // The device puts the axes in the host's order, so that the host has at most gaps to skip.
    const axis_map in_order = transposing(value.shape(), slowest_first(strides));
    out.layout = remap(out.layout, in_order);
    if (is_contiguous(out.layout.shape, out.layout.strides))
        return copy_out(remap(value, in_order), data);
    std::vector<std::byte> packed(element_count(value.shape()) * size_of(value.type()));
    copy_out(remap(value, in_order), packed.data());
    exposed_storages::of_process().count_write(out.span);
    out.unpack(packed.data());
}

region copy_to(const device& destination, const term& value) {
    const device_scope there(destination);
    const std::int64_t count = element_count(value.shape());
    if (count == 0 || engine_of(value) == access::handle(destination))
        return evaluate(value);
    std::vector<std::byte> packed(count * size_of(value.type()));
    download(value, packed.data(), count, "to_device");
    return upload(value.type(), value.shape(), packed.data(), count);
}

} // namespace detail

dims row_major(const dims& shape) {
    detail::element_count(shape);
    return detail::row_major_strides(shape);
}

dims column_major(const dims& shape) {
    dims reversed = shape;
    std::ranges::reverse(reversed);
    dims strides = row_major(reversed);
    std::ranges::reverse(strides);
    return strides;
}

} // namespace fusel
