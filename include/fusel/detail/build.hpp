// The graph builder: every operation of the library over untyped terms. It checks shapes and applies NumPy's
// promotion; the public templates only add the static type. No function here touches the device unless it
// says so. The commonest take terms by value, which spares a fresh one the atomic counting of references.
#pragma once

#include <fusel/detail/ops.hpp>
#include <fusel/detail/term.hpp>
#include <fusel/options.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace fusel::detail {

using optional_axis = std::optional<std::int64_t>;

// Elementwise

term apply(op operation, term a);
term apply(op operation, term a, term b);
term select(term condition, term a, term b);
term fma(const term& a, const term& b, const term& c);
/// A weak scalar is checked to fit; anything else converts as `fusel::cast` describes.
term cast(term a, dtype type);
term clip(const term& a, const term& low, const term& high);
term isclose(const term& a, const term& b, double rtol, double atol);

term make_complex(const term& real, const term& imaginary);
term real(const term& a);
term imag(const term& a);
region real(const region& a);
/// `a` is complex.
region imag(const region& a);
term conj(const term& a);
term angle(const term& a);

op define_snippet(std::string_view name, dtype result, std::span<const dtype> types,
                  std::span<const std::string_view> parameters, std::string_view body);
term call_snippet(op snippet, std::span<const term> arguments);

// Generators

term full(const dims& shape, const term& value, dtype type);
term index_along(const dims& shape, std::int64_t axis, dtype type);
term arange(scalar start, scalar stop, scalar step, dtype type);
term linspace(double low, double high, std::int64_t count, dtype type);
term random_uniform(const dims& shape, std::uint64_t seed, dtype type);
term random_normal(const dims& shape, std::uint64_t seed, dtype type);
term random_integers(const dims& shape, std::uint64_t seed, scalar low, scalar high, dtype type);

// Rearranging

term reshape(const term& a, const dims& shape);
term concatenate(std::span<const term> parts, std::int64_t axis);
term stack(std::span<const term> parts, std::int64_t axis);
term roll(term a, std::int64_t by, optional_axis axis);
term shift(term a, std::int64_t by, std::int64_t axis, term fill);
/// One width serves every axis.
term pad(const term& a, std::span<const pad_width> widths, const term& fill);
term pad(const term& a, std::span<const pad_width> widths, pad_mode mode);
term diff(const term& a, std::int64_t order, std::int64_t axis);

// Indexing

/// How a scattered value meets the one that is there.
enum class update : std::uint8_t { replace, add, min, max };

term take(const term& a, const term& indices, const index_options& options);
term take_along_axis(const term& a, const term& indices, const index_options& options);
term scatter(update how, const term& a, const term& indices, const term& values,
             const index_options& options);
term put_along_axis(const term& a, const term& indices, const term& values, const index_options& options);
term ravel_multi_index(const term& points, const dims& shape, index_mode mode);

// Masks. These count the mask on the device and wait for the answer, since it is the result's shape.

term compress(const term& a, const term& mask);
term flatnonzero(const term& a);
std::vector<term> nonzero(const term& a);
term argwhere(const term& a);
/// `a` after `a[mask] = values`. It waits only if there is more than one value.
term put_mask(const term& a, const term& mask, const term& values);
/// `a`, with `operation(a, operand)` under the mask.
term update_mask(const term& a, const term& mask, op operation, scalar operand);

// Reductions and scans

enum class reduction : std::uint8_t {
#define FUSEL_REDUCTION(name, ...) name,
#define FUSEL_RUNNING(...)
#include <fusel/detail/reductions.def>
};

constexpr dtype reduction_type(reduction which, dtype input) {
    const std::array types{
#define FUSEL_REDUCTION(name, type, ...) type,
#define FUSEL_RUNNING(...)
#include <fusel/detail/reductions.def>
    };
    return types[static_cast<std::size_t>(which)];
}

/// Those that order their elements, which complex numbers do not allow.
constexpr bool compares(reduction which) {
    using enum reduction;
    return which == min || which == max || which == nanmin || which == nanmax || which == argmin ||
           which == argmax || which == nanargmin || which == nanargmax;
}

term reduce(reduction which, term a, const reduce_options& options);
/// `which` is sum, prod, nansum or nanprod. No axis flattens.
term accumulate(reduction which, const term& a, optional_axis axis);

/// A user's op, traced over placeholders. `start` fixes the accumulators' types.
struct traced_op {
    std::vector<term> start;
    std::vector<term> arguments{}; ///< one for each part of a complex argument
    std::vector<term> results{};

    /// A placeholder for the next argument: the accumulators come first, then the elements.
    term add_argument(dtype type);
};

/// The elements are converted to the accumulators' types. One result for each accumulator.
std::vector<term> reduce(std::span<const term> elements, const traced_op& combine,
                         const reduce_options& options);
std::vector<term> fold(std::span<const term> elements, const traced_op& step, const reduce_options& options);
std::vector<term> scan(std::span<const term> elements, const traced_op& combine, optional_axis axis,
                       scan_mode mode);

} // namespace fusel::detail
