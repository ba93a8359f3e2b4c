find_package(doctest REQUIRED)

set(value_topics arrays bounds complex elementwise folds fusion half histograms indexing loops philox products
                 recording reductions resident rounding schedules segments sorting statements stencils)
set(runtime_topics accounts builds devices disk_cache faults host limits makers opencl process resources threads)
set(unit_sources ${value_topics} composed errors formulas gradients graphs linalg runtime/large)
list(TRANSFORM runtime_topics PREPEND runtime/ OUTPUT_VARIABLE runtime_sources)
list(APPEND unit_sources ${runtime_sources})
list(TRANSFORM unit_sources APPEND .cpp)

# The time of a test goes into building kernels, so optimising the test would cost more than it saves.
add_library(test-settings INTERFACE)
target_link_libraries(test-settings INTERFACE doctest::doctest Boost::headers OpenCL::OpenCL ${CMAKE_DL_LIBS})
target_include_directories(test-settings INTERFACE . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/jit)
target_compile_definitions(test-settings INTERFACE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_compile_options(test-settings INTERFACE -O0)

add_library(unit-objects OBJECT support.cpp runtime/driver.cpp ${unit_sources})
target_link_libraries(unit-objects PUBLIC test-settings)
set_target_properties(unit-objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# It has to configure doctest before including it.
set_source_files_properties(support.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(fusel-tests)
target_link_libraries(fusel-tests PRIVATE unit-objects fusel::fusel)

# Tests keep the driver's compiled kernels in the build folder, away from the user's own. Fusel's cache is off
# except in its own tests.
set(FUSEL_TEST_CACHES ${CMAKE_CURRENT_BINARY_DIR}/caches CACHE PATH "Where the tests keep compiled kernels")
set(environment ${CMAKE_CURRENT_BINARY_DIR}/environment.cmake)
file(CONFIGURE OUTPUT ${environment} @ONLY CONTENT [[
set(ENV{FUSEL_CACHE_DIR} "off")
set(ENV{POCL_CACHE_DIR} "@FUSEL_TEST_CACHES@/pocl")
set(ENV{COMPILER_PATH} "@CMAKE_CURRENT_BINARY_DIR@/linker")
]])
set_property(DIRECTORY ${PROJECT_SOURCE_DIR} APPEND PROPERTY TEST_INCLUDE_FILES ${environment})

# PoCL links each kernel with the `ld` of COMPILER_PATH, if there is one. The usual one takes a sixth of a test's time.
find_program(FUSEL_TEST_KERNEL_LINKER NAMES ld.gold ld.lld)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/linker)
if(FUSEL_TEST_KERNEL_LINKER)
    file(CREATE_LINK ${FUSEL_TEST_KERNEL_LINKER} ${CMAKE_CURRENT_BINARY_DIR}/linker/ld SYMBOLIC)
endif()

# add_unit_test(name COMMAND command... [ENV variable=value...] [FAIL_ON regex...])
function(add_unit_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;ENV;FAIL_ON")
    add_test(NAME ${name} COMMAND ${arg_COMMAND})
    # doctest reports success when its filter matches nothing.
    list(APPEND arg_FAIL_ON "assertions: +0 ")
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${arg_ENV}" FAIL_REGULAR_EXPRESSION "${arg_FAIL_ON}" TIMEOUT 600)
endfunction()

find_program(OCLGRIND oclgrind)
foreach(schedule cpu gpu)
    foreach(topic IN LISTS value_topics)
        add_unit_test(${topic}.${schedule} COMMAND fusel-tests --source-file=*/${topic}.cpp ENV FUSEL_SCHEDULE=${schedule})
    endforeach()
    if(OCLGRIND)
        # Oclgrind exits with 0 whatever it finds.
        add_unit_test(bounds.${schedule}.oclgrind
                      COMMAND ${OCLGRIND} --build-options -cl-opt-disable $<TARGET_FILE:fusel-tests> --source-file=*/bounds.cpp
                      ENV FUSEL_SCHEDULE=${schedule} FUSEL_DEVICE=Oclgrind
                      FAIL_ON "Invalid (read|write)" "divergence" "OCLGRIND FATAL")
        add_unit_test(resident.${schedule}.oclgrind
                      COMMAND ${OCLGRIND} --data-races --build-options -cl-opt-disable $<TARGET_FILE:fusel-tests>
                              "--test-case=stages that share local memory*"
                      ENV FUSEL_SCHEDULE=${schedule} FUSEL_DEVICE=Oclgrind
                      FAIL_ON "Invalid (read|write)" "divergence" "data race" "OCLGRIND FATAL")
        add_unit_test(sorting.${schedule}.oclgrind
                      COMMAND ${OCLGRIND} --data-races --build-options -cl-opt-disable $<TARGET_FILE:fusel-tests>
                              --no-skip "--test-case=a small sort*"
                      ENV FUSEL_SCHEDULE=${schedule} FUSEL_DEVICE=Oclgrind
                      FAIL_ON "Invalid (read|write)" "divergence" "data race" "OCLGRIND FATAL")
    endif()
endforeach()

if(OCLGRIND)
    add_unit_test(rounding.oclgrind
                  COMMAND ${OCLGRIND} --data-races --build-options -cl-opt-disable $<TARGET_FILE:fusel-tests>
                          --no-skip "--test-case=each part of a part*"
                  ENV FUSEL_DEVICE=Oclgrind FAIL_ON "data race" "OCLGRIND FATAL")
endif()

foreach(topic composed errors formulas gradients graphs linalg large ${runtime_topics})
    add_unit_test(${topic} COMMAND fusel-tests --source-file=*/${topic}.cpp)
endforeach()
set_tests_properties(large PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: " RUN_SERIAL ON)

# localedef warns of the categories that the definition leaves out, and then exits with 1.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/comma.def "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n")
execute_process(COMMAND localedef --force --inputfile ./comma.def ./comma WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} ERROR_QUIET)
if(EXISTS ${CMAKE_CURRENT_BINARY_DIR}/comma/LC_NUMERIC)
    add_unit_test(process.locale COMMAND fusel-tests --no-skip "--test-case=a decimal comma*" ENV LOCPATH=${CMAKE_CURRENT_BINARY_DIR})
else()
    message(WARNING "Skipping the test of a decimal comma: it needs the package locales")
endif()

file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/no-vendors)
add_unit_test(errors.no_device COMMAND fusel-tests --no-skip "--test-case=no device"
              ENV OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}/no-vendors/)
set_tests_properties(errors.no_device PROPERTIES ENVIRONMENT_MODIFICATION "OCL_ICD_FILENAMES=unset:;FUSEL_DEVICE=unset:")
add_unit_test(errors.unknown_device COMMAND fusel-tests --no-skip "--test-case=unknown device" ENV FUSEL_DEVICE=abacus)
add_unit_test(process.reloads COMMAND fusel-tests "--test-case=PoCL 7 is told not*" ENV POCL_PREGION_VALUE_REMAT=1)

target_sources(fusel-tests PRIVATE io.cpp)
target_link_libraries(fusel-tests PRIVATE fmt::fmt)
set_source_files_properties(io.cpp PROPERTIES COMPILE_DEFINITIONS HAS_LIBZIP=$<BOOL:${FUSEL_HAS_LIBZIP}>)
add_unit_test(io COMMAND fusel-tests --source-file=*/io.cpp)

find_package(Eigen3 3.4 QUIET NO_MODULE)
if(Eigen3_FOUND)
    target_sources(fusel-tests PRIVATE eigen_odeint.cpp)
    target_link_libraries(fusel-tests PRIVATE Eigen3::Eigen)
    add_unit_test(eigen_odeint COMMAND fusel-tests --source-file=*/eigen_odeint.cpp)
else()
    message(STATUS "Skipping tests/eigen_odeint.cpp: Eigen 3.4 was not found")
endif()

add_test(NAME includes COMMAND ${CMAKE_COMMAND} -DJIT=${PROJECT_SOURCE_DIR}/jit -P ${CMAKE_CURRENT_SOURCE_DIR}/includes.cmake)
add_test(NAME mistakes COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/mistakes
         "-DINCLUDES=${PROJECT_SOURCE_DIR}/include;${Boost_INCLUDE_DIRS}" -P ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cmake)

include(libraries/tests.cmake)
include(consumer/tests.cmake)

include(derivatives/tests.cmake)

add_subdirectory(dump)
if(TARGET fusel::mpi)
    add_subdirectory(mpi)
endif()
add_subdirectory(numpy)
add_subdirectory(random)
add_subdirectory(no_double)
if(FUSEL_TEST_SANITIZERS)
    add_subdirectory(sanitizers)
endif()
