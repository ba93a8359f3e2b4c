// Statements that are recorded and run together: the same bits as one at a time, for less work.
#include "runtime/driver.hpp"

#include "runtime/deferring.hpp"

#include <thread>

using namespace support;

namespace {

using grids = std::vector<fl::array<double>>;

class scoped_deferring {
public:
    explicit scoped_deferring(bool on) { fl::detail::set_deferring(on); }
    scoped_deferring(const scoped_deferring&) = delete;
    scoped_deferring& operator=(const scoped_deferring&) = delete;
    ~scoped_deferring() { fl::detail::set_deferring(before_); }

private:
    bool before_ = fl::detail::deferring();
};

fl::array<double> thirds(const dims& shape, unsigned seed) {
    std::vector<double> values;
    for (const int each : scrambled(shape, 1000, seed).values)
        values.push_back(each / 3e3);
    return fl::from_host(values, shape);
}

struct recorded_run {
    cost spent;
    std::string account; ///< of what was pending at the end
};

/// Checks that `program` gives the bits that it does with each statement alone.
recorded_run check_recorded(const grids& start, const std::function<void(grids&)>& program) {
    grids expected = start, actual = start;
    {
        const scoped_deferring off(false);
        program(expected);
    }
    const scoped_deferring on(true);
    recorded_run made;
    made.spent = cost_of([&] {
        program(actual);
        made.account = fl::dump();
    });
    for (std::size_t i = 0; i < start.size(); ++i)
        CHECK(fl::to_vector(actual[i]) == fl::to_vector(expected[i]));
    return made;
}

} // namespace

