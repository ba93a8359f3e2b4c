#include "calls/blas.hpp"
#include "ir/shapes.hpp"

#include <clblast.h>

#include <utility>

namespace fusel::detail {
namespace {

void check_blas(clblast::StatusCode status) {
    if (status != clblast::StatusCode::kSuccess)
        fail<device_error>("CLBlast failed to multiply two matrices, with status {}",
                           static_cast<int>(status));
}

clblast::Transpose transpose_of(const gemm_call::matrix& m) {
    return m.transposed ? clblast::Transpose::kYes : clblast::Transpose::kNo;
}

/// Where the matrix of product `index` of the batch starts.
std::size_t offset_of(const gemm_call::matrix& m, const dims& batch, std::int64_t index) {
    std::int64_t offset = m.offset;
    for (std::size_t axis = 0; axis < batch.size(); index /= batch[axis++])
        offset += index % batch[axis] * m.batch_strides[axis];
    return offset;
}

template <class T>
bool enqueue_each_product(const gemm_call& call, std::span<const cl_mem> arguments, ordered_queue& queue,
                          buffer_pool& pool) {
    constexpr auto layout = clblast::Layout::kRowMajor;
    for (std::int64_t i = 0; i < element_count(call.batch); ++i) {
        const std::size_t a = offset_of(call.a, call.batch, i);
        const std::size_t b = offset_of(call.b, call.batch, i);
        const std::size_t c = offset_of(call.c, call.batch, i);
        // It pads and transposes its operands into memory that it would otherwise allocate at every call.
        cl_command_queue on_device = queue.handle()();
        std::size_t bytes = 0;
        check_blas(clblast::GemmTempBufferSize<T>(layout, transpose_of(call.a), transpose_of(call.b),
                                                  call.rows, call.columns, call.depth, a, call.a.stride, b,
                                                  call.b.stride, c, call.c.stride, &on_device, bytes));
        if (std::cmp_greater(bytes, pool.largest_buffer()))
            return false;
        const pooled_buffer scratch =
            bytes == 0 ? pooled_buffer() : pooled_buffer(pool, static_cast<std::int64_t>(bytes));
        queue.lend({"kernel", "CLBlast gemm"}, [&](cl_command_queue lent) {
            check_blas(clblast::Gemm<T>(
                layout, transpose_of(call.a), transpose_of(call.b), call.rows, call.columns, call.depth, 1,
                arguments[call.a.argument], a, call.a.stride, arguments[call.b.argument], b, call.b.stride, 0,
                arguments[call.c.argument], c, call.c.stride, &lent, nullptr, scratch.get().handle()));
        });
    }
    return true;
}

} // namespace

bool has_blas() {
    return !has_loaded_faulty_clblast();
}

bool enqueue_gemm(const gemm_call& call, std::span<const cl_mem> arguments, ordered_queue& queue,
                  buffer_pool& pool) {
    try {
        return call.type == dtype::f32 ? enqueue_each_product<float>(call, arguments, queue, pool)
                                       : enqueue_each_product<double>(call, arguments, queue, pool);
    } catch (const device_error&) { // a driver that has failed says so again for Fusel's own kernel
        return false;
    }
}

void forget_blas_programs() {
    clblast::ClearCache();
}

} // namespace fusel::detail
