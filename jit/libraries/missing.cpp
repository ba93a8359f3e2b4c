// What takes the place of the libraries that the build did not find.
#include "ir/shapes.hpp"
#include "libraries/blas.hpp"
#include "libraries/fourier.hpp"

namespace fusel::detail {

#ifndef FUSEL_HAS_VKFFT
void require_fourier(const char* caller) {
    fail<error>("{}: Fusel was built without VkFFT; install libvkfft-dev and build it again", caller);
}

void fourier_plans::run(const fourier_job&, const cl::Buffer&, const cl::Buffer&, ordered_queue&,
                        buffer_pool&) {
    require_fourier("fft");
}
#endif

#ifndef FUSEL_HAS_CLBLAST
bool has_blas() {
    return false;
}

void enqueue_gemm(const launch&, std::span<const device_buffer* const>, ordered_queue&, buffer_pool&) {
    fail<error>("matmul: Fusel was built without CLBlast {} or later", FUSEL_LEAST_CLBLAST);
}

void forget_blas_programs() {}
#endif

} // namespace fusel::detail
