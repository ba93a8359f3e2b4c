// Host memory of any layout, in and out.
#include "driver.hpp"

#include <algorithm>
#include <complex>
#include <numeric>
#include <span>

using namespace support;

namespace {

std::vector<int> numbers(std::size_t count) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 0);
    return values;
}

struct layout {
    dims shape;
    dims strides;

    /// Where an element is, given that the lowest is at 0.
    [[nodiscard]] int position(const dims& index) const {
        int64_t at = 0;
        for (std::size_t axis = 0; axis < shape.size(); ++axis)
            at += std::abs(strides[axis]) * (strides[axis] < 0 ? shape[axis] - 1 - index[axis] : index[axis]);
        return static_cast<int>(at);
    }
};

template <class R>
concept can_borrow = requires(R&& r) { fl::borrow(std::forward<R>(r)); };
static_assert(can_borrow<const std::vector<int>&> && can_borrow<std::span<int>> &&
              !can_borrow<std::vector<int>>);

template <class R>
concept can_borrow_mutably = requires(R&& r) { fl::borrow_mutable(std::forward<R>(r)); };
static_assert(can_borrow_mutably<std::vector<int>&> && can_borrow_mutably<const std::span<int>&> &&
              can_borrow_mutably<std::span<int>> && !can_borrow_mutably<std::span<const int>> &&
              !can_borrow_mutably<const std::vector<int>&> && !can_borrow_mutably<std::vector<int>>);

/// Runs `test` on the device as it is, and with its memory taken to be apart from the host's. The schedules
/// are the same, so that the second run builds nothing new.
void in_place_and_through_copies(const std::function<void()>& test) {
    const scoped_variable schedule("FUSEL_SCHEDULE", fl::device_info().is_gpu ? "gpu" : "cpu");
    for (const bool as_gpu : {false, true}) {
        CAPTURE(as_gpu);
        pretence driver;
        if (as_gpu)
            driver.answer(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_GPU});
        const fl::device_scope scope(fresh_device());
        test();
        CHECK(overlapping_buffers() == 0);
    }
}

} // namespace

