// Fourier transforms, and the products that go to CLBlast.
#include "calls/blas.hpp"
#include "driver/opencl.hpp"
#include "runtime/driver.hpp"

#include <fusel/opencl.hpp>

#include <dlfcn.h>

#include <complex>
#include <numbers>

using namespace support;

namespace {

fl::detail::device_profile with_blas() {
    fl::detail::device_profile profile = tuned_for(fl::detail::current_profile(), true, 1);
    profile.blas_side = 64;
    return profile;
}

} // namespace

#if HAS_VKFFT
TEST_CASE("a transform is the sum that defines it, on an out-of-order queue too") {
    if (!has_double())
        return;
    constexpr int rows = 3;
    constexpr int n = 12;
    const table<int> signal = scrambled({rows, n}, 100);
    const cl::CommandQueue queue(cl::Context(fl::opencl::context_of(), true),
                                 cl::Device(fl::opencl::id_of(), true),
                                 CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    const fl::device_scope scope(fl::opencl::attach(queue()));
    const auto spectrum = fl::fft(signal.upload());
    static_assert(std::same_as<decltype(spectrum), const fl::array<std::complex<double>>>);
    const auto got = fl::to_vector(spectrum);
    for_each_index(signal.shape, [&](const dims& at) {
        std::complex<double> sum;
        for (int j = 0; j < n; ++j)
            sum += std::polar<double>(signal[with(at, 1, j)],
                                      -2 * std::numbers::pi * static_cast<double>(j * at[1] % n) / n);
        CHECK(std::abs(got[flat(at, signal.shape)] - sum) < 1e-12);
    });
}

TEST_CASE("a long transform of prime length fits the stack of a CPU driver") {
    constexpr int n = 40009;
    std::vector<std::complex<float>> wave(n);
    for (int i = 0; i < n; ++i)
        wave[i] = std::polar(1.0, 2 * std::numbers::pi * 3 * i / n);
    const auto spectrum = fl::fft(fl::from_host(wave), {}, -1, fl::fft_norm::forward);
    CHECK(fl::item(fl::max(fl::abs(spectrum - (fl::arange(n) == 3)))) < 1e-6);
}

TEST_CASE("VkFFT is asked for smaller kernels where its own do not fit") {
    constexpr int n = 4096;
    pretence driver;
    driver.answer(CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong{16 << 10});
    driver.answer(CL_DEVICE_MAX_WORK_GROUP_SIZE, std::size_t{128});
    driver.answer(0x4000, cl_uint{0}); // NVIDIA's compute capability, which would exempt it
    driver.kernel_group_size = 64;
    const fl::device_scope scope(fresh_device());
    std::vector<std::complex<float>> wave(n);
    for (int i = 0; i < n; ++i)
        wave[i] = std::polar(1.0, 2 * std::numbers::pi * 3 * i / n);
    auto spectrum = fl::to_vector(fl::fft(fl::from_host(wave)));
    spectrum[3] -= n;
    CHECK(
        std::ranges::all_of(spectrum, [](std::complex<float> error) { return std::abs(error) < 1e-6 * n; }));
}

TEST_CASE("a lazy transform is one step of its statement's plan") {
    using complex = std::complex<float>;
    const std::vector<complex> signal{1, 2, 3, 4};
    const std::vector<complex> spectrum{10, {-2, 2}, -2, {-2, -2}};
    fl::array<complex> z = fl::from_host(signal);
    fl::array<complex> w = z;
    const cost spent = cost_of([&] { w = fl::lazy::fft(z); });
    CHECK(spent.launches == 1);
    CHECK(spent.bytes == 0);
    CHECK(fl::to_vector(w) == spectrum);
    CHECK(fl::to_vector(fl::fft(fl::borrow(signal))) == spectrum);

    const auto correlation = fl::real(fl::lazy::ifft(fl::lazy::fft(z) * fl::conj(w)));
    check_mentions(fl::dump(correlation), {"Plan: 4 launches", "VkFFT's fft along", "VkFFT's ifft along"});
    check(is(correlation, {30, 24, 22, 24}));
    z = fl::lazy::fft(z);
    CHECK(fl::to_vector(z) == spectrum);
    CHECK_ERROR(fl::stale_error, fl::eval(correlation), "written after");
}

TEST_CASE("FUSEL_DUMP shows a transform, though it has no source") {
    const scratch_directory folder;
    const scoped_variable dump("FUSEL_DUMP", folder.path);
    const fl::device_scope scope(fresh_device());
    const auto z = fl::from_host(std::vector<std::complex<float>>(4));
    static_cast<void>(fl::fft(z));
    check_mentions(contents_of(files_in(folder.path).at(0)), {"libraries.cpp", fl::dump(fl::lazy::fft(z))});
}

TEST_CASE("a transform that cannot be done says why") {
    const auto a = fl::zeros<float>({2, 1});
    CHECK_ERROR(fl::shape_error, fl::fft(a, 0), "fft", "at least 1, not 0");
    CHECK_ERROR(fl::shape_error, fl::irfft(a), "irfft", "at least 1, not 0");
    CHECK_ERROR(fl::shape_error, fl::ifft(a, {}, 2), "ifft", "axis 2");
    CHECK_ERROR(fl::shape_error, fl::rfftn(a, {4}, {0, 1}), "rfftn", "differ in number");
    CHECK_ERROR(fl::shape_error, fl::fftn(a, {}, {0, 0}), "fftn");
    CHECK_ERROR(fl::shape_error, fl::irfftn(a(0, 0)), "irfftn", "no axis");
}
#else
TEST_CASE("without VkFFT, a transform names the package") {
    CHECK_ERROR(fl::error, fl::fft(fl::zeros<float>(4)), "fft", "libvkfft-dev");
}
#endif

TEST_CASE("only a large product of two stored matrices is planned for the BLAS") {
    const auto a = fl::from_host(std::vector<float>(1 << 14), {128, 128});
    const scoped_profile blas(with_blas());
    const auto uses_blas = [](const auto& e) { return dump_mentions(e, "CLBlast"); };
    check_mentions(fl::dump(fl::matmul(a, fl::transpose(a))), {"Plan: 1 launch", "CLBlast"});
    check_mentions(fl::dump(fl::matmul(a, a) + 1), {"Plan: 2 launches", "CLBlast"});
    CHECK(!uses_blas(fl::matmul(a(slice(63)), a)));
    CHECK(!uses_blas(fl::matmul(a + 1, a)));
    CHECK(!uses_blas(fl::matmul(a(reversed), a)));
    fl::set_strict_math(true);
    CHECK(!uses_blas(fl::matmul(a, a)));
    fl::set_strict_math(false);
}

// Without CLBlast, its stand-in refuses every product.
TEST_CASE("a product that CLBlast cannot do runs in Fusel's own kernel") {
    pretence driver;
    driver.answer(CL_DEVICE_MAX_WORK_GROUP_SIZE, std::size_t{4});
    const fl::device_scope scope(fresh_device());
    const scoped_profile blas(with_blas());
    const auto a = fl::from_host(std::vector<float>(4900, 2), {70, 70});
    check_mentions(fl::dump(fl::matmul(a, a)), {"CLBlast"});
    check(is(fl::matmul(a, a), {70, 70}, std::vector<float>(4900, 280)));
}

TEST_CASE("the CLBlast that a program runs with must show a version of 1.6.3 or later") {
    const std::pair<std::string, bool> releases[]{
        {"1.5.3", false}, {"1.6.2", false}, {"1", false}, {"1.6.3", true}, {"1.10.0", true}};
    for (const auto& [version, is_sound] : releases) {
        const scratch_directory folder;
        const std::filesystem::path soname = folder.path / "libclblast.so.1";
        std::filesystem::copy(STAND_IN, folder.path / ("libclblast.so." + version));
        if (version != "1")
            std::filesystem::create_symlink("libclblast.so." + version, soname);
        void* const library = dlopen(soname.c_str(), RTLD_NOW);
        REQUIRE(library != nullptr);
        CHECK(fl::detail::has_loaded_faulty_clblast() == !is_sound);
        CHECK(fl::detail::has_blas() == (HAS_CLBLAST && is_sound));
        dlclose(library);
    }
}

TEST_CASE_TEMPLATE("CLBlast multiplies batches, transposes and windows" * doctest::skip(), T, float, double) {
    const scoped_profile blas(with_blas());
    const table<int> left = scrambled({2, 70, 97}, 9);
    const table<int> right = scrambled({97, 65}, 9, 2);
    const table<T> product = tabulate<T>({2, 70, 65}, [&](const dims& at) {
        int sum = 0;
        for (int k = 0; k < 97; ++k)
            sum += left[with(at, 2, k)] * right[{k, at[2]}];
        return static_cast<T>(sum);
    });
    const auto swapped = [](auto&& e) { return fl::transpose(e, {0, 2, 1}); };
    fl::array<T> a = fl::cast<T>(left.upload());
    fl::array<T> a_by_columns = swapped(a);
    fl::array<T> b_framed = fl::pad(fl::cast<T>(right.upload()), 1);
    const fl::array<T> b_by_columns = fl::transpose(b_framed(inner, inner));

    const auto check_into = [&](auto target, const auto& x, const auto& y) {
        check_mentions(fl::dump(fl::matmul(x, y)), {"CLBlast"});
        target(fl::ellipsis) = nan32;
        target(fl::ellipsis) = fl::matmul(x, y);
        check(is(target, product));
    };
    fl::array<T> framed = fl::zeros<T>({2, 72, 67});
    fl::array<T> by_columns = fl::zeros<T>({2, 65, 70});
    check_into(framed(whole, inner, inner), swapped(a_by_columns), b_framed(inner, inner));
    check_into(swapped(by_columns), a, fl::transpose(b_by_columns));
    check(is(fl::sum(framed) - fl::sum(by_columns), T{0}));
    check(is(fl::abs(fl::matmul(a, b_framed(inner, inner))), product));
}
