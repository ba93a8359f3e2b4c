# What the scripts of this folder share. Each starts with an empty WORK.
file(REMOVE_RECURSE ${WORK})
file(MAKE_DIRECTORY ${WORK})
unset(ENV{COMPILER_PATH}) # a user has the usual linker

# Runs a command in WORK and sets `output`. A failure ends the test.
function(run)
    execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${WORK} RESULT_VARIABLE status OUTPUT_VARIABLE output)
    if(NOT status EQUAL 0)
        message(FATAL_ERROR "${ARGN}\nended with '${status}' after printing\n${output}")
    endif()
    set(output "${output}" PARENT_SCOPE)
endfunction()

# The output of the last command must match every pattern.
function(expect_output)
    foreach(pattern IN LISTS ARGN)
        if(NOT output MATCHES "${pattern}")
            message(FATAL_ERROR "expected '${pattern}' in\n${output}")
        endif()
    endforeach()
endfunction()

# Installs `build` elsewhere and then moves it to WORK/prefix, so that an absolute path would break.
function(install_and_move build)
    run(${CMAKE_COMMAND} --install ${build} --prefix ${WORK}/first-prefix)
    file(RENAME ${WORK}/first-prefix ${WORK}/prefix)
endfunction()

function(run_consumer)
    run(${ARGN})
    expect_output("^\\[0 1 2 \\.\\.\\. 1 2 3\\]\n$")
endfunction()

# Builds this folder's project in WORK/`folder`, with further arguments for CMake, and runs it.
function(build_and_run folder)
    run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_FUNCTION_LIST_DIR} -B ${folder} -G ${GENERATOR}
        -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS} ${ARGN})
    run(${CMAKE_COMMAND} --build ${folder})
    run_consumer(${WORK}/${folder}/consumer)
endfunction()
