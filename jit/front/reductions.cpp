// The built-in reductions. Only the combining ops are primitive; the rest are compositions.
#include "front/accumulate.hpp"
#include "front/complex.hpp"
#include "front/unpacking.hpp"
#include "ir/conditions.hpp"
#include "ir/scalars.hpp"

#include <fusel/reductions.hpp>

#include <array>
#include <limits>

namespace fusel::detail {
namespace {

constexpr std::array names{
#define FUSEL_REDUCTION(name, ...) #name,
#define FUSEL_RUNNING(...)
#include <fusel/detail/reductions.def>
};

term without_nan(const term& a, double replacement) {
    return is_inexact(a.type()) ? select(apply(op::isnan, a), literal_of(replacement, a.type()), a) : a;
}

/// `cast`, without the call where it has nothing to do.
term as_type(term&& a, dtype type) {
    return !a.is_weak() && a.get()->type == type ? std::move(a) : cast(std::move(a), type);
}

term make_builtin(const prim::accumulate& how, const dims& shape, term&& a) {
    if (is_complex(a.type()) && how.builtin == op::multiply)
        return complex_products(how, a);
    return make_in_place(how, a.get()->type, shape, std::move(a));
}

/// If a mask chose the rows of `a`, puts them back among rows of the operation's identity.
void put_back_under_mask(term& a, op operation) {
    const std::optional<term> chosen = mask_behind(a);
    if (!chosen)
        return;
    if (const std::optional<term> rows = unpacked(a, *chosen))
        a = select(reshape(*chosen, with_extent(ones_of_rank(a.shape().size()), 0, rows->shape()[0])), *rows,
                   make_constant(identity_of(operation, a.type())));
}

/// Reduces over fixed axes. Results keep those axes, so they broadcast against the input.
class reducer {
public:
    reducer(const reduced_axes& axes, const char* caller) : axes_(axes), caller_(caller) {}

    [[nodiscard]] term combine(op operation, term&& a) const {
        if (element_count(a.shape()) == 0)
            return full(axes_.kept, make_constant(identity_of(operation, a.type())), a.type());
        if ((axes_.mask & 1) != 0 && !is_complex(a.type()))
            put_back_under_mask(a, operation);
        return make_builtin({.builtin = operation, .axes = axes_.mask}, axes_.kept, std::move(a));
    }

    [[nodiscard]] term extreme(op operation, term a) const {
        require_elements(a);
        return combine(operation, std::move(a));
    }

    [[nodiscard]] term sum(term&& a) const {
        const dtype type = sum_type(a.type());
        return combine(op::add, as_type(std::move(a), type));
    }
    [[nodiscard]] term prod(const term& a) const {
        return combine(op::multiply, cast(a, sum_type(a.type())));
    }

    [[nodiscard]] term mean(term a, bool skip_nan) const {
        term divisor = count(a, skip_nan);
        return apply(op::quotient, sum(skip_nan ? without_nan(a, 0) : std::move(a)), std::move(divisor));
    }

    /// Short integers add up exactly as they are, which spares a device that is slow at double.
    [[nodiscard]] bool sums_exactly(dtype type) const {
        return !is_inexact(type) && size_of(type) <= 4 && axes_.count <= std::numeric_limits<int>::max();
    }
    [[nodiscard]] term mean_of_integers(term&& a) const {
        return cast(sum(std::move(a)), dtype::f64) / static_cast<double>(axes_.count);
    }

    [[nodiscard]] term variance(const term& a, double ddof, bool skip_nan) const {
        const term squares = squared_size(a - mean(a, skip_nan));
        if (!skip_nan)
            return sum(term(squares)) / std::max(static_cast<double>(axes_.count) - ddof, 0.0);
        const term zero = literal_of(0, squares.type());
        const term freedom = count(a, true) - ddof;
        return select(zero < freedom, sum(select(apply(op::isnan, a), zero, squares)) / freedom,
                      literal_of(std::numeric_limits<double>::quiet_NaN(), squares.type()));
    }

    /// The index of the first extreme. NaN beats every number.
    [[nodiscard]] term position_of(op extreme, const term& a) const {
        require_elements(a);
        if (element_count(a.shape()) == 0 || axes_.count == 1)
            return full(axes_.kept, 0, dtype::i64);
        const term line = std::has_single_bit(axes_.mask) ? a : reshape(a, axes_.count);
        const std::size_t axis = std::has_single_bit(axes_.mask) ? std::countr_zero(axes_.mask) : 0;
        const dtype index = index_type(axes_.count);
        const std::array elements{line, index_along(line.shape(), static_cast<std::int64_t>(axis), index)};
        const std::array start{make_constant(identity_of(extreme, a.type())), literal_of(0, index)};

        const term best = placeholder(0, a.type());
        const term best_at = placeholder(1, index);
        const term next = placeholder(2, a.type());
        const term next_at = placeholder(3, index);
        const auto beats = [&](const term& x, const term& y) {
            // NOLINTNEXTLINE(misc-redundant-expression)
            return (y == y) & !(extreme == op::minimum ? x >= y : y >= x);
        };
        const auto choosing = [&](const term& take_next) {
            return std::array{select(take_next, next, best), select(take_next, next_at, best_at)};
        };
        // One accumulator sees rising indices, so only merging two has to compare them.
        const term wins = beats(next, best);
        const auto merge = choosing(wins | ((!beats(best, next)) & (next_at < best_at)));
        const std::vector<term> found = make_accumulation({.axes = static_cast<std::uint8_t>(1U << axis)},
                                                          {elements, start, choosing(wins), merge, {}});
        return reshape(cast(found[1], dtype::i64), axes_.kept);
    }

