#include "linalg/matrices.hpp"

#include <fusel/generators.hpp>

#include <limits>

namespace fusel::detail::algebra {

term as_matrices(const term& a, const char* caller) {
    if (a.shape().size() < 2)
        fail<shape_error>("{}: shape {} is not that of a matrix, or of a batch of them", caller, a.shape());
    return cast(a, mean_type(a.type()));
}

term as_squares(const term& a, const char* caller) {
    term matrices = as_matrices(a, caller);
    if (a.shape()[-2] != a.shape()[-1])
        fail<shape_error>("{}: the matrices of shape {} are not square", caller, a.shape());
    return matrices;
}

dims batch_of(const dims& shape) {
    return spliced(shape, shape.size() - 2, 2, {});
}

dims followed_by(const dims& batch, const dims& last) {
    return spliced(batch, batch.size(), 0, last);
}

term transposed(const term& matrices) {
    return remap(matrices, swapping_last_two(matrices.shape()));
}

term identities(const dims& shape, dtype type) {
    return broadcast_to(eye(shape.back(), {}, 0, type), shape, "eye");
}

term zero_of(dtype type) {
    return cast(literal_of(0, real_type(type)), type);
}

term not_a_number(dtype type) {
    return cast(literal_of(std::numeric_limits<double>::quiet_NaN(), real_type(type)), type);
}

term pivot_size(const term& a) {
    return is_complex(a.type()) ? apply(op::abs, real(a)) + apply(op::abs, imag(a)) : apply(op::abs, a);
}

term over_pivot(const term& a, const term& pivot) {
    if (!is_complex(pivot.type()))
        return is_complex(a.type()) ? make_complex(real(a) / pivot, imag(a) / pivot) : a / pivot;
    const term size = pivot_size(pivot);
    const term x = real(pivot) / size;
    const term y = imag(pivot) / size;
    return over_pivot(make_complex(real(a) * x + imag(a) * y, imag(a) * x - real(a) * y),
                      real(pivot) * x + imag(pivot) * y);
}

common_divisor::common_divisor(const term& pivot) {
    const dtype type = real_type(pivot.type());
    const term one = literal_of(1, type);
    const term least_normal = literal_of(type == dtype::f32 ? 0x1p-126 : 0x1p-1022, type);
    boost_ = select(pivot_size(pivot) < least_normal, literal_of(0x1p64, type), one);
    reciprocal_ = over_pivot(one, pivot * boost_);
}

void common_divisor::require(const term& holds) {
    reciprocal_ = select(holds, reciprocal_, not_a_number(reciprocal_.type()));
}

} // namespace fusel::detail::algebra
