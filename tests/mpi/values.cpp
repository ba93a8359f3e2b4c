// Split arrays against loops on the host. Ten rows are uneven on three ranks.
#include "ranks.hpp"

#include <fusel/formula.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>

namespace {

int64_t launches_before_sending = 0;

} // namespace

// MPI's profiling interface shows when Fusel communicates.
int MPI_Ialltoall(const void* in, int in_count, MPI_Datatype in_type, void* out, int out_count,
                  MPI_Datatype out_type, MPI_Comm ranks, MPI_Request* request) {
    ++meetings;
    return PMPI_Ialltoall(in, in_count, in_type, out, out_count, out_type, ranks, request);
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm ranks,
              MPI_Request* request) {
    launches_before_sending = fl::counters().launches;
    return PMPI_Isend(data, count, type, to, tag, ranks, request);
}

TEST_CASE("a rank holds only its own rows") {
    const mpi::communicator world(MPI_COMM_WORLD);
    const matrix m(world, 10, 4);
    const slice own = world.rows(10);
    CHECK(m.split.shape() == dims{10, 4});
    CHECK(mpi::split_axis(m.split) == 0);
    CHECK(mpi::split_axis(fl::transpose(m.split)) == 1);
    CHECK(!mpi::split_axis(m.split(3)));
    CHECK(fl::to_vector(mpi::local(m.split)) ==
          std::vector(m.host.begin() + 4 * *own.start, m.host.begin() + 4 * *own.stop));
    CHECK(fl::to_vector(m.split) == m.host);
    CHECK(fl::item(m.split(-1, 2)) == m(9, 2));
    CHECK(mpi::split(fl::zeros<int>({0, 3}), world).shape() == dims{0, 3});
}

TEST_CASE("a formula that is known for whole arrays takes split ones") {
    using namespace fl::placeholders;
    constexpr auto f = fl::roll(_1, 1, 0) + _2;
    const mpi::communicator world(MPI_COMM_WORLD);
    const matrix m(world, 10, 4);
    const fl::array<int> whole = fl::from_host(m.host, {10, 4});
    for (int k = 0; k < 2; ++k) {
        const fl::array<int> of_whole = f(whole, k), of_split = f(m.split, k);
        CHECK(mpi::split_axis(of_split) == 0);
        CHECK(fl::to_vector(of_split) == tabulate(10, 4, [&](int i, int j) { return m(i - 1, j) + k; }));
        CHECK(fl::to_vector(of_whole) == fl::to_vector(of_split));
    }
}

TEST_CASE("an elementwise statement is one kernel and no message") {
    const mpi::communicator world(MPI_COMM_WORLD);
    matrix m(world, 10, 4);
    const fl::array<int> row = {1, 2, 3, 4};
    const auto column = fl::arange<int>(10)(slice(), fl::newaxis);
    const auto stale = m.split + 1;
    fl::array<double> root;

    const int meetings_before = meetings;
    const int64_t launches = fl::counters().launches;
    fl::tie(m.split, root) =
        fl::bundle(fl::select(m.split > 50, m.split * row, column), fl::sqrt(fl::cast<double>(m.split)));
    CHECK(fl::counters().launches == launches + 1);
    CHECK(meetings == meetings_before);

    CHECK(mpi::split_axis(root) == 0);
    CHECK(fl::to_vector(m.split) ==
          tabulate(10, 4, [&](int i, int j) { return m(i, j) > 50 ? m(i, j) * (j + 1) : i; }));
    CHECK(fl::to_vector(root) == tabulate(10, 4, [&](int i, int j) { return std::sqrt(m(i, j)); }));
    CHECK_THROWS_AS(static_cast<void>(fl::eval(stale)), fl::stale_error);
}

TEST_CASE("the interior is enqueued before the halos are sent") {
    const mpi::communicator world(MPI_COMM_WORLD);
    const matrix m(world, 10, 4);
    const int64_t launches = fl::counters().launches;
    const fl::array<int> around = fl::roll(m.split, 1, 0) - fl::roll(m.split, -1, 0);
    CHECK(launches_before_sending == launches + 1);
    CHECK(fl::counters().launches > launches_before_sending);
    CHECK(fl::to_vector(around) == tabulate(10, 4, [&](int i, int j) { return m(i - 1, j) - m(i + 1, j); }));
}

TEST_CASE("a stencil in place reads the old values") {
    const mpi::communicator world(MPI_COMM_WORLD);
    matrix m(world, 4, 10, 1);
    const slice all;
    m.split(all, slice(1, -1)) += m.split(all, slice(2, {})) * m.split(all, slice(-2));
    CHECK(fl::to_vector(m.split) == tabulate(4, 10, [&](int i, int j) {
              return m(i, j) + (j == 0 || j == 9 ? 0 : m(i, j + 1) * m(i, j - 1));
          }));
}

