find_package(CLI11 REQUIRED)

add_executable(options options.cpp)
add_executable(cavity cavity.cpp)
add_executable(wave wave/main.cpp)

foreach(example IN ITEMS options cavity wave)
    target_link_libraries(${example} PRIVATE fusel::fusel fmt::fmt CLI11::CLI11)
    # Each example checks its own result.
    if(FUSEL_BUILD_TESTS)
        add_test(NAME example.${example} COMMAND ${example})
    endif()
endforeach()

add_executable(inversion inversion.cpp)
target_link_libraries(inversion PRIVATE fusel::fusel fmt::fmt CLI11::CLI11)
if(FUSEL_BUILD_TESTS)
    add_test(NAME example.inversion COMMAND inversion --points 40 --iterations 30)
    set_tests_properties(example.wave PROPERTIES ${skipped_without_double})
endif()

add_subdirectory(fortran)

if(TARGET fusel::mpi)
    add_executable(wave-mpi wave/mpi_main.cpp)
    target_link_libraries(wave-mpi PRIVATE fusel::mpi fmt::fmt CLI11::CLI11)
endif()

if(FUSEL_BUILD_TESTS)
    add_subdirectory(../docs ${PROJECT_BINARY_DIR}/docs)
endif()
