// The elementwise operations as OpenCL C, and the helper functions that a program needs, each defined once.
#pragma once

#include "ir/math_mode.hpp"
#include "ir/profile.hpp"

#include <fusel/detail/build.hpp>

#include <span>
#include <string>
#include <string_view>
#include <unordered_set>

namespace fusel::detail {

struct routine;

class function_library {
public:
    function_library(const device_profile& profile, math_mode math) : profile_(profile), math_(math) {}

    /// Whether long helpers are called from now on, and not expanded.
    void outline(bool on) { outlines_ = on; }
    /// A statement that a driver needs at the top of every kernel, if any.
    [[nodiscard]] std::string_view opening_of_kernel() const;
    /// Whether a snippet so far may call printf.
    [[nodiscard]] bool prints() const { return prints_; }
    [[nodiscard]] bool is_for_cpu() const { return !profile_.gpu; }
    /// PoCL optimises and compiles a kernel's body three times over, but a function that it calls only once.
    [[nodiscard]] bool copies_kernels() const { return profile_.pocl; }
    /// A minimum, such that the driver cannot merge it with another.
    std::string hidden_minimum(const std::string& least, dtype type, int width);
    /// A value that may be a constant zero, such that the driver cannot fold a product with it.
    [[nodiscard]] std::string hidden_zero(const std::string& value, dtype type, int width) const;

    /// Whether `type` is double on a device without it. Integer routines then compute on its bits.
    [[nodiscard]] bool is_soft(dtype type) const { return type == dtype::f64 && !profile_.has_double; }
    /// The type that declares, moves and chooses elements of `type`.
    [[nodiscard]] dtype held_as(dtype type) const { return is_soft(type) ? dtype::u64 : type; }
    [[nodiscard]] std::string literal(scalar value) const;

    /// `operation` on operands of `type`, all names or literals of `width` lanes. Not cast or select.
    std::string apply(op operation, dtype type, int width, std::span<const std::string> operands);
    std::string cast(const std::string& operand, dtype from, dtype to, int width);
    std::string in_every_lane(const std::string& scalar, dtype type, int width);
    /// A load and a store of a vector that is aligned only as its elements are.
    std::string vector_at(const std::string& pointer, dtype type, int width);
    std::string vector_to(const std::string& pointer, const std::string& value, dtype type, int width,
                          std::string_view address_space = "global");

    // Each of these defines a helper and returns its name.

    /// (mask): the bitwise or of its lanes.
    std::string or_lanes(dtype type, int width);
    /// (x): 1 / sqrt(x) within 2 ulps, for x in the middle half of its type's exponents.
    std::string reciprocal_root(dtype type, int width);
    /// (pointer, count): the first `count` elements; the last is repeated in the other lanes.
    std::string load_first(dtype type, int width);
    /// (pointer, first, size): reads nothing outside [0, size).
    std::string load_within(dtype type, dtype index, int width);
    /// (value, pointer, count)
    std::string store_first(dtype type, int width);
    /// (pointer, indices)
    std::string gather(dtype type, dtype index, int width);
    /// (pointer, indices): one load if the indices are consecutive or equal.
    std::string load_near(dtype type, dtype index, int width);
    /// (pointer, indices, values, mask): stores the lanes of the mask, in order.
    std::string store_chosen(dtype type, dtype index, int width);
    /// (value, pointer): goes around the cache. Needs clang.
    std::string store_streaming(dtype type, int width);
    /// (value, pointer, shift): the same, but a unit that belongs `shift` elements further on stores only the
    /// lanes that the two places share.
    std::string store_realigned(dtype type, int width);
    /// (pointer): a hint, harmless at any address on a CPU. Needs clang or PTX.
    std::string prefetch();
    /// (pointer): 16 bytes that will not be read again. Needs PTX.
    std::string load_once();
    /// (int): the same value, of which the optimiser knows nothing. Needs PTX or PoCL.
    std::string opaque();
    /// (pointer) and (pointer, value), for a 64-bit word that other groups use meanwhile.
    std::string load_shared();
    std::string store_shared();
    /// (value, thread, otherwise): the value in that thread of the warp, or `otherwise` if it is negative.
    /// Needs PTX.
    std::string from_thread(dtype type);
    /// (upper sums, lower sums, upper left, lower left, right): adds the product of 16 x 4 and 4 x 8 doubles
    /// that are spread over a warp. Needs matrix cores.
    std::string multiply_in_warp();
    /// (fault, bad, index, extent): records the first lane that is bad, if any is.
    std::string check(dtype index, int width, int extent_width);
    std::string report(int width);
    /// (table, slots, key)
    std::string claim();
    /// (pointer, value), with the value in its register type.
    std::string atomic(update how, dtype type, std::string_view address_space);

    /// The pragmas and every helper so far.
    [[nodiscard]] std::string source() const;

private:
    /// Adds `text` under `name`, with $name replaced, unless that is there already. Returns the name.
    std::string define(const std::string& name, std::string_view text);
    std::string define_long(const std::string& name, const std::string& text);
    std::string unaligned(dtype type, int width);
    std::string from_half(int width);
    std::string to_half(dtype from, int width);
    std::string meaning_of(std::string_view word, dtype type, int width);
    std::string call_helper(const routine& helper, dtype type, int width);
    std::string expand(std::string_view code, dtype type, int width);
    std::string call_row(op operation, dtype type, int width);
    std::string call_snippet(op snippet, int width);
    [[nodiscard]] std::string driver_safe_code(op operation, dtype type, int width) const;
    /// The same as `define`, after the soft routines that `text` calls.
    std::string define_soft(const std::string& name, std::string_view text);
    /// The form for vectors of a function whose operands are all of type `from`.
    std::string lane_by_lane(const std::string& function, dtype from, dtype to, int arity, int width);
    std::string soft_operation(op operation, int width);
    std::string soft_cast(dtype from, dtype to, int width);

    const device_profile& profile_;
    math_mode math_;
    bool outlines_ = false;
    bool prints_ = false;
    bool uses_long_atomics_ = false;
    std::unordered_set<std::string> defined_;
    std::string text_;
};

} // namespace fusel::detail
