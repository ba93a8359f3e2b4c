// Devices that can do less than this one.
#include "driver.hpp"

using namespace support;

TEST_CASE("a device without double computes floats without it") {
    pretence driver;
    driver.answer_text(CL_DEVICE_EXTENSIONS, "cl_khr_byte_addressable_store");
    const fl::device_scope scope(fresh_device());
    const fl::array<float> a = {0, 1, 2, 5};
    CHECK_ERROR(fl::device_error, fl::eval(fl::exp(fl::cast<double>(a))), "exp", "does not support");
    const auto values = fl::bundle(a * 0.5 + fl::sin(a * 0), fl::var(a), fl::cumsum(a),
                                   fl::arange<float>(0, 2, 0.5), fl::random::uniform<float>(4, 1) < 1);
    CHECK(!dump_mentions(values, "double"));
    CHECK(!dump_mentions(values, "soft_"));
    const auto [half, spread, running, steps, drawn] = fl::eval(values);
    check(is(half, {0, 0.5, 1, 2.5}), is(spread, 3.5F), is(running, {0, 1, 3, 8}),
          is(steps, {0, 0.5, 1, 1.5}), is(drawn, {true, true, true, true}));
}

TEST_CASE("division and roots are correctly rounded where the driver has no option for it") {
    const bool flushes = !fl::detail::current_profile().keeps_subnormals;
    pretence driver;
    driver.answer(CL_DEVICE_SINGLE_FP_CONFIG, cl_device_fp_config{CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN});
    const fl::device_scope scope(fresh_device());
    fl::detail::device_profile profile = fl::detail::current_profile();
    SUBCASE("through double") {}
    SUBCASE("in integers") {
        profile.has_double = false;
    }
    const scoped_profile limited(profile);

    // Every kind of float, with zeros, infinities and ties among the subnormals.
    const auto floats = [&](unsigned seed) {
        const auto high = scrambled(30'000, 1 << 16, seed);
        const auto low = scrambled(30'000, 1 << 16, seed + 1);
        return tabulate<float>(high.shape, [&](const dims& i) {
            const auto bits = static_cast<std::uint32_t>(high[i]) << 16 | static_cast<std::uint32_t>(low[i]);
            if (flushes) // then only sizes from 2^-31 to 2
                return std::bit_cast<float>((bits & 0x8fffffffU) | 0x30000000U);
            return std::bit_cast<float>(i[0] % 4 == 0 ? bits & 0xff800000U : bits);
        });
    };
    const auto a = floats(1);
    const auto b = floats(3);
    const auto x = a.upload();
    CHECK(dump_mentions(x / x, profile.has_double ? "convert_double" : "frexp"));
    check_together(is(fl::sqrt(x), tabulate<float>(a.shape, [&](const dims& i) { return std::sqrt(a[i]); })),
                   is(x / b.upload(), tabulate<float>(a.shape, [&](const dims& i) { return a[i] / b[i]; })));
}

TEST_CASE("work-groups keep within the limits of the first axis and of each kernel") {
    const scoped_variable schedule("FUSEL_SCHEDULE", "gpu");
    pretence driver;
    driver.kernel_group_size = 64;
    SUBCASE("axis") {
        driver.answer(CL_DEVICE_MAX_WORK_ITEM_SIZES, std::array<std::size_t, 3>{64, 64, 64});
    }
    SUBCASE("kernel") {
        driver.answer(0x4000, cl_uint{0});
    } // NVIDIA's compute capability, which would exempt it
    const fl::device_scope scope(fresh_device());
    check(is(fl::sum(counting(1000)), int64_t{499'500}));
}
