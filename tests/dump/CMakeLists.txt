if(NOT TARGET fusel-dump)
    return()
endif()

# support.cpp comes first, because it has to configure doctest before anything includes it.
add_executable(fusel-dump-tests support.cpp checkup.cpp fuzz.cpp gradients.cpp language.cpp mistakes.cpp passes.cpp
                                plans.cpp programs.cpp runs.cpp)
target_link_libraries(fusel-dump-tests PRIVATE fusel-dump-core doctest::doctest)
target_compile_definitions(fusel-dump-tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
set_target_properties(fusel-dump-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

foreach(topic checkup fuzz gradients language mistakes passes plans programs runs)
    add_unit_test(dump.${topic} COMMAND fusel-dump-tests --source-file=*/${topic}.cpp)
endforeach()

foreach(script command_line coverage)
    add_unit_test(dump.${script} COMMAND ${CMAKE_COMMAND} -DTOOL=$<TARGET_FILE:fusel-dump> -DROOT=${PROJECT_SOURCE_DIR}
                                         -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${script}
                                         -P ${CMAKE_CURRENT_SOURCE_DIR}/${script}.cmake)
endforeach()
