// Expands the rows of ops.def, and works around the drivers' faults in them.
#include "opencl/functions.hpp"

#include "ir/missing_double.hpp"
#include "ir/op_table.hpp"
#include "ir/scalars.hpp"
#include "opencl/normal.hpp"
#include "opencl/philox.hpp"
#include "opencl/rounding.hpp"
#include "opencl/routines.hpp"
#include "opencl/syntax.hpp"

#include <algorithm>
#include <cctype>
#include <numbers>

namespace fusel::detail {
namespace {

std::string indented(std::string_view body) {
    return "    " + replace_all(std::string(body), "\n", "\n    ");
}

/// NumPy computes it in the type itself, from a rounded pi.
template <std::floating_point T>
T angle_factor(bool to_radians) {
    return to_radians ? std::numbers::pi_v<T> / 180 : 180 / std::numbers::pi_v<T>;
}

dtype integer_like(dtype type, category kind) {
    return make_dtype({kind, size_of(type)});
}

/// A comparison of `type`s gives 1 for a scalar, and all ones of that size in each lane of a vector.
std::string as_mask(const std::string& comparison, dtype type, int width) {
    if (width == 1)
        return "-(" + comparison + ")";
    return size_of(type) == 8 ? converted_text(comparison, register_name(dtype::b8, width), width)
                              : comparison;
}

/// Brings a register back into the range of the narrow type that it stands for.
std::string narrowed(const std::string& text, dtype type, int width) {
    return size_of(type) >= 4 ? text : from_stored(to_stored(text, type, width), type, width);
}

// A CPU divides integers lane by lane, unless the divisor is a constant. In double their quotient is exact.
std::string vector_division_code(op operation, dtype type) {
    if (operation == op::fmod)
        return "return b == 0 ? ($T)0 : as_$T(as_$U(a) - as_$U($quotient(a, b)) * as_$U(b));";
    return fmt::format(
        "if (!__builtin_constant_p(b.s0) && !$ANY({}))\n"
        "    return as_$T(convert_$S(convert_$wide_T(as_$S(a)) / convert_$wide_T(as_$S(b))));\n{}",
        is_signed(type) ? "b == 0 || b == -1" : "b == 0 || as_$S(a | b) < 0", code_of(operation, type));
}

} // namespace

std::string function_library::define(const std::string& name, std::string_view text) {
    if (defined_.insert(name).second)
        text_ += "\n" + replace_all(std::string(text), "$name", name) + "\n";
    return name;
}

std::string function_library::define_long(const std::string& name, const std::string& text) {
    return outlines_ ? define(name + "_called", "__attribute__((noinline)) " + text) : define(name, text);
}

std::string function_library::source() const {
    std::string pragmas;
    if (profile_.has_double)
        pragmas += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
    if (uses_long_atomics_)
        pragmas += "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n";
    pragmas += "#pragma OPENCL FP_CONTRACT OFF\n";
    // Intel's vectoriser reorders a floating sum in a loop, and may crash on a kernel whose groups are of one
    // work-item. Macros reach snippets and sorts too.
    if (profile_.intel_cpu)
        pragmas += "#define for _Pragma(\"clang loop vectorize(disable)\") for\n"
                   "#define do _Pragma(\"clang loop vectorize(disable)\") do\n"
                   "#define reqd_work_group_size(x, y, z) reqd_work_group_size(x, y, z), "
                   "intel_vec_len_hint(1)\n";
    if (math_ == math_mode::fast) // it is built with other options, and programs are cached by their source
        pragmas += "// fast math\n";
    return pragmas + text_;
}

std::string function_library::driver_safe_code(op operation, dtype type, int width) const {
    const std::string_view name = name_of(operation);
    if (operation == op::box_muller)
        return box_muller_code(type);
    if (operation == op::philox)
        return profile_.pocl ? vector_philox_code(width) : philox_code(width);
    if (const routine* own = profile_.pocl ? find_routine(name, type) : nullptr) {
        if (profile_.has_fma && profile_.has_double)
            return std::string(own->body);
        // Its vector forms differ from its scalar ones, and some corrupt the lanes beside an unusual lane.
        if (width > 1 && is_long(operation, type))
            return arity_of(operation) == 1 ? "return ($T)($HALF(a.lo), $HALF(a.hi));"
                                            : "return ($T)($HALF(a.lo, b.lo), $HALF(a.hi, b.hi));";
    }
    if (profile_.pocl && profile_.has_double && width > 1 && is_integer(type) && size_of(type) == 4 &&
        (operation == op::quotient || operation == op::fmod))
        return vector_division_code(operation, type);
    // NVIDIA's assembler drops the sign when it fuses min(min(-a, b), c) for Hopper, so it sees no negation.
    if (profile_.has_ptx && !is_floating(type) && size_of(type) == 4) {
        if (operation == op::abs && is_signed(type))
            return "return a < 0 ? $negative(a) : a;";
        if (operation == op::negative)
            return width > 1 ? "return ($T)($HALF(a.lo), $HALF(a.hi));"
                             : "asm(\"not.b32 %0, %0;\" : \"+r\"(a));\nreturn as_$T(as_$U(a) + 1);";
    }
    // Rusticl's own keeps the sign of a zero that should take that of the other.
    if (profile_.folds_zeros && type == dtype::f32 && operation == op::nextafter)
        return "return ((as_$S(a) | as_$S(b)) << 1) == 0 ? b : nextafter(a, b);";
    // Intel's own has other bits in a vector than alone.
    if (math_ != math_mode::fast && profile_.intel_cpu && type == dtype::f32 && operation == op::rsqrt)
        return "return $true_divide(($T)1, $sqrt(a));";
    if (math_ != math_mode::fast && !profile_.rounds_division && type == dtype::f32 &&
        (operation == op::sqrt || operation == op::quotient || operation == op::true_divide))
        return correctly_rounded_code(operation, width, profile_.has_double);
    return std::string(code_of(operation, type));
}

std::string function_library::meaning_of(std::string_view word, dtype type, int width) {
    if (word == "T" || word == "E")
        return stored_name(type, word == "T" ? width : 1);
    if (word == "U" || word == "S")
        return stored_name(
            integer_like(type, word == "U" ? category::unsigned_integer : category::signed_integer), width);
    if (word == "BITS")
        return std::to_string(8 * size_of(type));
    if (word == "FRACTION")
        return type == dtype::f32 ? "23" : "52";
    if (word == "RADIAN" || word == "DEGREE")
        return literal_text(type == dtype::f32 ? scalar(angle_factor<float>(word == "RADIAN"))
                                               : scalar(angle_factor<double>(word == "RADIAN")));
    if (word == "FIRST")
        return width == 1 ? "" : ".s0";
    if (word == "ANY")
        return or_lanes(type, width);
    if (word == "a" || word == "b")
        return fmt::format("${}", word);
    if (word.starts_with("wide_") || word.starts_with("narrow_"))
        return meaning_of(word.substr(word.find('_') + 1), word[0] == 'w' ? dtype::f64 : dtype::f32, width);
    if (const std::optional<op> row = find_op(word))
        return call_row(*row, type, width);
    if (const routine* helper = find_routine(word, type))
        return call_helper(*helper, type, width);
    if (const std::string body = polynomial_code(word, type); !body.empty())
        return call_helper({word, "$T x", body}, type, width);
    return constant_code(word, type);
}

std::string function_library::call_helper(const routine& helper, dtype type, int width) {
    std::string name = fmt::format("{}_{}", helper.name, stored_name(type, width));
    if (defined_.contains(name))
        return name;
    return define(name, expand(fmt::format("static __attribute__(({})) $T {}({}) {{\n{}\n}}",
                                           helper.is_rare ? "noinline, cold" : "always_inline", name,
                                           helper.parameters, indented(helper.body)),
                               type, width));
}

/// Replaces the $ words of ops.def, but for $a and $b.
std::string function_library::expand(std::string_view code, dtype type, int width) {
    std::string text;
    for (std::size_t at = code.find('$'); at != std::string_view::npos; at = code.find('$')) {
        text += code.substr(0, at);
        const auto* end = std::find_if(code.begin() + at + 1, code.end(),
                                       [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
        const std::string_view word(code.begin() + at + 1, end);
        text += meaning_of(word, type, width);
        code = {end, code.end()};
    }
    return text += code;
}

/// The row as a function of its own.
std::string function_library::call_row(op operation, dtype type, int width) {
    const std::string type_name = stored_name(type, width);
    std::string name = fmt::format("{}_{}", name_of(operation), type_name);
    std::string code = driver_safe_code(operation, type, width);
    if (code.find("$HALF") != std::string::npos)
        code = replace_all(code, "$HALF", call_row(operation, type, width / 2));
    code = replace_all(replace_all(expand(code, type, width), "$a", "a"), "$b", "b");
    if (code.find("return") == std::string::npos)
        code = "return " + code + ";";
    const std::string second = arity_of(operation) == 2 ? fmt::format(", {} b", type_name) : "";
    const std::string text =
        fmt::format("{0} $name({0} a{1}) {{\n{2}\n}}", type_name, second, indented(code));
    if (operation == op::general_power) // the rare branch of a hot loop
        return define(name, "__attribute__((noinline)) " + text);
    if (outlines_ && is_long(operation, type))
        return define_long(name, text);
    // Left to itself PoCL calls it, and passes wide vectors through memory.
    return define(name, profile_.pocl ? "static __attribute__((always_inline)) " + text : text);
}

std::string function_library::call_snippet(op snippet, int width) {
    const snippet_definition& definition = definition_of(snippet);
    const auto lacks = [this](dtype type) { return is_soft(type); };
    if (std::ranges::any_of(definition.types, lacks) || std::ranges::any_of(definition.results, lacks))
        throw missing_double(fmt::format("snippet '{}'", definition.name));
    prints_ |= definition.body.find("printf") != std::string::npos;
    const auto user_type = [](dtype type) { return type == dtype::b8 ? "bool" : stored_name(type); };
    const std::string name = fmt::format("{}_{}", definition.name,
                                         static_cast<int>(snippet) - static_cast<int>(op::first_snippet));
    std::vector<std::string> own;
    std::vector<std::string> wide;
    for (std::size_t i = 0; i < definition.types.size(); ++i) {
        own.push_back(user_type(definition.types[i]) + " " + definition.parameters[i]);
        wide.push_back(fmt::format("{} x{}", register_name(definition.types[i], width), i));
    }
    const auto call = [&](int lane) {
        std::vector<std::string> arguments;
        while (arguments.size() < own.size())
            arguments.push_back(lanes_of(fmt::format("x{}", arguments.size()), width, lane));
        return fmt::format("snippet_{}({})", name, fmt::join(arguments, ", "));
    };
    const auto in_lanes = [&](dtype type, const auto& of_lane) {
        std::vector<std::string> lanes;
        while (std::ssize(lanes) < width)
            lanes.push_back(from_stored(of_lane(static_cast<int>(lanes.size())), type, 1));
        return vector_of(register_name(type, width), lanes);
    };
    // The directives make the driver's log count lines from the start of the body.
    const auto function = [&](const std::string& result) {
        return fmt::format("\n{} snippet_{}({}) {{\n#line 1 \"{}\"\n{}\n}}\n#line 1000 \"fusel\"\n", result,
                           name, fmt::join(own, ", "), definition.name, definition.body);
    };
    const dtype first = definition.results[0];
    const std::string caller = fmt::format("call_{}_{}", name, register_name(first, width));
    if (definition.results.size() == 1) {
        if (defined_.insert(name).second)
            text_ += function(user_type(first));
        return define(caller, fmt::format("{} $name({}) {{\n    return {};\n}}", register_name(first, width),
                                          fmt::join(wide, ", "), in_lanes(first, call)));
    }

    // A tuple is a struct, and the macro makes a compound literal of `return {a, b}`.
    const std::string tuple = "tuple_" + name;
    std::string fields;
    std::string statements;
    for (int lane = 0; lane < width; ++lane)
        statements += fmt::format("    {} t{} = {};\n", tuple, lane, call(lane));
    for (int i = 0; const dtype type : definition.results) {
        fields += fmt::format(" {} part{};", user_type(type), i);
        wide.push_back(fmt::format("{}* y{}", register_name(type, width), i));
        statements +=
            fmt::format("    *y{} = {};\n", i,
                        in_lanes(type, [i](int lane) { return fmt::format("t{}.part{}", lane, i); }));
        ++i;
    }
    if (defined_.insert(name).second)
        text_ += fmt::format("\ntypedef struct {{{} }} {};\n#define return return ({}){}#undef return\n",
                             fields, tuple, tuple, function(tuple));
    return define(caller, fmt::format("void $name({}) {{\n{}}}", fmt::join(wide, ", "), statements));
}

std::string function_library::apply(op operation, dtype type, int width,
                                    std::span<const std::string> operands) {
    if (is_snippet(operation))
        return fmt::format("{}({})", call_snippet(operation, width), fmt::join(operands, ", "));
    if (is_soft(type))
        return fmt::format("{}({})", soft_operation(operation, width), fmt::join(operands, ", "));
    const bool on_masks = operation != op::fma && typing_of(operation) == typing::logical;
    std::vector<std::string> values(operands.begin(), operands.end());
    if (type == dtype::b8 && !on_masks)
        for (std::string& value : values)
            value = fmt::format("({} & 1)", value);

    // Mesa's emulation loses the sign of a zero that is added to a zero product.
    if (operation == op::fma && !profile_.has_fma)
        return fmt::format("(({0}) == 0 || ({1}) == 0 ? ({0}) * ({1}) + ({2}) : fma({0}, {1}, {2}))",
                           values[0], values[1], values[2]);
    if (operation == op::fma)
        return fmt::format("fma({})", fmt::join(values, ", "));
    const dtype held = word_type(type);
    const std::string code = driver_safe_code(operation, held, width);
    std::string text =
        code.find("return") != std::string::npos || (outlines_ && is_long(operation, held))
            ? fmt::format("{}({})", call_row(operation, held, width), fmt::join(values, ", "))
            : replace_all(replace_all(expand(code, held, width), "$a", values.front()), "$b", values.back());
    if (on_masks)
        return text;
    if (typing_of(operation) == typing::test)
        return as_mask(text, held, width);
    if (type == dtype::b8)
        return as_mask("(" + text + ") != 0", held, width);
    // An extreme is one of its operands, so it fits already.
    constexpr std::array extremes{op::minimum, op::maximum, op::fmin, op::fmax};
    return std::ranges::count(extremes, operation) != 0 ? text : narrowed(text, type, width);
}

// For AVX-512, PoCL's LLVM 15 may pack two scalar comparisons into one mask register, and then ends the
// process when it cannot spread one of them over a vector. So it must not see that the scalar is a
// comparison.
std::string function_library::in_every_lane(const std::string& scalar, dtype type, int width) {
    const bool hides = profile_.pocl && type == dtype::b8;
    return fmt::format("(({}){})", register_name(held_as(type), width),
                       hides ? opaque() + "(" + scalar + ")" : scalar);
}

// Every launch has one dimension, but the compiler cannot know that.
std::string function_library::hidden_zero(const std::string& value, dtype type, int width) const {
    if (!profile_.folds_zeros || (type != dtype::f32 && held_as(type) != dtype::f64))
        return value;
    const dtype bits = integer_like(type, category::unsigned_integer);
    return fmt::format("as_{}(as_{}({}) ^ ({})(get_num_groups(1) - 1))", stored_name(type, width),
                       stored_name(bits, width), value, stored_name(bits));
}

std::string function_library::cast(const std::string& operand, dtype from, dtype to, int width) {
    if (is_soft(from) || is_soft(to))
        return fmt::format("{}({})", soft_cast(from, to, width), operand);
    if (from == dtype::f16 || to == dtype::f16)
        return fmt::format("{}({})", from == dtype::f16 ? from_half(width) : to_half(from, width), operand);
    if (to == dtype::b8)
        return as_mask(operand + " != 0", word_type(from), width);
    if (is_floating(from) && !is_floating(to)) {
        // Not every driver's saturating conversion turns NaN into 0, or gets the upper bound right.
        const int bits = 8 * size_of(to) - (is_signed(to) ? 1 : 0);
        const std::string real = stored_name(from, width);
        const std::string result = register_name(to, width);
        const std::string mask = stored_name(integer_like(word_type(to), category::signed_integer), width);
        const std::string most = literal_text(identity_of(op::minimum, to));
        const std::string name = define(
            fmt::format("{}_to_{}", real, stored_name(to)),
            fmt::format("{0} $name({1} a) {{\n"
                        "    const {1} top = 0x1p{2}f, bottom = {3};\n"
                        "    const {1} inside = a != a || a >= top ? ({1})0 : a < bottom ? bottom : a;\n"
                        "    return {4} ? ({0}){5} : {6};\n}}",
                        result, real, bits, is_signed(to) ? "-top" : "0",
                        converted_text("a >= top", mask, width), most,
                        converted_text("inside", result, width)));
        return fmt::format("{}({})", name, operand);
    }
    // PoCL 3 converts an unsigned vector lane by lane, and PoCL 7 takes one that it knows to be sign-extended
    // for zero-extended.
    if (profile_.pocl && profile_.has_double && width > 1 && is_unsigned(from) && size_of(from) >= 4 &&
        is_floating(to))
        return fmt::format("{}({})", meaning_of("from_" + stored_name(from), to, width), operand);
    const std::string number = from == dtype::b8 ? operand + " & 1" : operand;
    return from_stored(converted_text(number, stored_name(to, width), width), to, width);
}

} // namespace fusel::detail