    [[nodiscard]] term position_skipping_nan(op extreme, const term& a) const {
        if (!is_floating(a.type()))
            return position_of(extreme, a);
        const term found = checked(combine(op::logical_or, !apply(op::isnan, a)),
                                   extreme == op::minimum ? condition::number_for_nanargmin
                                                          : condition::number_for_nanargmax);
        return select(found, position_of(extreme, without_nan(a, to_double(identity_of(extreme, a.type())))),
                      literal_of(-1, dtype::i64));
    }

private:
    [[nodiscard]] term count(const term& a, bool skip_nan) const {
        return cast(skip_nan ? sum(!apply(op::isnan, a)) : term(axes_.count), real_type(a.type()));
    }

    void require_elements(const term& a) const {
        if (axes_.count == 0)
            fail<shape_error>("{}: shape {} has no elements along the reduced axes", caller_, a.shape());
    }

    const reduced_axes& axes_;
    const char* caller_;
};

term reduce_keeping(reduction which, term&& a, const reducer& over, double ddof) {
    using enum reduction;
    const auto inexact = [&, type = mean_type(a.type())] { return as_type(std::move(a), type); };
    switch (which) {
    case sum: return over.sum(std::move(a));
    case prod: return over.prod(a);
    case nansum: return over.sum(without_nan(a, 0));
    case nanprod: return over.prod(without_nan(a, 1));
    case min: return over.extreme(op::minimum, std::move(a));
    case max: return over.extreme(op::maximum, std::move(a));
    case nanmin: return over.extreme(op::fmin, a);
    case nanmax: return over.extreme(op::fmax, a);
    case mean:
    case nanmean:
        return over.sums_exactly(a.type()) ? over.mean_of_integers(std::move(a))
                                           : over.mean(inexact(), which == nanmean);
    case var:
    case nanvar: return over.variance(inexact(), ddof, which == nanvar);
    case std:
    case nanstd: return apply(op::sqrt, over.variance(inexact(), ddof, which == nanstd));
    case norm: return apply(op::sqrt, over.sum(squared_size(inexact())));
    case any: return over.combine(op::logical_or, cast(a, dtype::b8));
    case all: return over.combine(op::logical_and, cast(a, dtype::b8));
    case count_nonzero: return over.sum(cast(a, dtype::b8));
    case argmin: return over.position_of(op::minimum, a);
    case argmax: return over.position_of(op::maximum, a);
    case nanargmin: return over.position_skipping_nan(op::minimum, a);
    case nanargmax: return over.position_skipping_nan(op::maximum, a);
    }
    return {};
}

term running_total(reduction which, const term& a, optional_axis axis, bool include_initial,
                   const char* caller) {
    const term lines = a.shape().empty() ? reshape(a, 1) : a;
    const std::size_t rank = lines.shape().size();
    if (!axis && rank > 1)
        fail<shape_error>("{}: needs an axis, since shape {} has several", caller, a.shape());
    const std::size_t along = checked_axis(axis.value_or(0), rank, caller);
    std::vector<pad_width> widths(rank, {0, 0});
    widths[along].before = include_initial ? 1 : 0;
    return pad(accumulate(which, lines, along), widths, which == reduction::prod);
}

} // namespace

term reduce(reduction which, term a, const reduce_options& options) {
    using enum reduction;
    const char* caller = names[static_cast<std::size_t>(which)];
    const bool finds_position =
        which == argmin || which == argmax || which == nanargmin || which == nanargmax;
    if (finds_position && options.axes && options.axes->size() != 1)
        fail<shape_error>("{}: takes one axis or none, not {}", caller, *options.axes);
    if (compares(which))
        require_order(a, caller);
    const reduced_axes axes(a.shape(), options, caller);
    const dtype type = a.type();
    term result = reduce_keeping(which, as_type(std::move(a), computed_type(type)), reducer(axes, caller),
                                 options.delta);
    return reshaped(as_type(std::move(result), reduction_type(which, type)), axes.result);
}

term accumulate(reduction which, const term& a, optional_axis axis) {
    const bool adds = which == reduction::sum || which == reduction::nansum;
    const bool skip_nan = which == reduction::nansum || which == reduction::nanprod;
    term element = cast(skip_nan ? without_nan(a, adds ? 0 : 1) : a, sum_type(a.type()));
    const prim::accumulate how{.builtin = adds ? op::add : op::multiply,
                               .axes = prepare_scan({&element, 1}, axis, adds ? "cumsum" : "cumprod"),
                               .is = prim::accumulate::form::inclusive_scan};
    return element_count(element.shape()) == 0 ? element : make_builtin(how, element.shape(), term(element));
}

term cumulative_sum(const term& a, optional_axis axis, bool include_initial) {
    return running_total(reduction::sum, a, axis, include_initial, "cumulative_sum");
}

term cumulative_prod(const term& a, optional_axis axis, bool include_initial) {
    return running_total(reduction::prod, a, axis, include_initial, "cumulative_prod");
}

} // namespace fusel::detail
