// Writes random expressions from the top down: each function is told the shape that its result must have.
#pragma once

#include "data.hpp"
#include "dice.hpp"
#include "program.hpp"
#include "shapes.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace fuzz {

/// An operand and the axes over which it is reduced.
struct reducible {
    value source;
    dims axes;
    bool keep = false;
};

struct generator {
    program& p;
    dice d;    ///< chooses the structure
    dice data; ///< chooses elements and scalars, so that these can change alone
    sizer sizes;
    bool products = false; ///< every statement holds a product that is large enough to be tiled

    // Of the statement being written:
    std::vector<place> targets{};     ///< which its leaves like to read
    std::vector<value> shareable{};   ///< its subexpressions
    std::vector<reducible> reduced{}; ///< what it reduces
};

/// Nothing, where a kind of expression cannot give the wanted shape.
using attempt = std::optional<value>;

// statements.cpp

/// Writes, runs and checks a few statements.
void write_program(generator& g);

// expressions.cpp. `depth` limits the nesting.

value expression(generator& g, const dims& shape, int depth);
/// An expression whose every element the oracle knows exactly, as indices and masks must be.
value exact_expression(generator& g, const dims& shape, int depth);
/// An expression that broadcasts to `shape`, or a scalar that suits `partner`.
value operand(generator& g, const dims& shape, dtype partner, int depth);

// leaves.cpp

/// A new array, or a view of one, that holds `contents`.
place stored(generator& g, const oracle::array& contents);
/// A window on an array that is already there, if `shape` fits into it.
std::optional<place> window_on(generator& g, variable& owner, const dims& shape);
value leaf(generator& g, const dims& shape);
value weak(const oracle::cell& number);
value whole_number(std::int64_t number);
/// A scalar that may be assigned to `type`.
value scalar_for(generator& g, dtype type);
attempt generated(generator& g, const dims& shape, int depth);

// elementwise.cpp

value cast(generator& g, const value& a, dtype type);
/// `a`, cast only if it cannot be assigned to `type` as it is.
value assignable(generator& g, const value& a, dtype type);
value apply(generator& g, op operation, const value& a);
value apply(generator& g, op operation, const value& a, const value& b);
value select(generator& g, const value& condition, const value& a, const value& b, bool may_fault = false);
/// Any operation that is defined for them.
value transformed(generator& g, const value& a);
value combined(generator& g, const value& a, const value& b);
/// A mask made from `a`.
value tested(generator& g, const value& a);

attempt unary(generator& g, const dims& shape, int depth);
attempt binary(generator& g, const dims& shape, int depth);
attempt conversion(generator& g, const dims& shape, int depth);
attempt selection(generator& g, const dims& shape, int depth);
attempt closeness(generator& g, const dims& shape, int depth);
attempt long_chain(generator& g, const dims& shape, int depth);
attempt snippet_call(generator& g, const dims& shape, int depth);

// rearrange.cpp

value broadcast_to(generator& g, const value& a, const dims& shape);

attempt view_of(generator& g, const dims& shape, int depth);
attempt stencil(generator& g, const dims& shape, int depth);
attempt broadcast(generator& g, const dims& shape, int depth);
attempt reshaped(generator& g, const dims& shape, int depth);
attempt concatenated(generator& g, const dims& shape, int depth);
attempt stacked(generator& g, const dims& shape, int depth);
attempt rolled(generator& g, const dims& shape, int depth);
attempt shifted(generator& g, const dims& shape, int depth);
attempt padded(generator& g, const dims& shape, int depth);
attempt differenced(generator& g, const dims& shape, int depth);

// indexing.cpp

/// `base` after any kind of put or scatter.
attempt scattered_into(generator& g, const value& base, int depth);
/// A take or a scatter in which at least one index is out of range.
value faulty(generator& g, int depth);

attempt taken(generator& g, const dims& shape, int depth);
attempt taken_along_axis(generator& g, const dims& shape, int depth);
attempt taken_at_points(generator& g, const dims& shape, int depth);
attempt guarded_take(generator& g, const dims& shape, int depth);
attempt scattered(generator& g, const dims& shape, int depth);

// masks.cpp

/// `base` after `base[mask] = values`.
value masked_into(generator& g, const value& base, int depth);
/// Results whose shape depends on a computed mask.
std::vector<value> found(generator& g, const dims& shape, int depth);

attempt compressed(generator& g, const dims& shape, int depth);

// reductions.cpp

/// Any reduction that suits `what`.
value reduce(generator& g, const reducible& what);

attempt reduced(generator& g, const dims& shape, int depth);
attempt reduced_twice(generator& g, const dims& shape, int depth);
attempt normalised(generator& g, const dims& shape, int depth);
attempt scanned(generator& g, const dims& shape, int depth);

// products.cpp

/// A shape for `product`: rows, columns and perhaps a batch, in any order.
dims product_shape(generator& g);
/// Sums, or other reductions, over all pairs of the lines of two operands.
value product(generator& g, const dims& shape);

/// `matmul`, of any size and with any batch.
attempt multiplied(generator& g, const dims& shape, int depth);

// sorting.cpp

/// The unique values of an expression of this shape.
value distinct(generator& g, const dims& shape, int depth);

attempt sorted(generator& g, const dims& shape, int depth);
attempt searched(generator& g, const dims& shape, int depth);
attempt binned(generator& g, const dims& shape, int depth);
attempt segmented(generator& g, const dims& shape, int depth);

// user_ops.cpp

value reduced_by_user_op(generator& g, const reducible& what, const fusel::detail::reduce_options& options);
value scanned_by_user_op(generator& g, const value& source, oracle::optional_axis axis);

} // namespace fuzz
