// Layers of neural networks.
#pragma once

#include "common.hpp"

#include <fusel/products.hpp>

namespace npbench {

/// Along the last axis.
inline floats softmax(const floats& x) {
    const auto e = fl::exp(x - fl::max(x, -1, fl::keepdims));
    return e / fl::sum(e, -1, fl::keepdims);
}

/// A perceptron of three layers, on a batch of rows.
inline floats mlp(const floats& x, const floats& w1, const floats& b1, const floats& w2, const floats& b2,
                  const floats& w3, const floats& b3) {
    const auto first = fl::maximum(fl::matmul(x, w1) + b1, 0);
    const auto second = fl::maximum(fl::matmul(first, w2) + b2, 0);
    return softmax(fl::matmul(second, w3) + b3);
}

/// Without padding. `x` is indexed (image, row, column, channel), and `w` (row, column, channel, filter).
inline fl::expr<float> conv2d(const floats& x, const floats& w) {
    const auto windows = fl::sliding_window_view(x, {w.shape()[0], w.shape()[1]}, {1, 2});
    return fl::tensordot(windows, w, {4, 5, 3}, {0, 1, 2});
}

inline floats conv2d_bias(const floats& x, const floats& w, const floats& bias) {
    return conv2d(x, w) + bias;
}

/// LeNet-5: two convolutions, each pooled, and three dense layers.
inline floats lenet(const floats& x, const floats& c1, const floats& d1, const floats& c2, const floats& d2,
                    const floats& w1, const floats& b1, const floats& w2, const floats& b2, const floats& w3,
                    const floats& b3) {
    const auto pooled = [](const floats& y) -> floats {
        const fl::dims n = y.shape();
        return fl::maximum(fl::max(fl::reshape(y, {n[0], n[1] / 2, 2, n[2] / 2, 2, n[3]}), {2, 4}), 0);
    };
    const floats features = pooled(conv2d(pooled(conv2d(x, c1) + d1), c2) + d2);
    const auto first = fl::maximum(fl::matmul(fl::reshape(features, {x.shape()[0], -1}), w1) + b1, 0);
    return fl::matmul(fl::maximum(fl::matmul(first, w2) + b2, 0), w3) + b3;
}

/// A bottleneck block of ResNet-50. As in NPBench, the batch is normalised by the root of its deviation.
inline floats resnet(const floats& x, const floats& w1, const floats& w2, const floats& w3) {
    const auto normalised = [](const floats& y) {
        return (y - fl::mean(y, 0)) / fl::sqrt(fl::std(y, 0) + 1e-5);
    };
    const floats first = fl::pad(fl::maximum(normalised(conv2d(x, w1)), 0), {{0, 0}, {1, 1}, {1, 1}, {0, 0}});
    const floats second = fl::maximum(normalised(conv2d(first, w2)), 0);
    return fl::maximum(normalised(conv2d(second, w3)) + x, 0);
}

} // namespace npbench
