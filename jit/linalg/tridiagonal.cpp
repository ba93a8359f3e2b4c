// solve_tridiagonal, by Gaussian elimination with partial pivoting.
//
// One thread sweeps down a system and back, as LAPACK's gtsv does. Where that would leave the device idle,
// the unknowns are eliminated in another order. Two equations are then a link between two pairs of unknowns,
// each thread merges a run of links into one, and the shorter chain of those is solved in the same way.
#include "linalg/tridiagonal.hpp"

#include "ir/conditions.hpp"
#include "linalg/matrices.hpp"
#include "linalg/target.hpp"

#include <fusel/detail/traced_loop.hpp>
#include <fusel/statistics.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

namespace fusel::detail::algebra {
namespace {

constexpr const char* tridiagonal_name = "solve_tridiagonal";

using terms = std::vector<term>;
/// Coefficients, from that of the next unknown to be eliminated, and then the right side.
using equation = terms;
using equations = std::vector<equation>;

terms joined(terms list, const terms& more) {
    list.insert(list.end(), more.begin(), more.end());
    return list;
}

terms flat(const equations& rows) {
    terms all;
    for (const equation& row : rows)
        all = joined(std::move(all), row);
    return all;
}

/// The inverse of `flat`, for as many rows as these.
equations shaped_like(const equations& rows, const terms& all) {
    equations shaped = rows;
    auto next = all.begin();
    for (equation& row : shaped)
        for (term& each : row)
            each = *next++;
    return shaped;
}

equations mapped(equations rows, const std::function<term(const term&)>& rule) {
    for (equation& row : rows)
        std::ranges::transform(row, row.begin(), rule);
    return rows;
}

traced_op traced(const terms& start, const terms& elements,
                 const std::function<terms(const terms& states, const terms& elements)>& step) {
    traced_op made{start};
    std::array<terms, 2> arguments;
    for (const term& state : start)
        arguments[0].push_back(made.add_argument(state.type()));
    for (const term& element : elements)
        arguments[1].push_back(made.add_argument(element.type()));
    made.results = step(arguments[0], arguments[1]);
    return made;
}

/// Takes the first unknown out of `rows`, and with it the equation in which it is largest.
equation eliminate(equations& rows) {
    equation pivot = rows.front();
    rows.erase(rows.begin());
    for (equation& row : rows) {
        // A NaN must win over the zeros beside it, or the matrix would pass for singular.
        const term swaps = (pivot_size(pivot[0]) < pivot_size(row[0])) | apply(op::isnan, row[0]);
        for (std::size_t i = 0; i < row.size(); ++i) {
            const term larger = select(swaps, row[i], pivot[i]);
            row[i] = select(swaps, pivot[i], row[i]);
            pivot[i] = larger;
        }
    }
    for (equation& row : rows) {
        const term factor = over_pivot(row[0], pivot[0]);
        for (std::size_t i = 1; i < row.size(); ++i)
            row[i] = row[i] - factor * pivot[i];
        row.erase(row.begin());
    }
    return pivot;
}

/// `waiting`, whose first two unknowns the `fresh` equations share, and those. Each of them adds an unknown.
equations together(equations waiting, const equations& fresh) {
    const term zero = zero_of(fresh[0][0].type());
    for (equation& row : waiting)
        row.insert(row.begin() + 2, fresh.size(), zero);
    for (equation row : fresh) {
        row.insert(row.end() - 1, waiting[0].size() - row.size(), zero);
        waiting.push_back(row);
    }
    return waiting;
}

/// A walk along an axis, which eliminates an unknown for each fresh equation, and a walk back.
struct sweep {
    equations first;  ///< in the first two unknowns
    equations fresh;  ///< one or two for each step
    terms last;       ///< the values of the two unknowns after those that are eliminated
    term system;      ///< which one each element belongs to, for the error
    double tolerance; ///< a pivot of up to this size counts as zero
    std::size_t axis = 0;

