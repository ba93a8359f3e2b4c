# Fails if a function or an operator of the public headers is missing from `fusel-dump --functions` or from
# the reference, or if no comparison with NumPy names a row of functions.def.
cmake_minimum_required(VERSION 3.25)

# These move data, adapt other libraries, spell the same operations again or concern the process.
# Every other header, a new one too, holds operations.
set(other_headers device eigen fmt formula host mpi npy odeint opencl print runtime shape)
set(other_functions eval expr) # the latter is a deduction guide
list(APPEND other_functions grad value_and_grad vjp jvp) # these take a function; the tool has --grad

execute_process(COMMAND ${TOOL} --functions OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "\n(linalg|random)\\." "\n" listing "${listing}")
file(READ ${ROOT}/docs/reference.md reference)

file(GLOB headers ${ROOT}/include/fusel/*.hpp ${ROOT}/include/fusel/detail/*.def)
list(JOIN other_headers "|" pattern)
list(FILTER headers EXCLUDE REGEX "/(${pattern})\\.hpp$")

foreach(header IN LISTS headers)
    file(READ ${header} text)
    string(REPLACE "} // namespace detail" "@" text "${text}")
    string(REGEX REPLACE "//[^\n]*" "" text "${text}")
    string(REGEX REPLACE "namespace detail {[^@]*@" "" text "${text}")
    string(REGEX REPLACE "\n(#define|template|concept|inline constexpr)[^\n]*" "" text "${text}")
    string(REGEX REPLACE "[][;]" "" text "${text}") # they mean something in a CMake list

    # A function at namespace scope, whose type may have a line to itself, or a row of a macro that makes one.
    string(REGEX MATCHALL "\n([a-z][^\n(]* )?[a-z_0-9]+\\(" declared "${text}")
    list(TRANSFORM declared REPLACE ".*[ \n]([a-z_0-9]+)\\($" "\\1")
    string(REGEX MATCHALL "FUSEL_(FUNCTION|REDUCTION|RUNNING|TRANSFORM|HERMITIAN|MEDIAN|QUANTILE|DEFINE_[12])\\([^,)]+" generated "${text}")
    list(TRANSFORM generated REPLACE ".*\\(" "")
    list(APPEND operations ${declared} ${generated})
endforeach()

foreach(known sqrt arcsin operator<< nanstd cumsum uniform put_along_axis nonzero scan bundle)
    if(NOT known IN_LIST operations)
        message(FATAL_ERROR "the search of the headers is broken: it did not find ${known}")
    endif()
endforeach()

list(REMOVE_ITEM operations ${other_functions})
foreach(name IN LISTS operations)
    set(line "\n${name}(")
    if(name MATCHES "^operator(.*)")
        set(line "${CMAKE_MATCH_1} b is ")
        if(CMAKE_MATCH_1 MATCHES "^[~!]$")
            string(REPLACE " b " " a " line "\n${line}")
        else()
            string(PREPEND line "\na ")
        endif()
    endif()
    string(FIND "\n${listing}" "${line}" at)
    if(at EQUAL -1)
        message(SEND_ERROR "fusel-dump has no ${name}: add it to jit/front/functions.def")
    endif()
    if(NOT name MATCHES "^operator" AND NOT reference MATCHES "[`:]${name}[`(<]")
        message(SEND_ERROR "docs/reference.md has no ${name}")
    endif()
endforeach()

file(GLOB comparisons ${ROOT}/tests/numpy/test_*.py)
foreach(file IN LISTS comparisons)
    file(READ ${file} text)
    string(APPEND compared "${text}")
endforeach()
file(READ ${ROOT}/jit/front/functions.def rows)
string(REGEX MATCHALL "\nFUSEL_[A-Z]+\\(\"[a-z_0-9.]+" rows "${rows}")
list(TRANSFORM rows REPLACE ".*[\".]" "")
foreach(name IN LISTS rows)
    if(NOT compared MATCHES "[\".]${name}[\"(]")
        message(SEND_ERROR "no test in tests/numpy compares ${name} with NumPy")
    endif()
endforeach()
