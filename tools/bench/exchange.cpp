// What fusel::mpi adds to a statement that moves rows: mpirun -n 2 fusel-bench-exchange [SCALE]
//
// Each rank holds rows of floats, and `shifted` is a periodic three-point stencil across them. `local` reads
// and writes as much, but needs no other rank. Whole loops, which exchange seldom, are timed too.
// SCALE shrinks the sizes.
#include <fusel/fusel.hpp>
#include <fusel/mpi.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace fl = fusel;

namespace {

/// By which each delivery of rows is held up.
std::chrono::microseconds delay{0};

/// For each of `works`, the median time in microseconds of the slowest rank, from a common start until its
/// device is idle. They take turns, so that a change in the machine's load meets them all.
template <class... Work>
auto times_of(int repeats, const Work&... works) {
    const std::array<std::function<void()>, sizeof...(Work)> list{works...};
    std::array<std::vector<double>, sizeof...(Work)> times;
    for (int turn = 0; turn <= repeats; ++turn) {
        for (std::size_t i = 0; i < list.size(); ++i) {
            MPI_Barrier(MPI_COMM_WORLD);
            const double start = MPI_Wtime();
            list[i]();
            fl::sync();
            if (turn != 0) // which builds the kernels
                times[i].push_back(1e6 * (MPI_Wtime() - start));
        }
    }
    std::array<double, sizeof...(Work)> medians{};
    for (std::size_t i = 0; i < list.size(); ++i) {
        MPI_Allreduce(MPI_IN_PLACE, times[i].data(), repeats, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        std::ranges::sort(times[i]);
        medians[i] = times[i][repeats / 2];
    }
    return medians;
}

class stencil {
public:
    stencil(const fl::mpi::communicator& world, std::int64_t rows, std::int64_t columns)
        : u_(fl::mpi::split(fl::ones<float>({rows * world.size(), columns}), world)), v_(u_) {}

    void local() { v_ = add_(u_, u_, u_); }
    void shifted() { v_ = add_(fl::roll(u_, 1, 0), u_, fl::roll(u_, -1, 0)); }
    void sum() const { static_cast<void>(fl::item(fl::sum(u_))); }
    void own_sum() const { static_cast<void>(fl::item(fl::sum(fl::mpi::local(u_)))); }

private:
    /// A snippet never runs on ghosts, so `shifted` exchanges every time.
    fl::snippet<float(float, float, float)> add_{"add", {"a", "b", "c"}, "return a + b + c;"};
    fl::array<float> u_, v_;
};

/// MPI alone, sending `bytes` to both neighbours from the host's memory.
double bare_exchange(const fl::mpi::communicator& world, int bytes, int repeats) {
    std::vector<std::byte> out(bytes), in(bytes);
    const int next = (world.rank() + 1) % world.size();
    const int previous = (world.rank() + world.size() - 1) % world.size();
    const auto both_ways = [&] {
        for (const auto& [to, from] : {std::pair(next, previous), std::pair(previous, next)})
            MPI_Sendrecv(out.data(), bytes, MPI_BYTE, to, 0, in.data(), bytes, MPI_BYTE, from, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    };
    const auto [sending, idle] = times_of(repeats, both_ways, [] {});
    return sending - idle;
}

/// Microseconds for each step of a plain loop over a square grid: with fixed borders, and periodic.
std::array<double, 2> loop_times(const fl::mpi::communicator& world, int side, int steps) {
    fl::array<float> u = fl::mpi::split(fl::ones<float>({side, side}), world);
    fl::array<float> v = u;
    const fl::slice inner(1, -1), before(-2), after(2, {});
    const auto fixed = [&] {
        for (int step = 0; step < steps; ++step) {
            v(inner, inner) =
                0.25F * (u(before, inner) + u(after, inner) + u(inner, before) + u(inner, after));
            swap(u, v);
        }
    };
    const auto periodic = [&] {
        for (int step = 0; step < steps; ++step)
            u = 0.25F * (fl::roll(u, 1, 0) + fl::roll(u, -1, 0) + fl::roll(u, 1, 1) + fl::roll(u, -1, 1));
    };
    return {times_of(5, fixed)[0] / steps, times_of(5, periodic)[0] / steps};
}

void measure(double scale) {
    const fl::mpi::communicator world(MPI_COMM_WORLD);
    const auto scaled = [&](int count) { return std::max(3, static_cast<int>(count * scale)); };
    const auto say = [&](const std::string& line) {
        if (world.rank() == 0)
            fmt::print("{}\n", line);
    };
    const int repeats = scaled(101);
    say(fmt::format("{} ranks on {}; median microseconds\n", world.size(), fl::device_info().name));

    say(fmt::format("{:>12} {:>9} {:>9} {:>9} {:>9}", "halo bytes", "local", "shifted", "added",
                    "MPI alone"));
    std::vector<double> bytes, added;
    for (const int columns : {256, 1 << 14, 1 << 20}) {
        const int row_bytes = scaled(columns) * static_cast<int>(sizeof(float));
        stencil thin(world, 4, scaled(columns));
        const auto [local, shifted] = times_of(
            repeats, [&] { thin.local(); }, [&] { thin.shifted(); });
        bytes.push_back(2.0 * row_bytes);
        added.push_back(shifted - local);
        say(fmt::format("{:12} {:9.0f} {:9.0f} {:9.0f} {:9.0f}", 2 * row_bytes, local, shifted, added.back(),
                        bare_exchange(world, row_bytes, repeats)));
    }
    say(fmt::format("latency {:.0f} us, bandwidth {:.2f} GB/s\n", added.front(),
                    1e-3 * (bytes.back() - bytes.front()) / (added.back() - added.front())));

    stencil small(world, 4, scaled(256));
    const auto [own_sum, sum] = times_of(
        repeats, [&] { small.own_sum(); }, [&] { small.sum(); });
    say(fmt::format("sum to the host: {:.0f} of a rank's own rows, {:.0f} of all\n", own_sum, sum));

    say(fmt::format("{:>12} {:>9} {:>9}", "loop, side", "fixed", "periodic"));
    for (const int side : {64, 256, 1024}) {
        const auto [fixed, periodic] = loop_times(world, scaled(side), scaled(256));
        say(fmt::format("{:12} {:9.1f} {:9.1f}", scaled(side), fixed, periodic));
    }
    say("");

    // Shared memory is too quick to hide, so the messages are held up, as a network would. See
    // MPI_Iallreduce.
    stencil thick(world, scaled(2048), scaled(4096));
    const auto delayed_by = [&](double microseconds) {
        return [&thick, microseconds] {
            delay = std::chrono::microseconds(static_cast<int>(microseconds));
            thick.shifted();
        };
    };
    const double local = times_of(repeats, [&] { thick.local(); })[0];
    const auto [prompt, late, very_late] =
        times_of(repeats, delayed_by(0), delayed_by(local / 2), delayed_by(2 * local));
    say(fmt::format("overlap, on {} x {} floats a rank: local {:.0f}, shifted {:.0f}", scaled(2048),
                    scaled(4096), local, prompt));
    say(fmt::format("{:>12} {:>9} {:>9}", "delay", "shifted", "hidden"));
    for (const auto& [held, time] : {std::pair(local / 2, late), std::pair(2 * local, very_late)})
        say(fmt::format("{:12.0f} {:9.0f} {:8.0f}%", held, time, 100 * (1 - (time - prompt) / held)));
}

} // namespace

/// MPI's profiling interface lets a program stand in for a call. Fusel starts this one as it sends the rows.
int MPI_Iallreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm ranks,
                   MPI_Request* request) {
    std::this_thread::sleep_for(delay);
    return PMPI_Iallreduce(in, out, count, type, op, ranks, request);
}

int main(int argc, char** argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    measure(argc > 1 ? std::stod(argv[1]) : 1);
    MPI_Finalize();
}
