// The shapes of other makers' devices. The random programs draw such shapes too.
#include "driver.hpp"

#include <algorithm>
#include <numeric>

using namespace support;

namespace {

/// A GPU with the least that any is likely to have.
struct small_gpu {
    small_gpu() {
        driver.answer(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_GPU});
        driver.answer(CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong{16 << 10});
        driver.answer(CL_DEVICE_MAX_WORK_GROUP_SIZE, std::size_t{256});
        driver.answer(CL_DEVICE_MAX_PARAMETER_SIZE, std::size_t{1024});
        driver.answer(0x4000, cl_uint{0}); // NVIDIA's compute capability
        driver.answer_text(CL_DEVICE_EXTENSIONS,
                           fl::detail::current_profile().has_double ? "cl_khr_fp64" : "");
    }

    pretence driver;
    scoped_variable schedule{"FUSEL_SCHEDULE", "gpu"};
};

} // namespace

TEST_CASE_FIXTURE(small_gpu, "the profile has the warp and the subnormals that the device reports") {
    for (const auto& [reported, warp] : {std::pair(1, 8), {16, 16}, {64, 64}, {128, 64}}) {
        driver.answer(0x1067, static_cast<std::size_t>(reported)); // its preferred multiple of threads
        driver.answer(CL_DEVICE_SINGLE_FP_CONFIG, cl_device_fp_config{warp == 8 ? CL_FP_DENORM : 0U});
        const fl::device_scope scope(fresh_device());
        CHECK(fl::detail::current_profile().warp == warp);
        CHECK(fl::detail::current_profile().keeps_subnormals == (warp == 8));
        CHECK(dump_mentions(fl::sum(counting({5, 100}), 1), "teams of " + std::to_string(warp)));
    }
}

TEST_CASE("a team of an odd count of narrow warps merges all its members") {
    for (const auto& [warp, length, team] : {std::array{8, 880, 56}, std::array{16, 4300, 272}}) {
        fl::detail::device_profile narrow = tuned_for(fl::detail::current_profile(), true, 8);
        narrow.has_ptx = false;
        narrow.warp = warp;
        const scoped_profile scope(narrow);
        const fl::array<float> a = fl::ones<float>({64, length});
        const auto totals = a * fl::sum(a, 1, fl::keepdims);
        if (team <= narrow.max_group)
            CHECK(dump_mentions(totals, "teams of " + std::to_string(team)));
        CHECK(fl::to_vector(totals) == std::vector(a.size(), static_cast<float>(length)));
    }
}

TEST_CASE("a CPU whose work-items are the lanes of its vectors gets a GPU's schedules") {
    const scoped_variable schedule("FUSEL_SCHEDULE", "");
    pretence driver;
    driver.answer(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_CPU});
    driver.answer_text(CL_PLATFORM_NAME, "rusticl");
    for (const cl_uint width : {1, 8}) {
        driver.answer(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, width);
        const fl::device_scope scope(fresh_device());
        CHECK(fl::detail::current_profile().gpu == (width == 1));
        CHECK(fl::detail::current_profile().has_deep_stacks == (width != 1));
    }
}

TEST_CASE_FIXTURE(small_gpu, "a sort fits in 16 KiB of local memory") {
    const fl::device_scope scope(fresh_device());
    const table<int> keys = scrambled(3000, 1000);
    std::vector<int64_t> order(3000);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int64_t i) { return keys.values[i]; });
    CHECK(fl::to_vector(fl::argsort(fl::cast<int64_t>(keys.upload()))) == order);
}

TEST_CASE_FIXTURE(small_gpu, "no kernel of a 9 x 9 convolution has over 128 arguments") {
    const fl::device_scope scope(fresh_device());
    const auto image = counting({12, 12});
    fl::expr<int> total = fl::zeros<int>({4, 4});
    for (int i = 0; i < 81; ++i)
        total += (i + 2) * image(slice(i / 9, i / 9 + 4), slice(i % 9, i % 9 + 4)) + (i + 100);
    check(is(total, tabulate<int>({4, 4}, [](const dims& at) {
                 int sum = 0;
                 for (int i = 0; i < 81; ++i)
                     sum += (i + 2) * flat({at[0] + i / 9, at[1] + i % 9}, {12, 12}) + i + 100;
                 return sum;
             })));
}

TEST_CASE_FIXTURE(small_gpu, "without long atomics, a long scatter still runs on many threads") {
    constexpr int count = 40'000;
    static constexpr int slots = 50;
    const fl::device_scope scope(fresh_device());
    const table<int> at = scrambled(count, slots - 1);
    const table<int> halves = scrambled(count, 1 << 30, 2);
    const auto wide =
        tabulate<int64_t>(count, [&](const dims& i) { return (halves[i] - int64_t{1 << 29}) * 77; });
    std::vector<int64_t> sums(slots, 5);
    std::vector<int64_t> least(slots, 5);
    for (int i = 0; i < count; ++i) {
        sums[at.values[i]] += wide.values[i];
        least[at.values[i]] = std::min(least[at.values[i]], wide.values[i]);
    }
    const auto places = at.upload();
    const auto values = wide.upload();
    const auto start = fl::full<int64_t>(slots, 5);
    const auto check_parallel = [&](const auto& e, const std::vector<int64_t>& expected, bool sorts) {
        CHECK(!dump_mentions(e, "serial updates"));
        CHECK(!dump_mentions(e, "int64_base_atomics"));
        CHECK(dump_mentions(e, "they are sorted") == sorts);
        expectation{slots, {expected.begin(), expected.end()}, location::current()}.check(e);
    };
    check_parallel(fl::scatter_add(start, places, values), sums, false);
    check_parallel(fl::scatter_min(start, places, values), least, true);
    if (fl::detail::current_profile().has_double)
        check_parallel(fl::scatter_add(fl::cast<double>(start), places, values), sums, true);
}

