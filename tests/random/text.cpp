#include "text.hpp"

#include <fmt/format.h>

#include <initializer_list>
#include <iterator>

namespace fuzz {
namespace {

template <class Enum>
std::string_view entry(Enum which, std::initializer_list<std::string_view> names) {
    return std::data(names)[static_cast<std::size_t>(which)];
}

} // namespace

using namespace fusel::detail;

std::string_view name_of(dtype type) {
    return entry(type, {"bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64", "f16",
                        "c64", "c128"});
}

std::string_view name_of(op operation) {
    return entry(operation, {
#define FUSEL_FUNCTION(name, ...) #name,
#define FUSEL_INTERNAL FUSEL_FUNCTION
#include <fusel/detail/ops.def>
                            });
}

std::string_view name_of(reduction which) {
    return entry(which, {"sum",    "prod",   "min",       "max",      "mean",          "var",
                         "std",    "norm",   "any",       "all",      "count_nonzero", "argmin",
                         "argmax", "nansum", "nanprod",   "nanmin",   "nanmax",        "nanmean",
                         "nanvar", "nanstd", "nanargmin", "nanargmax"});
}

std::string_view name_of(update how) {
    return entry(how, {"put", "scatter_add", "scatter_min", "scatter_max"});
}

std::string_view name_of(fusel::index_mode mode) {
    return entry(mode, {"raise", "wrap", "clip"});
}

std::string_view name_of(fusel::pad_mode mode) {
    return entry(mode, {"edge", "wrap", "reflect"});
}

std::string text_of(const std::optional<std::int64_t>& axis) {
    return axis ? fmt::format(", axis={}", *axis) : "";
}

std::string text_of(const reduce_options& options) {
    return fmt::format("{}{}{}", options.axes ? ", axes=" + to_string(*options.axes) : "",
                       options.keep ? ", keepdims" : "",
                       options.delta != 0 ? fmt::format(", ddof={}", options.delta) : "");
}

std::string text_of(const index_options& options) {
    return fmt::format("{}, {}{}{}", text_of(options.axis), name_of(options.mode),
                       options.repeat ? ", repeat_values" : "", options.unique ? ", unique_indices" : "");
}

} // namespace fuzz
