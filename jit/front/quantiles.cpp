// Medians and quantiles: a blend of two elements of each row, which a network, a sort or selection finds.
#include "front/accumulate.hpp"
#include "front/complex.hpp"
#include "front/derivatives.hpp"
#include "front/selection.hpp"
#include "ir/conditions.hpp"
#include "ir/scalars.hpp"

#include <fusel/manipulation.hpp>
#include <fusel/sorting.hpp>
#include <fusel/statistics.hpp>

#include <cmath>
#include <limits>

namespace fusel::detail {
namespace {

/// A row of at most this many is ordered in registers, by the kernel that reads the result.
constexpr std::int64_t longest_network = 32;
/// Selection waits, and reads the row a few times for each quantile. Within these limits that beats a sort.
constexpr std::int64_t shortest_selected_row = 1 << 22;
constexpr std::int64_t most_selected_quantiles = 4;

/// Batcher's odd-even merge sort. Comparisons that no wanted rank depends on never reach a kernel, and a NaN
/// reaches every rank.
std::vector<term> through_network(const term& rows) {
    const std::int64_t n = rows.shape().back();
    std::vector<term> wires;
    for (std::int64_t i = 0; i < n; ++i)
        wires.push_back(slice_along(rows, rows.shape().size() - 1, i, i + 1));
    const auto order = [](term& a, term& b) {
        std::tie(a, b) = std::pair(apply(op::minimum, a, b), apply(op::maximum, a, b));
    };
    for (std::int64_t run = 1; run < n; run *= 2)
        for (std::int64_t gap = run; gap >= 1; gap /= 2)
            for (std::int64_t first = gap % run; first + gap < n; first += 2 * gap)
                for (std::int64_t i = first; i < first + gap && i + gap < n; ++i)
                    if (i / (2 * run) == (i + gap) / (2 * run))
                        order(wires[i], wires[i + gap]);
    return wires;
}

/// Rows along the last axis, in order. Unless NaN is skipped, a row that has one is NaN at every rank.
class ordered_rows {
public:
    ordered_rows(const term& rows, bool skips_nan) : last_(rows.shape().size() - 1) {
        const std::int64_t n = rows.shape().back();
        if (n <= longest_network / (skips_nan ? 2 : 1)) { // picking a rank that varies doubles the source
            const term greatest = make_constant(identity_of(op::minimum, rows.type()));
            wires_ = through_network(skips_nan ? select(apply(op::isnan, rows), greatest, rows) : rows);
            return;
        }
        sorted_ = sort(rows, -1);
        if (!skips_nan && is_floating(rows.type()))
            greatest_ = slice_along(sorted_, last_, n - 1, n);
    }

    /// `ranks` is a weak scalar, or broadcasts against the rows and has any extent along them.
    [[nodiscard]] term at(const term& ranks) const {
        if (wires_.empty()) {
            const term places = ranks.is_weak() ? reshape(ranks, ones_of_rank(last_ + 1)) : ranks;
            const term found = take_along_axis(sorted_, places, {.axis = -1, .mode = index_mode::clip});
            return greatest_ ? select(apply(op::isnan, *greatest_), *greatest_, found) : found;
        }
        if (ranks.is_weak())
            return wires_[ranks.weak_value().get<std::int64_t>()];
        term found = wires_[0];
        for (std::size_t i = 0; i < wires_.size(); ++i)
            found = select(ranks == literal_of(i, ranks.type()), wires_[i], found);
        return found;
    }

private:
    std::size_t last_;
    std::vector<term> wires_;
    term sorted_;
    std::optional<term> greatest_;
};

class quantile_finder {
public:
    quantile_finder(order_statistic which, dtype input, quantile_method method)
        : caller(names[static_cast<std::size_t>(which)]), type_(mean_type(input)), method_(method),
          is_median_(which == order_statistic::median || which == order_statistic::nanmedian),
          skips_nan_(which >= order_statistic::nanmedian && is_floating(input)),
          whole_(which == order_statistic::percentile || which == order_statistic::nanpercentile ? 100 : 1) {}

    const char* caller;

    [[nodiscard]] term nan() const { return literal_of(std::numeric_limits<double>::quiet_NaN(), type_); }

    /// `q` as parts of 1: a weak scalar, or a vector.
    [[nodiscard]] term fractions(const term& q) const {
        if (is_median_)
            return 0.5;
        require_order(q, caller);
        if (q.is_weak()) {
            const double given = to_double(q.weak_value());
            if (!(given >= 0 && given <= whole_))
                fail<error>("{}: {} is not between 0 and {}", caller, given, whole_);
            return given / whole_;
        }
        const term given = cast(reshape(q, element_count(q.shape())), dtype::f64) / whole_;
        return select(checked((given >= 0) & (1 >= given), condition::quantile_in_range), given, 0);
    }

    /// The last axis of `rows` becomes that of the fractions.
    [[nodiscard]] term by_ordering(const term& rows, const term& fractions) const {
        const ordered_rows ordered(rows, skips_nan_);
        const std::int64_t length = rows.shape().back();
        if (fractions.is_weak() && !skips_nan_) {
            const place p = place_among(length, to_double(fractions.weak_value()));
            return blend(ordered.at(p.below), ordered.at(p.above), p.weight);
        }
        const term count = cast(skips_nan_ ? reduce(reduction::sum, !apply(op::isnan, rows), {dims(-1), true})
                                           : reshape(length, ones_of_rank(rows.shape().size())),
                                index_type(length));
        term found;
        if (is_median_) {
            found = blend(ordered.at((count - 1) / 2), ordered.at(count / 2), 0.5);
        } else {
            const term position = adjusted(cast(count - 1, dtype::f64) * fractions);
            const term below = apply(op::floor, position);
            found = blend(ordered.at(cast(below, count.type())),
                          ordered.at(cast(apply(op::ceil, position), count.type())), position - below);
            if (method_ == quantile_method::linear && !fractions.is_weak())
                found = differentiated_as(found, [&] { // at a whole position, the line to the next rank
                    const term next = apply(op::minimum, cast(below, count.type()) + 1, count - 1);
                    const term own = apply(op::maximum, next - 1, 0);
                    return blend(ordered.at(own), ordered.at(next), position - own);
                });
        }
        return select(count == 0, nan(), found);
    }

