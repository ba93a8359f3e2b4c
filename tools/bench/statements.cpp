// Ordinary statements from several fields, as a user would write them: none has an `eval` but the last.
// peers/statements.py has the same, with parameters in the order of the inputs here.
#include "trial.hpp"

#include <fusel/sorting.hpp>

#include <array>
#include <cmath>

namespace bench {
namespace {

namespace fl = fusel;
using fl::keepdims, fl::newaxis, fl::slice;
using floats = fl::array<float>;
using field = fl::expr<float>;
using std::int64_t, std::uint8_t;

const slice all;

fl::dims picture(const trial& t) {
    return {t.pick(37, 3000, 9000), t.pick(52, 4000, 12000)};
}

/// What the tap at (i, j) of a square filter reads, for every place where the whole filter fits.
template <class E>
auto under_tap(const E& image, int i, int j, int side) {
    return image(slice(i, image.shape()[0] - side + 1 + i), slice(j, image.shape()[1] - side + 1 + j));
}

// Imaging

/// A separable blur, of 9 taps each way.
void gauss9(trial& t) {
    const int64_t h = t.pick(48, 2048, 8192), w = t.pick(80, 4096, 8192);
    const floats image = t.uniform({h, w});
    const std::array<float, 9> tap{1, 8, 28, 56, 70, 56, 28, 8, 1};
    t.measure([&] {
        const auto wide = fl::pad(image, {{0, 0}, {4, 4}}, fl::pad_mode::edge);
        field rows, total;
        for (int k = 0; k < 9; ++k)
            rows += tap[k] / 256 * wide(all, slice(k, k + w));
        const auto tall = fl::pad(rows, {{4, 4}, {0, 0}}, fl::pad_mode::edge);
        for (int k = 0; k < 9; ++k)
            total += tap[k] / 256 * tall(slice(k, k + h));
        return fl::eval(total);
    });
}

void harris(trial& t) {
    const floats image = t.uniform(picture(t));
    const auto box = [](const field& e) {
        field total;
        for (int i = 0; i < 3; ++i)
            for (int j = 0; j < 3; ++j)
                total += under_tap(e, i, j, 3);
        return total;
    };
    t.measure([&] {
        const auto at = [&](int i, int j) { return under_tap(image, i, j, 3); };
        const auto dx = at(0, 2) - at(0, 0) + 2 * (at(1, 2) - at(1, 0)) + at(2, 2) - at(2, 0);
        const auto dy = at(2, 0) - at(0, 0) + 2 * (at(2, 1) - at(0, 1)) + at(2, 2) - at(0, 2);
        const auto xx = box(dx * dx), yy = box(dy * dy), xy = box(dx * dy);
        return fl::eval(xx * yy - xy * xy - 0.04 * fl::square(xx + yy));
    });
}

void filter7x7(trial& t) {
    const floats image = t.uniform(picture(t)), weight = t.uniform({7, 7});
    t.measure([&] {
        field total;
        for (int i = 0; i < 7; ++i)
            for (int j = 0; j < 7; ++j)
                total += weight(i, j) * under_tap(image, i, j, 7);
        return fl::eval(total);
    });
}

/// The morphological gradient: a dilation less an erosion.
void outline_u8(trial& t) {
    const auto image = t.integers<uint8_t>({t.pick(37, 6000, 16000), t.pick(52, 8000, 20000)}, 0, 256);
    t.measure([&] {
        const auto padded = fl::pad(image, 1, fl::pad_mode::edge);
        fl::expr<uint8_t> high = image, low = image;
        for (int i = 0; i < 3; ++i) {
            for (int j = 0; j < 3; ++j) {
                high = fl::maximum(high, under_tap(padded, i, j, 3));
                low = fl::minimum(low, under_tap(padded, i, j, 3));
            }
        }
        return fl::eval(high - low);
    });
}

/// In fixed point, as video codecs do it.
void ycbcr_u8(trial& t) {
    const auto rgb = t.integers<uint8_t>({t.pick(37, 3000, 9000), t.pick(52, 4000, 12000), 3}, 0, 256);
    t.measure([&] {
        const auto r = fl::cast<int>(rgb(all, all, 0)), g = fl::cast<int>(rgb(all, all, 1)),
                   b = fl::cast<int>(rgb(all, all, 2));
        const auto y = (66 * r + 129 * g + 25 * b + 4224) >> 8;
        const auto cb = (112 * b - 38 * r - 74 * g + 32896) >> 8;
        const auto cr = (112 * r - 94 * g - 18 * b + 32896) >> 8;
        return fl::eval(fl::cast<uint8_t>(fl::stack(fl::bundle(y, cb, cr), -1)));
    });
}

/// A camera's colour matrix, and then a gamma.
void colour_grade(trial& t) {
    const floats rgb = t.uniform({t.pick(37, 1500, 6000), t.pick(52, 2000, 6000), 3}, 0, 1);
    const floats matrix = t.uniform({3, 3}, 0, 0.5F);
    t.measure([&] { return fl::eval(fl::pow(fl::clip(fl::matmul(rgb, matrix), 0, 1), 1 / 2.2)); });
}

/// Samples an image bilinearly, along a field of small displacements.
void warp(trial& t) {
    const int64_t h = t.pick(37, 2000, 6000), w = t.pick(52, 2000, 8000);
    const floats image = t.uniform({h, w}), down = t.uniform({h, w}, -4, 4), right = t.uniform({h, w}, -4, 4);
    t.measure([&] {
        const auto y = fl::clip(fl::arange<float>(h)(all, newaxis) + down, 0, h - 2);
        const auto x = fl::clip(fl::arange<float>(w) + right, 0, w - 2);
        const auto fy = y - fl::floor(y), fx = x - fl::floor(x);
        const auto corner = fl::cast<int>(y) * w + fl::cast<int>(x);
        const auto top = (1 - fx) * fl::take(image, corner) + fx * fl::take(image, corner + 1);
        const auto bottom = (1 - fx) * fl::take(image, corner + w) + fx * fl::take(image, corner + w + 1);
        return fl::eval((1 - fy) * top + fy * bottom);
    });
}

// Signals

void fir63(trial& t) {
    const floats x = t.uniform(t.pick(500, 8'000'000, 100'000'000)), tap = t.uniform(63);
    t.measure([&] {
        field total;
        for (int k = 0; k < 63; ++k)
            total += tap(k) * x(slice(k, x.size() - 62 + k));
        return fl::eval(total);
    });
}

/// The level of each frame of stereo sound, in decibels.
void loudness_i16(trial& t) {
    const auto pcm = t.integers<std::int16_t>({t.pick(12, 40'000, 320'000), 480, 2}, -32768, 32768);
    t.measure([&] {
        const auto mono = fl::mean(fl::cast<float>(pcm), 2) / 32768;
        return fl::eval(10 * fl::log10(fl::mean(mono * mono, 1)));
    });
}

void moving_average(trial& t) {
    const floats x = t.uniform({t.pick(6, 2000, 20'000), t.pick(300, 5000, 5000)});
    t.measure([&] {
        const auto running = fl::cumsum(x, 1);
        return fl::eval((running(all, slice(100, {})) - running(all, slice(-100))) / 100);
    });
}

// Statistics

void kurtosis(trial& t) {
    const floats x = t.uniform({t.pick(16, 4096, 32768), t.pick(256, 4096, 4096)});
    t.measure([&] {
        const auto d = x - fl::mean(x, 1, keepdims);
        return fl::eval(fl::mean(fl::pow(d, 4), 1) / fl::pow(fl::mean(fl::pow(d, 2), 1), 2));
    });
}

/// Pearson's, between a few pairs of very long series.
void correlation(trial& t) {
    const fl::dims shape{6, t.pick(700, 2'000'003, 12'000'003)};
    const floats x = t.uniform(shape), y = t.uniform(shape);
    t.allow_for_long_sums();
    t.measure([&] {
        const auto dx = x - fl::mean(x, 1, keepdims), dy = y - fl::mean(y, 1, keepdims);
        return fl::eval(fl::sum(dx * dy, 1) / fl::sqrt(fl::sum(dx * dx, 1) * fl::sum(dy * dy, 1)));
    });
}

void mahalanobis(trial& t) {
    const floats x = t.uniform({t.pick(90, 100'000, 1'000'000), 96}), centre = t.uniform(96);
    const floats precision = t.uniform({96, 96});
    t.measure([&] {
        const auto d = x - centre;
        return fl::eval(fl::sum(fl::matmul(d, precision) * d, 1));
    });
}

/// A Gaussian kernel's estimate of the density at each query.
void kernel_density(trial& t) {
    const floats query = t.uniform({t.pick(50, 2000, 16'000), 32});
    const floats sample = t.uniform({t.pick(70, 5000, 12'000), 32});
    t.measure([&] {
        const auto squared = fl::sum(query * query, 1, keepdims) + fl::sum(sample * sample, 1) -
                             2 * fl::matmul(query, fl::transpose(sample));
        return fl::eval(fl::mean(fl::exp(-0.125 * squared), 1));
    });
}

void logit_gradient(trial& t) {
    const int64_t n = t.pick(90, 100'000, 800'000);
    const floats x = t.uniform({n, 200}), weight = t.uniform(200, -0.25F, 0.25F);
    const floats label = t.integers<float>(n, 0, 2);
    t.allow_for_long_sums();
    t.measure([&] { return fl::eval(fl::matmul(1 / (1 + fl::exp(-fl::matmul(x, weight))) - label, x)); });
}

/// The first 16 Chebyshev polynomials at each point, as the columns of a design matrix.
void chebyshev(trial& t) {
    const floats x = t.uniform(t.pick(90, 1'000'000, 10'000'000));
    t.measure([&] {
        std::vector<field> terms{fl::ones_like(x), x};
        for (int k = 2; k < 16; ++k)
            terms.push_back(2 * x * terms[k - 1] - terms[k - 2]);
        return fl::eval(fl::stack(terms, 1));
    });
}

/// The mean payoff of an option, with one path from each price.
void monte_carlo(trial& t) {
    const floats spot = t.uniform(t.pick(100'000, 4'000'000, 100'000'000), 90, 110);
    // Each library has a generator of its own. This is some six standard errors of a difference.
    t.tolerance = 12 / std::sqrt(static_cast<double>(spot.size()));
    t.measure([&] {
        const auto price = spot * fl::exp(0.03 + 0.2 * fl::random::normal<float>(spot.shape(), 1));
        return fl::eval(fl::mean(fl::maximum(price - 100, 0)));
    });
}

// Machine learning

/// The features are small integers, so both forms are exact and ties fall alike everywhere.
template <bool ByProduct>
void nearest(trial& t) {
    const floats points = t.integers<float>({t.pick(256, 1 << 14, 1 << 17), 64}, 0, 16);
    const floats centres = t.integers<float>({t.pick(64, 1024, 1024), 64}, 0, 16);
    t.measure([&] {
        if constexpr (ByProduct)
            return fl::eval(fl::argmin(
                fl::sum(centres * centres, 1) - 2 * fl::matmul(points, fl::transpose(centres)), 1));
        else
            return fl::eval(fl::argmin(fl::sum(fl::square(points(all, newaxis) - centres), 2), 1));
    });
}

/// Channels last, 64 in and 64 out, as a sum of a product for each tap.
void conv3x3(trial& t) {
    const int64_t s = t.pick(8, 56, 56);
    const floats x = t.uniform({t.pick(2, 8, 64), s, s, 64}), weight = t.uniform({3, 3, 64, 64});
    t.measure([&] {
        const auto padded = fl::pad(x, {{0, 0}, {1, 1}, {1, 1}, {0, 0}});
        field total;
        for (int i = 0; i < 3; ++i)
            for (int j = 0; j < 3; ++j)
                total += fl::matmul(padded(all, slice(i, i + s), slice(j, j + s)), weight(i, j));
        return fl::eval(total);
    });
}

void cross_entropy(trial& t) {
    const int64_t rows = t.pick(8, 256, 2048), classes = t.pick(1001, 50257, 50257);
    const floats logits = t.uniform({rows, classes}, -4, 4);
    const auto label = t.integers<int64_t>({rows, 1}, 0, classes);
    t.measure([&] {
        const auto top = fl::max(logits, 1, keepdims);
        const auto logsumexp = top + fl::log(fl::sum(fl::exp(logits - top), 1, keepdims));
        return fl::eval(fl::mean(logsumexp - fl::take_along_axis(logits, label, 1)));
    });
}

void row_scatter(trial& t) {
    const int64_t rows = t.pick(512, 1 << 17, 1 << 20);
    floats table = t.uniform({rows, 128});
    const floats gradient = t.uniform({rows / 2, 128});
    const auto ids = t.integers(rows / 2, 0, rows);
    t.measure([&] {
        table = fl::scatter_add(table, ids, -0.5F * gradient, 0);
        return table();
    });
}

void attention(trial& t) {
    const fl::dims shape{t.pick(2, 8, 64), t.pick(64, 1024, 1024), 64};
    const floats q = t.uniform(shape, -2, 2), k = t.uniform(shape, -2, 2), v = t.uniform(shape);
    t.measure([&] {
        const auto score = fl::matmul(q, fl::transpose(k, {0, 2, 1})) * 0.125F;
        const auto e = fl::exp(score - fl::max(score, -1, keepdims));
        return fl::eval(fl::matmul(e / fl::sum(e, -1, keepdims), v));
    });
}

template <bool ChannelsLast>
void batchnorm(trial& t) {
    const int64_t n = t.pick(3, 32, 256), s = t.pick(6, 56, 56), c = t.pick(20, 96, 96);
    const fl::dims axes = ChannelsLast ? fl::dims{0, 1, 2} : fl::dims{0, 2, 3};
    const fl::dims per_channel = ChannelsLast ? fl::dims{1, 1, c} : fl::dims{c, 1, 1};
    const floats x = t.uniform(ChannelsLast ? fl::dims{n, s, s, c} : fl::dims{n, c, s, s}, -1, 3);
    const floats gain = t.uniform(per_channel), bias = t.uniform(per_channel);
    t.allow_for_long_sums();
    t.measure([&] {
        const auto centred = x - fl::mean(x, axes, keepdims);
        return fl::eval(centred / fl::sqrt(fl::var(x, axes, keepdims) + 1e-5) * gain + bias);
    });
}

/// Over 2 by 2 pixels, with the channels first.
void max_pool(trial& t) {
    const int64_t n = t.pick(2, 24, 192), s = t.pick(10, 112, 112);
    const floats x = t.uniform({n, 64, s, s});
    t.measure([&] { return fl::eval(fl::max(fl::reshape(x, {n, 64, s / 2, 2, s / 2, 2}), {3, 5})); });
}

void rmsnorm_f16(trial& t) {
    const int64_t width = t.pick(200, 5120, 5120);
    const auto x = t.uniform<fl::half>({t.pick(9, 4096, 32768), width}), gain = t.uniform<fl::half>(width);
    t.measure([&] {
        return fl::eval(fl::cast<fl::half>(x * fl::rsqrt(fl::mean(x * x, 1, keepdims) + 1e-6) * gain));
    });
}

/// The mean of 20 rows of a table, for each bag.
void embedding_bag(trial& t) {
    const int64_t rows = t.pick(300, 200'000, 2'000'000);
    const floats table = t.uniform({rows, 96});
    const auto ids = t.integers({t.pick(30, 10'000, 100'000), 20}, 0, rows);
    t.measure([&] { return fl::eval(fl::mean(fl::take(table, ids, 0), 1)); });
}

void rnn_cell(trial& t) {
    const int64_t n = t.pick(40, 2048, 16384), in = t.pick(24, 256, 512), width = t.pick(48, 384, 768);
    const floats x = t.uniform({n, in}), h = t.uniform({n, width});
    const floats w = t.uniform({in, width}, -0.125F, 0.125F), u = t.uniform({width, width}, -0.125F, 0.125F);
    const floats bias = t.uniform(width);
    t.measure([&] { return fl::eval(fl::tanh(fl::matmul(x, w) + fl::matmul(h, u) + bias)); });
}

void adam(trial& t) {
    const int64_t n = t.pick(300, 5'000'000, 50'000'000);
    const floats weight = t.uniform(n), gradient = t.uniform(n), m = t.uniform(n), v = t.uniform(n, 0, 1);
    t.measure([&] {
        const auto mean = 0.9 * m + 0.1 * gradient, square = 0.999 * v + 0.001 * gradient * gradient;
        return fl::eval(fl::bundle(weight - 0.01 * mean / (fl::sqrt(square) + 1e-8), mean, square));
    });
}

/// Rotary position embedding.
void rotary(trial& t) {
    const int64_t length = t.pick(10, 2048, 4096);
    const floats x = t.uniform({t.pick(1, 2, 8), length, t.pick(3, 24, 24), 128});
    const floats angle = t.uniform({length, 1, 64}, -3, 3);
    t.measure([&] {
        const auto a = x(fl::ellipsis, slice(64)), b = x(fl::ellipsis, slice(64, {}));
        const auto c = fl::cos(angle), s = fl::sin(angle);
        return fl::eval(fl::concatenate(fl::bundle(a * c - b * s, a * s + b * c), -1));
    });
}

// Geometry

void unit_vectors(trial& t) {
    const floats v = t.uniform({t.pick(90, 4'000'000, 40'000'000), 3});
    t.measure([&] { return fl::eval(v / fl::norm(v, 1, keepdims)); });
}

void face_normals(trial& t) {
    const int64_t count = t.pick(60, 500'000, 1'000'000);
    const floats vertices = t.uniform({count, 3});
    const auto faces = t.integers({t.pick(90, 1'000'000, 16'000'000), 3}, 0, count);
    t.measure([&] {
        const auto corner = fl::take(vertices, faces, 0);
        const auto a = corner(all, 1) - corner(all, 0), b = corner(all, 2) - corner(all, 0);
        const auto minor = [&](int i, int j) { return a(all, i) * b(all, j) - a(all, j) * b(all, i); };
        return fl::eval(fl::stack(fl::bundle(minor(1, 2), minor(2, 0), minor(0, 1)), 1));
    });
}

/// The rotation matrix of each quaternion.
void rotations(trial& t) {
    const floats q = t.uniform({t.pick(90, 1'500'000, 15'000'000), 4});
    t.measure([&] {
        const auto unit = q / fl::norm(q, 1, keepdims);
        const auto w = unit(all, 0), x = unit(all, 1), y = unit(all, 2), z = unit(all, 3);
        const std::vector<field> entries{
            1 - 2 * (y * y + z * z), 2 * (x * y - z * w),     2 * (x * z + y * w),
            2 * (x * y + z * w),     1 - 2 * (x * x + z * z), 2 * (y * z - x * w),
            2 * (x * z - y * w),     2 * (y * z + x * w),     1 - 2 * (x * x + y * y)};
        return fl::eval(fl::reshape(fl::stack(entries, 1), {-1, 3, 3}));
    });
}

// Physics

/// One step on a periodic grid, with a Laplacian of a Laplacian.
void cahn_hilliard(trial& t) {
    const floats c = t.uniform(picture(t));
    const auto laplacian = [](const field& u) {
        return fl::roll(u, 1, 0) + fl::roll(u, -1, 0) + fl::roll(u, 1, 1) + fl::roll(u, -1, 1) - 4 * u;
    };
    t.measure([&] { return fl::eval(c + 0.01 * laplacian(c * c * c - c - 0.5 * laplacian(c))); });
}

/// One collision and streaming of a D2Q9 lattice Boltzmann fluid.
void lattice(trial& t) {
    const floats f = t.uniform({9, t.pick(14, 1000, 3000), t.pick(20, 1500, 4000)}, 0.0625F, 0.1875F);
    t.measure([&] {
        const auto density = fl::sum(f, 0);
        const auto ux = (f(2) + f(5) + f(8) - f(0) - f(3) - f(6)) / density;
        const auto uy = (f(6) + f(7) + f(8) - f(0) - f(1) - f(2)) / density;
        const auto at_rest = 1 - 1.5 * (ux * ux + uy * uy);
        std::vector<field> next;
        for (int k = 0; k < 9; ++k) {
            const int cx = k % 3 - 1, cy = k / 3 - 1;
            const double weight = (cx == 0 ? 4 : 1) * (cy == 0 ? 4 : 1) / 36.0;
            const auto along = cx * ux + cy * uy;
            const auto equilibrium = weight * density * (at_rest + 3 * along + 4.5 * along * along);
            next.push_back(fl::roll(fl::roll(f(k) + 1.2 * (equilibrium - f(k)), cy, 0), cx, 1));
        }
        return fl::eval(fl::stack(next));
    });
}

/// Rows of 3 to 9 entries.
void sparse_rows(trial& t) {
    const int64_t n = t.pick(90, 500'000, 5'000'000);
    const auto starts = t.offsets(n, 3, 10);
    const int64_t entries = fl::item(starts(-1));
    const auto columns = t.integers(entries, 0, n);
    const floats values = t.uniform(entries), x = t.uniform(n);
    t.measure([&] { return fl::eval(fl::csr_matvec(values, columns, starts, x)); });
}

/// As in conjugate gradients: a new residual, and its squared length.
void residual(trial& t) {
    const int64_t n = t.pick(300, 10'000'000, 100'000'000);
    const floats r = t.uniform(n), q = t.uniform(n);
    floats next, squared;
    t.allow_for_long_sums();
    t.measure([&] {
        const auto updated = r - 0.25 * q;
        fl::tie(next, squared) = fl::bundle(updated, fl::sum(updated * updated));
        return std::tie(next, squared);
    });
}

/// Tait's pressure and Sutherland's viscosity.
void fluid_laws(trial& t) {
    const int64_t n = t.pick(300, 6'000'000, 60'000'000);
    const floats density = t.uniform(n, 0.75F, 1.25F), temperature = t.uniform(n, 0.5F, 2.5F);
    t.measure([&] {
        return fl::eval(
            fl::bundle(3 * (fl::pow(density, 7) - 1), 1.4 * fl::pow(temperature, 1.5) / (temperature + 0.4)));
    });
}

} // namespace

std::span<const statement> all_statements() {
    static const statement statements[] = {
        {"gauss9", gauss9},
        {"harris", harris},
        {"filter7x7", filter7x7},
        {"outline_u8", outline_u8},
        {"ycbcr_u8", ycbcr_u8},
        {"colour_grade", colour_grade},
        {"warp", warp},
        {"fir63", fir63},
        {"loudness_i16", loudness_i16},
        {"moving_average", moving_average},
        {"kurtosis", kurtosis},
        {"correlation", correlation},
        {"mahalanobis", mahalanobis},
        {"kernel_density", kernel_density},
        {"logit_gradient", logit_gradient},
        {"chebyshev", chebyshev},
        {"monte_carlo", monte_carlo},
        {"nearest", nearest<false>},
        {"nearest_product", nearest<true>},
        {"conv3x3", conv3x3},
        {"cross_entropy", cross_entropy},
        {"row_scatter", row_scatter},
        {"attention", attention},
        {"batchnorm_nchw", batchnorm<false>},
        {"batchnorm_nhwc", batchnorm<true>},
        {"max_pool", max_pool},
        {"rmsnorm_f16", rmsnorm_f16},
        {"embedding_bag", embedding_bag},
        {"rnn_cell", rnn_cell},
        {"adam", adam},
        {"rotary", rotary},
        {"unit_vectors", unit_vectors},
        {"face_normals", face_normals},
        {"rotations", rotations},
        {"cahn_hilliard", cahn_hilliard},
        {"lattice", lattice},
        {"sparse_rows", sparse_rows},
        {"residual", residual},
        {"fluid_laws", fluid_laws},
    };
    return statements;
}

} // namespace bench
