// dot, matmul and their kin: NumPy's rules for which axes meet.
#include "front/contraction.hpp"

#include <fusel/manipulation.hpp>
#include <fusel/products.hpp>

#include <algorithm>
#include <array>

namespace fusel::detail {
namespace {

void check_inner_extents(const dims& a, const dims& b, const char* caller) {
    const std::int64_t rows = b[b.size() > 1 ? -2 : 0];
    if (a.back() != rows)
        fail<shape_error>("{}: shapes {} and {} do not match: the sum is over {} elements of one and {} of "
                          "the other",
                          caller, a, b, a.back(), rows);
}

} // namespace

term dot(const term& a, const term& b) {
    const std::size_t rank_a = a.shape().size();
    const std::size_t rank_b = b.shape().size();
    if (rank_a == 0 || rank_b == 0)
        return a * b;
    check_inner_extents(a.shape(), b.shape(), "dot");
    if (rank_a + rank_b - 2 > max_rank)
        fail<shape_error>("dot: shapes {} and {} give more than {} axes", a.shape(), b.shape(), max_rank);
    const std::string rows = std::string("abcdefg").substr(0, rank_a - 1);
    const std::string batch = batch_labels(std::max<std::size_t>(rank_b, 2) - 2);
    const std::string column = rank_b > 1 ? "n" : "";
    return contract({{a, rows + "k"}, {b, batch + "k" + column}}, rows + batch + column);
}

term outer(const term& a, const term& b) {
    return reshape(a, {element_count(a.shape()), 1}) * reshape(b, {1, element_count(b.shape())});
}

term matmul(const term& a, const term& b) {
    const dims& left = a.shape();
    const dims& right = b.shape();
    if (left.empty() || right.empty())
        fail<shape_error>("matmul: shapes {} and {}: an operand needs at least one axis", left, right);
    check_inner_extents(left, right, "matmul");
    for (std::int64_t axis = -3; axis >= -std::min(std::ssize(left), std::ssize(right)); --axis)
        if (left[axis] != right[axis] && left[axis] != 1 && right[axis] != 1)
            fail<shape_error>("matmul: the batches of shapes {} and {} do not broadcast", left, right);

    const auto batch = [](std::size_t rank) { return batch_labels(std::max<std::size_t>(rank, 2) - 2); };
    const std::string row = left.size() > 1 ? "m" : "";
    const std::string column = right.size() > 1 ? "n" : "";
    return contract({{a, batch(left.size()) + row + "k"}, {b, batch(right.size()) + "k" + column}},
                    batch(std::max(left.size(), right.size())) + row + column);
}

term tensordot(const term& a, const term& b, const dims& axes, const std::optional<dims>& axes_b) {
    const dims& left = a.shape();
    const dims& right = b.shape();
    if (!axes_b) {
        if (axes.size() != 1 || axes[0] < 0 || axes[0] > std::min(std::ssize(left), std::ssize(right)))
            fail<shape_error>("tensordot: {} is no count of axes that shapes {} and {} have", axes, left,
                              right);
        dims last;
        dims first;
        for (std::int64_t i = 0; i < axes[0]; ++i) {
            last.push_back(i - axes[0]);
            first.push_back(i);
        }
        return tensordot(a, b, last, first);
    }
    checked_axes(axes, left.size(), "tensordot");
    checked_axes(axes_b, right.size(), "tensordot");
    if (!std::ranges::equal(axes, *axes_b,
                            [&](std::int64_t i, std::int64_t j) { return left[i] == right[j]; }))
        fail<shape_error>("tensordot: axes {} of shape {} do not match axes {} of shape {}", axes, left,
                          *axes_b, right);
    const std::string of_a = std::string("abcdefgh").substr(0, left.size());
    std::string of_b = std::string("ABCDEFGH").substr(0, right.size());
    std::string kept = of_a + of_b;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const char label = of_a[checked_axis(axes[i], left.size(), "tensordot")];
        std::erase(kept, label);
        std::erase(kept, std::exchange(of_b[checked_axis((*axes_b)[i], right.size(), "tensordot")], label));
    }
    if (kept.size() > max_rank)
        fail<shape_error>("tensordot: shapes {} and {} give more than {} axes", left, right, max_rank);
    return contract({{strong(a), of_a}, {strong(b), of_b}}, kept);
}

term vecdot(const term& a, const term& b, std::int64_t axis) {
    const auto as_vectors = [&](const term& t) {
        return remap(t, moving(t.shape(), checked_axis(axis, t.shape().size(), "vecdot"), -1));
    };
    const std::array both{conj(as_vectors(a)), as_vectors(b)};
    if (a.shape()[axis] != b.shape()[axis])
        fail<shape_error>("vecdot: shapes {} and {} differ along axis {}", a.shape(), b.shape(), axis);
    const auto batch = [](const dims& shape) { return batch_labels(shape.size() - 1); };
    return contract({{both[0], batch(a.shape()) + "k"}, {both[1], batch(b.shape()) + "k"}},
                    batch(broadcast_shapes(both, "vecdot")));
}

} // namespace fusel::detail
