// What goes wrong on one rank must end on all of them. A hang shows as a timeout.
#include "ranks.hpp"

#include <optional>
#include <stdexcept>

#define CHECK_REFUSED(Error, expression, text)                                                               \
    CHECK_THROWS_WITH_AS(static_cast<void>(expression), doctest::Contains(text), Error)

TEST_CASE("an exception on one rank makes the others throw") {
    const auto program = [] {
        const mpi::communicator world(MPI_COMM_WORLD);
        const matrix m(world, 10, 4);
        if (world.rank() == 1)
            throw std::runtime_error("the user's own");
        CHECK_REFUSED(fl::error, fl::eval(fl::roll(m.split, 1, 0)), "rank 1 has left");
        CHECK_REFUSED(fl::error, fl::to_vector(m.split), "closed");
        throw std::runtime_error("the user's own");
    };
    CHECK_REFUSED(std::runtime_error, program(), "the user's own");
}

TEST_CASE("leaving one communicator does not wait for ranks that are busy with another") {
    const mpi::communicator outer(MPI_COMM_WORLD);
    const matrix m(outer, 10, 4);
    std::optional<mpi::communicator> inner(MPI_COMM_WORLD);
    if (outer.rank() == 0)
        inner.reset();
    CHECK(fl::to_vector(m.split) == m.host);
}

TEST_CASE("a bad index on one device is thrown on every rank, and they can go on") {
    const mpi::communicator world(MPI_COMM_WORLD);
    std::vector<int> indices(9, 0);
    indices.back() = 77;
    const fl::array<int> table = {5, 6};
    const fl::array<int> taken = fl::take(table, mpi::split(fl::from_host(indices), world));
    CHECK_REFUSED(fl::index_error, fl::item(taken(0)), "on rank 2: index 77");
    CHECK(fl::item(taken(0)) == 5);
}

TEST_CASE("shapes that differ between ranks") {
    const mpi::communicator world(MPI_COMM_WORLD);
    const bool odd = world.rank() == 2;
    const matrix m(world, 10, 4);
    SUBCASE("in split") {
        CHECK_REFUSED(fl::shape_error, mpi::split(fl::zeros<int>(odd ? 7 : 8), world),
                      "rank 2 at a split of int32 (7,)");
    }
    SUBCASE("in from_local") {
        CHECK_REFUSED(fl::shape_error, mpi::from_local(fl::zeros<int>({2, odd ? 3 : 4}), world),
                      "(2,3) of rank 2");
        CHECK(fl::to_vector(m.split) == m.host);
    }
    SUBCASE("in a statement") {
        CHECK_REFUSED(fl::shape_error, fl::eval(m.split(slice(odd ? 1 : 2, {}))), "int32 (9,4)");
    }
}

TEST_CASE("a split array is neither sorted nor transformed, but may meet a sort") {
    const mpi::communicator world(MPI_COMM_WORLD);
    const fl::array<int> a = {3, 1, 2, 0};
    const auto split = mpi::split(a, world);
    CHECK_REFUSED(fl::error, fl::sort(split), "sort: a split array cannot be sorted");
    CHECK_REFUSED(fl::error, fl::fft(split), "fft: a split array cannot be transformed");
    CHECK(fl::to_vector(split + fl::lazy::sort(a)) == std::vector({3, 2, 4, 3}));
}

TEST_CASE("a rank that skips a statement") {
    const mpi::communicator world(MPI_COMM_WORLD);
    const matrix m(world, 10, 4);
    if (world.rank() != 1)
        static_cast<void>(fl::eval(m.split));
    CHECK_REFUSED(fl::shape_error, fl::to_vector(m.split), "differ in their statements");
}

TEST_CASE("a failure on the root of a scatter") {
    const mpi::communicator world(MPI_COMM_WORLD);
    fl::array<int> a = {1, 2, 3};
    const auto stale = a + 1;
    a = {4, 5};
    CHECK_REFUSED(fl::stale_error, mpi::scatter(stale, world, 1), "on rank 1");
    CHECK_REFUSED(fl::error, mpi::scatter(a, world, world.size()), "there is no rank");
    CHECK_REFUSED(fl::shape_error, mpi::scatter(a, world, 0, 1), "mpi::scatter");
}

TEST_CASE("what is not supported throws, and changes nothing") {
    const mpi::communicator world(MPI_COMM_WORLD);
    matrix m(world, 10, 4);
    fl::array<int>& a = m.split;
    const fl::array<int> indices = {0, 1};
    const auto first = [](auto s, auto v) { return fl::select(s != 0, s, v); };
    fl::array<int> whole = fl::from_host(m.host, {10, 4});
    CHECK_REFUSED(fl::error, fl::eval(fl::cumsum(a, 0)), "scan or a fold along the split axis");
    CHECK_REFUSED(fl::error, fl::eval(fl::fold(a, 0, first, 0)), "scan or a fold along the split axis");
    CHECK_REFUSED(fl::error, fl::eval(fl::iterate(0, 2, [&](auto s) { return s + fl::sum(a * s); })),
                  "iterate");
    CHECK_REFUSED(fl::error, fl::eval(fl::reduce(fl::transpose(a), 0, first)), "may not commute");
    CHECK_REFUSED(fl::error, fl::eval(fl::take(a, indices, 0)), "indexing the split axis");
    CHECK_REFUSED(fl::error, a = fl::put(a, indices, 1), "put");
    CHECK_REFUSED(fl::error, whole += a, "its target is not");
    CHECK_REFUSED(fl::error, fl::dump(a + 1), "mpi::local");
    CHECK_REFUSED(fl::error, mpi::from_local(a, world), "split already");
    CHECK_REFUSED(fl::error, mpi::communicator(MPI_COMM_NULL), "null");
    const mpi::communicator other(MPI_COMM_WORLD);
    CHECK_REFUSED(fl::error, a += mpi::split(whole, other), "two communicators");
    CHECK(fl::to_vector(a) == m.host);
}
