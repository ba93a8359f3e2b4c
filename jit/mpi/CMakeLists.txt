# fusel::mpi. It works on the library's untyped graph, so the two must be of one version.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fusel-mpi ${sources})
add_library(fusel::mpi ALIAS fusel-mpi)

target_include_directories(fusel-mpi PRIVATE ..)
target_include_directories(fusel-mpi SYSTEM PRIVATE ${OPENCL_CLHPP_INCLUDE_DIR})
target_link_libraries(fusel-mpi PUBLIC fusel::fusel MPI::MPI_CXX PRIVATE fmt::fmt OpenCL::OpenCL)
target_compile_options(fusel-mpi PRIVATE $<TARGET_PROPERTY:fusel,COMPILE_OPTIONS>)
set_target_properties(fusel-mpi PROPERTIES
    EXPORT_NAME mpi
    UNITY_BUILD ON
    UNITY_BUILD_BATCH_SIZE 0
    POSITION_INDEPENDENT_CODE ON
    INSTALL_RPATH $ORIGIN
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(FUSEL_INSTALL)
    set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fusel)
    install(TARGETS fusel-mpi EXPORT fusel-mpi-targets)
    install(EXPORT fusel-mpi-targets NAMESPACE fusel:: DESTINATION ${package_dir})
    install(FILES ${PROJECT_SOURCE_DIR}/tools/package/fusel-mpi.cmake DESTINATION ${package_dir})
endif()
