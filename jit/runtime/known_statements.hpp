// The signatures of the statements that assign one call of a formula, so that a like one needs no graph.
#pragma once

#include "front/formula_calls.hpp"

namespace fusel::detail {

struct encoded_statement {
    signature key;
    bindings bound;
};

/// That of `target = call`, with no loads or arguments among its bindings. It lasts until this thread next
/// recalls or remembers one. It is null if none is known, or if the statement needs its graph: to find the
/// error in it, or for memory that is borrowed, split or known to the caller.
encoded_statement* recall_statement(const formula_call& call, const region& target);

void remember_statement(const formula_call& call, const region& target, const encoded_statement& made);

} // namespace fusel::detail
