// Fusel's own floating functions, for CPUs. PoCL's are slower, and their bits depend on the vector's width.
//
// They are written as in ops.def, and these words are known too:
//   $name       a helper here, or a constant or polynomial of polynomials.def
//   $wide_name  any word as it is for double; $narrow_name, for float
//   $E          the type of one lane
//   $FRACTION   the count of its bits after the point
// No lane's result depends on another lane, and a product joins a sum only in $fused.
#pragma once

#include <fusel/detail/dtype.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace fusel::detail {

struct routine {
    std::string_view name;
    /// Empty if it stands in for the row of that name. Otherwise it is a helper, which returns a $T.
    std::string_view parameters;
    std::string_view body;
    std::optional<dtype> only_for = std::nullopt;
    /// It is seldom reached, and so is kept out of its caller's loop.
    bool is_rare = false;
};

const routine* find_routine(std::string_view name, dtype type);
/// The literal of a constant, or the body of a polynomial in x. Empty if there is none of that name.
std::string constant_code(std::string_view name, dtype type);
std::string polynomial_code(std::string_view name, dtype type);

std::span<const routine> arithmetic_routines();
std::span<const routine> exponential_routines();
std::span<const routine> logarithm_routines();
std::span<const routine> angle_routines();

} // namespace fusel::detail
