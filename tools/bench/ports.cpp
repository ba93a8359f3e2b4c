// Runs the ports of examples/npbench on arguments that compare.py has written as .npy files.
#include "modes.hpp"
#include "table.hpp"
#include "timing.hpp"

#include <npbench/factorisations.hpp>
#include <npbench/learning.hpp>
#include <npbench/linear_algebra.hpp>
#include <npbench/misc.hpp>
#include <npbench/physics.hpp>
#include <npbench/recurrences.hpp>
#include <npbench/stencils.hpp>
#include <npbench/waves.hpp>

#include <fmt/core.h>
#include <fusel/fft.hpp>
#include <fusel/linalg.hpp>
#include <fusel/npy.hpp>
#include <fusel/sorting.hpp>
#include <fusel/statistics.hpp>

#include <complex>
#include <exception>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <tuple>
#include <type_traits>

namespace bench {
namespace {

namespace fl = fusel;
using std::filesystem::path;

/// Loads argument0.npy, argument1.npy and so on. A scalar is a file of rank 0.
class argument_reader {
public:
    explicit argument_reader(path folder) : folder_(std::move(folder)) {}

    template <class Parameter>
    Parameter next() {
        auto loaded = fl::load<fl::value_t<Parameter>>(folder_ / fmt::format("argument{}.npy", count_++));
        if constexpr (fl::array_like<Parameter>)
            return loaded;
        else
            return fl::item(loaded);
    }

private:
    path folder_;
    int count_ = 0;
};

template <class... Arrays>
void save_results(const path& folder, const std::tuple<Arrays...>& results) {
    int count = 0;
    std::apply(
        [&](const auto&... each) { (fl::save(folder / fmt::format("result{}.npy", count++), each), ...); },
        results);
}

template <class T>
void save_results(const path& folder, const fl::array<T>& result) {
    save_results(folder, std::tie(result));
}

/// Returns a call of a port on the arguments in a folder. With `save`, it first runs it and saves its results
/// there.
using port = std::function<action(const path& folder, bool save)>;

template <class Result, class... Parameters>
port from_files(Result (*function)(Parameters...)) {
    return [function](const path& folder, bool save) -> action {
        argument_reader reader(folder);
        // Braces evaluate from left to right.
        std::tuple<std::decay_t<Parameters>...> arguments{reader.next<std::decay_t<Parameters>>()...};
        if (save)
            save_results(folder, std::apply(function, arguments));
        return [function, arguments = std::move(arguments)] { started(std::apply(function, arguments)); };
    };
}

template <class T>
using complexes = fl::array<std::complex<T>>;

template <class T>
complexes<T> whole_fft(const complexes<T>& a) {
    return fl::fftn(a);
}

const port& find_port(const std::string& name) {
    using namespace npbench;
    static const std::map<std::string, port> ports{
        {"jacobi_1d", from_files(jacobi_1d)},
        {"jacobi_2d", from_files(jacobi_2d)},
        {"heat_3d", from_files(heat_3d)},
        {"fdtd_2d", from_files(fdtd_2d)},
        {"hdiff", from_files(hdiff)},
        {"channel_flow", from_files(channel_flow)},
        {"nbody", from_files(nbody)},
        {"arc_distance", from_files(arc_distance)},
        {"azimint_naive", from_files(azimint_naive)},
        {"azimint_hist", from_files(azimint_hist)},
        {"mandelbrot", from_files(mandelbrot)},
        {"floyd_warshall", from_files(floyd_warshall)},
        {"go_fast", from_files(go_fast)},
        {"compute", from_files(compute)},
        {"softmax", from_files(softmax)},
        {"mlp", from_files(mlp)},
        {"atax", from_files(atax)},
        {"bicg", from_files(bicg)},
        {"mvt", from_files(mvt)},
        {"gesummv", from_files(gesummv)},
        {"gemver", from_files(gemver)},
        {"gemm", from_files(gemm)},
        {"doitgen", from_files(doitgen)},
        {"covariance", from_files(covariance)},
        {"spmv", from_files(spmv)},
        {"cavity_flow", from_files(cavity_flow)},
        {"adi", from_files(adi)},
        {"vadv", from_files(vadv)},
        {"seidel_2d", from_files(seidel_2d)},
        {"deriche", from_files(deriche)},
        {"nussinov", from_files(nussinov)},
        {"crc16", from_files(crc16)},
        {"cholesky", from_files(cholesky)},
        {"cholesky2", from_files(cholesky2)},
        {"lu", from_files(lu)},
        {"ludcmp", from_files(ludcmp)},
        {"trisolv", from_files(trisolv)},
        {"gramschmidt", from_files(gramschmidt)},
        {"durbin", from_files(durbin)},
        {"k2mm", from_files(k2mm)},
        {"k3mm", from_files(k3mm)},
        {"symm", from_files(symm)},
        {"syrk", from_files(syrk)},
        {"syr2k", from_files(syr2k)},
        {"trmm", from_files(trmm)},
        {"covariance2", from_files(covariance2)},
        {"correlation", from_files(correlation)},
        {"conv2d_bias", from_files(conv2d_bias)},
        {"lenet", from_files(lenet)},
        {"resnet", from_files(resnet)},
        {"mandelbrot2", from_files(mandelbrot2)},
        {"contour_integral", from_files(contour_integral)},
        {"scattering_self_energies", from_files(scattering_self_energies)},
        {"stockham_fft", from_files(stockham_fft)},
        // These are timed beside the vendor's library.
        {"matmul_f32",
         from_files(+[](const floats& a, const floats& b) { return fl::eval(fl::matmul(a, b)); })},
        {"matmul_f64",
         from_files(+[](const doubles& a, const doubles& b) { return fl::eval(fl::matmul(a, b)); })},
        {"sort_f32", from_files(+[](const floats& a) { return fl::sort(a); })},
        {"sort_rows_f32", from_files(+[](const floats& a) { return fl::sort(a); })},
        {"argsort_f32", from_files(+[](const floats& a) { return fl::argsort(a); })},
        {"median_f32", from_files(+[](const floats& a) { return fl::eval(fl::median(a)); })},
        {"fft_rows_c64", from_files(+[](const complexes<float>& a) { return fl::fft(a); })},
        {"fft_1d_c64", from_files(whole_fft<float>)},
        {"fft_2d_c64", from_files(whole_fft<float>)},
        {"fft_3d_c128", from_files(whole_fft<double>)},
        {"solve_3x3",
         from_files(+[](const doubles& a, const doubles& b) { return fl::eval(fl::linalg::solve(a, b)); })},
        {"tridiagonal", from_files(+[](const doubles& lower, const doubles& diagonal, const doubles& upper,
                                       const doubles& rhs) {
             return fl::eval(fl::linalg::solve_tridiagonal(lower, diagonal, upper, rhs));
         })},
    };
    const auto found = ports.find(name);
    if (found == ports.end())
        throw std::invalid_argument("no port is named " + name);
    return found->second;
}

} // namespace

bool report_ports(const options& chosen) {
    const fl::device_description device = fl::device_info();
    table(chosen.json, "device", {{"name"}, {"driver"}, {"type"}})
        .print({device.name, device.driver, device.is_gpu ? "gpu" : "cpu"});

    std::vector<column> columns{name_column};
    if (chosen.time)
        columns.insert(columns.end(), {{"time_us", 1, 10}, {"launches"}});
    const table out(chosen.json, "row", columns);
    bool passed = true;
    for (const path folder : chosen.folders) {
        const std::string name = folder.filename();
        try {
            const action call = find_port(name)(folder, !chosen.time);
            if (!chosen.time) {
                out.print({name});
                continue;
            }
            const double seconds = seconds_per_call(call, fl::sync);
            const std::int64_t launches_before = fl::counters().launches;
            call();
            out.print({name, seconds * 1e6, fl::counters().launches - launches_before});
        } catch (const std::exception& failure) {
            out.print_error(name, failure.what());
            passed = false;
        }
    }
    return passed;
}

} // namespace bench
