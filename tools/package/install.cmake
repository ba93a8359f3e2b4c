# Installs the library with its CMake package and pkg-config file. Both find the rest relative to themselves,
# so the installed tree can be moved.
include(CMakePackageConfigHelpers)

get_target_property(library_type fusel TYPE)

install(TARGETS fusel EXPORT fusel-targets)
install(DIRECTORY include/fusel TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/fusel RENAME copyright)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fusel)
configure_file(${CMAKE_CURRENT_LIST_DIR}/fusel-config.cmake.in fusel-config.cmake @ONLY)
write_basic_package_version_file(fusel-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT fusel-targets NAMESPACE fusel:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/fusel-config.cmake ${PROJECT_BINARY_DIR}/fusel-config-version.cmake
        DESTINATION ${package_dir})

# Only one kind of library is installed, so a static one must link without `pkg-config --static`.
set(pc_requires "")
if(library_type STREQUAL STATIC_LIBRARY)
    set(pc_requires "fmt OpenCL")
    if(FUSEL_HAS_LIBZIP)
        string(APPEND pc_requires " libzip")
        install(FILES ${CMAKE_CURRENT_LIST_DIR}/libzip.cmake DESTINATION ${package_dir})
    endif()
    list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE pc_libraries)
    if(FUSEL_HAS_CLBLAST)
        string(APPEND pc_requires " clblast >= ${FUSEL_LEAST_CLBLAST}")
    endif()
endif()
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH prefix_to_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH prefix_to_libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/fusel.pc.in fusel.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/fusel.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
