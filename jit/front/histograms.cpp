// histogram and bincount: each value is given its bin, and a scatter adds them up.
#include "front/complex.hpp"
#include "front/derivatives.hpp"
#include "front/search.hpp"
#include "front/syntax.hpp"
#include "ir/conditions.hpp"
#include "ir/scalars.hpp"

#include <fusel/histogram.hpp>

#include <array>
#include <cmath>
#include <limits>

namespace fusel::detail {
namespace {

/// Waits for the least and the greatest of some values, as `T`s.
template <class T>
std::array<T, 2> extremes_of(const term& a) {
    const std::array ends{reduce(reduction::min, a, {}), reduce(reduction::max, a, {})};
    std::array<T, 2> found{};
    download(cast(stop_gradient(stack(ends, 0)), dtype_of<T>), found.data(), found.size(), "histogram");
    return found;
}

/// What each value adds to its bin, in the type that is added up.
term contributions(const term& a, const std::optional<term>& weights, const char* caller) {
    const std::int64_t count = element_count(a.shape());
    if (!weights) // a GPU is quicker at narrow atomics
        return broadcast_to(literal_of(1, index_type(count)), count, caller);
    if (is_complex(weights->type()))
        fail<error>("{}: the weights must be real", caller);
    const term each = reshape(broadcast_to(*weights, a.shape(), caller), count);
    return is_floating(each.type()) ? cast(each, dtype::f64) : each;
}

/// `positions` is -1 for a value that no bin takes.
term add_to_bins(const term& bins, const term& positions, const term& amounts, bool skips) {
    if (amounts.shape()[0] == 0)
        return bins;
    return make_node(prim::scatter{prim::scatter::flat, update::add, skips, false}, bins.type(), bins.shape(),
                     {bins, reshape(positions, amounts.shape()), amounts});
}

term bin_by_search(const term& a, const term& edges) {
    return count_before(slice_along(edges, 0, 1, -1), a, true);
}

/// The totals of the values between the first and the last edge. `empty` holds a zero for each bin.
term totals_within(const term& a, const term& first, const term& last, const term& bin, const term& empty,
                   const std::optional<term>& weights) {
    const term amounts = contributions(a, weights, "histogram");
    const term positions = select((a >= first) & (last >= a), bin, literal_of(-1, bin.type()));
    return cast(add_to_bins(cast(empty, amounts.type()), positions, amounts, true),
                weights ? weights->type() : dtype::i64);
}

/// Bins of one width, whose edges are NumPy's to the bit.
class equal_bins {
public:
    equal_bins(const term& a, std::int64_t count, const bin_range& range, const char* caller)
        : count_(count), type_(mean_type(a.type())), working_(range.ends ? dtype::f64 : type_) {
        require_order(a, caller);
        if (count < 1)
            fail<shape_error>("{}: the number of bins must be positive, not {}", caller, count);
        element_count(count);
        if (range.ends) {
            std::tie(low_, high_) = *range.ends;
        } else if (element_count(a.shape()) != 0) {
            const auto widened = [](auto ends) { return std::pair<double, double>(ends[0], ends[1]); };
            std::tie(low_, high_) =
                type_ == dtype::f32 ? widened(extremes_of<float>(a)) : widened(extremes_of<double>(a));
        }
        if (!std::isfinite(rounded(high_ - low_)))
            fail<error>("{}: the range [{}, {}] is not finite", caller, low_, high_);
        if (low_ > high_)
            fail<error>("{}: the range [{}, {}] is reversed", caller, low_, high_);
        if (low_ == high_)
            std::tie(low_, high_) = std::pair(rounded(low_ - 0.5), rounded(high_ + 0.5));
        width_ = rounded(rounded(high_ - low_) / rounded(static_cast<double>(count)));
        if (!are_wide() && !edges_differ())
            fail<error>("{}: {} cannot tell {} bins apart in the range [{}, {}]", caller, name_of(type_),
                        count, low_, high_);
    }

    [[nodiscard]] term edges() const { return edge(make_iota(count_ + 1, 0, 1, index_type(count_))); }

    [[nodiscard]] term totals(const term& a, const std::optional<term>& weights) const {
        const term values = cast(a, type_);
        return totals_within(values, low_, high_,
                             are_wide() ? bin_of(values) : bin_by_search(values, edges()),
                             full(count_, false, dtype::b8), weights);
    }

private:
    [[nodiscard]] double rounded(double value) const { return to_double(convert(value, working_)); }

    [[nodiscard]] term inner_edge(const term& i) const {
        return cast(cast(i, working_) * width_ + low_, type_);
    }

