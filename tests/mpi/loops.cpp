// Loops over split arrays exchange seldom, and give the bits that they give over whole ones.
#include "ranks.hpp"

#include <complex>
#include <cstddef>
#include <optional>
#include <utility>

namespace {

using field = fl::array<double>;

constexpr int steps = 25;
/// On three ranks, these rows have 8 ghosts on each side.
constexpr int64_t rows = 100;
/// The first step exchanges one row, and then every eighth fetches eight.
constexpr int seldom = 1 + (steps - 1) / 8;

const slice inner(1, -1), before(-2), after(2, {});

field sevenths(const dims& shape, unsigned seed) {
    return fl::from_host(scrambled<double>(fl::zeros<int>(shape).size(), seed), shape) / 7;
}

auto around(const field& u, int64_t axis = 0) {
    return fl::roll(u, 1, axis) - 2 * u + fl::roll(u, -1, axis);
}

/// Checks a loop over two split fields against the same over whole ones.
int exchanges_of(const auto& step, const dims& shape = {rows, 4}, int64_t axis = 0) {
    const mpi::communicator world(MPI_COMM_WORLD);
    field whole_u = sevenths(shape, 1), whole_v = sevenths(shape, 2);
    field u = mpi::split(whole_u, world, axis), v = mpi::split(whole_v, world, axis);
    const int earlier = meetings;
    for (int i = 0; i < steps; ++i)
        step(u, v, i);
    const int exchanges = meetings - earlier;
    for (int i = 0; i < steps; ++i)
        step(whole_u, whole_v, i);
    CHECK(fl::to_vector(u) == fl::to_vector(whole_u));
    CHECK(fl::to_vector(v) == fl::to_vector(whole_v));
    return exchanges;
}

/// Integers on a ring, split and on the host.
struct ring {
    explicit ring(const mpi::communicator& world) : world(world), u(mpi::split(fl::from_host(host), world)) {}

    void step() {
        u = fl::roll(u, 1, 0) + u;
        const std::vector<unsigned> old = host;
        for (std::size_t i = 0; i < old.size(); ++i)
            host[i] += old[(i + rows - 1) % rows];
    }
    void run(int count) {
        for (int i = 0; i < count; ++i)
            step();
    }
    void add_own_rank() {
        u += static_cast<unsigned>(world.rank());
        for (int64_t i = 0; i < rows; ++i)
            host[i] += i < 34 ? 0 : i < 67 ? 1 : 2;
    }
    [[nodiscard]] std::vector<unsigned> own() const {
        return {host.begin() + *world.rows(rows).start, host.begin() + *world.rows(rows).stop};
    }

    const mpi::communicator& world;
    std::vector<unsigned> host = scrambled<unsigned>(rows);
    fl::array<unsigned> u;
};

} // namespace

TEST_CASE("a periodic stencil in place, along either axis") {
    CHECK(exchanges_of([](field& u, field&, int i) { u += around(u) / (4 + i); }) == seldom);
    CHECK(exchanges_of([](field& u, field&, int) { u += 0.1 * around(u, 1); }, {4, rows}, 1) == seldom);
}

TEST_CASE("a stencil of slices, with swaps and boundary statements") {
    const auto step = [](field& u, field& v, int i) {
        v(inner, inner) = 0.25 * (u(before, inner) + u(after, inner) + u(inner, before) + u(inner, after));
        v(0) = v(1);
        v(-1) = i;
        v(slice(), 0) = v(slice(), 1);
        swap(u, v);
    };
    // The first boundary statement is a stencil too, and needs a valid row.
    CHECK(exchanges_of(step) == 2 + (steps - 1 + 6) / 7);
}

TEST_CASE("fields that no stencil reads share its exchange, and new arrays inherit ghosts") {
    const auto step = [](field& u, field& v, int) {
        const field force = around(u);
        v += 0.1 * force;
        u = fl::eval(u + 0.1 * v);
    };
    CHECK(exchanges_of(step) == seldom);
}

TEST_CASE("fluxes between the cells, and coefficients that are not split") {
    const auto step = [](field& u, field&, int) {
        const field flux = fl::diff(u, 1, 0) / fl::arange(1, rows)(slice(), fl::newaxis);
        u(inner) += 0.1 * fl::diff(flux, 1, 0);
    };
    // Two statements reach a row each, so ghosts last four steps.
    CHECK(exchanges_of(step) == 2 + (steps - 1) / 4);
}

