#include "opencl/routines.hpp"

#include "opencl/syntax.hpp"

#include <vector>

namespace fusel::detail {
namespace {

struct fitted_numbers {
    std::string_view name;
    std::vector<float> for_float;
    std::vector<double> for_double;
};

std::vector<std::string> literals_of(std::string_view name, dtype type) {
    static const std::vector<fitted_numbers> table{
#include "opencl/polynomials.def"
    };
    std::vector<std::string> literals;
    const auto add = [&](const auto& numbers) {
        for (const auto number : numbers)
            literals.push_back(literal_text(number));
    };
    for (const fitted_numbers& each : table)
        if (each.name == name)
            type == dtype::f32 ? add(each.for_float) : add(each.for_double);
    return literals;
}

} // namespace

const routine* find_routine(std::string_view name, dtype type) {
    if (!is_floating(type))
        return nullptr;
    for (const auto family :
         {arithmetic_routines(), exponential_routines(), logarithm_routines(), angle_routines()})
        for (const routine& each : family)
            if (each.name == name && each.only_for.value_or(type) == type)
                return &each;
    return nullptr;
}

std::string constant_code(std::string_view name, dtype type) {
    const std::vector<std::string> literals = literals_of(name, type);
    return literals.size() == 1 ? literals[0] : "";
}

// Horner's rule, on the odd and the even terms apart, which halves the chain of steps that wait for another.
std::string polynomial_code(std::string_view name, dtype type) {
    const std::vector<std::string> terms = literals_of(name, type);
    if (terms.size() < 3)
        return "";
    const auto chain = [](std::size_t degree) { return degree % 2 == 0 ? "even" : "odd"; };
    const std::size_t top = terms.size() - 1;
    std::string code = fmt::format("const $T square = x * x;\n$T {} = {}, {} = {};\n", chain(top), terms[top],
                                   chain(top - 1), terms[top - 1]);
    for (std::size_t degree = top - 2; degree > 0; --degree)
        code += fmt::format("{0} = $fused({0}, square, {1});\n", chain(degree), terms[degree]);
    return code + fmt::format("return $fused($fused(even, x, odd), x, {});", terms[0]);
}

} // namespace fusel::detail
