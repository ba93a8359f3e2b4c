#include "raw_device.hpp"

#include <fmt/core.h>

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <fusel/opencl.hpp>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

namespace bench {
namespace {

constexpr std::size_t group_size = 256;

/// Fusel's own queue, so that both sides meet the driver in the same state.
struct raw_device {
    cl::Context context{fusel::opencl::context_of(), true};
    cl::CommandQueue queue{fusel::opencl::queue_of(), true};

    [[nodiscard]] cl::Kernel build(const std::string& source) const {
        const cl::Program program(context, source);
        program.build("-w");
        return {program, "run"};
    }

    [[nodiscard]] cl::Buffer filled(std::size_t count, float value) const {
        cl::Buffer buffer(context, CL_MEM_READ_WRITE, count * sizeof(float));
        queue.enqueueFillBuffer(buffer, value, 0, count * sizeof(float));
        return buffer;
    }

    void launch(const cl::Kernel& kernel, std::size_t items) const {
        queue.enqueueNDRangeKernel(kernel, cl::NullRange, items, group_size);
    }

    /// A yardstick that skipped its work would make Fusel look slow, so its last element is checked.
    void expect_last(const cl::Buffer& buffer, std::size_t count, float value) const {
        float last = 0;
        queue.enqueueReadBuffer(buffer, CL_TRUE, (count - 1) * sizeof(float), sizeof(float), &last);
        if (std::abs(last - value) > 1e-5F)
            throw std::runtime_error(fmt::format("a hand-written kernel gave {}, expected {}", last, value));
    }
};

std::size_t round_up(std::int64_t count, std::size_t step) {
    return (static_cast<std::size_t>(count) + step - 1) / step * step;
}

} // namespace

double copy_bandwidth(std::int64_t count) {
    const raw_device raw;
    const std::size_t floats = round_up(count, 16 * group_size);
    const cl::Buffer from = raw.filled(floats, 0.7F);
    double best = 0;
    for (const std::size_t width : {4U, 16U}) {
        const cl::Buffer to = raw.filled(floats, 0);
        cl::Kernel copy = raw.build(fmt::format(R"(
            kernel void run(global float{0}* restrict to, global const float{0}* restrict from) {{
                to[get_global_id(0)] = from[get_global_id(0)];
            }})",
                                                width));
        copy.setArg(0, to);
        copy.setArg(1, from);
        const double seconds =
            seconds_per_call([&] { raw.launch(copy, floats / width); }, [&] { raw.queue.finish(); });
        raw.expect_last(to, floats, 0.7F);
        best = std::max(best, static_cast<double>(2 * floats * sizeof(float)) / seconds);
    }
    return best;
}

double multiply_add_rate(std::int64_t items) {
    const raw_device raw;
    const std::size_t count = round_up(items, group_size);
    const cl::Buffer data = raw.filled(count, 1);
    // Four chains of 16 lanes hide the latency, and each converges to 2.
    constexpr int turns = 256, lanes = 4 * 16;
    cl::Kernel kernel = raw.build(R"(
        kernel void run(global float* data, float factor, int turns) {
            float16 a = data[get_global_id(0)] + (float16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
            float16 b = a + 16, c = a + 32, d = a + 48;
            for (int i = 0; i < turns; ++i) {
                a = a * factor + 1;
                b = b * factor + 1;
                c = c * factor + 1;
                d = d * factor + 1;
            }
            a += b + c + d;
            data[get_global_id(0)] = dot(a.lo.lo + a.lo.hi + a.hi.lo + a.hi.hi, (float4)(1.0f / 64));
        })");
    kernel.setArg(0, data);
    kernel.setArg(1, 0.5F);
    kernel.setArg(2, turns);
    const double seconds = seconds_per_call([&] { raw.launch(kernel, count); }, [&] { raw.queue.finish(); });
    raw.expect_last(data, count, 2);
    return static_cast<double>(count) * turns * lanes / seconds;
}

raw_launcher raw_small(std::int64_t count) {
    const raw_device raw;
    const std::size_t floats = round_up(count, 4 * group_size);
    const cl::Buffer a = raw.filled(floats, 3);
    const cl::Buffer b = raw.filled(floats, 4);
    const cl::Buffer out = raw.filled(floats, 0);
    cl::Kernel kernel = raw.build(R"(
        kernel void run(global float4* out, global const float4* a, global const float4* b, float factor, uint n) {
            const uint i = get_global_id(0);
            if (i < n)
                out[i] = sqrt(a[i] * a[i] + b[i] * b[i]) * factor + a[i];
        })");
    const action enqueue = [=]() mutable {
        kernel.setArg(0, out);
        kernel.setArg(1, a);
        kernel.setArg(2, b);
        kernel.setArg(3, 0.5F);
        kernel.setArg(4, static_cast<cl_uint>(floats / 4));
        raw.launch(kernel, floats / 4);
    };
    enqueue();
    raw.expect_last(out, floats, 5.5F);
    return {enqueue, [=] { raw.queue.finish(); }};
}

} // namespace bench
