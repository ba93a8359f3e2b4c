// Arrays that are split along one axis over the ranks of an MPI communicator.
//
// A split array is a `fusel::array` with the shape of the whole, of which each rank stores some rows. Every
// rank runs the same statements on it, and Fusel moves whatever rows a rank reads but does not hold.
#pragma once

#include <fusel/array.hpp>
#include <fusel/device.hpp>

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <optional>

namespace fusel {
namespace detail::mpi {

class channel;

} // namespace detail::mpi

namespace mpi {

/// A rank's part in a group of ranks, for one scope, in which its device is the thread's current one. A rank
/// that leaves the scope makes the others throw where they would have waited for it.
class [[nodiscard]] communicator {
public:
    /// Duplicates `ranks`, all of which must call this. Those on one node take its GPUs in turn.
    explicit communicator(MPI_Comm ranks);
    communicator(MPI_Comm ranks, const device& chosen);
    communicator(const communicator&) = delete;
    communicator& operator=(const communicator&) = delete;
    ~communicator();

    [[nodiscard]] int rank() const;
    [[nodiscard]] int size() const;
    /// The rows that this rank holds of a split axis of `extent` rows.
    [[nodiscard]] slice rows(std::int64_t extent) const;

private:
    friend detail::access;
    [[nodiscard]] const std::shared_ptr<detail::mpi::channel>& handle() const { return channel_; }

    std::shared_ptr<detail::mpi::channel> channel_;
    device_scope scope_;
};

} // namespace mpi

namespace detail::mpi {

using fusel::mpi::communicator;

region split(const term& value, const communicator& ranks, std::int64_t axis);
region from_local(const term& rows, const communicator& ranks, std::int64_t axis);
region scatter_from(const term& value, const communicator& ranks, int root, std::int64_t axis);
region gather_on(const term& value, const communicator& ranks, int root);
region allgather(const term& value);
region local(const region& elements);
std::optional<std::int64_t> split_axis(const region& elements);

} // namespace detail::mpi

namespace mpi {

/// A new array that holds `e`, split along `axis`. Each rank computes only its own rows.
template <array_like E>
[[nodiscard]] array<value_t<E>> split(const E& e, const communicator& ranks, std::int64_t axis = 0) {
    return detail::access::make<array<value_t<E>>>(detail::mpi::split(detail::handle(e), ranks, axis));
}

/// Joins each rank's own `rows` along `axis`, in the order of the ranks, into a split array.
template <array_like E>
[[nodiscard]] array<value_t<E>> from_local(const E& rows, const communicator& ranks, std::int64_t axis = 0) {
    return detail::access::make<array<value_t<E>>>(
        detail::mpi::from_local(detail::handle(rows), ranks, axis));
}

/// Splits the `e` of rank `root` along `axis`. Of the others' `e`, only the element type counts.
template <array_like E>
[[nodiscard]] array<value_t<E>> scatter(const E& e, const communicator& ranks, int root,
                                        std::int64_t axis = 0) {
    return detail::access::make<array<value_t<E>>>(
        detail::mpi::scatter_from(detail::handle(e), ranks, root, axis));
}

/// All of `e` on rank `root`, and an empty array on the others.
template <array_like E>
[[nodiscard]] array<value_t<E>> gather(const E& e, const communicator& ranks, int root) {
    return detail::access::make<array<value_t<E>>>(detail::mpi::gather_on(detail::handle(e), ranks, root));
}

/// All of `e` on every rank.
template <array_like E>
[[nodiscard]] array<value_t<E>> allgather(const E& e) {
    return detail::access::make<array<value_t<E>>>(detail::mpi::allgather(detail::handle(e)));
}

/// The elements of `a` that this rank holds. Using them involves no other rank.
template <stored_array A>
[[nodiscard]] view<const value_t<A>> local(const A& a) {
    return detail::access::make<view<const value_t<A>>>(detail::mpi::local(detail::handle(a)));
}

/// The axis of `a` that runs across the ranks, if one does.
template <stored_array A>
[[nodiscard]] std::optional<std::int64_t> split_axis(const A& a) {
    return detail::mpi::split_axis(detail::handle(a));
}

} // namespace mpi
} // namespace fusel
