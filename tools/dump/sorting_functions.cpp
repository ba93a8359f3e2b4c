#include "sorting_functions.hpp"

#include <fusel/histogram.hpp>
#include <fusel/segments.hpp>

namespace fusel::detail::tool {
namespace {

/// The argument `a` of a function that runs at once.
term with_data(const call& c) {
    term a = c.array("a");
    c.arrays.require_data(c.where);
    return a;
}

std::optional<term> weights_of(const call& c) {
    return c["weights"].is_none() ? std::nullopt : std::optional(c.array("weights"));
}

bin_range range_of(const call& c) {
    const std::span<const object> ends = c["range"].items();
    if (c["range"].is_none() || ends.empty()) {
        c.arrays.require_data(c.where);
        return {};
    }
    if (ends.size() != 2)
        c["range"].refuse("a pair (low, high)");
    return {ends[0].real(), ends[1].real()};
}

object build_histogram(const call& c) {
    if (c["bins"].is_number())
        return {histogram(c.array("a"), c["bins"].integer(), range_of(c), weights_of(c))};
    // In C++, the weights follow the edges at once.
    return {
        histogram(c.array("a"), c.array("bins"), c["range"].is_none() ? weights_of(c) : c.array("range"))};
}

object build_bincount(const call& c) {
    if (c["weights"].is_number()) // as in C++, this is minlength
        return {bincount(with_data(c), {}, c["weights"].integer())};
    return {bincount(with_data(c), weights_of(c), c["minlength"].integer())};
}

function segment_function(const char* name, op combine) {
    return {std::string(name) + "(a, offsets)", [=](const call& c) {
                const term a = c.array("a");
                return object{reduce_segments(combine, combine == op::add ? cast(a, sum_type(a.type())) : a,
                                              c.array("offsets"), name)};
            }};
}

} // namespace

std::vector<function> sorting_functions() {
    using args = const call&;
    // clang-format off
    return {
        {"histogram(a, bins=10, range=None, weights=None)", build_histogram},
        {"histogram_bin_edges(a, bins=10, range=None)", [](args c) {
            return object{histogram_bin_edges(c.array("a"), c["bins"].integer(), range_of(c))}; }},
        {"bincount(a, weights=None, minlength=0)", build_bincount},

        segment_function("segment_sum", op::add),
        segment_function("segment_min", op::minimum),
        segment_function("segment_max", op::maximum),
        {"csr_matvec(data, indices, offsets, x)", [](args c) {
            return object{csr_matvec(c.array("data"), c.array("indices"), c.array("offsets"), c.array("x"))}; }},
    };
    // clang-format on
}

} // namespace fusel::detail::tool
