// Inside a program that uses OpenCL itself.
#include "driver.hpp"

#include <memory>
#include <numeric>

using namespace support;
namespace ocl = fl::opencl;

namespace {

using buffer =
    std::unique_ptr<std::remove_pointer_t<cl_mem>, decltype([](cl_mem m) { clReleaseMemObject(m); })>;

/// Holds the ints 0, 1, 2, ...
buffer counting_buffer(cl_context context, std::size_t count, cl_mem_flags flags = 0) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 0);
    return buffer(
        clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, count * sizeof(int), values.data(), nullptr));
}

std::vector<int> read(cl_command_queue queue, cl_mem from, std::size_t count) {
    std::vector<int> values(count);
    REQUIRE(clEnqueueReadBuffer(queue, from, CL_TRUE, 0, count * sizeof(int), values.data(), 0, nullptr,
                                nullptr) == CL_SUCCESS);
    return values;
}

/// Enqueues a hand-written kernel that negates a 1-D window, after `wait` if that is given.
cl_event negate(const own_queue& on, const ocl::window& w, cl_event wait = nullptr) {
    const char* source = "kernel void negate(global int* p, long offset, long stride) { p[offset + stride * "
                         "get_global_id(0)] *= -1; }";
    cl_program program = clCreateProgramWithSource(on.context, 1, &source, nullptr, nullptr);
    REQUIRE(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr) == CL_SUCCESS);
    cl_kernel kernel = clCreateKernel(program, "negate", nullptr);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &w.buffer);
    clSetKernelArg(kernel, 1, sizeof(cl_long), &w.offset);
    clSetKernelArg(kernel, 2, sizeof(cl_long), w.strides.begin());
    const auto count = static_cast<std::size_t>(w.shape[0]);
    const std::size_t group = 1;
    cl_event done = nullptr;
    REQUIRE(clEnqueueNDRangeKernel(on.queue, kernel, 1, nullptr, &count, &group, wait != nullptr ? 1 : 0,
                                   wait != nullptr ? &wait : nullptr, &done) == CL_SUCCESS);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    return done;
}

} // namespace

TEST_CASE("a lent queue is kept while arrays need it, and is the caller's again afterwards") {
    const own_queue mine;
    {
        const fl::device unused = ocl::attach(mine.queue);
        CHECK(references_to(mine.queue) > 1);
    }
    CHECK(references_to(mine.queue) == 1);
    {
        const fl::array<int> a = fl::to_device(fl::array<int>{1, 2, 3}, ocl::attach(mine.queue));
        CHECK(fl::device_of(a) == ocl::attach(mine.queue));
        CHECK(ocl::queue_of(fl::device_of(a)) == mine.queue);
        CHECK(ocl::context_of(fl::device_of(a)) == mine.context);
        check(is(a * a + 1, {2, 5, 10}));
        CHECK(references_to(mine.queue) > 1);
    }
    CHECK(references_to(mine.queue) == 1);
    CHECK(read(mine.queue, counting_buffer(mine.context, 2).get(), 2) == std::vector{0, 1});
}

TEST_CASE("a wrapped buffer is read and written in place, with an offset and strides") {
    const own_queue mine;
    const fl::device_scope scope(ocl::attach(mine.queue));
    const buffer memory = counting_buffer(mine.context, 8);
    fl::view<int> columns = ocl::wrap<int>({memory.get(), {2, 2}, {1, -3}, 4});
    CHECK(cost_of([&] { columns *= 10; }).bytes == 0);
    CHECK(read(mine.queue, memory.get(), 8) == std::vector{0, 10, 20, 3, 40, 50, 6, 7});
    check(is(columns, {2, 2}, {40, 10, 50, 20}));
}

