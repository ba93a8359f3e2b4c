# FetchContent, and so add_subdirectory, with a shared library and none of the optional ones.
include(${CMAKE_CURRENT_LIST_DIR}/steps.cmake)

# A git hook sets these, and they would lead git to the project's own repository.
run(git rev-parse --local-env-vars)
string(REGEX MATCHALL "[A-Z_]+" variables "${output}")
foreach(variable IN LISTS variables)
    unset(ENV{${variable}})
endforeach()
set(ENV{GIT_CONFIG_GLOBAL} /dev/null)

# The repository is made from the files as they are now, since SOURCE may be a tarball or have changes.
foreach(part CMakeLists.txt LICENSE include jit)
    file(COPY ${SOURCE}/${part} DESTINATION ${WORK}/fusel)
endforeach()
file(COPY ${SOURCE}/tools/package DESTINATION ${WORK}/fusel/tools)
run(git -C fusel init --quiet --initial-branch=main)
run(git -C fusel add .)
run(git -C fusel -c user.name=test -c user.email=<> commit --quiet --message=Snapshot)

set(ENV{CMAKE_CXX_COMPILER_LAUNCHER} "sh;${CMAKE_CURRENT_LIST_DIR}/reuse_objects.sh;${BUILD}/jit/CMakeFiles/fusel.dir")
build_and_run(build -DFUSEL_URL=file://${WORK}/fusel -DBUILD_SHARED_LIBS=ON
              -DFUSEL_WITH_LIBZIP=OFF -DFUSEL_WITH_VKFFT=OFF -DFUSEL_WITH_CLBLAST=OFF)
run(${CMAKE_COMMAND} --install build --prefix ${WORK}/unasked)
if(EXISTS ${WORK}/unasked)
    message(FATAL_ERROR "a subproject installed itself without FUSEL_INSTALL")
endif()

# The installed shared library asks for neither fmt nor OpenCL.
run(${CMAKE_COMMAND} build -DFUSEL_INSTALL=ON)
run(${CMAKE_COMMAND} --build build)
install_and_move(build)
build_and_run(installed -DCMAKE_PREFIX_PATH=${WORK}/prefix
              -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON -DCMAKE_DISABLE_FIND_PACKAGE_OpenCL=ON --no-warn-unused-cli)
