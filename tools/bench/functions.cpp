// Each function of ops.def alone, and the random arrays, in types of 32 and 64 bits.
// peers/functions.py has the same rows.
#include "trial.hpp"

#include <array>
#include <map>

namespace bench {
namespace {

namespace fl = fusel;
using fl::detail::typing;

struct range {
    float low = -10;
    float high = 10;
};

/// Typical values of the first and the second operand.
std::array<range, 2> ranges_for(std::string_view name) {
    constexpr range positive{0.01F, 100};
    constexpr range inside{-0.99F, 0.99F};
    constexpr std::array<range, 2> division{{{-100, 100}, {0.5F, 5}}};
    constexpr std::array<range, 2> shift{{{-1000, 1000}, {0, 12}}};
    static const std::map<std::string_view, std::array<range, 2>> unusual{
        {"sqrt", {positive}},      {"rsqrt", {positive}},
        {"log", {positive}},       {"log2", {positive}},
        {"log10", {positive}},     {"log1p", {positive}},
        {"asin", {inside}},        {"acos", {inside}},
        {"atanh", {inside}},       {"acosh", {{{1, 100}}}},
        {"erf", {{{-4, 4}}}},      {"erfc", {{{-4, 4}}}},
        {"tanh", {{{-4, 4}}}},     {"pow", {{{0.1F, 10}, {-4, 4}}}},
        {"true_divide", division}, {"floor_divide", division},
        {"mod", division},         {"fmod", division},
        {"left_shift", shift},     {"right_shift", shift}};
    const auto found = unusual.find(name);
    return found == unusual.end() ? std::array<range, 2>{} : found->second;
}

template <class T>
fl::array<T> operand(trial& t, range within) {
    const std::int64_t count = t.pick(1001, 3'000'000, 60'000'000);
    if constexpr (std::is_integral_v<T>)
        return t.integers<T>(count, static_cast<int>(within.low), static_cast<int>(within.high));
    else
        return t.uniform<T>(count, within.low, within.high);
}

template <class T>
std::string row_name(std::string_view function) {
    return std::string(function) + (std::is_integral_v<T> ? "_i" : "_f") + std::to_string(8 * sizeof(T));
}

template <class T, int Arity>
statement function_row(std::string_view name, auto function) {
    return {row_name<T>(name), [=](trial& t) {
                const fl::array<T> a = operand<T>(t, ranges_for(name)[0]);
                if constexpr (Arity == 1) {
                    t.measure([&] { return fl::eval(function(a)); });
                } else {
                    const fl::array<T> b = operand<T>(t, ranges_for(name)[1]);
                    t.measure([&] { return fl::eval(function(a, b)); });
                }
            }};
}

template <int Arity, typing Rule>
void add_function(std::vector<statement>& rows, std::string_view name, auto function) {
    constexpr bool of_integers = Rule == typing::bits || Rule == typing::shift;
    rows.push_back(function_row<std::conditional_t<of_integers, int, float>, Arity>(name, function));
    rows.push_back(
        function_row<std::conditional_t<of_integers, std::int64_t, double>, Arity>(name, function));
}

/// The operand gives the peers the shape and the type.
template <class T>
statement random_row(std::string_view name) {
    return {row_name<T>(name), [=](trial& t) {
                const fl::dims shape = operand<T>(t, {}).shape();
                t.tolerance = 8; // other generators agree only in the size of their numbers
                t.measure([&] {
                    return fl::eval(name == "normal" ? fl::random::normal<T>(shape, 1)
                                                     : fl::random::uniform<T>(shape, 1));
                });
            }};
}

} // namespace

std::span<const statement> all_functions() {
    static const std::vector<statement> all = [] {
        std::vector<statement> rows;
#define FUSEL_FUNCTION(name, arity, rule, ...)                                                               \
    add_function<arity, typing::rule>(rows, #name,                                                           \
                                      [](const auto&... operands) { return fl::name(operands...); });
#define FUSEL_INTERNAL(...)
#include <fusel/detail/ops.def>
        for (const std::string_view name : {"uniform", "normal"})
            rows.insert(rows.end(), {random_row<float>(name), random_row<double>(name)});
        return rows;
    }();
    return all;
}

} // namespace bench
