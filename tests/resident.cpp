// Series of short launches, run by one resident kernel.
#include "runtime/driver.hpp"

#include "resident/tape.hpp"
#include "runtime/deferring.hpp"

using namespace support;

namespace {

using array_list = std::vector<fl::array<double>>;

/// Forgets what earlier tests have run, so that what a loop builds depends on it alone.
void forget_launches() {
    use_profile(fl::detail::current_profile());
}

/// Runs `program` one launch at a time, and then twice as usual. All must give the same bits. Returns the
/// cost of the last run.
cost check_as_if_alone(const array_list& start, const std::function<void(array_list&)>& program) {
    const bool was_deferring = fl::detail::deferring();
    fl::detail::set_deferring(false);
    array_list expected = start;
    program(expected);
    fl::detail::set_deferring(true);
    cost spent{};
    for (int run = 0; run < 2; ++run) {
        array_list actual = start;
        spent = cost_of([&] { program(actual); });
        for (std::size_t i = 0; i < start.size(); ++i)
            CHECK(fl::to_vector(actual[i]) == fl::to_vector(expected[i]));
    }
    fl::detail::set_deferring(was_deferring);
    return spent;
}

fl::array<double> sevenths(const dims& shape, unsigned seed) {
    return fl::cast<double>(scrambled(shape, 1000, seed).upload()) / 7;
}

/// No two of these steps can share a kernel, since each element needs one that is far away.
void stir(fl::array<double>& a, const fl::array<int>& order, int steps) {
    for (int step = 0; step < steps; ++step)
        a = fl::take(a, order) / 3 + (a + step);
}

} // namespace

TEST_CASE("a loop of short launches takes few, with swaps, changing scalars and moving slices") {
    // The first runs in one worker, and the second is shared.
    for (const int n : {12, fl::detail::current_profile().gpu ? 32 : 150}) {
        forget_launches();
        constexpr int steps = 300;
        const cost spent = check_as_if_alone({sevenths({n, n}, 1), sevenths({n, n}, 2)}, [&](array_list& s) {
            for (int step = 0; step < steps; ++step) {
                s[1](inner, inner) = (fl::transpose(s[0](slice(2, {}), inner)) + s[0](inner, slice(0, -2))) /
                                     (2 + 1.0 / (1 + step));
                s[1](0) = s[1](step % (n - 1) + 1, reversed);
                swap(s[0], s[1]);
            }
        });
        if (has_double())
            CHECK(spent.launches < steps / 10);
        CHECK(spent.programs == 0);
    }
}

TEST_CASE("scalars of each size reach a stage whole") {
    check_as_if_alone({sevenths(5, 1)}, [](array_list& s) {
        fl::array<std::int8_t> small = {1, -2, 3, -4, 5};
        fl::array<int64_t> wide = {1, 2, 3, 4, 5};
        fl::array<float> real = {1, 2, 3, 4, 5};
        const fl::array<int> order = {4, 2, 0, 1, 3};
        for (int step = 0; step < 200; ++step) {
            small = fl::take(small, order) + static_cast<std::int8_t>(-step);
            wide = fl::take(wide, order) + (int64_t{step} << 33) + small;
            real = fl::select(step % 3 == 0, fl::take(real, order), real) - 0.1F * static_cast<float>(step);
        }
        s[0] = fl::cast<double>(wide) + real;
    });
}

TEST_CASE("a tape may need more buffers than its kernel has parameters") {
    array_list start;
    while (start.size() < 2 * fl::detail::tape::most_buffers)
        start.push_back(sevenths(9, start.size()));
    const auto order = scrambled(9, 9).upload();
    const cost spent = check_as_if_alone(start, [&](array_list& s) {
        for (std::size_t i = 1; i < 3 * s.size(); ++i)
            s[i % s.size()] += fl::take(s[(i - 1) % s.size()], order) / 3;
    });
    CHECK(spent.launches < 40);
}

