// The pulse of main.cpp with every block split along x over the ranks: mpirun -n 4 wave-mpi
#include "picture.hpp"
#include "solver.hpp"

#include <fusel/mpi.hpp>

#include <CLI/CLI.hpp>

#include <cmath>
#include <string>

namespace {

struct settings {
    int points = 32;
    double duration = 1;
    std::string picture;
    bool compare = false;
};

/// Returns the final energy.
double run_pulse(wave_solver& solver, double duration) {
    solver.start_pulse();
    solver.run(duration, [] {});
    return solver.energy();
}

void compare_with_one_device(const settings& chosen, const field& u, double energy) {
    wave_solver alone(chosen.points);
    const double expected_energy = run_pulse(alone, chosen.duration);
    require(fl::to_vector(u) == fl::to_vector(alone.u()), "the field differs from that of one device");
    // The ranks add up the same terms in another order.
    require(std::abs(energy / expected_energy - 1) < 1e-13, "the energy differs from that of one device");
    fmt::print("  every point is equal to that of one device\n");
}

void show_pulse(const settings& chosen) {
    const fl::mpi::communicator world(MPI_COMM_WORLD);
    if (chosen.compare) // or the driver might round the kernels of the edges and the interior differently
        fl::set_strict_math(true);

    // The faces are small, and any rank may touch any of them, so each rank keeps them all.
    wave_solver solver(chosen.points,
                       {.in_blocks = [&](const lazy_field& f) { return fl::mpi::split(f, world, 1); },
                        .on_faces = [](const lazy_field& f) { return fl::mpi::allgather(f); }});
    const double energy = run_pulse(solver, chosen.duration);

    const field u = fl::mpi::gather(solver.u(), world, 0);
    if (world.rank() != 0)
        return;
    fmt::print("A pulse on {}^3 x 7 points and {} ranks\n  energy {:.8f} at t = {}\n", chosen.points,
               world.size(), energy, chosen.duration);
    if (chosen.compare)
        compare_with_one_device(chosen, u, energy);
    if (!chosen.picture.empty())
        write_picture(u, chosen.picture);
}

} // namespace

int main(int argc, char** argv) {
    int threads = 0; // the driver has threads of its own, which do not call MPI
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    const int status = exit_status([&] {
        settings chosen;
        CLI::App app("Solves the 3-D wave equation on seven connected blocks, over several ranks.");
        app.option_defaults()->always_capture_default();
        app.add_option("--points", chosen.points, "Points along each edge of a block")
            ->check(CLI::Range(8, 2048));
        app.add_option("--duration", chosen.duration, "How long the pulse runs")
            ->check(CLI::Range(0.01, 1000.0));
        app.add_option("--picture", chosen.picture, "A PPM file to write");
        app.add_flag("--compare", chosen.compare, "Check the result against a run on one device");
        CLI11_PARSE(app, argc, argv);

        show_pulse(chosen);
        return EXIT_SUCCESS;
    });
    MPI_Finalize();
    return status;
}
