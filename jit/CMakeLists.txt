add_library(fusel)
add_library(fusel::fusel ALIAS fusel)

# Each stage is one translation unit, which builds three times as fast and inlines across its files.
foreach(stage plan nest schedule runtime program front kernel driver resident opencl loops transform ir io linalg gradient)
    file(GLOB sources CONFIGURE_DEPENDS ${stage}/*.cpp)
    target_sources(fusel PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${stage})
endforeach()
# The rest of that folder calls the optional libraries, and has flags of its own.
file(GLOB sources CONFIGURE_DEPENDS calls/sort_*.cpp)
target_sources(fusel PRIVATE ${sources})
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP calls)
set_target_properties(fusel PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

target_compile_features(fusel PUBLIC cxx_std_20)
target_include_directories(fusel
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(fusel SYSTEM PRIVATE ${OPENCL_CLHPP_INCLUDE_DIR})
target_link_libraries(fusel PUBLIC Boost::headers PRIVATE fmt::fmt OpenCL::OpenCL Threads::Threads ${CMAKE_DL_LIBS})
add_subdirectory(calls)
set_target_properties(fusel PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# Without this, position-independent code may not inline the library's own functions into one another.
target_compile_options(fusel PRIVATE -fno-semantic-interposition)
# g++ cannot tell that a small_vector in its own buffer is never longer than that buffer.
target_compile_options(fusel PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
