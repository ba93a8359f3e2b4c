# The library again, under each sanitizer. The address tests reuse the objects of the plain ones.

# add_sanitized_library(name flags...)
function(add_sanitized_library name)
    get_target_property(sources fusel SOURCES)
    add_library(${name} STATIC ${sources})
    foreach(source IN LISTS sources) # one translation unit for each folder, since their private names may clash
        if(source MATCHES "([^/]+)/[^/]+\\.cpp$")
            set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
        endif()
    endforeach()
    target_include_directories(${name} SYSTEM PRIVATE ${OPENCL_CLHPP_INCLUDE_DIR})
    target_link_libraries(${name} PUBLIC test-settings fmt::fmt Threads::Threads $<TARGET_NAME_IF_EXISTS:clblast>)
    target_link_libraries(${name} PUBLIC $<TARGET_NAME_IF_EXISTS:fusel::libzip>)
    target_precompile_headers(${name} PRIVATE <algorithm> <complex> <filesystem> <functional> <future> <map> <set>
                              <unordered_map> <unordered_set> <variant> <vector> <boost/container/small_vector.hpp>
                              <boost/container_hash/hash.hpp> <boost/hana/tuple.hpp> <fmt/format.h>)
    target_compile_options(${name} PUBLIC -g1 ${ARGN})
    target_link_options(${name} PUBLIC ${ARGN})
    set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP EXPORT_COMPILE_COMMANDS OFF)
endfunction()

add_sanitized_library(fusel-address -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_definitions(fusel-address PRIVATE _GLIBCXX_ASSERTIONS)
add_executable(address-tests)
target_link_libraries(address-tests PRIVATE unit-objects fusel-address)
add_executable(address-random)
target_link_libraries(address-random PRIVATE random-objects fusel-address)

# Other drivers leak as soon as they are asked for their devices, in libraries that are gone before the report.
set(on_pocl FUSEL_DEVICE=cpu)
if(EXISTS /etc/OpenCL/vendors/pocl.icd)
    file(COPY /etc/OpenCL/vendors/pocl.icd DESTINATION vendors)
    list(APPEND on_pocl OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}/vendors/)
endif()

# The sanitizer guesses the bounds of a loaded driver's thread-local storage, and at some addresses its leak
# check then crashes. Without the guess, it still scans that storage as memory of the dynamic linker.
set(leaks LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.txt:print_suppressions=0
          ASAN_OPTIONS=intercept_tls_get_addr=0 ${on_pocl})
# Each runs after its plain twin, whose kernels PoCL then has in its cache.
foreach(topic bounds.cpu indexing.gpu statements.cpu errors formulas devices host opencl resources)
    string(REPLACE . ";" parts ${topic})
    list(POP_FRONT parts file schedule)
    # The steady tests measure malloc, which the sanitizer replaces.
    add_unit_test(address.${topic} COMMAND address-tests --source-file=*/${file}.cpp --test-case-exclude=steady:*
                  ENV ${leaks} FUSEL_SCHEDULE=${schedule})
    set_tests_properties(address.${topic} PROPERTIES DEPENDS ${topic})
endforeach()
add_unit_test(address.random.cpu COMMAND address-random --schedule cpu --seed 0 --count 12 ENV ${leaks})
add_unit_test(address.random.gpu COMMAND address-random --schedule gpu --seed 100 --count 12 ENV ${leaks})
set_tests_properties(address.random.cpu PROPERTIES DEPENDS random.cpu)
set_tests_properties(address.random.gpu PROPERTIES DEPENDS random.gpu)

add_sanitized_library(fusel-thread -fsanitize=thread)
add_executable(thread-tests ../support.cpp ../runtime/driver.cpp ../runtime/builds.cpp ../runtime/threads.cpp)
target_link_libraries(thread-tests PRIVATE fusel-thread)
set_target_properties(thread-tests PROPERTIES UNITY_BUILD ON EXPORT_COMPILE_COMMANDS OFF)
# ThreadSanitizer of g++ 12 and 13 cannot start under the address randomisation of recent kernels.
add_unit_test(thread COMMAND setarch --addr-no-randomize $<TARGET_FILE:thread-tests> ENV ${on_pocl})

# What `tools/run sanitize` builds and runs.
add_custom_target(sanitized-tests DEPENDS address-tests address-random thread-tests)
get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES LABELS sanitized)
