# Fails unless the folders of jit/ include one another as this table allows.
cmake_minimum_required(VERSION 3.25)

# A folder, and those that it may include. A row can name only rows above it, so there is no cycle.
set(table
    "ir"
    "front      ir"
    "transform  ir front"
    "kernel     ir"
    "loops      ir"
    "opencl     ir loops"
    "resident   ir loops opencl"
    "schedule   ir kernel"
    "nest       ir kernel loops schedule"
    "driver     ir opencl"
    "calls      ir kernel loops opencl driver"
    "plan       ir front transform kernel loops opencl resident schedule nest calls"
    "program    ir front transform schedule driver plan"
    "runtime    ir front resident driver calls plan program"
    "io         ir front calls runtime"
    "linalg     ir front runtime"
    "gradient   ir front transform runtime"
    "mpi        ir driver runtime")

set(folders "")
foreach(row IN LISTS table)
    string(REGEX MATCHALL "[^ ]+" row "${row}")
    list(POP_FRONT row folder)
    foreach(included IN LISTS row)
        if(NOT included IN_LIST folders)
            message(SEND_ERROR "the row of ${folder} names ${included}, which is not above it")
        endif()
    endforeach()
    if(NOT IS_DIRECTORY ${JIT}/${folder})
        message(SEND_ERROR "the table names jit/${folder}, which does not exist")
    endif()
    list(APPEND folders ${folder})
    set(allowed_in_${folder} ${folder} ${row})
endforeach()

file(GLOB_RECURSE files RELATIVE ${JIT} ${JIT}/*)
list(FILTER files EXCLUDE REGEX "CMakeLists\\.txt$")
foreach(file IN LISTS files)
    cmake_path(GET file PARENT_PATH folder)
    if(NOT folder IN_LIST folders)
        message(SEND_ERROR "jit/${file} is in a folder that has no row in ${CMAKE_CURRENT_LIST_FILE}")
        continue()
    endif()
    file(STRINGS ${JIT}/${file} lines REGEX "^ *# *include")
    foreach(line IN LISTS lines)
        # Whatever is in quotes is Fusel's own, so a relative path is no way round the table.
        if(line MATCHES "([\"<])([^/\">]+)/")
            set(included ${CMAKE_MATCH_2})
            if((CMAKE_MATCH_1 STREQUAL "\"" OR included IN_LIST folders) AND NOT included IN_LIST allowed_in_${folder})
                message(SEND_ERROR "jit/${file} may not include from ${included}: ${line}")
            endif()
        endif()
    endforeach()
endforeach()
