#include "gradient/read_items.hpp"

#include "ir/parts.hpp"
#include "ir/scalars.hpp"
#include "ir/shapes.hpp"
#include "runtime/lines.hpp"

#include <algorithm>
#include <cmath>

namespace fusel::detail::calculus {

void read_items::add(scalar number, std::size_t earlier_scalars) {
    if (is_complex(number.type)) {
        add(part_of(number, part::real), earlier_scalars);
        return add(part_of(number, part::imaginary), earlier_scalars);
    }
    // One of a few digits may well be a constant of the program's too.
    constexpr int few_digits = 5;
    const double value = to_double(number);
    const auto rounded = [&](int digits) { return fmt::format("{:.{}g}", value, digits); };
    if (number.type == dtype::f16 || !std::isfinite(value) ||
        rounded(few_digits) == rounded(number.type == dtype::f32 ? 7 : 15))
        return;
    for (const dtype reused_as : {dtype::f32, dtype::f64})
        by_bits_.emplace(convert(number, reused_as).bits, reading{current_line(), earlier_scalars});
}

void read_items::refuse_among(std::span<const std::uint64_t> scalars,
                              std::span<const std::uint64_t> of_trace) {
    for (const std::uint64_t bits : scalars) {
        const auto found = by_bits_.find(bits);
        if (found == by_bits_.end())
            continue;
        const auto [where, earlier_scalars] = found->second;
        if (const std::span earlier = of_trace.first(earlier_scalars);
            std::ranges::find(earlier, bits) == earlier.end())
            fail<error>("item: a number that depends on an argument of a function that is being "
                        "differentiated was read{}, and comes back without its derivative{}; use the "
                        "expression in place of its item, or read item(stop_gradient(...))",
                        in_statement_at(where), in_statement_at());
        by_bits_.erase(found); // the program had it already, as when it is the bound of a clip
    }
}

} // namespace fusel::detail::calculus
