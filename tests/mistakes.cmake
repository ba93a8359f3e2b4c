# Compiles each of a newcomer's likely mistakes by itself, and reads the answer of COMPILER.
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/consumer/steps.cmake)

set(most_lines 15)
list(TRANSFORM INCLUDES PREPEND -I)
set(compiler ${COMPILER} -std=c++20 ${INCLUDES})
file(WRITE ${WORK}/start.hpp "#include <fusel/formula.hpp>\nnamespace fl = fusel;\n")
run(${compiler} -x c++-header start.hpp -o start.hpp.gch)

# Sets `status` and `output`.
function(compile code)
    file(WRITE ${WORK}/main.cpp "void f(fl::array<float>& a, fl::array<int>& i, fl::slice s) {\n${code}\n}\n")
    execute_process(COMMAND ${compiler} -include start.hpp -fsyntax-only main.cpp WORKING_DIRECTORY ${WORK}
                    RESULT_VARIABLE status ERROR_VARIABLE output)
    return(PROPAGATE status output)
endfunction()

function(mistake code mend)
    compile("${code};")
    string(REGEX REPLACE "[^\n]" "" newlines "${output}")
    string(LENGTH "${newlines}" lines)
    string(FIND "${output}" "${mend}" at)
    if(status EQUAL 0 OR lines GREATER most_lines OR at LESS 0)
        message(SEND_ERROR "${code}\nmust be refused in ${most_lines} lines that say '${mend}', but got\n${output}")
    endif()
endfunction()

mistake("if (fl::max(a) < 1e-3) return" "fl::item")
mistake("while (!fl::any(a > 0)) a += 1" "fl::item")
mistake("a = a > 0 ? a : a" "fl::select")
mistake("float total = 0; total += fl::sum(a)" "fl::item")
mistake("a = static_cast<float>(fl::sum(a))" "fl::item")

mistake("i = a" "fl::cast")
mistake("i(s) = 0.5" "fl::cast")
mistake("i[i > 0] = a * 2" "fl::cast")
mistake("i += a" "fl::cast")
mistake("fl::array<int> j(a)" "fl::cast")
mistake("fl::tie(i, a) = fl::bundle(a, a)" "fl::cast")
mistake("i = fl::full<int>(3, 0.5)" "fl::cast")
mistake("i = fl::put(i, {0}, 0.5)" "fl::cast")
mistake("i = fl::scatter_add(i, i, a, 0)" "fl::cast")

mistake("a[0] = 1" "a(0)")
mistake("a = (a + 1)[s]" "a(fl::slice")
mistake("a = a[i]" "fl::take")
mistake("a(i) = 1" "fl::put")
mistake("a = a(s)(i)" "fl::take")
mistake("a = (a + 1)(i)" "fl::take")

mistake("auto u = fl::zeros<float>(4); u(s) = 1" "fl::array")
mistake("auto u = fl::zeros<float>(4); u(s) += 1" "fl::array")
mistake("auto r = fl::ravel(a); r = 0" "fl::reshape_view")
mistake("auto r = fl::ravel(a); r += 1" "fl::reshape_view")
mistake("auto v = a(s), w = a(s); v = w" "v() = w")
mistake("std::as_const(a)(s) = 1" "const array")
mistake("std::as_const(a)(s) += 1" "const array")

mistake("a = fl::select(0 < a < 1, a, 0)" "low < a && a < high")
mistake("a[0 <= a <= i] = 0" "low <= a && a <= high")
mistake("a = 1 > a > 0" "high > a && a > low")
mistake("a = (1 >= fl::placeholder<1> >= 0)(a)" "high >= a && a >= low")

mistake("fl::array<float> b(3, 4)" "fl::zeros")
mistake("fl::array<float> b(std::vector<float>{1, 2})" "fl::from_host")
mistake("a = std::vector<float>{1, 2}" "fl::from_host")
mistake("a = fl::concatenate({a, a + 1})" "fl::bundle")
mistake("a = fl::stack({a, a}, 1)" "fl::bundle")
mistake("a = fl::max(a, 0.0)" "fl::maximum")
mistake("a = fl::min(a, a)" "fl::minimum")

# What resembles those, and is right.
compile([[
    auto mask = a > 0;
    mask = (mask < 1 && fl::roll(mask, 1) > 0) || (a > 0) < (a > 1) || (a > 0) == 0;
    a = fl::max(a, 0);
    fl::array<float> one{5}, two({3, 4});
    auto u = fl::zeros<float>(4);
    u += 1;
    u = u(s);
    struct overloaded {
        static void take(const fl::array<int>&);
        static void take(const fl::array<float>&);
        static void take(float);
    };
    overloaded::take(a * 2);
]])
if(NOT status EQUAL 0)
    message(SEND_ERROR "a right program was refused:\n${output}")
endif()
