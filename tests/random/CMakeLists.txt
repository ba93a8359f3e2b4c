find_package(CLI11 REQUIRED)

set(oracle_sources apply array cell elementwise float_arithmetic generators indexing integer_arithmetic rearrange
                   reductions sorting total)
list(TRANSFORM oracle_sources REPLACE ".+" "../oracle/\\0.cpp")

set(generator_sources compare data elementwise expressions indexing leaves masks products program rearrange reductions
                      shapes sorting statements text user_ops views)
list(TRANSFORM generator_sources APPEND .cpp)

add_library(random-objects OBJECT ${oracle_sources} ${generator_sources} main.cpp)
target_link_libraries(random-objects PUBLIC test-settings fmt::fmt CLI11::CLI11)
set_source_files_properties(${oracle_sources} PROPERTIES UNITY_GROUP oracle)
set_source_files_properties(${generator_sources} PROPERTIES UNITY_GROUP generator)
set_target_properties(random-objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

add_executable(fusel-random)
target_link_libraries(fusel-random PRIVATE random-objects fusel::fusel)

add_unit_test(random.cpu COMMAND fusel-random --schedule cpu --seed 0 --count 16)
add_unit_test(random.gpu COMMAND fusel-random --schedule gpu --seed 100 --count 20)
add_unit_test(random.cpu.products COMMAND fusel-random --products --schedule cpu --seed 301 --count 3)
add_unit_test(random.gpu.products COMMAND fusel-random --products --schedule gpu --seed 41 --count 2)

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
    add_oclgrind_test(random.gpu.products --products --seed 501 --count 2 --elements 600)
endif()