TEST_CASE("a write that ghosts cannot follow puts them out of date") {
    const auto step = [](field& u, field&, int i) {
        u += 0.1 * around(u);
        if (i == 3)
            u = fl::flip(u, 0);
    };
    CHECK(exchanges_of(step) == 3 + (steps - 4 + 7) / 8);
}

TEST_CASE("a loop too small for ghosts exchanges at each step") {
    CHECK(exchanges_of([](field& u, field&, int) { u += 0.1 * around(u); }, {10, 4}) == steps);
}

TEST_CASE("complex elements in a loop, and a write to one of their parts") {
    const mpi::communicator world(MPI_COMM_WORLD);
    const auto run = [](fl::array<std::complex<double>> z) {
        for (int i = 0; i < 12; ++i) {
            z += fl::roll(z, -1, 0);
            fl::imag(z) = i;
        }
        return fl::to_vector(z);
    };
    const fl::array<std::complex<double>> start = fl::make_complex(sevenths(rows, 1), sevenths(rows, 2));
    const auto expected = run(start);
    CHECK(run(mpi::split(start, world)) == expected);
}

TEST_CASE("the steps between two exchanges share launches") {
    const mpi::communicator world(MPI_COMM_WORLD);
    ring r(world);
    r.run(2);
    const int64_t launches = fl::counters().launches;
    r.run(7);
    CHECK(fl::counters().launches - launches < 7);
    CHECK(fl::to_vector(r.u) == r.host);
}

TEST_CASE("a local view follows its array through a loop, even if only one rank has it") {
    const mpi::communicator world(MPI_COMM_WORLD);
    ring r(world);
    std::optional<fl::view<const unsigned>> early;
    if (world.rank() == 1)
        early.emplace(mpi::local(r.u));
    r.run(4);
    const auto late = mpi::local(r.u);
    const auto stale = late + 1;
    r.run(8);
    CHECK(fl::to_vector(late) == r.own());
    CHECK(fl::to_vector(early.value_or(late)) == r.own());
    CHECK_THROWS_AS(static_cast<void>(fl::eval(stale)), fl::stale_error);
}

TEST_CASE("an array of a loop may die sooner on one rank") {
    const mpi::communicator world(MPI_COMM_WORLD);
    ring r(world);
    r.run(3);
    std::optional<fl::array<unsigned>> copy = r.u;
    if (world.rank() == 1)
        copy.reset();
    r.run(10);
    CHECK(fl::to_vector(r.u) == r.host);
}

TEST_CASE("a scalar that differs between the ranks never gives a wrong ghost") {
    const mpi::communicator world(MPI_COMM_WORLD);
    ring r(world);
    SUBCASE("in every step, it keeps the loop from using any") {
        for (int i = 0; i < 6; ++i) {
            r.step();
            r.add_own_rank();
        }
        CHECK(fl::to_vector(r.u) == r.host);
    }
    SUBCASE("after the loop, it does no harm") {
        r.run(3);
        r.add_own_rank();
        CHECK(fl::to_vector(r.u) == r.host);
    }
    SUBCASE("once the loop relies on ghosts, it is an error") {
        r.run(3);
        r.add_own_rank();
        r.step();
        CHECK_THROWS_AS(static_cast<void>(fl::to_vector(r.u)), fl::shape_error);
    }
}

TEST_CASE("a rank that skips a step between two exchanges") {
    const mpi::communicator world(MPI_COMM_WORLD);
    ring r(world);
    r.run(world.rank() == 1 ? 3 : 4);
    CHECK_THROWS_WITH_AS(static_cast<void>(fl::to_vector(r.u)),
                         doctest::Contains("differ in their statements"), fl::shape_error);
}

TEST_CASE("a bad index in a loop is its owner's, and every rank throws it at the next exchange") {
    const mpi::communicator world(MPI_COMM_WORLD);
    std::vector<int> indices(rows, 0);
    indices[67] = 77; // a ghost of rank 1
    const fl::array<int> table = {5, 6};
    const fl::array<int> split_indices = mpi::split(fl::from_host(indices), world);
    ring r(world);
    r.run(2);
    const fl::array<int> taken = fl::take(table, split_indices);
    r.run(7);
    CHECK_THROWS_WITH_AS(r.step(), doctest::Contains("on rank 2: index 77"), fl::index_error);
    r.run(3);
    CHECK(fl::to_vector(r.u) == r.host);
}
