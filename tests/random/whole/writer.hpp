// Draws whole programs. Each new statement costs a build, so they are few and small, and the variety is in
// how they meet: all work on a few fields of one shape.
#pragma once

#include "../dice.hpp"
#include "script.hpp"

namespace fuzz::whole {

/// The same `structure` with other `details` gives the same statements with other elements, scalars and
/// counts of steps. The result may be unfit.
script draw_script(dice structure, dice details, int64_t most_elements, int64_t most_steps);

/// An array of the program's shape, or a view that has that shape.
struct field {
    place at;
    dtype type;
};

struct writer {
    dice d;
    dice details;
    dims shape{};
    dtype type{};           ///< that of most fields
    int64_t most_steps = 0; ///< of the loops that may still be nested, multiplied
    bool has_bad_indices = false;

    script program{};            ///< whose steps are, so far, only the uploads
    std::vector<field> fields{}; ///< that may be written
    std::vector<field> inputs{}; ///< that may only be read
    std::vector<place> results{};
    std::optional<field> last_written{};
    std::vector<std::pair<dims, std::vector<lens>>> windows{}; ///< drawn so far, by their shape
    std::vector<int64_t> loops{}; ///< the most steps of each loop around the next statement
    int statements = 0;
    int lines = 0;
    bool is_on_two_threads = false;
};

// operands.cpp

place declare(writer& w, dtype type, bool is_view = false);
/// A new array, which the program starts by uploading.
place given(writer& w, dtype type, oracle::array contents);
oracle::array random_contents(writer& w, dtype type, const dims& shape);
field new_field(writer& w, dtype type);

/// Often the one that was written last.
field any_source(writer& w);
/// In the program's type.
formula value_of(const writer& w, const field& source);
/// Near a half for floats, and odd for integers, so that a long loop neither overflows nor forgets a wrong
/// step.
formula factor(writer& w);
formula addend(writer& w);
/// From 0 to `most`. In a loop, it may move.
number position(writer& w, int64_t most);
/// The shape of a part of a field.
dims box(writer& w);
field window(writer& w, const field& whole, const dims& shape);
/// A field, a window or what broadcasts to `shape`.
formula operand(writer& w, const dims& shape);
/// Depends on both, and is about as large as they are.
formula mix(writer& w, const formula& a, const formula& b);
/// With one that is seldom `a` again.
formula mix_with_operand(writer& w, const formula& a, const dims& shape);
/// Has all of `shape`.
formula expression(writer& w, const dims& shape);
/// Terms that add exactly in any order. For floats they are about 16 times as large as `a`.
formula summable(const writer& w, const formula& a);

} // namespace fuzz::whole
