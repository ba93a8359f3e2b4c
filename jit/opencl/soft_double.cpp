// Operations and casts of double on a device without it, as calls of the routines of soft_routines.cpp.
#include "opencl/functions.hpp"

#include "ir/missing_double.hpp"
#include "ir/op_table.hpp"
#include "opencl/soft_routines.hpp"
#include "opencl/syntax.hpp"

namespace fusel::detail {
namespace {

/// The function that the user wrote.
std::string_view public_name_of(op operation) {
    return operation == op::scalar_power ? "pow"
           : operation == op::box_muller ? "random::normal"
                                         : name_of(operation);
}

std::string code_of_soft_cast(dtype from, dtype to) {
    if (from == dtype::b8)
        return "soft_from_ulong(a & 1)";
    if (from != dtype::f64)
        return fmt::format("soft_from_{}(a)", is_floating(from) ? "float"
                                              : is_signed(from) ? "long"
                                                                : "ulong");
    switch (to) {
    case dtype::b8: return "~soft_is_zero(a)";
    case dtype::f16: return "soft_narrowed(a, 10, 15)";
    case dtype::f32: return "as_float(soft_narrowed(a, 23, 127))";
    default:
        const std::uint64_t most = UINT64_MAX >> (64 - 8 * size_of(to) + (is_signed(to) ? 1 : 0));
        return fmt::format("soft_to_integer(a, {:#x}UL, {:#x}UL)", is_signed(to) ? most + 1 : 0, most);
    }
}

} // namespace

std::string function_library::literal(scalar value) const {
    return is_soft(value.type) ? fmt::format("{:#x}UL", value.bits) : literal_text(value);
}

std::string function_library::define_soft(const std::string& name, std::string_view text) {
    if (defined_.contains(name))
        return name;
    for (const std::string& callee : soft_routines_in(text))
        if (callee != name)
            define_soft(callee, soft_routine(callee));
    return define(name, text);
}

std::string function_library::lane_by_lane(const std::string& function, dtype from, dtype to, int arity,
                                           int width) {
    if (width == 1)
        return function;
    std::vector<std::string> parameters;
    std::vector<std::string> lower;
    std::vector<std::string> upper;
    for (const char name : std::string_view("abc", arity)) {
        parameters.push_back(fmt::format("{} {}", register_name(held_as(from), width), name));
        lower.push_back(fmt::format("{}.lo", name));
        upper.push_back(fmt::format("{}.hi", name));
    }
    const std::string half = lane_by_lane(function, from, to, arity, width / 2);
    // On a CPU, each use of a wide vector would otherwise grow into as many calls.
    return define(fmt::format("{}_x{}", function, width),
                  fmt::format("{0}{1} $name({2}) {{ return ({1})({3}({4}), {3}({5})); }}",
                              width > 4 ? "__attribute__((noinline)) " : "",
                              register_name(held_as(to), width), fmt::join(parameters, ", "), half,
                              fmt::join(lower, ", "), fmt::join(upper, ", ")));
}

std::string function_library::soft_operation(op operation, int width) {
    const std::string name = fmt::format("soft_{}", name_of(operation));
    const std::string_view text = soft_routine(name);
    if (text.empty())
        throw missing_double(public_name_of(operation));
    const bool tests = operation != op::fma && typing_of(operation) == typing::test;
    return lane_by_lane(define_soft(name, text), dtype::f64, tests ? dtype::b8 : dtype::f64,
                        arity_of(operation), width);
}

std::string function_library::soft_cast(dtype from, dtype to, int width) {
    const std::string name =
        define_soft(fmt::format("{}_to_{}", name_of(from), name_of(to)),
                    fmt::format("{} $name({} a) {{ return {}; }}", register_name(held_as(to)),
                                register_name(held_as(from)), code_of_soft_cast(from, to)));
    return lane_by_lane(name, from, to, 1, width);
}

} // namespace fusel::detail