    [[nodiscard]] term edge(const term& i) const { return select(i == count_, high_, inner_edge(i)); }

    /// Whether rounding moves edges and values by only a small part of a bin.
    [[nodiscard]] bool are_wide() const {
        const auto within = [&]<class T>(std::numeric_limits<T> limits) {
            const double reach = std::max(std::abs(low_), std::abs(high_));
            return width_ >= 64 * std::max<double>(reach * limits.epsilon(), limits.min()) &&
                   reach <= limits.max() / 8;
        };
        return type_ == dtype::f32 ? within(std::numeric_limits<float>())
                                   : within(std::numeric_limits<double>());
    }

    [[nodiscard]] bool edges_differ() const {
        const term all = edges();
        bool differ = false;
        download(reduce(reduction::all, slice_along(all, 0, 0, -1) < slice_along(all, 0, 1, count_ + 1), {}),
                 &differ, 1, "histogram");
        return differ;
    }

    /// Arithmetic finds the nearest edge, and one comparison the side of it.
    [[nodiscard]] term bin_of(const term& values) const {
        const term place = (values - low_) * (1 / width_) + literal_of(0.5, type_);
        const term nearest = apply(op::minimum, cast(place, index_type(count_)), count_ - 1);
        return apply(op::maximum, nearest - (values < inner_edge(nearest)), literal_of(0, nearest.type()));
    }

    std::int64_t count_;
    dtype type_;
    dtype working_; ///< NumPy computes the edges in the type of the range's ends
    double low_ = 0;
    double high_ = 1;
    double width_ = 0;
};

} // namespace

term histogram_bin_edges(const term& a, std::int64_t bins, const bin_range& range) {
    term edges = equal_bins(a, bins, range, "histogram_bin_edges").edges();
    if (range.ends || element_count(a.shape()) == 0)
        return edges;
    return differentiated_as(edges, [&] {
        const term part = linspace(0, 1, bins + 1, edges.type());
        return reduce(reduction::min, a, {}) * (1 - part) + reduce(reduction::max, a, {}) * part;
    });
}

term histogram(const term& a, std::int64_t bins, const bin_range& range, const std::optional<term>& weights) {
    return equal_bins(a, bins, range, "histogram").totals(a, weights);
}

term histogram(const term& a, const term& edges, const std::optional<term>& weights) {
    if (edges.shape().size() != 1)
        fail<shape_error>("histogram: the edges must have one axis, but have shape {}", edges.shape());
    require_order(a, "histogram");
    require_order(edges, "histogram");
    const std::int64_t bins = edges.shape()[0] - 1;
    if (bins < 1)
        return full(0, false, weights ? weights->type() : dtype::i64);
    const auto edge = [&](std::int64_t i) { return reshape(slice_along(edges, 0, i, i + 1), {}); };
    const term left = slice_along(edges, 0, 0, bins);
    const term rises = checked(slice_along(edges, 0, 1, bins + 1) >= left, condition::rising_edges,
                               index_along(bins, 0, dtype::i64) + !apply(op::isnan, left));
    return totals_within(a, edge(0), edge(bins), bin_by_search(a, edges), !rises, weights);
}

term bincount(const term& a, const std::optional<term>& weights, std::int64_t minlength) {
    if (is_inexact(a.type()))
        fail<error>("bincount: the values must be integers, not {}", name_of(a.type()));
    if (minlength < 0)
        fail<shape_error>("bincount: minlength {} is negative", minlength);
    const term each = contributions(a, weights, "bincount");
    const term amounts = weights ? cast(each, dtype::f64) : each;
    std::int64_t length = minlength;
    if (amounts.shape()[0] != 0) {
        const auto [least, greatest] = extremes_of<std::int64_t>(a);
        if (least < 0 && is_signed(a.type()))
            fail<error>("bincount: the value {} is negative", least);
        if (greatest < 0 || greatest >= std::int64_t{1} << 59)
            fail<shape_error>("bincount: the value {} needs too many bins",
                              static_cast<std::uint64_t>(greatest));
        length = std::max(length, greatest + 1);
    }
    // Clipping keeps the writes in range even if a driver were to round the values differently this time.
    const term positions = make_node(prim::bound{length, index_mode::clip, false}, index_type(length),
                                     a.shape(), {a.type() == dtype::b8 ? cast(a, dtype::u8) : a});
    return cast(add_to_bins(full(length, 0, amounts.type()), positions, amounts, false),
                weights ? dtype::f64 : dtype::i64);
}

} // namespace fusel::detail
