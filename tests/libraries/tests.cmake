# The optional libraries, or what happens without them. tests/numpy compares the transforms with NumPy's.
target_sources(fusel-tests PRIVATE ${CMAKE_CURRENT_LIST_DIR}/libraries.cpp)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/libraries.cpp PROPERTIES
    COMPILE_DEFINITIONS "HAS_VKFFT=$<BOOL:${FUSEL_HAS_VKFFT}>")
add_unit_test(libraries COMMAND fusel-tests --source-file=*/libraries.cpp)

if(TARGET clblast AND NOT FUSEL_HAS_CLBLAST) # it is too old to be called, but the calls must compile
    add_library(clblast-calls OBJECT ${PROJECT_SOURCE_DIR}/jit/calls/clblast.cpp)
    target_link_libraries(clblast-calls PRIVATE test-settings fmt::fmt clblast)
endif()

add_library(release-stand-in MODULE ${CMAKE_CURRENT_LIST_DIR}/empty.cpp)
add_dependencies(fusel-tests release-stand-in)
set_property(SOURCE ${CMAKE_CURRENT_LIST_DIR}/libraries.cpp APPEND PROPERTY
    COMPILE_DEFINITIONS STAND_IN="$<TARGET_FILE:release-stand-in>" HAS_CLBLAST=$<BOOL:${FUSEL_HAS_CLBLAST}>)

option(FUSEL_TEST_CLBLAST "Also run products in CLBlast, whose kernels are slow to build on a CPU" OFF)
if(FUSEL_TEST_CLBLAST AND FUSEL_HAS_CLBLAST)
    add_unit_test(libraries.clblast COMMAND fusel-tests --no-skip "--test-case=CLBlast *")
endif()