TEST_CASE("reductions over the split axis, another, and all") {
    const mpi::communicator world(MPI_COMM_WORLD);
    const matrix m(world, 4, 10, 1);
    const auto [down, across, largest] =
        fl::eval(fl::bundle(fl::sum(m.split, 0), fl::sum(m.split, 1), fl::argmax(m.split / 10)));
    std::vector<int64_t> down_on_host(10), across_on_host(4);
    for (int i = 0; i < 40; ++i) {
        down_on_host[i % 10] += m.host[i];
        across_on_host[i / 10] += m.host[i];
    }
    CHECK(mpi::split_axis(down) == 0);
    CHECK(!mpi::split_axis(across));
    CHECK(fl::to_vector(down) == down_on_host);
    CHECK(fl::to_vector(across) == across_on_host);
    CHECK(fl::item(largest) ==
          std::ranges::max_element(m.host, {}, [](int x) { return x / 10; }) - m.host.begin());
}

TEST_CASE("a variance has the same bits on every rank and in every run") {
    const mpi::communicator world(MPI_COMM_WORLD);
    std::vector<double> host = scrambled<double>(3000);
    for (double& x : host)
        x /= 7;
    const fl::array<double> a = mpi::split(fl::from_host(host), world);
    const double mean = std::reduce(host.begin(), host.end()) / 3000;
    double expected = 0;
    for (const double x : host)
        expected += (x - mean) * (x - mean) / 3000;

    const double variance = fl::item(fl::var(a));
    double first_rank = variance;
    MPI_Bcast(&first_rank, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    CHECK(variance == first_rank);
    CHECK(variance == fl::item(fl::var(a)));
    CHECK(variance == doctest::Approx(expected).epsilon(1e-12));
}

TEST_CASE("the start value of a reduce counts once, and not on every rank") {
    const mpi::communicator world(MPI_COMM_WORLD);
    const fl::array<int> ones = mpi::split(fl::ones<int>(100), world);
    CHECK(fl::item(fl::reduce(ones, 10, [](auto a, auto b) { return a + b; })) == 110);
    CHECK(fl::item(fl::reduce(ones, 10, [](auto a, auto b) { return a - (-b); })) == 110);
}

TEST_CASE("a rank may have no rows") {
    const mpi::communicator world(MPI_COMM_WORLD);
    matrix m(world, 2, 4);
    CHECK(mpi::local(m.split).shape() == dims{world.rank() < 2 ? 1 : 0, 4});
    m.split = fl::flip(m.split, 0);
    CHECK(fl::to_vector(m.split) == tabulate(2, 4, [&](int i, int j) { return m(1 - i, j); }));
    CHECK(fl::item(fl::min(m.split)) == std::ranges::min(m.host));
}

TEST_CASE("complex and half elements") {
    using complex = std::complex<float>;
    const mpi::communicator world(MPI_COMM_WORLD);
    const auto element = [](int i, int j) {
        return complex(static_cast<float>(i % 9), static_cast<float>(j));
    };
    fl::array<complex> z = mpi::split(fl::from_host(tabulate(9, 2, element), {9, 2}), world);
    fl::array<fl::half> h;
    fl::tie(z, h) = fl::bundle(fl::roll(z, -1, 0) * complex(0, 1), fl::real(z));
    CHECK(fl::to_vector(z) ==
          tabulate(9, 2, [&](int i, int j) { return element(i + 1, j) * complex(0, 1); }));
    CHECK(fl::item(fl::imag(z)(6, 1)) == 7);
    CHECK(static_cast<float>(fl::item(h(8, 0))) == 8);
}

TEST_CASE("a large array prints as it does on one device") {
    const mpi::communicator world(MPI_COMM_WORLD);
    const fl::array<int> whole = fl::from_host(scrambled(2000));
    CHECK(fl::to_string(mpi::split(whole, world)) == fl::to_string(whole));
}

TEST_CASE("scatter, gather and from_local") {
    const mpi::communicator world(MPI_COMM_WORLD);
    const std::vector<int> host = scrambled(40);
    const fl::array<int> a =
        mpi::scatter(world.rank() == 1 ? fl::from_host(host, {10, 4}) : fl::array<int>(), world, 1);
    CHECK(mpi::split_axis(a) == 0);
    CHECK(fl::to_vector(mpi::gather(a, world, 2)) == (world.rank() == 2 ? host : std::vector<int>()));
    CHECK(!mpi::split_axis(mpi::allgather(a)));

    const int64_t first = world.rank() == 0 ? 0 : 9; // the middle ranks bring nothing
    const int64_t end = world.rank() == world.size() - 1 ? 10 : 9;
    const fl::array<int> joined = mpi::from_local(fl::from_host(host, {10, 4})(slice(first, end)), world);
    CHECK(mpi::local(joined).shape() == mpi::local(a).shape());
    CHECK(fl::to_vector(joined) == host);
}

TEST_CASE("ranks take the devices of a node in turn" * doctest::skip()) {
    const mpi::communicator world(MPI_COMM_WORLD);
    const std::vector<fl::device_description> devices = fl::list_devices();
    std::vector<std::size_t> alike;
    for (std::size_t i = 0; i < devices.size(); ++i)
        if (!devices[i].is_gpu && devices[i].platform == fl::device_info().platform)
            alike.push_back(i);
    const fl::device own = fl::open_device(std::to_string(alike[world.rank() % alike.size()]));
    CHECK((fl::current_device() == own));
    const mpi::communicator alone(MPI_COMM_SELF);
    CHECK((fl::current_device() == own));
    CHECK((fl::device_of(mpi::split(fl::from_host(scrambled(4)), alone)) == own));
}