TEST_CASE("strided memory makes the round trip, and its gaps keep their values") {
    CHECK(fl::column_major({2, 3, 4}) == dims{1, 2, 6});
    CHECK(fl::row_major({2, 3, 4}) == dims{12, 4, 1});
    // The large ones are shared with a CPU device, from an address that is not aligned.
    for (const layout& each : {layout{{20, 30}, {1, 20}},
                               {{20, 30}, {100, 1}},
                               {{20, 30}, {-3, 70}},
                               {{2, 3, 4}, {1, -20, 4}},
                               {{}, {}},
                               {{300, 400}, {1, 301}},
                               {{300, 400}, {-1000, 2}}}) {
        const std::vector<int> source = numbers(300'001);
        const fl::array<int> a = fl::from_host(std::span(source).subspan(1), each.shape, each.strides);
        check(is(a, tabulate<int>(each.shape, [&](const dims& i) { return 1 + each.position(i); })));

        std::vector<int> written(source.size(), -1);
        std::vector<int> expected = written;
        for_each_index(each.shape,
                       [&](const dims& i) { expected[1 + each.position(i)] = 1 + each.position(i); });
        fl::to_host(a, std::span(written).subspan(1), each.strides);
        CHECK((written == expected));
    }
}

TEST_CASE("a CPU device reads and writes large host memory in place") {
    const std::vector<int> in = numbers(1 << 20);
    std::vector<int> out(in.size());
    const cost spent = cost_of([&] { fl::to_host(fl::borrow(in) + 1, out); });
    CHECK(spent.bytes == (fl::device_info().is_gpu ? 8 << 20 : 0));
    CHECK((out.front() == 1 && std::equal(in.begin() + 1, in.end(), out.begin())));
}

TEST_CASE("a result may overwrite the memory that it borrows") {
    std::vector<int> values = numbers(1 << 18);
    fl::to_host(fl::flip(fl::borrow(values)), values);
    CHECK(std::equal(values.rbegin(), values.rend(), numbers(values.size()).begin()));
}

TEST_CASE("borrowed memory is free again once its view is gone") {
    std::vector<int> values(1 << 22, 3);
    const fl::array<int> copy = fl::borrow(values) + 1;
    std::fill(values.rbegin(), values.rend(), 0);
    CHECK((fl::to_vector(copy) == std::vector<int>(values.size(), 4)));
}

TEST_CASE("a statement reads borrowed memory as it is then, at every size and on every device") {
    pretence driver;
    SUBCASE("on the device as it is") {}
    SUBCASE("on a GPU") {
        driver.answer(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_GPU});
    }
    const fl::device_scope scope(fresh_device());
    for (const int count : {1000, 100'000})
        for (const int stride : {1, 3}) {
            std::vector<int> host(std::size_t{3} * count, 1);
            const auto v = fl::borrow(host, count, stride);
            const auto early = 2 * v;
            for (int round = 0; round < 3; ++round)
                fl::to_host(2 * v, host, stride);
            CHECK(std::ranges::count(host, 8) == count);
            CHECK_ERROR(fl::stale_error, fl::eval(early), "written after");

            const fl::array<int> before = 2 * v;
            std::fill(host.rbegin(), host.rend(), 5);
            const fl::array<int> after = 2 * v;
            CHECK((fl::to_vector(before) == std::vector(count, 16)));
            CHECK((fl::to_vector(after) == std::vector(count, 10)));
        }
}

TEST_CASE("no two buffers lie over one range of the host") {
    const pretence driver;
    const fl::device_scope scope(fresh_device());
    constexpr int count = 1 << 18;
    std::vector<int> values = numbers(count + 1);
    const auto low = fl::borrow(std::span(values).first(count));
    const auto high = fl::borrow(std::span(values).last(count));
    CHECK((fl::to_vector(high - low) == std::vector(count, 1)));
    fl::to_host(high - low, std::span(values).last(count));
    CHECK(std::ranges::count(values, 1) == count);

    cl_mem own = clCreateBuffer(fl::opencl::context_of(), CL_MEM_USE_HOST_PTR, count * sizeof(int),
                                values.data(), nullptr);
    CHECK(fl::item(fl::sum(high - fl::opencl::wrap<const int>({own, count}))) == 1);
    clReleaseMemObject(own);
    CHECK(overlapping_buffers() == 0);
}

TEST_CASE("a sort and a part read borrowed memory") {
    const std::vector<int> values = {5, 1, 4, 2};
    const auto v = fl::borrow(values);
    check(is(fl::sort(v), {1, 2, 4, 5}), is(v(inner), {1, 4}));
    CHECK_ERROR(fl::error, fl::opencl::window_of(v), "borrowed", "from_host");
}

TEST_CASE("a CPU device updates mutably borrowed memory with no copy, at any size") {
    for (const std::size_t count : {5, 100'000}) {
        std::vector<int> values = numbers(count + 1);
        fl::view<int> v = fl::borrow_mutable(std::span(values).last(count));
        CHECK((cost_of([&] { v -= 1; }).bytes == 0) == !fl::device_info().is_gpu);
        CHECK((values[0] == 0 && std::ranges::equal(std::span(values).last(count), numbers(count))));
    }
}

TEST_CASE("a write to borrowed memory is there on return, and changes only its own elements") {
    in_place_and_through_copies([] {
        for (const layout& each : {layout{{20, 30}, {1, 20}}, {{20, 30}, {-3, 70}}}) {
            std::vector<int> host = numbers(3000);
            std::vector<int> expected = host;
            const fl::view<int> v = fl::borrow_mutable(std::span(host).subspan(1), each.shape, each.strides);
            v(inner, inner) = -7;
            for_each_index({18, 28}, [&](const dims& i) {
                expected[1 + each.position({i[0] + 1, i[1] + 1})] = -7;
            });
            CHECK((host == expected));

            host[1] = expected[1] = 500;
            v() *= 2;
            for_each_index(each.shape, [&](const dims& i) { expected[1 + each.position(i)] *= 2; });
            CHECK((host == expected));
        }
        std::vector<std::complex<float>> z = {{1, 2}, {3, 4}};
        fl::imag(fl::borrow_mutable(z)) = 9;
        CHECK((z == std::vector<std::complex<float>>{{1, 9}, {3, 9}}));
    });
}

TEST_CASE("a write to borrowed memory follows the recorded statements, and reads before it writes") {
    in_place_and_through_copies([] {
        std::vector<int> host = {5, 1, 4, 2};
        fl::view<int> v = fl::borrow_mutable(host);
        fl::array<int> pending = v;
        pending *= 10;
        v = pending;
        CHECK((host == std::vector{50, 10, 40, 20}));
        v() = fl::flip(v);
        CHECK((host == std::vector{20, 40, 10, 50}));
        v() = fl::flip(fl::borrow_mutable(host));
        CHECK((host == std::vector{50, 10, 40, 20}));
        v = fl::sort(v);
        CHECK((host == std::vector{10, 20, 40, 50}));

        CHECK_ERROR(fl::index_error, (v = fl::put(v, fl::array<int>{1, 9}, 0)), "9");
        CHECK((host == std::vector{10, 0, 40, 50}));
    });
}

TEST_CASE("views of one range go stale together, and are one statement's targets only if they are apart") {
    in_place_and_through_copies([] {
        std::vector<int> host = numbers(6);
        fl::view<int> even = fl::borrow_mutable(host, 3, 2);
        fl::view<int> odd = fl::borrow_mutable(std::span(host).subspan(1), 3, 2);
        const auto own = even + 1;
        const auto other = fl::borrow(host) + 1;
        fl::tie(even, odd) = fl::bundle(odd, even);
        CHECK((host == std::vector{1, 0, 3, 2, 5, 4}));
        CHECK_ERROR(fl::stale_error, fl::eval(own), "written after");
        CHECK_ERROR(fl::stale_error, fl::eval(other), "written after");

        fl::view<int> tail = fl::borrow_mutable(std::span(host).last(3));
        CHECK_ERROR(fl::error, fl::tie(even, tail) = fl::bundle(odd, odd), "overlap");
        CHECK((host == std::vector{1, 0, 3, 2, 5, 4}));
    });
}

TEST_CASE("a layout that does not fit its range is refused") {
    std::vector<int> six(6);
    const fl::array<int> m = {{1, 2, 3}, {4, 5, 6}};
    CHECK_ERROR(fl::shape_error, fl::from_host(six, {2, 3}, {4, 1}), "from_host", "spans 7", "has 6");
    CHECK_ERROR(fl::shape_error, fl::borrow(six, 7), "borrow", "(7,)");
    CHECK_ERROR(fl::shape_error, fl::borrow(six, {2, 3}, 1), "borrow", "axes");
    CHECK_ERROR(fl::shape_error, fl::borrow_mutable(six, {2, 3}, {0, 1}), "borrow_mutable", "overlap");
    CHECK_ERROR(fl::shape_error, fl::to_host(m, six, {0, 1}), "to_host", "overlap");
    CHECK_ERROR(fl::shape_error, fl::to_host(m, six, {1, 3}), "to_host", "spans 8");
    CHECK(fl::from_host(six, {0, 3}, {100, 100}).shape() == dims{0, 3});
}
