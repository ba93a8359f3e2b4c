# Derivatives of the composed functions and of whole programs, against outside judges.
foreach(file composed_functions decompositions for_jax random_programs)
    target_sources(unit-objects PRIVATE derivatives/${file}.cpp)
endforeach()

add_unit_test(derivatives.composed COMMAND fusel-tests --source-file=*/derivatives/composed_functions.cpp)
add_unit_test(derivatives.random COMMAND fusel-tests --source-file=*/derivatives/random_programs.cpp)
set_tests_properties(derivatives.random PROPERTIES ${skipped_without_double})
if(NOT FUSEL_FOUND_LAPACK)
    return()
endif()
add_unit_test(derivatives.lapack COMMAND fusel-tests --source-file=*/derivatives/decompositions.cpp)

find_package(Python3 3.11 COMPONENTS Interpreter)
if(Python3_FOUND AND FUSEL_HAS_VKFFT)
    add_unit_test(derivatives.jax
                  COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_LIST_DIR}/against_jax.py $<TARGET_FILE:fusel-tests>)
    set_tests_properties(derivatives.jax PROPERTIES SKIP_RETURN_CODE 77)
endif()
