#include "calls/sort_plan.hpp"

#include "ir/scalars.hpp"
#include "ir/shapes.hpp"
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
    : formula_(fmt::format("{} of {}", job.indexed ? "argsort" : "sort", name_of(job.type))),
      bytes_{job.rows * job.length * size_of(job.type),
             job.rows * job.length * size_of(job.indexed ? dtype::i64 : job.type)} {
    const std::string bits = stored_name(make_dtype({category::unsigned_integer, size_of(job.type)}));
    source.text = fmt::format("// {}\n"
                              "typedef {} element;\ntypedef {} key;\ntypedef {} outcome;\n"
                              "#define INDEXED {:d}\n#define FLOATING {:d}\n#define SIGNED {:d}\n"
                              "{}",
                              formula_, bits, stored_name(job.key_type()), job.indexed ? "long" : bits,
                              job.indexed, is_floating(job.type), is_signed(job.type), sort_keys);
}

void sort_plan::add_source(std::string_view text, std::initializer_list<std::string_view> kernels) {
    source.text += text;
    for (const std::string_view name : kernels)
        source.kernels.push_back({std::string(name), formula_});
}

kernel_argument sort_plan::add_temporary(dtype type, const dims& shape, std::string_view why) {
    temporaries.push_back({type, shape, why});
    bytes_.push_back(element_count(shape) * size_of(type));
    return {kernel_argument::source::buffer, sizeof(void*), std::ssize(bytes_) - 1};
}

void sort_plan::add_launch(std::string_view kernel, std::int64_t groups, std::int64_t group_size,
                           argument_list arguments, std::string summary) {
    const std::size_t number =
        std::ranges::find(source.kernels, kernel, &named_kernel::name) - source.kernels.begin();
    steps.push_back({number, groups, group_size, arguments, std::move(summary)});
}

void sort_plan::add_traffic(argument_list read, argument_list written) {
    for (std::int64_t buffer = 0; buffer < std::ssize(bytes_); ++buffer) {
        const auto bytes_in = [&](argument_list list) {
            return std::ranges::count(list, buffer, &kernel_argument::value) != 0 ? bytes_[buffer] : 0;
        };
        if (bytes_in(read) != 0 || bytes_in(written) != 0)
            steps.back().traffic.push_back({buffer, bytes_in(read), bytes_in(written)});
    }
}

sort_plan plan_sort(const sort_job& job, const device_profile& profile) {
    return (profile.gpu || !profile.has_deep_stacks ? gpu_sort_plan : cpu_sort_plan)(job, profile);
}

} // namespace fusel::detail