TEST_CASE("an infinity times an index of zero is NaN, on a driver that folds such products too") {
    fl::detail::device_profile profile = fl::detail::current_profile();
    profile.folds_zeros = true;
    const scoped_profile mesa(profile);
    const fl::array<float> x = {{INFINITY, 3}};
    const auto product = x * fl::indices<float>(x.shape(), 0);
    CHECK(dump_mentions(product, "get_num_groups(1)"));
    check_together(is(fl::isnan(product), {1, 2}, {true, false}),
                   is(fl::sum(x(0, slice(1, {})) + product(0, 1)), 3));
}

TEST_CASE("nextafter between zeros gives the second, on a driver that confuses them too") {
    fl::detail::device_profile profile = fl::detail::current_profile();
    profile.folds_zeros = true;
    const scoped_profile mesa(profile);
    const fl::array<float> from = {-0.F, 0.F, 1};
    const fl::array<float> to = {0.F, -0.F, 2};
    const auto next = fl::nextafter(from, to);
    check_together(is(fl::signbit(next), {false, true, false}), is(next > 1, {false, false, true}));
}

TEST_CASE("Intel's CPU runtime is kept from reordering a sum, and from its own rsqrt") {
    fl::detail::device_profile profile = fl::detail::current_profile();
    profile.intel_cpu = true;
    const scoped_profile intel(profile);
    const fl::array<float> x = {4, 16, 0, INFINITY};
    // In order, each further 1 is lost to rounding.
    const fl::snippet<float(float, int)> count_on(
        "count_on", {"s", "n"}, "for (int i = 0; i < n; ++i) s += 1; do s += 1; while (--n > 0); return s;");
    const auto counted = count_on(fl::array<float>{0x1p24F}, 5000);
    CHECK(dump_mentions(counted, "vectorize(disable)"));
    CHECK(fl::item(counted) == 0x1p24F);
    CHECK(dump_mentions(fl::rsqrt(x), "true_divide_float"));
}

TEST_CASE("an array as large as the device's largest buffer is not rounded beyond it") {
    constexpr std::size_t largest = (32 << 20) + 4100; // OpenCL promises 32 MiB
    pretence driver;
    driver.answer(CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong{largest});
    const fl::device_scope scope(fresh_device());
    CHECK(fl::to_vector(fl::from_host(std::vector<std::uint8_t>(largest, 7))).back() == 7);
    CHECK_ERROR(fl::device_error, fl::from_host(std::vector<std::uint8_t>(largest + 1)),
                "out of device memory");
}

TEST_CASE("the driver is told to start on a long launch, and not on each short one") {
    const pretence driver;
    const fl::device_scope scope(fresh_device());
    fl::array<int> few = counting(4);
    few += 1;
    CHECK(driver.unflushed_launches == 1);
    few = fl::iterate(few, 3, [](const auto& x, const auto&) { return x * x; });
    CHECK(driver.unflushed_launches == 0);
}

TEST_CASE("the last updates of a list run once on PoCL 7") {
    const scoped_variable schedule("FUSEL_SCHEDULE", "cpu");
    pretence driver;
    driver.answer_text(CL_DRIVER_VERSION, "7.1");
    bool is_guarded = false;
    driver.on_build = [&](const std::string& source) {
        is_guarded |= source.find("if (get_local_id(0) != 0) return;") != std::string::npos;
        return true;
    };
    const fl::device_scope scope(fresh_device());
    fl::array<float> hits = fl::from_host(std::vector<float>(337));
    hits = fl::scatter_add(hits, counting<int64_t>(337), 1, fl::index_mode::wrap);
    check(is(hits, 337, std::vector<float>(337, 1)));
    CHECK(is_guarded == fl::detail::current_profile().pocl);
}

TEST_CASE("an emulated fma keeps the sign of zero") {
    pretence driver;
    driver.answer(CL_DEVICE_SINGLE_FP_CONFIG, cl_device_fp_config{CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN});
    const fl::device_scope scope(fresh_device());
    const fl::array<float> a = {-24, -24, 1 + 0x1p-23F};
    const fl::array<float> b = {0, 0, 1 - 0x1p-23F};
    const auto fused = fl::fma(a, b, fl::array<float>{0, -0.0F, -1});
    check_together(is(fused, {0, 0, -0x1p-46F}), is(fl::signbit(fused), {false, true, true}));
}
