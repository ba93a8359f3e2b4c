#include "oracle.hpp"
#include "total.hpp"

#include <algorithm>
#include <stdexcept>

namespace oracle {
namespace {

using row = std::vector<cell>;

bool is_nan_form(reduction which) {
    return which >= reduction::nansum;
}

op operation_of(reduction which) {
    return which == reduction::prod || which == reduction::nanprod ? op::multiply : op::add;
}

/// An element as a term of a sum or a product. For the nan- forms, NaN counts as the identity.
cell term_of(reduction which, const cell& element, dtype type) {
    if (is_nan_form(which) && element.is_nan())
        return total(operation_of(which), type).result();
    return cast(element, type);
}

cell total_of(reduction which, const row& elements, dtype type) {
    total all(operation_of(which), type);
    for (const cell& element : elements)
        all.include(term_of(which, element, type));
    return all.result();
}

cell chain(op operation, cell state, const row& elements) {
    for (const cell& element : elements)
        state = apply(operation, state, cast(element, state.type));
    return state;
}

cell squares_about(const cell& centre, row elements) {
    for (cell& element : elements)
        element = apply(op::square, apply(op::subtract, cast(element, centre.type), centre));
    return total_of(reduction::sum, elements, centre.type);
}

cell divided(const cell& sum, real count) {
    return apply(op::true_divide, sum, rounded(sum.type, std::max(count, 0.0L)));
}

cell mean(const row& elements, dtype type) {
    return divided(total_of(reduction::sum, elements, type), elements.size());
}

cell variance(const row& elements, dtype type, double ddof) {
    return divided(squares_about(mean(elements, type), elements), static_cast<real>(elements.size()) - ddof);
}

cell count_nonzero(row elements) {
    for (cell& element : elements)
        element = cast(element, dtype::b8);
    return total_of(reduction::sum, elements, dtype::i64);
}

/// The first NaN, or else the first element that no other `beats`, if the ranges leave no doubt which that
/// is.
cell position_of_best(op beats, const row& elements) {
    if (const auto nan = std::ranges::find_if(elements, &cell::is_nan); nan != elements.end())
        return exactly(dtype::i64, nan - elements.begin());
    std::size_t best = 0;
    for (std::size_t i = 1; i < elements.size(); ++i)
        if (apply(beats, elements[i], elements[best]).low == 1)
            best = i;
    for (std::size_t i = 0; i < elements.size(); ++i)
        if (i != best && apply(beats, elements[std::max(i, best)], elements[std::min(i, best)]).is_unknown())
            return unknown(dtype::i64);
    return exactly(dtype::i64, best);
}

/// As in NumPy, NaN counts as the `worst` value, so it can tie with an infinity.
cell position_of_best_number(op beats, row elements, real worst) {
    if (std::ranges::all_of(elements, &cell::is_nan)) // an error, like a bad index
        return unknown(dtype::i64);
    std::ranges::replace_if(elements, &cell::is_nan, exactly(elements[0].type, worst));
    return position_of_best(beats, elements);
}

row without_nan(row elements) {
    std::erase_if(elements, [](const cell& c) { return c.is_nan(); });
    return elements;
}

cell nan_variance(const row& elements, dtype type, double ddof) {
    const row numbers = without_nan(elements);
    return static_cast<double>(numbers.size()) > ddof ? variance(numbers, type, ddof)
                                                      : exactly(type, not_a_number);
}

cell reduce_row(reduction which, const row& elements, dtype type, double ddof) {
    if (std::ranges::any_of(elements, &cell::is_unknown))
        return unknown(type);
    switch (which) {
    case reduction::sum:
    case reduction::prod:
    case reduction::nansum:
    case reduction::nanprod: return total_of(which, elements, type);
    case reduction::min: return chain(op::minimum, elements.at(0), elements);
    case reduction::max: return chain(op::maximum, elements.at(0), elements);
    case reduction::nanmin: return chain(op::fmin, elements.at(0), elements);
    case reduction::nanmax: return chain(op::fmax, elements.at(0), elements);
    case reduction::any: return chain(op::logical_or, truth(false), elements);
    case reduction::all: return chain(op::logical_and, truth(true), elements);
    case reduction::count_nonzero: return count_nonzero(elements);
    case reduction::mean: return mean(elements, type);
    case reduction::nanmean: return mean(without_nan(elements), type);
    case reduction::var: return variance(elements, type, ddof);
    case reduction::nanvar: return nan_variance(elements, type, ddof);
    case reduction::std: return apply(op::sqrt, variance(elements, type, ddof));
    case reduction::nanstd: return apply(op::sqrt, nan_variance(elements, type, ddof));
    case reduction::norm: return apply(op::sqrt, squares_about(exactly(type, 0), elements));
    case reduction::argmin: return position_of_best(op::less, elements);
    case reduction::argmax: return position_of_best(op::greater, elements);
    case reduction::nanargmin: return position_of_best_number(op::less, elements, infinity);
    case reduction::nanargmax: return position_of_best_number(op::greater, elements, -infinity);
    }
    throw std::logic_error("the oracle lacks a reduction");
}

/// The state after the elements at `position`.
row advanced(row state, const step& next, const std::vector<array>& elements, std::size_t position) {
    for (const array& part : elements)
        state.push_back(part.cells[position]);
    return next(state);
}

/// One array of `shape` for each accumulator, holding its start value.
std::vector<array> results_for(const row& start, const dims& shape) {
    std::vector<array> results;
    for (const cell& first : start)
        results.push_back(broadcast_to(weak_scalar(first), shape));
    return results;
}

void store(std::vector<array>& results, std::size_t position, const row& state) {
    for (std::size_t i = 0; i < state.size(); ++i)
        results[i].cells[position] = state[i];
}

dims scanned_shape(const array& a, optional_axis axis) {
    return axis ? a.shape : size_of(a.shape);
}

} // namespace

dims reduced_shape(const dims& shape, const dims& axes, bool keep) {
    dims kept = shape;
    for (const std::int64_t axis : axes)
        kept[axis] = 1;
    return keep ? kept : picked(shape, axes_of(shape.size(), axes));
}

std::vector<std::vector<std::size_t>> rows_of(const dims& shape, const dims& axes) {
    const array owners = sequence(reduced_shape(shape, axes, true));
    std::vector<std::vector<std::size_t>> rows(owners.cells.size());
    for (std::int64_t position = 0; position < size_of(shape); ++position)
        rows[bits_of(owners.at(unravel(position, shape)).low)].push_back(position);
    return rows;
}

array reduce(reduction which, const array& a, const dims& axes, bool keep, double ddof) {
    array result{reduction_type(which, a.type), reduced_shape(a.shape, axes, keep), {}};
    for (const auto& positions : rows_of(a.shape, axes)) {
        row elements;
        for (const std::size_t position : positions)
            elements.push_back(a.cells[position]);
        result.cells.push_back(reduce_row(which, elements, result.type, ddof));
    }
    return result;
}

array contract(const std::vector<array>& operands, const std::vector<dims>& labels, const dims& extents,
               std::size_t rank) {
    const dtype type = computed_type(operands[0].type);
    const array terms = tabulate(type, extents, [&](const dims& i) {
        cell term = exactly(type, 1);
        for (std::size_t k = 0; k < operands.size(); ++k)
            term = apply(op::multiply, term, cast(operands[k].at(picked(i, labels[k])), type));
        return term;
    });
    array sums = cast(reduce(reduction::sum, terms, axes_of(extents.size(), axes_of(rank)), false, 0), type);
    // A factor that is taken out of a sum gives a zero its own sign.
    std::ranges::transform(sums.cells, sums.cells.begin(), with_either_zero);
    return sums;
}

array accumulate(reduction which, const array& a, optional_axis axis) {
    array result{reduction_type(which, a.type), scanned_shape(a, axis), a.cells};
    for (const auto& positions : rows_of(result.shape, axis.value_or(0))) {
        total so_far(operation_of(which), result.type);
        for (const std::size_t position : positions) {
            so_far.include(term_of(which, a.cells[position], result.type));
            result.cells[position] = so_far.result();
        }
    }
    return result;
}

std::vector<array> fold(const std::vector<array>& elements, const row& start, const step& next,
                        const dims& axes, bool keep) {
    std::vector<array> results = results_for(start, reduced_shape(elements[0].shape, axes, keep));
    std::size_t done = 0;
    for (const auto& positions : rows_of(elements[0].shape, axes)) {
        row state = start;
        for (const std::size_t position : positions)
            state = advanced(state, next, elements, position);
        store(results, done++, state);
    }
    return results;
}

std::vector<array> scan(const std::vector<array>& elements, const row& start, const step& next,
                        optional_axis axis, fusel::scan_mode mode) {
    std::vector<array> results = results_for(start, scanned_shape(elements[0], axis));
    for (const auto& positions : rows_of(results[0].shape, axis.value_or(0))) {
        row before = start;
        for (const std::size_t position : positions) {
            const row after = advanced(before, next, elements, position);
            store(results, position, mode == fusel::scan_mode::inclusive ? after : before);
            before = after;
        }
    }
    return results;
}

} // namespace oracle
