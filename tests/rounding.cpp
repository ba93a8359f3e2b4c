// One value has one rounding, wherever it is computed; and running sums are monotone.
#include "support.hpp"

#include <algorithm>

using namespace support;

namespace {

/// Counts the places along the first axis where a running sum falls, or moves over a zero.
int64_t wrong_steps(const table<float>& terms) {
    const std::vector<float> sums = fl::to_vector(fl::cumsum(terms.upload(), 0));
    const std::size_t row = sums.size() / terms.shape[0];
    int64_t wrong = 0;
    for (std::size_t i = row; i < sums.size(); ++i)
        wrong += (terms.values[i] == 0 ? sums[i] != sums[i - row] : sums[i] < sums[i - row]) ? 1 : 0;
    return wrong;
}

table<float> weights(const dims& shape) {
    const auto drawn = scrambled(shape, 1000);
    return tabulate<float>(
        shape, [&](const dims& i) { return drawn[i] < 300 ? 0 : static_cast<float>(drawn[i]) * 0.001F; });
}

} // namespace

TEST_CASE("a value less the least or the greatest of itself is zero there") {
    const fl::array<double> w = {3, 4, 5};
    check(is(fl::sqrt(w * 0.1 - fl::min(w * 0.1))(0), 0.0));
    const fl::array<float> x = fl::linspace<float>(0, 0.7, 65536);
    const auto e = fl::exp(x * 1e10F - fl::max(x * 1e10F));
    check(is(fl::eval(e / fl::sum(e))(slice(-2, {})), {0, 1}));
}

TEST_CASE("a sum that two kernels read has one value") {
    const fl::array<float> a = weights({700, 300}).upload();
    const auto totals = fl::sum(a * a, 1);
    check(is(fl::min(fl::max(totals) - totals), 0.0F));
}

TEST_CASE("a running sum never falls over weights, nor moves over zeros") {
    CHECK(wrong_steps({10, {0.1F, 0.1F, 0.1F, 0.1F, 0.1F, 0.1F, 0.1F, 0, 0, 0}}) == 0);
    CHECK(wrong_steps(weights(1'000'000)) == 0);
    CHECK(wrong_steps(weights({100'000, 3})) == 0);
}

TEST_CASE("a running sum down long columns joins its parts level by level") {
    fl::detail::device_profile profile = fl::detail::current_profile();
    profile.busy_threads = 1 << 18;
    profile.grain = 32;
    const scoped_profile many_threads(profile);
    const dims shape{9001, 36};
    CHECK(dump_mentions(fl::cumsum(fl::eval(fl::ones<float>(shape)), 0), "parts of 128"));
    CHECK(wrong_steps(weights(shape)) == 0);
    check(is(fl::cumsum(fl::eval(fl::ones<float>(shape)), 0),
             tabulate<float>(shape, [](const dims& i) { return static_cast<float>(i[0] + 1); })));
}

// Threads that run in turn hide a race, so this is for Oclgrind.
TEST_CASE("each part of a part of a running sum has one writer" * doctest::skip()) {
    const scoped_profile many_threads(fl::detail::tuned_for(fl::detail::current_profile(), true, 128));
    const dims shape{4201, 16};
    CHECK(dump_mentions(fl::cumsum(fl::eval(fl::ones<float>(shape)), 0), "parts of 128"));
    CHECK(wrong_steps(weights(shape)) == 0);
}

TEST_CASE("a sum that is read both whole and in slabs has one value") {
    fl::detail::device_profile profile = with_two_cores();
    profile.cache_bytes = profile.gpu ? 20 << 10 : 400 << 10;
    profile.memory_bytes = 8 << 20;
    const scoped_profile little_memory(profile);
    const fl::array<float> terms = weights({100, 701}).upload(), q = weights({701, 16}).upload();
    const auto scores = fl::matmul(q, fl::transpose(q));
    const auto nothing = 0 * fl::matmul(scores - fl::max(scores, 1, fl::keepdims), q);
    const auto totals = fl::transpose(fl::sum(terms, 0, fl::keepdims));
    const auto gaps = (totals - fl::min(totals)) * (fl::max(totals) - totals) + nothing;
    CHECK_FALSE(dump_mentions(gaps, "(701,701"));
    const fl::array<float> got = gaps;
    check_together(is(fl::min(got), 0.0F), is(fl::count_nonzero(got == 0), int64_t{32}));
    // A reduction over the slabs' own axis merges theirs.
    const auto spread = [](const auto& e) { return fl::sum(fl::max(e, 1, fl::keepdims) - e); };
    CHECK(dump_mentions(spread(scores), "merges the results of the slabs"));
    check(is(spread(scores), fl::item(spread(fl::eval(scores)))).within(1e-5));
}