TEST_CASE("a resident kernel is built once launches have repeated, and only once") {
    forget_launches();
    const auto order = scrambled(77, 77).upload();
    fl::array<double> a = sevenths(77, 1);
    const auto few_steps = [&] { stir(a, order, 8); };
    CHECK(cost_of(few_steps).launches == 8);
    CHECK(cost_of(few_steps).launches == 8);
    CHECK(cost_of([&] {
              for (int read = 0; read < 50; ++read)
                  few_steps(), fl::sync();
          }).programs <= 1);
    CHECK(cost_of(few_steps).launches == 1);

    const cost long_run = cost_of([&] { stir(a, order, 20'000); });
    CHECK(long_run.programs == 0);
    CHECK(long_run.launches < 400);
    CHECK(long_run.bytes < 4096);
}

TEST_CASE("launches go one by one if their resident kernel cannot be built") {
    const pretence driver;
    const fl::device_scope scope(fresh_device());
    const auto order = scrambled(31, 31).upload();
    fl::array<double> a = sevenths(31, 1);
    for (int read = 0; read < 2; ++read) {
        stir(a, order, 8);
        fl::sync();
    }
    const fl::array<double> start = a;
    fl::sync();
    driver.failing_builds = 1000;
    const cost spent = check_as_if_alone({start}, [&](array_list& s) { stir(s[0], order, 200); });
    CHECK(spent.launches == 200);
    CHECK(spent.programs == 0);
}

TEST_CASE("a bad index on a tape is reported") {
    fl::array<double> a = sevenths(10, 1);
    const auto order = counting({10});
    const auto run = [&](int bad_step) {
        for (int step = 0; step < 400; ++step)
            a = fl::take(a, order + (step == bad_step ? 1 : 0)) + 1;
        fl::sync();
    };
    CHECK(cost_of([&] { run(-1); }).launches < 40);
    CHECK_ERROR(fl::index_error, run(333), "10");
}

// Oclgrind runs this one, with groups so small that it is quick.
TEST_CASE("stages that share local memory take turns with those that do not") {
    fl::detail::device_profile profile = fl::detail::current_profile();
    profile.max_group = 8;
    const scoped_profile small_groups(profile);
    const auto start = fl::cast<double>(scrambled(37, 100).upload());
    const cost spent = check_as_if_alone({start}, [](array_list& s) {
        for (int step = 0; step < 70; ++step) {
            s[0] = fl::fmod(fl::flip(s[0]) + fl::max(s[0]), 101);
            s[0] = fl::fmod(fl::cumsum(s[0]), 103);
        }
    });
    // Emulated double makes a step too long for a GPU's tape.
    CHECK((spent.launches < 20 || (profile.gpu && (profile.pocl || !profile.has_double))));
}

TEST_CASE("a tape has a new phase only where a launch must wait for other workers") {
    using namespace fl::detail;
    device_profile profile = tuned_for({.groups_progress = true}, false, 4);
    loops::function copy;
    for (const bool written : {true, false})
        copy.parameters.push_back(
            {loops::make_symbol({"p", loops::space::global, 0, written}, dtype::f32), {}});
    const auto taking = [&](double microseconds) {
        return make_stage(copy, "copy", math_mode::standard, 8, microseconds, profile);
    };
    CHECK(taking(1e4) == nullptr);
    const auto tiny = taking(0.01), wide = taking(20);
    stage_set stages;
    REQUIRE(stages.insert(tiny, profile));

    struct entry {
        const stage& s;
        std::array<std::uint64_t, 2> to_and_from;
    };
    const auto phases_of = [&](std::initializer_list<entry> entries) {
        tape t(stages, profile);
        for (const auto& [s, buffers] : entries)
            t.add(s, 8, buffers);
        t.finish();
        return t.phases();
    };
    CHECK(phases_of({{*tiny, {1, 0}}, {*tiny, {0, 1}}, {*tiny, {1, 0}}}) == 1);
    CHECK(phases_of({{*wide, {1, 0}}, {*wide, {2, 0}}, {*tiny, {3, 0}}}) == 1);
    CHECK(phases_of({{*wide, {1, 0}}, {*wide, {2, 1}}}) == 2);
    CHECK(phases_of({{*wide, {1, 0}}, {*tiny, {0, 2}}}) == 2);
    CHECK(phases_of({{*wide, {1, 0}}, {*wide, {1, 2}}}) == 2);
    CHECK(phases_of({{*tiny, {1, 0}}, {*tiny, {2, 1}}, {*wide, {4, 3}}}) == 2);

    tape slow(stages, profile);
    int launches = 0;
    for (; slow.has_room(); ++launches)
        slow.add(*wide, 8, std::array<std::uint64_t, 2>{1, 0});
    CHECK(launches * wide->microseconds < 50e3);
}
