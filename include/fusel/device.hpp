// Choosing a device, and using more than one. An array lives on the device where it was made, and a statement
// runs where its arrays live.
#pragma once

#include <fusel/array.hpp>

#include <cstdint>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fusel {
namespace detail {

class engine;

} // namespace detail

struct device_description {
    std::string name;
    std::string platform;
    std::string driver;
    bool is_gpu = false;
    int compute_units = 0;
    std::int64_t memory_bytes = 0;
};

/// A shared handle to an OpenCL device with its queue, its memory pool and its kernels.
class device {
public:
    [[nodiscard]] device_description info() const;

    // There is no move, which would leave a handle to nothing.
    device(const device&) = default;
    device& operator=(const device&) = default;
    ~device() = default;

    friend bool operator==(const device&, const device&) = default;

private:
    friend detail::access;
    device(detail::access, std::shared_ptr<detail::engine> opened) : engine_(std::move(opened)) {}
    [[nodiscard]] const std::shared_ptr<detail::engine>& handle() const { return engine_; }

    std::shared_ptr<detail::engine> engine_;
};

/// Every usable device, in the order that an index counts them. Opens none.
[[nodiscard]] std::vector<device_description> list_devices();

/// `selector` is `gpu`, `cpu`, an index, or part of a name, as in FUSEL_DEVICE. The best match is opened
/// once, and stays open.
[[nodiscard]] device open_device(std::string_view selector);

/// Where this thread's new arrays go: the device of its innermost `device_scope`, else that of FUSEL_DEVICE.
[[nodiscard]] device current_device();

/// `current_device().info()`.
[[nodiscard]] device_description device_info();

/// Makes a device this thread's current one until the end of the scope.
class [[nodiscard]] device_scope {
public:
    explicit device_scope(const device& chosen);
    device_scope(const device_scope&) = delete;
    device_scope& operator=(const device_scope&) = delete;
    ~device_scope();

private:
    device chosen_;
    const device* outer_;
};

namespace detail {

device device_of(const region& elements);
region copy_to(const device& destination, const term& value);

} // namespace detail

/// An empty array lives nowhere, and gives the current device.
template <stored_array E>
[[nodiscard]] device device_of(const E& e) {
    return detail::device_of(detail::handle(e));
}

/// A new array on `destination` that holds `e`. Between two devices it goes through the host, which waits.
template <array_like E>
[[nodiscard]] array<value_t<E>>
to_device(const E& e, const device& destination,
          const std::source_location& where = std::source_location::current()) {
    const detail::line_scope line(where);
    return detail::access::make<array<value_t<E>>>(detail::copy_to(destination, detail::handle(e)));
}

} // namespace fusel
