#pragma once

#include "script.hpp"

namespace fuzz::whole {

/// Drops steps, shortens loops and simplifies formulas, for as long as the program still `fails` and there is
/// `patience`. `fails` may throw `unfit`.
void shrink(script& program, const std::function<bool(const script&)>& fails,
            const std::function<bool()>& patience);

} // namespace fuzz::whole
