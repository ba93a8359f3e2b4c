// Every rank runs every test, and one that fails on any rank fails mpirun.
#define DOCTEST_CONFIG_IMPLEMENT
#include "ranks.hpp"

int main(int argc, char** argv) {
    int threads = 0; // the driver has threads of its own, which do not call MPI
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    const int status = doctest::Context(argc, argv).run();
    // One that is still open must not hold up MPI_Finalize, nor call MPI after it.
    const mpi::communicator outlives_mpi(MPI_COMM_WORLD);
    MPI_Finalize();
    return status;
}
