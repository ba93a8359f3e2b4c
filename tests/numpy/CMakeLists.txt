# The differential test: Python runs each call on NumPy and, through a shared library, on Fusel.
find_package(Python3 3.11 COMPONENTS Interpreter)
if(Python3_FOUND)
    execute_process(
        COMMAND ${Python3_EXECUTABLE} -c "import numpy; assert numpy.lib.NumpyVersion(numpy.__version__) >= '2.1.0'"
        RESULT_VARIABLE numpy_missing ERROR_QUIET)
endif()
if(NOT Python3_FOUND OR numpy_missing)
    message(WARNING "Skipping tests/numpy: set Python3_EXECUTABLE to a Python with NumPy 2.1 or later")
    return()
endif()
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    message(STATUS "Skipping tests/numpy: Python cannot load a sanitized library")
    return()
endif()

add_library(numpy_bridge MODULE bridge.cpp io_bridge.cpp)
target_link_libraries(numpy_bridge PRIVATE fusel::fusel)
target_compile_options(numpy_bridge PRIVATE -O0) # it only passes calls on
target_include_directories(numpy_bridge PRIVATE ${PROJECT_SOURCE_DIR}/jit)

function(add_numpy_test name module)
    add_unit_test(numpy.${name} COMMAND ${Python3_EXECUTABLE} -B -m unittest test_${module}
                  ENV FUSEL_BRIDGE=$<TARGET_FILE:numpy_bridge> ${ARGN} FAIL_ON "Ran 0 tests")
    set_tests_properties(numpy.${name} PROPERTIES LABELS numpy WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()

add_numpy_test(types types)
add_numpy_test(npy npy)
if(FUSEL_HAS_LIBZIP)
    add_numpy_test(npz npz)
endif()
add_numpy_test(printing printing)
# These functions are composed of others, which meet both schedules below.
foreach(module manipulation signals statistics)
    add_numpy_test(${module} ${module})
endforeach()
add_numpy_test(linalg.cpu "linalg.Shapes;test_linalg.Small;test_linalg.Tridiagonal;test_linalg.Large" FUSEL_SCHEDULE=cpu)
add_numpy_test(linalg.gpu "linalg.Tridiagonal;test_linalg.Large" FUSEL_SCHEDULE=gpu)
add_numpy_test(linalg.no_lapack linalg.WithoutLapack FUSEL_LAPACK=absent.so)
if(FUSEL_FOUND_LAPACK)
    add_numpy_test(linalg.lapack linalg.OnHost)
endif()
if(FUSEL_HAS_VKFFT)
    add_numpy_test(fft fft)
endif()
foreach(module complex_and_half complex_functions elementwise functions generators indexing products rearrange
               reductions sorting)
    foreach(schedule cpu gpu)
        add_numpy_test(${module}.${schedule} ${module} FUSEL_SCHEDULE=${schedule})
    endforeach()
endforeach()
