# `cpack` makes one Debian package of everything that install.cmake installs.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The Fusel developers")
set(CPACK_PACKAGE_DESCRIPTION "Fusel is a C++20 library that turns each statement of NumPy-style array code
into as few OpenCL kernels as it can, and runs them on a GPU or a CPU.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_PACKAGE_DEPENDS "libboost-dev (>= 1.74)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd, libopenblas0 | liblapack.so.3")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libeigen3-dev (>= 3.4)")
if(library_type STREQUAL STATIC_LIBRARY)
    # The symbols of fmt carry its major version.
    math(EXPR next_fmt "${fmt_VERSION_MAJOR} + 1")
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libfmt-dev (>= ${fmt_VERSION_MAJOR}), libfmt-dev (<< ${next_fmt})"
                                               ", ocl-icd-opencl-dev | opencl-dev")
    if(FUSEL_HAS_LIBZIP)
        string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libzip-dev")
    endif()
    if(FUSEL_HAS_CLBLAST)
        string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libclblast-dev (>= ${FUSEL_LEAST_CLBLAST})")
    endif()
else()
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    string(APPEND CPACK_DEBIAN_PACKAGE_SUGGESTS ", libfmt-dev")
endif()

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git(/|$)" "^${PROJECT_SOURCE_DIR}/build[^/]*/" "_cache/" "/__pycache__/")
include(CPack)
