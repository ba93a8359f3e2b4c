find_package(CLI11 REQUIRED)

set(oracle_sources apply array cell complex elementwise float_arithmetic generators indexing integer_arithmetic
                   rearrange reductions sorting total)
list(TRANSFORM oracle_sources REPLACE ".+" "../oracle/\\0.cpp")

# Unlike the other tests it is optimised, since it would take as long as the driver's builds. It rounds each operation alone.
add_library(oracle STATIC ${oracle_sources})
target_include_directories(oracle PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(oracle PRIVATE Boost::headers fmt::fmt)
target_compile_features(oracle PRIVATE cxx_std_20)
target_compile_options(oracle PRIVATE -O1 -ffp-contract=off)
set_target_properties(oracle PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

set(generator_sources compare complex data elementwise expressions indexing leaves masks products program properties
                      rearrange reductions shapes sorting statements text user_ops views workloads)
list(TRANSFORM generator_sources APPEND .cpp)
set(whole_sources formula in_fusel in_oracle judge listing operands shrink writer)
list(TRANSFORM whole_sources REPLACE ".+" "whole/\\0.cpp")

add_library(random-objects OBJECT main.cpp device_shape.cpp ${generator_sources} ${whole_sources})
target_link_libraries(random-objects PUBLIC oracle test-settings fmt::fmt CLI11::CLI11)
target_compile_definitions(random-objects PRIVATE HAS_VKFFT=$<BOOL:${FUSEL_HAS_VKFFT}>)
set_target_properties(random-objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${generator_sources} PROPERTIES UNITY_GROUP statements)
set_source_files_properties(${whole_sources} PROPERTIES UNITY_GROUP whole)

add_executable(fusel-random)
target_link_libraries(fusel-random PRIVATE random-objects fusel::fusel)

add_unit_test(random.cpu COMMAND fusel-random --schedule cpu --seed 0 --count 16)
add_unit_test(random.gpu COMMAND fusel-random --schedule gpu --seed 100 --count 16)
add_unit_test(random.cpu.products COMMAND fusel-random --only products --schedule cpu --seed 301 --count 3)
add_unit_test(random.gpu.products COMMAND fusel-random --only products --schedule gpu --seed 41 --count 2)
add_unit_test(random.gpu.flushed COMMAND fusel-random --schedule gpu --flush-subnormals --seed 400 --count 3)
# Its planner stores the counts of a bounded loop.
add_unit_test(random.cpu.segments COMMAND fusel-random --schedule cpu --seed 10323)
add_unit_test(random.cpu.whole COMMAND fusel-random --whole --schedule cpu --seed 0 --count 5)
add_unit_test(random.gpu.whole COMMAND fusel-random --whole --schedule gpu --seed 100 --count 5)

if(OCLGRIND)
    # Oclgrind exits with 0 whatever it finds, and ends each finding with the name of the kernel.
    function(add_oclgrind_test name)
        add_unit_test(${name}.oclgrind
                      COMMAND ${OCLGRIND} --data-races --build-options -cl-opt-disable $<TARGET_FILE:fusel-random>
                              --schedule gpu ${ARGN}
                      ENV FUSEL_DEVICE=Oclgrind
                      FAIL_ON "Kernel: " "data race" "divergence" "Invalid (read|write)" "OCLGRIND FATAL")
    endfunction()
    add_oclgrind_test(random.gpu --shuffles --seed 200 --count 40 --elements 600)
    add_oclgrind_test(random.gpu.products --only products --seed 501 --count 2 --elements 600)
    add_oclgrind_test(random.gpu.whole --whole --seed 200 --count 6 --elements 100 --steps 20)
endif()
