// Forcing an expression, and moving elements between the host and the device.
#pragma once

#include <fusel/array.hpp>

#include <iterator>
#include <memory>
#include <source_location>
#include <type_traits>
#include <vector>

namespace fusel {
namespace detail {

template <class R>
using pointee_t = std::remove_pointer_t<decltype(std::data(std::declval<R&>()))>;

} // namespace detail

/// Contiguous host elements: a vector, a span, a std::array, a C array.
template <class R>
concept host_range = element<std::remove_const_t<detail::pointee_t<R>>> && requires(R& r) { std::size(r); };

/// A host range that outlives the call: a named one, or a span.
template <class R>
concept borrowable =
    host_range<R> && (std::is_lvalue_reference_v<R> || std::ranges::enable_borrowed_range<R>);

/// A borrowable range whose elements are not const.
template <class R>
concept mutably_borrowable = borrowable<R> && !std::is_const_v<detail::pointee_t<R>>;

namespace detail {

template <host_range R>
auto borrowed(const R& values, const dims& shape, const std::optional<dims>& strides, const char* caller) {
    using T = std::remove_const_t<pointee_t<R>>;
    return access::make<view<const T>>(
        borrow(dtype_of<T>, shape, strides, std::data(values), std::size(values), caller));
}

region borrow_writable(dtype type, const dims& shape, const std::optional<dims>& strides, void* data,
                       std::size_t count);

template <host_range R>
auto borrowed_mutably(R& values, const dims& shape, const std::optional<dims>& strides) {
    using T = pointee_t<R>;
    return access::make<view<T>>(
        borrow_writable(dtype_of<T>, shape, strides, std::data(values), std::size(values)));
}

} // namespace detail

/// Copies `values`, row-major, to the device. One extent of `shape` may be -1.
template <host_range R>
[[nodiscard]] auto from_host(const R& values, const dims& shape = -1) {
    using T = std::remove_const_t<detail::pointee_t<R>>;
    return detail::access::make<array<T>>(
        detail::upload(detail::dtype_of<T>, shape, std::data(values), std::size(values)));
}

template <std::same_as<std::vector<bool>> R>
[[nodiscard]] array<bool> from_host(const R& values, const dims& shape = -1) {
    const std::vector<unsigned char> bytes(values.begin(), values.end());
    return detail::access::make<array<bool>>(
        detail::upload(detail::dtype::b8, shape, bytes.data(), bytes.size()));
}

/// A view of the host's `values`, which must outlive it and every expression over it. Each statement reads
/// them as they are when it is forced, and is done with them when it returns.
template <borrowable R>
[[nodiscard]] auto borrow(R&& values, const dims& shape = -1) {
    return detail::borrowed(values, shape, std::nullopt, "borrow");
}

/// The same for strided elements, the lowest of which is the first of `values`. Strides count elements.
template <borrowable R>
[[nodiscard]] auto borrow(R&& values, const dims& shape, const dims& strides) {
    return detail::borrowed(values, shape, strides, "borrow");
}

/// A view as `borrow` gives, which can be written too. A statement that does so waits until `values` hold its
/// result.
template <mutably_borrowable R>
[[nodiscard]] auto borrow_mutable(R&& values, const dims& shape = -1) {
    return detail::borrowed_mutably(values, shape, std::nullopt);
}

/// The same for strided elements, which must not overlap. Gaps keep their values.
template <mutably_borrowable R>
[[nodiscard]] auto borrow_mutable(R&& values, const dims& shape, const dims& strides) {
    return detail::borrowed_mutably(values, shape, strides);
}

/// Copies strided elements into a new array: `from_host(values, shape, column_major(shape))`.
template <host_range R>
[[nodiscard]] auto from_host(const R& values, const dims& shape, const dims& strides) {
    return array<std::remove_const_t<detail::pointee_t<R>>>(
        detail::borrowed(values, shape, strides, "from_host"), {});
}

/// Computes `e` into a new array. The host does not wait.
template <array_like E>
[[nodiscard]] array<value_t<E>> eval(const E& e,
                                     const std::source_location& where = std::source_location::current()) {
    return array<value_t<E>>(e, where);
}

/// Waits for `e` and copies it, row-major, into `out`, which must have exactly its size.
template <array_like E, host_range R>
    requires std::same_as<detail::pointee_t<R>, value_t<E>>
void to_host(const E& e, R&& out, const std::source_location& where = std::source_location::current()) {
    detail::download(detail::handle(e), std::data(out), std::size(out), "to_host", where);
}

/// The same into strided elements, the lowest of which is the first of `out`. Gaps keep their values.
template <array_like E, host_range R>
    requires std::same_as<detail::pointee_t<R>, value_t<E>>
void to_host(const E& e, R&& out, const dims& strides,
             const std::source_location& where = std::source_location::current()) {
    detail::download(detail::handle(e), strides, std::data(out), std::size(out), where);
}

/// Waits for `e` and returns its elements, row-major.
template <array_like E>
[[nodiscard]] std::vector<value_t<E>>
to_vector(const E& e, const std::source_location& where = std::source_location::current()) {
    using T = value_t<E>;
    const detail::term value = detail::handle(e);
    std::vector<std::conditional_t<std::same_as<T, bool>, unsigned char, T>> out(
        static_cast<std::size_t>(detail::element_count(value.shape())));
    detail::download(value, out.data(), out.size(), "to_vector", where);
    if constexpr (std::same_as<T, bool>)
        return {out.begin(), out.end()};
    else
        return out;
}

/// Waits for `e`, which must have one element, and returns that.
template <array_like E>
[[nodiscard]] value_t<E> item(const E& e,
                              const std::source_location& where = std::source_location::current()) {
    value_t<E> out{};
    detail::download(detail::handle(e), &out, 1, "item", where);
    return out;
}

} // namespace fusel