TEST_CASE("two wraps of one buffer, or of its sub-buffer, are known to overlap") {
    const own_queue mine;
    const fl::device_scope scope(ocl::attach(mine.queue));
    const buffer memory = counting_buffer(mine.context, 2048);
    const cl_buffer_region upper{4096, 4096};
    const buffer part(clCreateSubBuffer(memory.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &upper, nullptr));
    ocl::wrap<int>({memory.get(), 2048}) = fl::flip(ocl::wrap<const int>({memory.get(), 2048}));
    ocl::wrap<int>({part.get(), 1024}) = fl::flip(ocl::wrap<int>({memory.get(), 1024, 1, 1024}));
    CHECK(read(mine.queue, memory.get(), 2048) == tabulate<int>(2048, [](const dims& i) {
                                                      return static_cast<int>(i[0] < 1024 ? 2047 - i[0]
                                                                                          : i[0] - 1024);
                                                  }).values);
}

TEST_CASE("one buffer that is wrapped as several types is known to overlap itself") {
    constexpr int count = 100'000;
    const buffer memory = counting_buffer(ocl::context_of(), count);
    fl::view<int> x = ocl::wrap<int>({memory.get(), count});
    fl::view<unsigned> y = ocl::wrap<unsigned>({memory.get(), count});
    const auto before = y + 1;
    x = fl::flip(y);
    check(is(x, tabulate<int>(count, [](const dims& i) { return count - 1 - static_cast<int>(i[0]); })));
    CHECK_ERROR(fl::stale_error, fl::eval(before), "written after");

    fl::view<std::uint16_t> halves = ocl::wrap<std::uint16_t>({memory.get(), 2 * count});
    x(slice(count / 2, {})) = halves(slice(count, count + count / 2));
    check(is(x(slice(count / 2, {})), tabulate<int>(count / 2, [](const dims& i) {
                 return i[0] % 2 == 0 ? count / 2 - 1 - static_cast<int>(i[0]) / 2 : 0;
             })));
    CHECK_ERROR(fl::error, fl::tie(x(1), halves(3)) = fl::bundle(0, 0), "overlap");
    CHECK(cost_of([&] { x(1) = halves(4); }).launches == 1);
}

TEST_CASE("a move reaches a buffer that was handed out, and views on another device") {
    fl::array<int> a = {1, 2, 3};
    cl_mem handed = ocl::window_of(a).buffer;
    a = fl::from_host(std::vector{4, 5, 6});
    CHECK(read(ocl::queue_of(), handed, 3) == std::vector{4, 5, 6});

    fl::array<int> b = {1, 2, 3};
    const fl::view<int> all = b;
    const fl::device other = fresh_device();
    b = fl::to_device(a, other);
    CHECK((fl::device_of(b) == other && fl::device_of(all) == other));
    check(is(all, {4, 5, 6}));
}

TEST_CASE("a buffer over host memory must be aligned, and the only one there") {
    pretence driver;
    driver.answer(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_GPU});
    driver.answer(CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool{CL_TRUE});
    const scoped_variable schedule("FUSEL_SCHEDULE", "gpu");
    const fl::device_scope scope(fresh_device());
    alignas(16) std::array<int, 16> host{};
    const auto from = [&](int first) {
        return buffer(clCreateBuffer(ocl::context_of(), CL_MEM_USE_HOST_PTR, 32, &host[first], nullptr));
    };
    CHECK_ERROR(fl::error, ocl::wrap<int>({from(1).get(), 8}), "not aligned to 16 bytes", "offset");
    const auto front = ocl::wrap<int>({from(0).get(), 8});
    CHECK_ERROR(fl::error, ocl::wrap<int>({from(4).get(), 8}), "same host memory");
    CHECK(ocl::wrap<int>({from(8).get(), 8}).size() == 8);
}

TEST_CASE("an array whose buffer was handed out stays in it") {
    fl::array<int> a = {1, 2, 3};
    cl_mem handed = ocl::window_of(a).buffer;
    a = fl::flip(a);
    CHECK(read(ocl::queue_of(), handed, 3) == std::vector{3, 2, 1});
    const auto before = a + 1;
    ocl::wrap<int>({handed, 3}) = 0;
    CHECK_ERROR(fl::stale_error, fl::eval(before), "written after");
}

