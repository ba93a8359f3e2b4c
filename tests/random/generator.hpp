// Writes random expressions from the top down: each function is told the shape that its result must have.
#pragma once

#include "data.hpp"
#include "dice.hpp"
#include "program.hpp"
#include "shapes.hpp"

#include <cstdint>
#include <optional>
#include <string>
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
    std::string only; ///< the one family of statements to write, if not all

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
std::vector<std::string> family_names();

output into_new_array(generator& g, value source);
/// Runs a statement that stores `result`, reduces it, or does both at once.
void deliver(generator& g, const value& result);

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
/// A new array with no NaN, infinity or huge value, any of which would hide a term that a sum lost.
value plain(generator& g, const dims& shape, dtype type);
value weak(const oracle::cell& number);
value whole_number(std::int64_t number);
/// A scalar that may be assigned to `type`.
value scalar_for(generator& g, dtype type);
attempt generated(generator& g, const dims& shape, int depth);

// elementwise.cpp

value cast(generator& g, const value& a, dtype type);
/// `a`, cast only if it cannot be assigned to `type` as it is.
value assignable(generator& g, const value& a, dtype type);
/// Whether the device cannot compute functions such as `exp` in `type`.
bool lacks_functions_of(dtype type);
/// A function that the device lacks in double is computed in float.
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
attempt fused_product(generator& g, const dims& shape, int depth);
attempt powered(generator& g, const dims& shape, int depth);
attempt conversion(generator& g, const dims& shape, int depth);
attempt selection(generator& g, const dims& shape, int depth);
attempt closeness(generator& g, const dims& shape, int depth);
attempt long_chain(generator& g, const dims& shape, int depth);
attempt snippet_call(generator& g, const dims& shape, int depth);

// rearrange.cpp

value broadcast_to(generator& g, const value& a, const dims& shape);
/// The part of `a` of this shape that starts at `first`.
value window(generator& g, const value& a, const dims& first, const dims& shape);
/// `stack`, or else `concatenate`.
value join(generator& g, const std::vector<value>& parts, std::size_t axis, bool on_new_axis);
value roll(generator& g, const value& a, std::int64_t by, oracle::optional_axis axis);
value shift(generator& g, const value& a, std::int64_t by, std::size_t axis, const value& fill);
/// With a constant, if there is no `mode`.
value pad(generator& g, const value& a, const std::vector<fusel::pad_width>& widths,
          std::optional<fusel::pad_mode> mode);
/// Any mode of `pad`, or none.
std::optional<fusel::pad_mode> random_border(dice& d);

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
/// Gathers or scatters whole rows of a table.
void write_rows(generator& g);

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
value reduce(generator& g, fusel::detail::reduction which, const reducible& what);
value accumulate(generator& g, fusel::detail::reduction which, const value& source,
                 oracle::optional_axis axis);
/// `nanargmin` or `nanargmax` with a row of NaN alone, which is reported as a bad index is.
value position_among_nan(generator& g);

attempt reduced(generator& g, const dims& shape, int depth);
attempt reduced_twice(generator& g, const dims& shape, int depth);
attempt normalised(generator& g, const dims& shape, int depth);
attempt scanned(generator& g, const dims& shape, int depth);

// products.cpp

value matmul(generator& g, const value& a, const value& b);
/// A sum, or another reduction, over all pairs of the lines of two operands.
void write_product(generator& g);
/// Matrix products that feed each other, as in the layers of a network and in attention.
void write_layers(generator& g);
void write_einsum(generator& g);

/// `matmul`, of any size and with any batch.
attempt multiplied(generator& g, const dims& shape, int depth);
attempt contracted(generator& g, const dims& shape, int depth);

// workloads.cpp: statements that real programs are made of, at sizes that meet the schedules for large work.

void write_stencils(generator& g);
void write_reductions(generator& g);
void write_parts(generator& g);
void write_powers(generator& g);
void write_map_and_sum(generator& g);

// properties.cpp: what must hold of a device's own roundings, whichever they are.

/// A value has the same bits wherever a statement uses it.
void write_same_bits(generator& g);
/// A running sum never falls over terms that are not negative, nor moves over zeros.
void write_running_sum(generator& g);

// complex.cpp

/// A part or the size of a complex expression.
attempt from_complex(generator& g, const dims& shape, int depth);
void write_complex(generator& g);
void write_fourier(generator& g);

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
