#include "runtime/sort_plan.hpp"

#include "ir/scalars.hpp"
#include "opencl/syntax.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

constexpr std::string_view sort_keys = R"(
#define SIGN ((element)((key)1 << (8 * sizeof(element) - 1)))
#define FRACTION (((key)1 << (sizeof(element) == 8 ? 52 : sizeof(element) == 4 ? 23 : 10)) - 1)

// The bits of floats are ordered once the negative ones are inverted. The subtraction takes the NaNs that have
// a sign from the bottom to the top. It can all be undone, except that equal values must share a key for indices.
key key_of(element bits) {
#if FLOATING
    if (INDEXED)
        bits = bits == SIGN ? 0 : (bits & (SIGN - 1)) > SIGN - 1 - FRACTION ? SIGN - 1 : bits;
    return (element)((bits ^ (bits & SIGN ? ~(key)0 : SIGN)) - FRACTION);
#else
    return SIGNED ? bits ^ SIGN : bits;
#endif
}

element element_of(key k) {
#if FLOATING
    k += FRACTION;
    return k ^ (k & SIGN ? SIGN : ~(key)0);
#else
    return SIGNED ? k ^ SIGN : k;
#endif
}
)";

} // namespace

sort_plan::sort_plan(const sort_job& job)
    : formula_(fmt::format("{} of {}", job.indexed ? "argsort" : "sort", name_of(job.type))) {
    const std::string bits = stored_name(make_dtype({category::unsigned_integer, size_of(job.type)}));
    plan_.source = fmt::format("// {}\n"
                               "typedef {} element;\ntypedef {} key;\ntypedef {} outcome;\n"
                               "#define INDEXED {:d}\n#define FLOATING {:d}\n#define SIGNED {:d}\n"
                               "{}",
                               formula_, bits, stored_name(job.key_type()), job.indexed ? "long" : bits,
                               job.indexed, is_floating(job.type), is_signed(job.type), sort_keys);
}

void sort_plan::add_source(std::string_view text, std::initializer_list<std::string_view> kernels) {
    plan_.source += text;
    for (const std::string_view name : kernels)
        plan_.kernels.push_back({std::string(name), formula_});
}

kernel_argument sort_plan::add_temporary(dtype type, const dims& shape, std::string_view why) {
    const std::int64_t number = std::ssize(plan_.temporaries);
    plan_.intermediates.push_back({type, shape, std::string(why), number});
    plan_.temporaries.push_back({plan_.intermediates.back().bytes()});
    return {kernel_argument::source::buffer, sizeof(void*), sort_job::result.value + 1 + number};
}

void sort_plan::add_launch(std::string_view kernel, std::int64_t groups, std::int64_t group_size,
                           std::initializer_list<kernel_argument> arguments, std::string summary) {
    const std::size_t number =
        std::ranges::find(plan_.kernels, kernel, &named_kernel::name) - plan_.kernels.begin();
    plan_.launches.push_back({number,
                              arguments,
                              static_cast<std::size_t>(groups),
                              static_cast<std::size_t>(group_size),
                              std::move(summary),
                              {}});
}

} // namespace fusel::detail
