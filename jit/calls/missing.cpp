// What takes the place of the libraries that the build did not find.
#include "calls/blas.hpp"
#include "calls/fourier.hpp"
#include "calls/zip.hpp"
#include "ir/shapes.hpp"

namespace fusel::detail {

#ifndef FUSEL_HAS_LIBZIP
std::unique_ptr<zip_reader> open_zip(const std::filesystem::path&) {
    fail<file_error>(
        "Fusel was built without libzip, which .npz files need; install libzip-dev and build it again");
}

void write_zip(const std::filesystem::path& path, std::span<const zip_member>, bool) {
    open_zip(path);
}
#endif

#ifndef FUSEL_HAS_VKFFT
std::shared_ptr<fourier_plan> plan_fourier(const fourier_job&, const cl::CommandQueue&,
                                           const device_profile&) {
    fail<error>("fft: Fusel was built without VkFFT; install libvkfft-dev and build it again");
}

void enqueue_fourier(fourier_plan&, const cl::Buffer&, const cl::Buffer&, ordered_queue&, buffer_pool&) {}
#endif

#ifndef FUSEL_HAS_CLBLAST
bool has_blas() {
    return false;
}

bool enqueue_gemm(const gemm_call&, std::span<const cl_mem>, ordered_queue&, buffer_pool&) {
    return false;
}

void forget_blas_programs() {}
#endif

} // namespace fusel::detail
