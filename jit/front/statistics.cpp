// Weighted means and covariances.
#include "front/accumulate.hpp"
#include "front/derivatives.hpp"
#include "ir/conditions.hpp"

#include <fusel/manipulation.hpp>
#include <fusel/products.hpp>
#include <fusel/statistics.hpp>

#include <algorithm>
#include <array>
#include <limits>

namespace fusel::detail {
namespace {

/// Weights that have the extents of `shape` along `axes`, with its other axes put in.
term weights_along(const term& weights, const dims& shape, const std::optional<dims>& axes) {
    if (weights.shape() == shape)
        return weights;
    dims wanted;
    dims places;
    for (const std::int64_t axis : axes.value_or(dims())) {
        places.push_back(std::ssize(wanted));
        wanted.push_back(shape[axis]);
    }
    if (!axes || weights.shape() != wanted)
        fail<shape_error>(
            "average: weights of shape {} match neither shape {} nor its extents along given axes",
            weights.shape(), shape);
    const term widened = reshape(weights, spliced(ones_of_rank(shape.size()), 0, wanted.size(), wanted));
    return remap(widened, moving(widened.shape(), places, *axes));
}

term variables_in(const term& a, const char* caller) {
    if (a.shape().size() > 2)
        fail<shape_error>("{}: shape {} has more than two axes", caller, a.shape());
    return cast(reshape(a, spliced(a.shape(), 0, 0, ones_of_rank(2 - a.shape().size()))),
                widest_type(a.type()));
}

term covariances(const term& m, const std::optional<term>& y, double delta, const char* caller) {
    term rows = variables_in(m, caller);
    if (y) {
        const term more = variables_in(*y, caller);
        if (more.shape()[1] != rows.shape()[1])
            fail<shape_error>("{}: shapes {} and {} differ in their count of observations", caller, m.shape(),
                              y->shape());
        rows = concatenate(std::array{rows, more}, 0);
    }
    const term centred = rows - reduce(reduction::mean, rows, {dims(1), true});
    const double freedom = std::max(static_cast<double>(rows.shape()[1]) - delta, 0.0);
    const term columns = remap(centred, transposing(centred.shape(), std::nullopt));
    return matmul(centred, conj(columns)) *
           (freedom == 0 ? std::numeric_limits<double>::infinity() : 1 / freedom);
}

/// As in NumPy, one variable gives a number.
term squeezed(const term& matrix) {
    return remap(matrix, squeezing(matrix.shape(), std::nullopt));
}

} // namespace

term average(const term& a, const std::optional<dims>& axes, const std::optional<term>& weights, bool keep) {
    const reduce_options options{axes, keep};
    checked_axes(axes, a.shape().size(), "average");
    if (!weights)
        return reduce(reduction::mean, a, options);
    const dtype type = average_type(a.type(), weights->type());
    const term each = weights_along(cast(*weights, type), a.shape(), axes);
    const term total = reduce(reduction::sum, each, options);
    return select(checked(!(total == 0), condition::weights_that_add_up),
                  reduce(reduction::sum, cast(a, type) * each, options) / total,
                  std::numeric_limits<double>::quiet_NaN());
}

term cov(const term& m, const std::optional<term>& y, double delta) {
    return squeezed(covariances(m, y, delta, "cov"));
}

term corrcoef(const term& x, const std::optional<term>& y) {
    const term c = covariances(x, y, 1, "corrcoef");
    if (c.shape()[0] == 1) // 1, or NaN if the variable is constant
        return squeezed(apply(op::quotient, c, c));
    const term spread = apply(op::sqrt, real(remap(c, diagonal_of(c.shape(), 0, 0, 1))));
    const auto scaled = [&](const term& part) {
        const term exact = part / reshape(spread, {c.shape()[0], 1}) / spread;
        return differentiated_as(clip(exact, -1, 1), [&] { return term(exact); });
    };
    return is_complex(c.type()) ? make_complex(scaled(real(c)), scaled(imag(c))) : scaled(c);
}

} // namespace fusel::detail
