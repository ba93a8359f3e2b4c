#include "kernel/blas.hpp"

#include <algorithm>

namespace fusel::detail {
namespace {

/// `at` as a matrix with those rows and columns, if one of them is contiguous and the other steps forward.
std::optional<gemm_call::matrix> as_matrix(const kernel& k, const affine& at, variable row, variable column) {
    const bool transposed = at.coefficient(column) != 1;
    const variable fast = transposed ? row : column;
    const std::int64_t stride = at.coefficient(transposed ? column : row);
    if (!at.is_of_variables() || at.coefficient(fast) != 1 || stride < k.extent(fast) ||
        k.footprint_of(at).highest() > INT32_MAX) // CLBlast's indices are ints
        return std::nullopt;
    gemm_call::matrix result{.offset = at.offset, .stride = stride, .transposed = transposed};
    for (const variable v : k.outer)
        result.batch_strides.push_back(v == row || v == column ? 0 : at.coefficient(v));
    return result;
}

} // namespace

bool suits_blas(const kernel& k, const pairing& paired, const device_profile& profile) {
    if (profile.blas_side == 0 || k.passes.size() != 1 || k.inner.size() != 1 || k.part != no_variable ||
        std::min({k.extent(paired.row), k.extent(paired.column), k.extent(k.inner[0])}) < profile.blas_side)
        return false;
    const loop& l = k.loop_at(k.passes[0]);
    const value& term = k.values[l.elements[0]];
    if (l.how.builtin != op::add || !is_floating(term.type) || !term.is(op::multiply) ||
        paired.left.size() + paired.right.size() != 2 || (term.type == dtype::f64 && !profile.has_double))
        return false;
    const auto is_matrix = [&](value_id id, variable row, variable column) {
        return std::ranges::count(term.operands, id) == 1 && k.values[id].code == opcode::load &&
               as_matrix(k, k.values[id].at, row, column);
    };
    return is_matrix(paired.left[0], paired.row, k.inner[0]) &&
           is_matrix(paired.right[0], k.inner[0], paired.column);
}

bool has_no_epilogue(const kernel& k) {
    const value& stored = k.values[k.stores[0].value];
    return k.stores.size() == 1 && stored.code == opcode::state && stored.operands[0] == k.passes[0];
}

std::optional<gemm_call> as_gemm(const kernel& k, const pairing& paired, const device_profile& profile,
                                 const std::function<std::size_t(std::int64_t buffer)>& argument_of) {
    const store& result = k.stores[0];
    if (!suits_blas(k, paired, profile) || !has_no_epilogue(k) ||
        !as_matrix(k, result.at, paired.row, paired.column))
        return std::nullopt;
    variable row = paired.row;
    variable column = paired.column;
    const value* a = &k.values[paired.left[0]];
    const value* b = &k.values[paired.right[0]];
    if (result.at.coefficient(column) != 1) { // the transpose of a product is the product of the transposes
        std::swap(row, column);
        std::swap(a, b);
    }
    const auto matrix = [&](std::int64_t buffer, const affine& at, variable rows, variable columns) {
        gemm_call::matrix m = as_matrix(k, at, rows, columns).value_or(gemm_call::matrix{});
        m.argument = argument_of(buffer);
        return m;
    };
    gemm_call call{a->type,
                   k.extent(row),
                   k.extent(column),
                   k.extent(k.inner[0]),
                   matrix(a->immediate, a->at, row, k.inner[0]),
                   matrix(b->immediate, b->at, k.inner[0], column),
                   matrix(result.buffer, result.at, row, column),
                   {}};
    for (const variable v : k.outer)
        call.batch.push_back(v == row || v == column ? 1 : k.extent(v));
    return call;
}

} // namespace fusel::detail
