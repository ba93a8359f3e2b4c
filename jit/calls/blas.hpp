// Large products in CLBlast.
#pragma once

#include "driver/pool.hpp"
#include "kernel/blas.hpp"

#include <span>

namespace fusel::detail {

/// The least rows, columns and terms of a product that a GPU gives to CLBlast. An estimate, for the GPUs
/// on which the tiled schedule has not been timed. On NVIDIA's, that is the faster one.
inline constexpr std::int64_t least_blas_side = 1024;

bool has_blas();
/// Whether this process runs with a shared CLBlast that is too old, or does not show its version.
bool has_loaded_faulty_clblast();

/// `arguments` are those of the kernel that the call stands for. Returns false if CLBlast's kernels or its
/// scratch memory do not fit the device. It may then have written a part of the result.
[[nodiscard]] bool enqueue_gemm(const gemm_call& call, std::span<const cl_mem> arguments,
                                ordered_queue& queue, buffer_pool& pool);

/// CLBlast's cache would keep a context alive, and can only be emptied as a whole.
void forget_blas_programs();

} // namespace fusel::detail
