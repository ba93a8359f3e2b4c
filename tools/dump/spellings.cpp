#include "spellings.hpp"

#include "ir/scalars.hpp"

#include <algorithm>
#include <map>

namespace fusel::detail::tool {
namespace {

// clang-format off
constexpr spelling other_function_names[]{
    {"arcsin", "asin"},      {"arccos", "acos"},        {"arctan", "atan"},         {"arctan2", "atan2"},
    {"arcsinh", "asinh"},    {"arccosh", "acosh"},      {"arctanh", "atanh"},       {"power", "pow"},
    {"absolute", "abs"},     {"divide", "true_divide"}, {"remainder", "mod"},
    {"radians", "deg2rad"},  {"degrees", "rad2deg"},    {"bitwise_not", "invert"},  {"where", "select"},
    {"amin", "min"},         {"amax", "max"},           {"astype", "cast"},         {"clamp", "clip"},
    {"T", "transpose"},      {"flatten", "ravel"},      {"concat", "concatenate"},  {"permute_dims", "transpose"},
    {"ndim", "rank"},        {"tie", "bundle"},         {"asarray", "array"},       {"conjugate", "conj"},
    {"empty", "zeros"},      {"empty_like", "zeros_like"},                          {"bitwise_invert", "invert"},
    {"bitwise_left_shift", "left_shift"},               {"bitwise_right_shift", "right_shift"}};

constexpr spelling other_parameter_names[]{
    {"axes", "axis"},  {"dim", "axis"},            {"keepdim", "keepdims"}, {"correction", "ddof"},
    {"num", "count"},  {"constant_values", "fill"}, {"fill_value", "fill"},  {"initial", "init"},
    {"shift", "by"},   {"pad_width", "widths"},     {"newshape", "shape"},   {"n", "order"}};

constexpr std::string_view qualifiers[]{
    "np", "numpy", "jnp", "cp", "math", "linalg", "random", "fl", "fusel", "std",
    "fft", "fft_norm", "index_mode", "lazy", "pad_mode", "scan_mode",
    "convolve_mode", "mesh_indexing", "quantile_method", "search_side", "lib", "stride_tricks"};

constexpr std::string_view choice_advice = "write a choice as select(condition, a, b)";
constexpr std::string_view forcing_advice = "fusel-dump shows one statement; pass an earlier result as an input";

constexpr spelling advice[]{
    {"?", choice_advice},      {"if", choice_advice},
    {"eval", forcing_advice},  {"item", forcing_advice},  {"to_vector", forcing_advice},
    {"softmax", "write e = exp(a - max(a, -1, keepdims)); e / sum(e, -1, keepdims)"},
    {"relu", "write maximum(a, 0)"},
    {"sigmoid", "write 1 / (1 + exp(-a))"},
    {"ln", "the natural logarithm is log"},
    {"bincount", "write scatter_add(zeros(bins, i32), a, 1)"},
    {"vstack", "write concatenate([a, b], 0)"},
    {"hstack", "write concatenate([a, b], -1)"},
    {"rand", "write uniform(shape, seed)"},
    {"randn", "write normal(shape, seed)"},
    {"randint", "write integers(shape, seed, low, high)"},
    {"out", "assign instead: c = a + b"}};
// clang-format on

std::string_view look_up(std::span<const spelling> table, std::string_view given,
                         std::string_view otherwise) {
    const auto found = std::ranges::find(table, given, &spelling::given);
    return found == table.end() ? otherwise : found->meant;
}

const std::map<std::string, dtype, std::less<>>& types_by_name() {
    static const auto types = [] {
        std::map<std::string, dtype, std::less<>> all{{"float", dtype::f32}, {"double", dtype::f64},
                                                      {"half", dtype::f16},  {"complex", dtype::c128},
                                                      {"int", dtype::i32},   {"bool_", dtype::b8}};
        for (std::size_t i = 0; i < dtype_table.size(); ++i) {
            const auto type = static_cast<dtype>(i);
            all[name_of(type)] = all[short_name_of(type)] = type;
            if (is_integer(type))
                all[name_of(type) + "_t"] = type;
        }
        return all;
    }();
    return types;
}

} // namespace

std::span<const spelling> function_aliases() {
    return other_function_names;
}

std::string_view usual_function_name(std::string_view given) {
    return look_up(other_function_names, given, given);
}

std::string_view usual_parameter_name(std::string_view given) {
    return look_up(other_parameter_names, given, given);
}

bool is_qualifier(std::string_view name) {
    return std::ranges::count(qualifiers, name) != 0;
}

std::optional<dtype> find_type(std::string_view name) {
    const auto found = types_by_name().find(name);
    return found == types_by_name().end() ? std::nullopt : std::optional(found->second);
}

std::optional<dtype> find_quoted_type(std::string_view name) {
    if (name == "float" || name == "int")
        return name == "int" ? dtype::i64 : dtype::f64;
    for (std::size_t i = 1; i < dtype_table.size(); ++i)
        if (const auto type = static_cast<dtype>(i); name == name_of(type)[0] + std::to_string(size_of(type)))
            return type;
    return name == "f16" ? std::nullopt : find_type(name); // that is NumPy's long double
}

std::vector<std::string> type_names() {
    std::vector<std::string> names;
    for (const auto& [name, type] : types_by_name())
        names.push_back(name);
    return names;
}

std::string short_name_of(dtype type) {
    return type == dtype::b8 ? "bool" : name_of(type)[0] + std::to_string(8 * size_of(type));
}

std::string_view advice_on(std::string_view word) {
    return look_up(advice, word, {});
}

} // namespace fusel::detail::tool
