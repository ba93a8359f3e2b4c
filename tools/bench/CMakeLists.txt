find_package(CLI11 CONFIG REQUIRED)

add_executable(fusel-bench
    check.cpp
    cliffs.cpp
    drawn.cpp
    functions.cpp
    gradients.cpp
    host_costs.cpp
    main.cpp
    ports.cpp
    process.cpp
    programs.cpp
    raw_device.cpp
    rows.cpp
    sizes.cpp
    startup.cpp
    statements.cpp
    table.cpp
    timing.cpp
    trial.cpp
    workloads.cpp)
target_include_directories(fusel-bench SYSTEM PRIVATE ${OPENCL_CLHPP_INCLUDE_DIR})
target_include_directories(fusel-bench PRIVATE ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(fusel-bench PRIVATE fusel::fusel CLI11::CLI11 fmt::fmt OpenCL::OpenCL Threads::Threads)
target_compile_definitions(fusel-bench PRIVATE FUSEL_SOURCE_DIR="${PROJECT_SOURCE_DIR}" FUSEL_BOOST_DIR="${Boost_INCLUDE_DIRS}")
set_target_properties(fusel-bench PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# The workloads are compiled as a user's file would be, with nothing around them.
set_source_files_properties(drawn.cpp functions.cpp gradients.cpp ports.cpp programs.cpp statements.cpp workloads.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Their statements are large, so the host's time does not count.
set_source_files_properties(drawn.cpp functions.cpp PROPERTIES COMPILE_OPTIONS -O0)

# `fusel-bench --compile-time` compiles these files itself; building them here keeps them valid.
add_library(fusel-fifty-statements OBJECT fifty_statements.cpp fifty_formulas.cpp)
target_link_libraries(fusel-fifty-statements PRIVATE fusel::fusel)
target_compile_options(fusel-fifty-statements PRIVATE -O0)

if(TARGET fusel::mpi)
    add_executable(fusel-bench-exchange exchange.cpp)
    target_link_libraries(fusel-bench-exchange PRIVATE fusel::mpi fmt::fmt)
endif()

if(FUSEL_BUILD_TESTS)
    add_test(NAME bench COMMAND fusel-bench --scale 0.002)
    add_test(NAME bench.first_result COMMAND fusel-bench programs --first-result --size tiny md)
    add_test(NAME bench.cliffs COMMAND fusel-bench --cliffs --count 2 --tries 1 --scale 0.002)

    find_package(Python3 3.11 COMPONENTS Interpreter)
    if(Python3_FOUND)
        execute_process(COMMAND ${Python3_EXECUTABLE} -c "import numpy" RESULT_VARIABLE numpy_missing ERROR_QUIET)
    endif()
    if(Python3_FOUND AND NOT numpy_missing)
        set(check ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/compare.py
                  --fusel $<TARGET_FILE:fusel-bench> --size tiny --check)
        add_test(NAME bench.npbench COMMAND ${check} --suite npbench)
        # A row takes a second to build. These have every kind of input and result between them.
        add_test(NAME bench.statements
                 COMMAND ${check} --suite statements ycbcr_u8 rmsnorm_f16 row_scatter sparse_rows residual)
        add_test(NAME bench.vendor COMMAND ${check} --suite vendor median_f32 solve_3x3 tridiagonal)
        add_test(NAME bench.programs COMMAND ${check} --suite programs)
        add_test(NAME bench.gradients COMMAND ${check} --suite gradients wave ensemble)
        add_test(NAME bench.functions
                 COMMAND ${check} --suite functions erf_f32 pow_f64 less_f32 left_shift_i64 normal_f32)
    else()
        message(WARNING "Skipping the checks of the bench's suites: set Python3_EXECUTABLE to a Python with NumPy")
    endif()
endif()
