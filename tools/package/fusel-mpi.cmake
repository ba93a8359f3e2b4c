# The component `mpi` of the installed package.
find_package(MPI 3 QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
    include("${CMAKE_CURRENT_LIST_DIR}/fusel-mpi-targets.cmake")
    set(fusel_mpi_FOUND TRUE)
endif()
