# Compiles and runs every `cpp` block of the README and the manual, so that their asserts are tests.
#
# A block is the body of a function, with <fusel/fusel.hpp>, `fl`, `assert` and the common standard headers in
# scope. Its own #include lines move to the top of the file. A block with a `main` is built as it stands.

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md *.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

# Asserts stay on in release builds, and a block may name a result just to show it. Optimising the blocks
# would cost more time than it saves.
add_compile_options(-O0 -UNDEBUG -Wno-unused-variable -Wno-unused-but-set-variable)
link_libraries(fusel::fusel fmt::fmt OpenCL::OpenCL)

find_package(Eigen3 3.4 QUIET NO_MODULE)
if(Eigen3_FOUND)
    link_libraries(Eigen3::Eigen)
endif()

function(add_whole_program name code)
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "@code@" @ONLY)
    add_executable(docs_${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    add_test(NAME docs.${name} COMMAND docs_${name})
endfunction()

# Appends the page's blocks to `includes` and `blocks`. Code is never held in a CMake list: it has semicolons.
function(extract_blocks page)
    cmake_path(GET page STEM name)
    file(READ ${page} text)
    set(rest "${text}")
    while(rest MATCHES "```cpp\n(.*)")
        set(rest "${CMAKE_MATCH_1}")
        string(FIND "${rest}" "```" end)
        string(SUBSTRING "${rest}" 0 ${end} code)

        # Compile errors and failed asserts point into the page.
        string(FIND "${text}" "${rest}" start REVERSE)
        string(SUBSTRING "${text}" 0 ${start} above)
        string(REGEX REPLACE "[^\n]+" "" newlines "\n${above}")
        string(LENGTH "${newlines}" line)
        set(code "#line ${line} \"${page}\"\n${code}")

        if(code MATCHES "<fusel/eigen.hpp>" AND NOT Eigen3_FOUND)
            message(STATUS "Skipping the block at ${name}.md:${line}: Eigen 3.4 was not found")
            continue()
        endif()
        if(code MATCHES "fl::(lazy::)?i?r?fftn?\\(" AND NOT FUSEL_HAS_VKFFT)
            message(STATUS "Skipping the block at ${name}.md:${line}: VkFFT was not found")
            continue()
        endif()
        if(code MATCHES "\\.npz" AND NOT FUSEL_HAS_LIBZIP)
            message(STATUS "Skipping the block at ${name}.md:${line}: libzip was not found")
            continue()
        endif()
        if(code MATCHES "linalg::(lstsq|svd)\\(" AND NOT FUSEL_FOUND_LAPACK)
            message(STATUS "Skipping the block at ${name}.md:${line}: LAPACK was not found")
            continue()
        endif()
        if(code MATCHES "\n *int main\\(")
            add_whole_program(${name}_${line} "${code}")
            continue()
        endif()
        set(include_line "#include *[<\"][^>\"]+[>\"]")
        string(REGEX MATCHALL "${include_line}" own_includes "${code}")
        list(APPEND includes ${own_includes})
        string(REGEX REPLACE "${include_line}" "" code "${code}")
        string(APPEND blocks "{\"${name}\", [] {\n${code}}},\n")
        if(NOT TEST docs.${name})
            add_test(NAME docs.${name} COMMAND docs_blocks ${name})
        endif()
    endwhile()
    return(PROPAGATE includes blocks)
endfunction()

set(includes "")
set(blocks "")
foreach(page IN LISTS pages)
    extract_blocks(${page})
endforeach()
list(JOIN includes "\n" includes)
configure_file(blocks.cpp.in blocks.cpp @ONLY)
add_executable(docs_blocks ${CMAKE_CURRENT_BINARY_DIR}/blocks.cpp)