TEST_CASE("a temporary that dies unread takes no memory, and its statements share a launch") {
    const recorded_run run = check_recorded({thirds(20'000, 1), thirds(20'000, 2)}, [](grids& s) {
        const fl::array<double> sum = s[0] + s[1];
        const fl::array<double> unread = fl::sqrt(sum);
        s[0] = sum * sum;
        s[1] -= s[0] / 3;
    });
    CHECK(run.spent.launches == 1);
    CHECK(run.spent.bytes < 8 * 20'000);
}

TEST_CASE("under FUSEL_DEFER=0 each statement is a launch") {
    const scoped_deferring off(false);
    fl::array<int> a = {1, 2};
    const cost spent = cost_of([&] {
        for (int i = 0; i < 5; ++i)
            a += i;
    });
    CHECK(spent.launches == 5);
    check(is(a, {11, 12}));
}

TEST_CASE("independent elements stay in registers, through swaps and changing scalars") {
    const auto oscillate = [](int steps) {
        return [steps](grids& s) {
            for (int step = 0; step < steps; ++step) {
                const fl::array<double> force = s[0] * s[0] * s[0] - 1.0 / (1 + step);
                s[1] = 2 * s[0] - s[1] - 0.01 * force;
                swap(s[0], s[1]);
            }
        };
    };
    const grids start{thirds(5000, 1), thirds(5000, 1)};
    const recorded_run run = check_recorded(start, oscillate(100));
    CHECK(run.spent.launches <= 4);
    CHECK(check_recorded(start, oscillate(78)).spent.programs == 0);
}

TEST_CASE("a large stencil takes several steps a pass, with its border statements") {
    const scoped_profile profile(with_two_cores());
    constexpr int steps = 16;
    const recorded_run run = check_recorded({thirds(3'000'000, 1)}, [](grids& s) {
        fl::array<double>& u = s[0];
        for (int step = 0; step < steps; ++step) {
            u(inner) = 0.5 * (u(slice(0, -2)) + u(slice(2, {})));
            u(0) = u(1) + step;
        }
    });
    if (!has_double())
        return;
    CHECK(run.spent.launches < steps);
    check_mentions(run.account, {"Loop: 16 steps of 2 statements", "steps in one pass"});
}

TEST_CASE("a loop over a few components joins the statements around it") {
    const recorded_run run = check_recorded({thirds({3, 500}, 1), thirds(500, 2)}, [](grids& s) {
        const fl::array<double> scale = 1 + s[1];
        for (int k = 0; k < 3; ++k)
            s[0](k) /= scale;
    });
    CHECK(run.spent.launches == 1);
}

TEST_CASE("a sweep plans nothing for further rows") {
    const auto sweep = [](int rows) {
        return [rows](grids& s) {
            for (int i = 1; i < rows; ++i)
                s[0](i) = s[0](i) - 0.5 * s[0](i - 1);
        };
    };
    const grids start{thirds({1000, 24}, 1)};
    check_recorded(start, sweep(400));
    check_recorded(start, sweep(400));
    const recorded_run run = check_recorded(start, sweep(1000));
    CHECK(run.spent.programs == 0);
    CHECK(run.spent.launches < 50);
}

TEST_CASE("a copy that is read under another shape has its own elements") {
    check_recorded({thirds({4, 6}, 1), thirds({4, 6}, 2), thirds({6, 4}, 3)}, [](grids& s) {
        s[0] += 1;
        const fl::array<double> copy = s[1];
        s[2] += fl::reshape(copy, {6, 4});
        s[1] = s[0];
    });
}

TEST_CASE("a bad index is reported with its line, though nothing reads the result") {
    const fl::array<int> table = {1, 2, 3}, far = {0, 7};
    fl::array<int> kept = table + 1;
    const std::string line = "recording.cpp:" + std::to_string(__LINE__ + 1);
    static_cast<void>(fl::eval(fl::take(kept, far)));
    kept += 1;
    CHECK_ERROR(fl::index_error, fl::sync(), "7", line);
    check(is(kept, {3, 4, 5}));
}

TEST_CASE("a thread sees what another has recorded, and does not overwrite what that has yet to read") {
    fl::array<int> a = {1, 2}, b;
    a += 10;
    b = a * 2;
    std::vector<int> seen;
    std::thread([&] {
        seen = fl::to_vector(a);
        a += 10;
    }).join();
    const fl::array<int> c = a * 2;
    std::thread([&] { a += 10; }).join();
    CHECK(seen == std::vector({11, 12}));
    check(is(a, {31, 32}), is(b, {22, 24}), is(c, {42, 44}));
}

TEST_CASE("statements run one by one if their merged kernel cannot be built") {
    const auto result = [](bool defers) {
        const scoped_deferring scope(defers);
        fl::array<std::int16_t> a = {1, 2, 3};
        a = a * 7 - (a ^ 5);
        a += a >> 1;
        return fl::to_vector(a);
    };
    const std::vector<std::int16_t> expected{4, 10, 22};
    CHECK(result(false) == expected);
    const pretence driver;
    driver.failing_builds = 100;
    CHECK(result(true) == expected);
    CHECK(driver.failing_builds < 100);
}

TEST_CASE("an array whose statement could not run says so, until it is assigned anew") {
    const scoped_deferring on(true);
    const fl::array<std::int16_t> a = {1, 2, 3};
    fl::array<std::int16_t> b = (a | 9) * (a % 7) - 5;
    const pretence driver;
    driver.failing_builds = 100;
    CHECK_THROWS_AS(fl::sync(), fl::device_error);
    driver.failing_builds = 0;
    CHECK_THROWS_AS(static_cast<void>(fl::to_vector(b)), fl::device_error);
    b = a;
    check(is(b, {1, 2, 3}));
}

TEST_CASE("whichever launch fails, each array is right or says that it is lost") {
    const scoped_deferring on(true);
    for (int good = 0; good < 4; ++good) {
        CAPTURE(good);
        fl::array<int> small = fl::ones<int>(10), large = fl::ones<int>(1 << 22), other = fl::ones<int>(7);
        fl::sync();
        const pretence driver;
        driver.good_launches = good;
        small += 1;
        large += 1;
        large *= 3;
        other += 4;
        bool has_thrown = false;
        try {
            fl::sync();
        } catch (const fl::device_error&) {
            has_thrown = true;
        }
        driver.good_launches = -1;
        for (const auto& [result, expected] : {std::pair(&small, 2), {&large, 6}, {&other, 5}})
            try {
                CHECK(fl::item((*result)(3)) == expected);
            } catch (const fl::device_error&) {
                CHECK(has_thrown);
            }
    }
}

TEST_CASE("two threads that hand an array over leave the program of a third pending") {
    const scoped_deferring on(true);
    fl::array<int> own = {1, 2}, passed = {3, 4};
    fl::sync();
    own += 1;
    std::thread([&] {
        passed += 1;
        std::thread([&] { passed += fl::item(passed(0)); }).join();
    }).join();
    check_mentions(fl::dump(), {"1 statement"});
    check(is(own, {2, 3}), is(passed, {8, 9}));
}