TEST_CASE("a hand-written kernel runs between statements") {
    const own_queue mine;
    const fl::device_scope scope(ocl::attach(mine.queue));
    fl::array<int> a = {1, 2, 3, 4};
    a += 1;
    clReleaseEvent(negate(mine, ocl::window_of(a(slice(1, {}, 2)))));
    a += 1;
    check(is(a, {3, -2, 5, -4}));
}

TEST_CASE("on an out-of-order queue, statements keep their order and events join the caller's") {
    const own_queue mine(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    const fl::device_scope scope(ocl::attach(mine.queue));
    fl::array<int> a = fl::from_host(std::vector<int>(5000));
    cl_event gate = clCreateUserEvent(mine.context, nullptr);
    ocl::wait_for(std::array{gate});
    for (int i = 0; i < 10; ++i)
        a = a * 2 + i % 2;
    cl_event ready = ocl::completion();
    cl_event negated = negate(mine, ocl::window_of(a), ready);
    ocl::wait_for(std::array{negated});
    a = a * 2 + 1;

    cl_int state = CL_COMPLETE;
    clGetEventInfo(ready, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr);
    CHECK(state > CL_RUNNING);
    clSetUserEventStatus(gate, CL_COMPLETE);
    CHECK(fl::to_vector(a) == std::vector<int>(5000, -2 * 0b0101010101 + 1));
    for (cl_event event : {gate, ready, negated})
        clReleaseEvent(event);
}

TEST_CASE("a buffer over misaligned host memory takes a result larger than the cache") {
    constexpr std::size_t count = 10 << 20;
    const fl::detail::device_profile profile = fl::detail::current_profile();
    const std::size_t skipped =
        profile.gpu && !profile.has_ptx ? 4 : 1; // one that works in place needs 16 bytes
    std::vector<float> host(count + skipped);
    const buffer memory(clCreateBuffer(ocl::context_of(), CL_MEM_USE_HOST_PTR, count * sizeof(float),
                                       &host[skipped], nullptr));
    fl::view<float> all = ocl::wrap<float>({memory.get(), count});
    all = 2;
    CHECK(fl::item(all(-1)) == 2);
}

TEST_CASE("what cannot be wrapped is refused") {
    const buffer memory = counting_buffer(ocl::context_of(), 8);
    const buffer constant = counting_buffer(ocl::context_of(), 8, CL_MEM_READ_ONLY);
    const own_queue other;
    CHECK_ERROR(fl::shape_error, ocl::wrap<int>({memory.get(), 9}), "(9,)", "8 elements");
    CHECK_ERROR(fl::shape_error, ocl::wrap<double>({memory.get(), 4, 1, 1}), "offset 1", "4 elements");
    CHECK_ERROR(fl::shape_error, ocl::wrap<int>({memory.get(), 2, -1}), "does not lie within");
    CHECK_ERROR(fl::shape_error, ocl::wrap<int>({memory.get(), 2, 1, INT64_MAX}), "does not lie within");
    CHECK_ERROR(fl::shape_error, ocl::wrap<int>({memory.get(), 3, INT64_MIN}), "too large");
    CHECK_ERROR(fl::shape_error, ocl::wrap<int>({memory.get(), {2, 2}, 1}), "axes");
    CHECK_ERROR(fl::shape_error, ocl::wrap<int>({memory.get(), {2, 2}, {1, 1}}), "overlap");
    CHECK_ERROR(fl::error, ocl::wrap<int>({constant.get(), 8}), "read-only", "const");
    CHECK_ERROR(fl::error, ocl::wrap<int>({nullptr, 8}), "null");
    CHECK_ERROR(fl::device_error, ocl::wrap<int>({counting_buffer(other.context, 8).get(), 8}),
                "another context");
    CHECK_ERROR(fl::error, ocl::attach(nullptr), "null");
    CHECK(ocl::wrap<const int>({constant.get(), {2, 2}, {1, 1}}).size() == 4);
}
