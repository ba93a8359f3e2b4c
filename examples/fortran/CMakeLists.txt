if(NOT CMAKE_Fortran_COMPILER) # one may have been installed since the last look
    unset(CMAKE_Fortran_COMPILER CACHE)
endif()
include(CheckLanguage)
check_language(Fortran)
if(NOT CMAKE_Fortran_COMPILER)
    message(STATUS "Skipping examples/fortran: no Fortran compiler was found")
    return()
endif()
enable_language(Fortran)

add_library(poisson-solver OBJECT solver.cpp)
target_link_libraries(poisson-solver PRIVATE fusel::fusel)

add_executable(poisson main.f90)
target_link_libraries(poisson PRIVATE poisson-solver)
# The project's warnings and its linter are for C++.
set_target_properties(poisson PROPERTIES COMPILE_OPTIONS "" EXPORT_COMPILE_COMMANDS OFF)

if(FUSEL_BUILD_TESTS)
    add_test(NAME example.fortran COMMAND poisson)
endif()
