// The expressions of the loop IR: immutable trees of scalar and vector values.
//
// A value has the type of the elements that it stands for. How a bool or a narrow integer is held in a
// register is the printer's business.
#pragma once

#include "ir/node.hpp"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace fusel::detail::loops {

struct expression;

/// A shared expression. A plain number converts to one that takes the type of the operand that it meets.
class val {
public:
    val() = default;
    template <std::integral I>
    val(I number) : val(whole(static_cast<std::int64_t>(number))) {}
    explicit val(expression made);

    const expression* operator->() const { return node_.get(); }
    const expression& operator*() const { return *node_; }
    [[nodiscard]] bool is_set() const { return node_ != nullptr; }
    [[nodiscard]] bool is(std::int64_t number) const;
    /// The element of an array, which can be read, assigned to, or passed as an address.
    val operator[](const val& index) const;

private:
    static val whole(std::int64_t number);

    std::shared_ptr<const expression> node_;
};

using vals = std::vector<val>;

enum class space : std::uint8_t { constant_value, variable, thread, group, global };

struct symbol {
    std::string name;
    space lives_in = space::constant_value;
    std::int64_t count = 0; ///< of an array of a thread or a group
    bool written = false;   ///< of a global array
};

/// C's own operators. A comparison gives an integer that is not 0 in the lanes where it holds.
enum class infix : std::uint8_t {
    multiply,
    divide,
    remainder,
    add,
    subtract,
    shift_left,
    shift_right,
    less,
    at_least,
    equal,
    unequal,
    bit_and,
    bit_or,
    both,
    least,
    greatest,
};

/// What a device does for a kernel. An `element` among the operands stands for its address.
enum class builtin : std::uint8_t {
    thread,           ///< (): the number of this work-item in its work-group
    group,            ///< (): the number of the work-group
    loop_end,         ///< (a, b): the lesser, to end a loop with
    lane,             ///< (named vector, its number)
    permute,          ///< (vector, the numbers of its lanes)
    reciprocal_root,  ///< (x): within 2 ulps, for x in the middle half of its type's exponents
    from_thread,      ///< (value, thread of the warp, the result if that is negative)
    multiply_in_warp, ///< (upper sums, lower sums, upper left, lower left, right)
    report,           ///< (fault, bad, index, extent): does nothing unless a lane is bad
    claim,            ///< (table, slots, key): the key's slot
    snippet,          ///< (op, arguments, a variable for each result): one that gives a tuple

    load,         ///< (element): a vector that is aligned only as its elements are
    load_aligned, ///< (element)
    load_once,    ///< (element): 16 aligned bytes that need not stay in the first-level cache
    load_lane,    ///< (element): one, which the driver must not merge with others into a gather
    load_first,   ///< (element, count below the width): the other lanes repeat the last of them
    load_within,  ///< (array, first, size): a vector whose lanes beyond the array hold anything
    load_near,    ///< (array, indices): quick where the indices are consecutive or equal
    gather,       ///< (array, indices)
    load_shared,  ///< (element): a 64-bit word that other work-groups use meanwhile
    prefetch,     ///< (element)

    store,           ///< (element, vector)
    store_aligned,   ///< (element, vector)
    store_first,     ///< (element, vector, count)
    store_streaming, ///< (element, vector): around the cache
    store_realigned, ///< (element, vector, shift): only the lanes that a vector `shift` further on shares
    store_chosen,    ///< (array, vector, indices, mask): in the order of the lanes
    store_shared,    ///< (element, value)
    atomic_add,      ///< (element, value)
    atomic_min,      ///< (element, value)
    atomic_max,      ///< (element, value)
    take_ticket,     ///< (element): counts in its low 32 bits, and gives the count before
};

enum class form : std::uint8_t {
    constant,    ///< `code` has the bits
    symbol,      ///< a parameter, a named value, a variable or an array
    element,     ///< (array, index)
    infix,       ///< `code` is which
    apply,       ///< `code` is an op of ops.def, a snippet, fma or cast: arithmetic as NumPy defines it
    convert,     ///< as C converts
    reinterpret, ///< the same bits
    select,      ///< (condition, a, b)
    splat,       ///< a scalar in every lane
    swizzle,     ///< some lanes of a vector; `code` has four bits for each
    vector,      ///< the lanes of its operands, one after another
    builtin,     ///< `code` is which
};

struct expression {
    form is;
    dtype type;
    int width = 1;
    std::uint64_t code = 0;
    vals operands{};
    std::shared_ptr<const symbol> named{};
    bool weak = false; ///< a plain number
    /// It has the same value wherever it is in scope. Global memory counts as such, since a point loads all
    /// that it needs before it stores.
    bool pure = true;
    std::size_t hash = 0;

    [[nodiscard]] int source_lane(int lane) const { return static_cast<int>(code >> 4 * lane & 15); }
    [[nodiscard]] scalar number() const;
};

bool same(const val& a, const val& b);
/// Visits `root` and everything in it.
void for_each_part(const val& root, const std::function<void(const expression&)>& visit);

// These simplify as they build: constants fold, and identities vanish.

val constant(scalar number);
val make_symbol(symbol named, dtype type, int width = 1);
/// Integers meet in the wider type, and a scalar is spread over the lanes of a vector.
val combine(infix operation, val a, val b);
val apply(op operation, dtype result, vals operands);
val convert(const val& a, dtype type);
val reinterpret(const val& a, dtype type, int width);
val select(const val& condition, val a, val b);
val splat(const val& a, int width);
val swizzle(const val& a, const std::vector<int>& lanes);
/// `count` lanes from `first` on, `step` apart. A scalar is the same in every lane.
val lanes_of(const val& a, int first, int count = 1, int step = 1);
val vector_of(const vals& parts);
/// 0, 1, 2, ...
val lane_numbers(dtype type, int width);
val call(builtin which, dtype type, int width, vals operands);
/// One that gives nothing.
val call(builtin which, vals operands);

#define FUSEL_INFIX(name, operation)                                                                         \
    inline val name(const val& a, const val& b) {                                                            \
        return combine(infix::operation, a, b);                                                              \
    }
// clang-format off
FUSEL_INFIX(operator*, multiply)    FUSEL_INFIX(operator/, divide)       FUSEL_INFIX(operator%, remainder)
FUSEL_INFIX(operator+, add)         FUSEL_INFIX(operator-, subtract)
FUSEL_INFIX(operator<<, shift_left) FUSEL_INFIX(operator>>, shift_right)
FUSEL_INFIX(operator<, less)        FUSEL_INFIX(operator>=, at_least)
FUSEL_INFIX(equal, equal)           FUSEL_INFIX(unequal, unequal)
FUSEL_INFIX(operator&, bit_and)     FUSEL_INFIX(operator|, bit_or)       FUSEL_INFIX(operator&&, both)
FUSEL_INFIX(min, least)             FUSEL_INFIX(max, greatest)
// clang-format on
#undef FUSEL_INFIX

    /// Whether 0 <= index < end, in one comparison.
    val within(const val& index, const val& end);
val outside(const val& index, const val& end);

} // namespace fusel::detail::loops