    /// The unknowns of each step.
    [[nodiscard]] terms solved() const {
        const std::size_t count = fresh.size();
        const dtype type = fresh[0][0].type();
        const terms start = joined(flat(first), terms(3 * count, zero_of(type)));
        const terms elements = joined(flat(fresh), {system});
        const terms down =
            running_fold(elements, traced(start, elements, std::bind_front(&sweep::step_down, this)), axis);

        const auto flipped = [&](const term& t) { return remap(t, flipping(t.shape(), dims(axis))); };
        const terms formulas = mapped({{down.end() - 3 * std::ssize(fresh), down.end()}}, flipped)[0];
        terms up = running_fold(formulas, traced(last, formulas, step_up), axis);
        up.resize(count);
        return mapped({up}, flipped)[0];
    }

private:
    /// The equations that wait, and a formula for each unknown: `x = f[2] - f[0] * next - f[1] * after_next`.
    [[nodiscard]] terms step_down(const terms& states, const terms& elements) const {
        equations rows = together(shaped_like(first, states), shaped_like(fresh, elements));
        equations pivots;
        while (pivots.size() < fresh.size())
            pivots.push_back(eliminate(rows));
        const dtype type = states[0].type();
        terms formulas;
        for (auto pivot = pivots.rbegin(); pivot != pivots.rend(); ++pivot) {
            terms formula(pivot->end() - 3, pivot->end());
            const term vanishes = literal_of(tolerance, real_type(type)) >= pivot_size(pivot->front());
            common_divisor divisor(pivot->front());
            divisor.require(checked(!vanishes, condition::regular_for_tridiagonal, elements.back()));
            for (std::size_t i = 0; i < formula.size(); ++i)
                formula[i] =
                    (formulas.empty() ? formula[i] : formula[i] - (*pivot)[1] * formulas[i]) / divisor;
            formulas = joined(formula, formulas);
        }
        return joined(flat(rows), formulas);
    }

