#pragma once

#include "kernel/kernel.hpp"

#include <string>

namespace fusel::detail {

/// The name of the buffer of a load, or of an argument.
using namer = std::function<std::string(const value&)>;

/// What the first `stores` stores of a kernel compute, in the names of its parameters.
/// Further views of a buffer `in0` are `in0@1`, `in0@2` and so on. A long formula is cut short.
std::vector<std::string> formulas_of(const kernel& k, std::size_t stores, const namer& name);

} // namespace fusel::detail
