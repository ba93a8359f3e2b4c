add_executable(mpi-tests main.cpp errors.cpp loops.cpp random.cpp values.cpp)
target_link_libraries(mpi-tests PRIVATE test-settings fusel::mpi)
set_target_properties(mpi-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# Open MPI, on this machine alone: as any user, with more ranks than cores, and with no ssh, no network, no
# right to read another process and no room in /dev/shm.
set(one_machine
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm
    OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_btl_vader_backing_directory=${CMAKE_CURRENT_BINARY_DIR}
    MPIEXEC_TIMEOUT=280)
set(mpirun ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})

# Idle ranks spin, so these tests run one at a time.
function(set_mpi_properties name)
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 RESOURCE_LOCK "mpi;${ARGN}")
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT ${one_machine})
endfunction()

# add_mpi_test(name ranks target arguments... [ENV variable=value...])
function(add_mpi_test name ranks target)
    add_unit_test(mpi.${name} COMMAND ${mpirun} ${ranks} $<TARGET_FILE:${target}> ${ARGN})
    set_mpi_properties(mpi.${name})
endfunction()

add_mpi_test(values 3 mpi-tests --source-file=*/values.cpp)
add_mpi_test(errors 3 mpi-tests --source-file=*/errors.cpp)
add_mpi_test(loops 3 mpi-tests --source-file=*/loops.cpp)
add_mpi_test(random 2 mpi-tests --source-file=*/random.cpp ENV FUSEL_SCHEDULE=gpu)
add_mpi_test(devices 3 mpi-tests --no-skip "--test-case=ranks take*" ENV "POCL_DEVICES=basic basic" FUSEL_DEVICE=cpu)

add_executable(mpi-node node.cpp)
target_link_libraries(mpi-node PRIVATE test-settings fusel::mpi)
add_unit_test(mpi.node COMMAND ${CMAKE_COMMAND} -DNODE=$<TARGET_FILE:mpi-node> -DMPIRUN=${MPIEXEC_EXECUTABLE}
              -DWORK=${CMAKE_CURRENT_BINARY_DIR}/node -P ${CMAKE_CURRENT_SOURCE_DIR}/node.cmake)
set_mpi_properties(mpi.node)

if(TARGET wave-mpi)
    foreach(ranks RANGE 1 4)
        add_mpi_test(wave.${ranks} ${ranks} wave-mpi --points 36 --duration 0.03 --compare)
        set_tests_properties(mpi.wave.${ranks} PROPERTIES ${skipped_without_double})
    endforeach()
endif()
if(TARGET fusel-bench-exchange)
    add_mpi_test(bench 2 fusel-bench-exchange 0.001)
endif()

if(FUSEL_INSTALL)
    add_unit_test(mpi.manual COMMAND ${CMAKE_COMMAND}
                  -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/manual
                  -DGENERATOR=${CMAKE_GENERATOR} -DCOMPILER=${CMAKE_CXX_COMPILER} -DFLAGS=${CMAKE_CXX_FLAGS}
                  -DMPIRUN=${MPIEXEC_EXECUTABLE} -P ${CMAKE_CURRENT_SOURCE_DIR}/manual.cmake)
    set_mpi_properties(mpi.manual install)
endif()