    /// The same for one row, or nothing if its sample misled. It waits.
    [[nodiscard]] std::optional<term> by_selection(const term& row, const term& fractions) const {
        std::vector<double> wanted(element_count(fractions.shape()));
        if (fractions.is_weak())
            wanted[0] = to_double(fractions.weak_value());
        else
            download(fractions, wanted.data(), wanted.size(), caller);
        const term sample = sorted_sample(row);
        std::vector<term> results;
        for (const double fraction : wanted) {
            const bracket near(row, sample, fraction, caller);
            if (near.numbers() < (skips_nan_ ? 1 : row.shape()[0]))
                return full(wanted.size(), nan(), type_);
            const place p = place_among(near.numbers(), fraction);
            const std::optional<term> low = near.at(p.below);
            const std::optional<term> high = near.at(p.above);
            if (!low || !high)
                return std::nullopt;
            results.push_back(blend(*low, *high, p.weight));
        }
        return concatenate(results, 0);
    }

private:
    static constexpr std::array names{"median",    "quantile",    "percentile",
                                      "nanmedian", "nanquantile", "nanpercentile"};

    struct place {
        std::int64_t below;
        std::int64_t above;
        double weight; ///< of the one above
    };

    [[nodiscard]] place place_among(std::int64_t count, double fraction) const {
        const double exact = static_cast<double>(count - 1) * fraction;
        const double position =
            std::array{exact, std::floor(exact), std::ceil(exact), (std::floor(exact) + std::ceil(exact)) / 2,
                       std::rint(exact)}[static_cast<std::size_t>(method_)];
        return {static_cast<std::int64_t>(position), static_cast<std::int64_t>(std::ceil(position)),
                position - std::floor(position)};
    }

    /// The position of `place_among`, on the device.
    [[nodiscard]] term adjusted(const term& exact) const {
        const term below = apply(op::floor, exact);
        const term above = apply(op::ceil, exact);
        return std::array{exact, below, above, (below + above) / 2,
                          apply(op::rint, exact)}[static_cast<std::size_t>(method_)];
    }

    /// NumPy's formulas, except where they would make NaN of an infinity.
    [[nodiscard]] term blend(const term& below, const term& above, const term& weight) const {
        term low = cast(below, type_);
        const term high = cast(above, type_);
        if (below.get() == above.get())
            return low;
        if (is_median_)
            return unless_equal(low, high, (low + high) * literal_of(0.5, type_));
        const term part = cast(weight, type_);
        const term rest =
            cast(weight.is_weak() ? term(1 - to_double(weight.weak_value())) : 1 - weight, type_);
        const term gap = high - low;
        const term between = select(part < rest, low + gap * part, high - gap * rest);
        return unless_equal(low, high, select(apply(op::isfinite, gap), between, low * rest + high * part));
    }

    static term unless_equal(const term& low, const term& high, const term& between) {
        return differentiated_as(select(low == high, low, between), [&] { return between; });
    }

    dtype type_;
    quantile_method method_;
    bool is_median_;
    bool skips_nan_;
    double whole_; ///< the `q` of the greatest element
};

/// `a` with the reduced axes made one, which comes last.
term as_rows(const term& a, const reduced_axes& axes) {
    dims order;
    dims shape;
    for (const unsigned reduced : {0U, 1U})
        for (std::int64_t axis = 0; axis < std::ssize(a.shape()); ++axis)
            if ((axes.mask >> axis & 1U) == reduced) {
                order.push_back(axis);
                if (reduced == 0)
                    shape.push_back(a.shape()[axis]);
            }
    shape.push_back(axes.count);
    return reshape(remap(a, transposing(a.shape(), order)), shape);
}

} // namespace

term quantile_of(order_statistic which, const term& a, const term& q, const quantile_options& options) {
    const quantile_finder finder(which, a.type(), options.method);
    require_order(a, finder.caller);
    const reduced_axes axes(a.shape(), options, finder.caller);
    const term fractions = finder.fractions(q);
    const dims shape = spliced(axes.result, 0, 0, q.shape());
    if (axes.count == 0 || element_count(shape) == 0)
        return broadcast_to(finder.nan(), shape, finder.caller);

    const term rows = as_rows(cast(a, computed_type(a.type())), axes);
    const bool is_in_loop = rows.get()->symbolic || (!q.is_weak() && q.get()->symbolic);
    const bool may_read_q = q.is_weak() || !is_differentiating();
    if (options.may_wait && may_read_q && !is_in_loop && axes.count >= shortest_selected_row &&
        element_count(axes.kept) == 1 && element_count(shape) <= most_selected_quantiles) {
        const term row = reshape(rows, axes.count);
        const bool is_stored = row.get()->as<prim::load>() != nullptr;
        if (const auto found = finder.by_selection(is_stored ? row : evaluate(row), fractions))
            return reshape(*found, shape);
    }
    const term found = finder.by_ordering(rows, fractions);
    return reshape(remap(found, moving(found.shape(), -1, 0)), shape);
}

} // namespace fusel::detail
