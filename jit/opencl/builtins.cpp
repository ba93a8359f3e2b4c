#include "opencl/builtins.hpp"

#include "opencl/syntax.hpp"

#include <array>
#include <cctype>
#include <map>
#include <ranges>
#include <set>

namespace fusel::detail {
namespace {

constexpr std::string_view any_width = "1 2 4 8 16";

/// Lists are separated by spaces. In `names`, $W is the width and $X is any type.
struct builtin_family {
    std::string_view names;
    std::string_view elements;
    /// One a line. $T is a vector of $W elements $E, or the scalar; $U is the same of unsigned integers, and
    /// $P is any address space.
    std::string_view declarations;
    std::string_view widths = any_width;
    std::string_view effects = ", const"; ///< as an attribute
};

constexpr std::string_view floats = "float double";
constexpr std::string_view integers = "char uchar short ushort int uint long ulong";
constexpr std::string_view numbers = "char uchar short ushort int uint long ulong float double";
constexpr std::string_view vectors = "2 4 8 16";
/// The first has no name. It is the private space on older drivers, and the generic one on newer.
constexpr std::string_view spaces = " global local";

constexpr std::array<builtin_family, 22> builtin_families{{
    {"acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor log log10 log1p "
     "log2 rint rsqrt sin sinh sqrt tan tanh trunc",
     floats, "$T $name($T);"},
    {"atan2 copysign fmod hypot nextafter pow", floats, "$T $name($T, $T);"},
    {"fma", floats, "$T $name($T, $T, $T);"},
    {"ldexp", floats, "$T $name($T, int$W);\n$T $name($T, int);"},
    {"frexp", floats, "$T $name($T, int$W*);", any_width, ""},
    {"min max", numbers, "$T $name($T, $T);\n$T $name($T, $E);"},
    {"clz", integers, "$T $name($T);"},
    {"mul_hi", integers, "$T $name($T, $T);"},
    {"upsample", "uint", "ulong$W $name($T, $T);"},
    {"shuffle", numbers, "$T $name($T, $U);", vectors},
    {"convert_$X$W", numbers, "$X$W $name($T);"},
    {"vload$W", numbers, "$T $name(size_t, const $P $E*);", vectors, ", pure"},
    {"vstore$W", numbers, "void $name($T, size_t, $P $E*);", vectors, ""},
    {"vload_half$W", "float", "$T $name(size_t, const half*);", any_width, ", pure"},
    {"vstore_half$W_rte", floats, "void $name($T, size_t, half*);", any_width, ""},
    {"atomic_inc", "int uint", "$T $name(volatile $P $T*);", "1", ""},
    {"atomic_add atomic_min atomic_max", "int uint", "$T $name(volatile $P $T*, $T);", "1", ""},
    {"atom_add atom_xchg", "long ulong", "$T $name(volatile $P $T*, $T);", "1", ""},
    {"atomic_cmpxchg", "int uint", "$T $name(volatile $P $T*, $T, $T);", "1", ""},
    {"atom_cmpxchg", "long ulong", "$T $name(volatile $P $T*, $T, $T);", "1", ""},
    {"get_global_id get_group_id get_local_id get_num_groups", "uint", "size_t $name($T);", "1"},
    {"barrier mem_fence", "uint", "void $name($T);", "1", ", convergent"},
}};

std::vector<std::string_view> items_of(std::string_view list, char separator = ' ') {
    std::vector<std::string_view> items;
    for (const auto item : std::views::split(list, separator))
        items.emplace_back(item.begin(), item.end());
    return items;
}

/// The meanings of `word`, or just one if the pattern does not have it.
std::vector<std::string_view> meanings_in(std::string_view pattern, std::string_view word,
                                          std::string_view meanings) {
    return items_of(pattern.find(word) != std::string_view::npos ? meanings : word);
}

std::string spelled_with(std::string_view pattern,
                         std::initializer_list<std::pair<std::string_view, std::string_view>> meanings) {
    std::string text(pattern);
    for (const auto& [word, meaning] : meanings)
        text = replace_all(std::move(text), word, meaning);
    return text;
}

/// The names that a parenthesis follows.
std::set<std::string_view> calls_in(std::string_view source) {
    std::set<std::string_view> names;
    for (std::size_t end = source.find('('); end != std::string_view::npos; end = source.find('(', end + 1)) {
        std::size_t first = end;
        while (first > 0 &&
               (std::isalnum(static_cast<unsigned char>(source[first - 1])) != 0 || source[first - 1] == '_'))
            --first;
        names.insert(source.substr(first, end - first));
    }
    return names;
}

std::string unsigned_like(std::string_view element) {
    return element == "float"    ? "uint"
           : element == "double" ? "ulong"
                                 : fmt::format("u{}", element.substr(element.starts_with('u') ? 1 : 0));
}

struct builtin_function {
    const builtin_family* family;
    std::string_view widths;
    std::string_view result; ///< what $X stands for
};

std::map<std::string, builtin_function, std::less<>> builtins_by_name() {
    std::map<std::string, builtin_function, std::less<>> all;
    for (const builtin_family& family : builtin_families)
        for (const std::string_view pattern : items_of(family.names))
            for (const std::string_view width : meanings_in(pattern, "$W", family.widths))
                for (const std::string_view result : meanings_in(pattern, "$X", numbers))
                    all[spelled_with(pattern, {{"$W", width == "1" ? "" : width}, {"$X", result}})] = {
                        &family, width == "$W" ? family.widths : width, result};
    return all;
}

std::string overloads_of(std::string_view name, const builtin_function& f, bool has_double) {
    std::string text;
    for (const std::string_view element : items_of(f.family->elements))
        for (const std::string_view width : items_of(f.widths))
            for (const std::string_view line : items_of(f.family->declarations, '\n'))
                for (const std::string_view space : meanings_in(line, "$P", spaces))
                    if (has_double || element != "double")
                        text += fmt::format("__attribute__((overloadable{})) {}\n", f.family->effects,
                                            spelled_with(line, {{"$T", "$E$W"},
                                                                {"$U", unsigned_like(element) + "$W"},
                                                                {"$E", element},
                                                                {"$W", width == "1" ? "" : width},
                                                                {"$X", f.result},
                                                                {"$P", space},
                                                                {"$name", name}}));
    return text;
}

} // namespace

std::string builtin_declarations(std::string_view source, bool has_double) {
    static const auto* const known = new auto(builtins_by_name()); // a static's destructor may still build
    std::string text = has_double ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "";
    for (const std::string_view name : calls_in(source))
        if (const auto found = known->find(name); found != known->end())
            text += overloads_of(name, found->second, has_double);
    return text;
}

} // namespace fusel::detail
