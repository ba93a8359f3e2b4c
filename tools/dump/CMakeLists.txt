find_package(CLI11 CONFIG REQUIRED)

# Everything but the command line, which the tests link too.
add_library(fusel-dump-core STATIC
    arithmetic.cpp
    arrays.cpp
    call.cpp
    checkup.cpp
    command.cpp
    evaluator.cpp
    explanation.cpp
    functions.cpp
    gradient.cpp
    inputs.cpp
    interpreter.cpp
    language.cpp
    lexer.cpp
    listed_functions.cpp
    machine.cpp
    measure.cpp
    mistake.cpp
    numpy_calls.cpp
    object.cpp
    outputs.cpp
    parser.cpp
    print_dot.cpp
    print_json.cpp
    print_text.cpp
    product_functions.cpp
    rehearsal.cpp
    sorting_functions.cpp
    spellings.cpp
    subscripts.cpp
    targets.cpp
    trials.cpp
    user_ops.cpp
    ../bench/timing.cpp)
target_include_directories(fusel-dump-core PUBLIC . ${PROJECT_SOURCE_DIR}/jit)
target_link_libraries(fusel-dump-core PUBLIC fusel::fusel fmt::fmt)
target_include_directories(fusel-dump-core SYSTEM PRIVATE ${OPENCL_CLHPP_INCLUDE_DIR})
target_link_libraries(fusel-dump-core PRIVATE OpenCL::OpenCL)
target_compile_definitions(fusel-dump-core PRIVATE HAS_VKFFT=$<BOOL:${FUSEL_HAS_VKFFT}> FUSEL_VERSION="${PROJECT_VERSION}"
                           FUSEL_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
# The time goes into the library, so optimising the tool would cost more than it saves.
target_compile_options(fusel-dump-core PUBLIC -O0)
set_target_properties(fusel-dump-core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(fusel-dump main.cpp)
target_link_libraries(fusel-dump PRIVATE fusel-dump-core CLI11::CLI11)
target_compile_definitions(fusel-dump PRIVATE FUSEL_VERSION="${PROJECT_VERSION}")

file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(fusel-dump PROPERTIES INSTALL_RPATH "$ORIGIN/${to_library}")
install(TARGETS fusel-dump)