    static terms step_up(const terms& next, const terms& formulas) {
        terms unknowns;
        for (auto f = formulas.begin(); f != formulas.end(); f += 3)
            unknowns.push_back(f[2] - f[1] * next[1] - f[0] * next[0]);
        unknowns = joined(unknowns, next);
        unknowns.resize(2);
        return unknowns;
    }
};

/// `given` is (lower, diagonal, upper, right side).
term solve_in_order(const equation& given, std::size_t axis) {
    const dims& shape = given[0].shape();
    const term zero = zero_of(given[0].type());
    const auto along = static_cast<std::int64_t>(axis);
    const auto next = [&](const term& t) { return shift(t, -1, along, zero); };
    const auto top = [&](const term& t) { return slice_along(t, axis, 0, 1); };
    const dims batch = with_extent(shape, axis, 1);
    const std::int64_t systems = element_count(batch);
    return sweep{{{top(given[1]), shape[axis] > 1 ? top(given[2]) : zero, top(given[3])}},
                 {{next(given[0]), next(given[1]), shift(shift(given[2], 1, along, zero), -2, along, zero),
                   next(given[3])}},
                 {zero, zero},
                 reshape(make_iota(systems, 0, 1, index_type(systems)), batch),
                 0,
                 axis}
        .solved()[0];
}

equations slices(const equations& rows, std::int64_t start, std::int64_t stop) {
    return mapped(rows, [=](const term& t) { return slice_along(t, 0, start, stop); });
}

/// The link between the ends of each run of links, which lies along the first axis.
equations merged(const equations& runs) {
    // The pair at the start of a run stays, so its coefficients wait behind those of the others.
    const auto with_pairs_swapped = [](equations link) {
        for (equation& row : link)
            std::swap_ranges(row.begin(), row.begin() + 2, row.begin() + 2);
        return link;
    };
    const auto step = [&](const terms& states, const terms& elements) {
        equations rows = together(shaped_like(runs, states), shaped_like(runs, elements));
        eliminate(rows);
        eliminate(rows);
        return flat(rows);
    };
    const terms rest = flat(slices(runs, 1, runs[0][0].shape()[0]));
    const traced_op merging = traced(flat(with_pairs_swapped(slices(runs, 0, 1))), rest, step);
    return with_pairs_swapped(shaped_like(runs, fold(rest, merging, {.axes = dims(0)})));
}

/// The pair after each link of a chain that starts and ends in zeros. `links` have the shape (systems,
/// count), and each stands for `merged_rows` equations.
terms solve_chain(const equations& links, std::int64_t longest_run, std::int64_t merged_rows) {
    const dims shape = links[0][0].shape();
    const dtype type = links[0][0].type();
    const std::int64_t length = std::min(longest_run, shape[1]);
    const dims grouped{shape[0], shape[1] / length, length};
    const equations runs = mapped(links, [&](const term& t) {
        return remap(reshape(t, grouped), transposing(grouped, dims{2, 0, 1}));
    });

    const term zero = zero_of(type);
    equations first = slices(runs, 0, 1);
    terms last(2, zero);
    if (grouped[1] > 1) {
        last = mapped({solve_chain(merged(runs), longest_run, merged_rows * length)}, whole_operand)[0];
        for (equation& row : first)
            row[4] = row[4] - row[0] * shift(last[0], 1, 1, zero) - row[1] * shift(last[1], 1, 1, zero);
    }
    for (equation& row : first)
        row.erase(row.begin(), row.begin() + 2);

    // In this order the last pivot of a singular matrix is not an exact zero, but what rounding has left.
    const double tolerance = std::exp2(std::ceil(std::log2(merged_rows * length)) - 52);
    const term system = make_iota(shape[0], 1, 3, index_type(shape[0]));
    terms pairs = sweep{first, slices(runs, 1, length), last, system, tolerance}.solved();
    for (std::size_t i = 0; i < pairs.size(); ++i) {
        const term end = broadcast_to(last[i], {1, grouped[0], grouped[1]}, tridiagonal_name);
        const term run = concatenate(std::array{pairs[i], end}, 0);
        pairs[i] = reshape(remap(run, transposing(run.shape(), dims{1, 2, 0})), shape);
    }
    return pairs;
}

/// `given` has the shape (systems, n).
term solve_in_runs(equation given, double usual_run) {
    const std::int64_t systems = given[0].shape()[0];
    const std::int64_t n = given[0].shape()[1];
    const std::int64_t least_links = ceil_div(n + 2, 2);
    const double levels = std::ceil(std::log(least_links) / std::log(usual_run));
    // Runs of an odd length do not all start in one set of the cache.
    const std::int64_t run = std::llround(std::ceil(std::pow(least_links, 1 / levels))) | 1;
    const std::int64_t links = round_up(least_links, std::llround(std::pow(run, levels - 1)));

    // The unknowns that are added at either end come out as zeros.
    const dtype type = given[0].type();
    const term zero = zero_of(type);
    const term one = literal_of(1, real_type(type));
    const auto padded = [&](const term& t, std::int64_t start, std::int64_t stop, const term& fill) {
        const std::array widths{pad_width{0, 0}, pad_width{start + 1, 2 * links - stop - 1}};
        return pad(slice_along(t, 1, start, stop), widths, fill);
    };
    given = {padded(given[0], 1, n, zero), padded(given[1], 0, n, one), padded(given[2], 0, n - 1, zero),
             padded(given[3], 0, n, zero)};

    // With each row scaled to 1, one tolerance serves all pivots.
    const term largest = apply(op::maximum, pivot_size(given[1]),
                               apply(op::maximum, pivot_size(given[0]), pivot_size(given[2])));
    const common_divisor scale(select(largest == real(zero), one, largest));
    equations link(2);
    for (std::int64_t row = 0; row < 2; ++row) {
        const std::array<any_subscript, 2> every_other{slice(), slice(row, {}, 2)};
        for (const term& each : given)
            link[row].push_back(remap(each / scale, slicing(each.shape(), every_other)));
        link[row].insert(link[row].begin() + (row == 0 ? 3 : 0), full({systems, links}, zero, type));
    }
    return slice_along(reshape(stack(solve_chain(link, run, 2), 2), {systems, 2 * links}), 1, 0, n);
}

/// Runs take about four times the work, and several launches.
bool gains_by_runs(std::int64_t systems, std::int64_t n, const device_profile& profile) {
    return profile.gpu ? n > 2500 && systems <= std::int64_t{4} * profile.compute_units
                       : n > profile.large_work && 6 * systems < profile.compute_units;
}

term with_axis_moved(const term& a, std::size_t from, std::size_t to) {
    return from == to ? a : remap(a, moving(a.shape(), from, to));
}

} // namespace

term eliminate_tridiagonal(const term& lower, const term& diagonal, const term& upper, const term& rhs,
                           std::int64_t axis) {
    const dims& shape = rhs.shape();
    const std::size_t along = checked_axis(axis, shape.size(), tridiagonal_name);
    const dtype type = rhs.type();
    const equations given = mapped({{lower, diagonal, upper, rhs}},
                                   [&](const term& t) { return broadcast_to(t, shape, tridiagonal_name); });
    if (element_count(shape) == 0)
        return given[0].back();

    const std::int64_t n = shape[along];
    const std::int64_t systems = element_count(shape) / n;
    const std::size_t back = shape.size() - 1;
    const device_profile profile = target_profile();
    if (!gains_by_runs(systems, n, profile)) {
        // The threads of a GPU should store side by side between the sweeps.
        const std::size_t swept = profile.gpu && along == back ? 0 : along;
        const auto moved = [&](const term& t) { return with_axis_moved(t, along, swept); };
        return with_axis_moved(solve_in_order(mapped(given, moved)[0], swept), swept, along);
    }
    // Only double has the digits to tell a singular system in runs from an everyday one.
    const auto as_rows = [&](const term& t) {
        return reshape(with_axis_moved(cast(t, widest_type(type)), along, back), {systems, n});
    };
    const term x = cast(solve_in_runs(mapped(given, as_rows)[0], profile.gpu ? 40 : 128), type);
    return with_axis_moved(reshape(x, followed_by(spliced(shape, along, 1, {}), n)), back, along);
}

} // namespace fusel::detail::algebra
