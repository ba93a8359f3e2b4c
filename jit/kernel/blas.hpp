// Recognises the products that a BLAS can compute.
#pragma once

#include "ir/profile.hpp"
#include "kernel/pairing.hpp"

#include <optional>

namespace fusel::detail {

/// c = a b, for each index of a batch.
struct gemm_call {
    struct matrix {
        std::size_t argument = 0; ///< of the launch
        std::int64_t offset = 0;
        std::int64_t stride = 0; ///< between rows, or between columns if it is transposed
        bool transposed = false;
        dims batch_strides{};
    };
    dtype type;
    std::int64_t rows, columns, depth;
    matrix a, b, c;
    dims batch;
};

/// Whether the kernel's one pass sums the products of two stored matrices, and is large enough for the BLAS.
bool suits_blas(const kernel& k, const pairing& paired, const device_profile& profile);

/// Whether the kernel stores the results of its pass as they are, and nothing else.
bool has_no_epilogue(const kernel& k);

/// The call that does all the work of such a kernel, if there is one.
std::optional<gemm_call> as_gemm(const kernel& k, const pairing& paired, const device_profile& profile,
                                 const std::function<std::size_t(std::int64_t buffer)>& argument_of);

} // namespace fusel::detail
