// Segmented reductions, and the sparse product.
#include "support.hpp"

#include <fusel/segments.hpp>

#include <algorithm>
#include <numeric>

using namespace support;

namespace {

/// Short and empty segments, one that ends on a block, and one of many blocks. Some values lie outside them
/// all.
std::vector<int> ragged_offsets() {
    std::vector<int> offsets{3, 3, 1024, 1024, 1025, 2048, 9000};
    for (const int length : scrambled(300, 12).values)
        offsets.push_back(offsets.back() + length);
    offsets.push_back(offsets.back());
    return offsets;
}

template <class T, class Combine>
table<T> reduced_on_host(const table<int>& values, const std::vector<int>& offsets, T start,
                         Combine combine) {
    return tabulate<T>(with(values.shape, 0, std::ssize(offsets) - 1), [&](const dims& i) {
        T total = start;
        for (int k = offsets[i[0]]; k < offsets[i[0] + 1]; ++k)
            total = combine(total, values[with(i, 0, k)]);
        return total;
    });
}

} // namespace

TEST_CASE("segments of any lengths are reduced along the first axis") {
    const std::vector<int> offsets = ragged_offsets();
    const auto values = scrambled({offsets.back() + 5, 3}, 100000);
    const auto least = [](int a, int b) { return std::min(a, b); };
    const fl::array<int> a = values.upload();
    const fl::array<int> at = fl::from_host(offsets);
    check_together(is(fl::segment_sum(a, at), reduced_on_host<int64_t>(values, offsets, 0, std::plus())),
                   is(fl::segment_min(a, at), reduced_on_host(values, offsets, INT32_MAX, least)));
}

TEST_CASE("NaN and infinity stay in their own segments") {
    const fl::array<float> a = {1, nan32, 2, inf32, 3, 4};
    const fl::array<int> at = {0, 2, 2, 4, 6};
    check_together(is(fl::segment_sum(a, at), {nan32, 0, inf32, 7}),
                   is(fl::segment_max(a, at), {nan32, -inf32, inf32, 4}),
                   is(fl::segment_sum(fl::zeros<float>(0), {0, 0, 0}), {0, 0}),
                   is(fl::segment_sum(a, {2}), table<float>{0, {}}));
}

TEST_CASE("the sum of a huge segment is accurate") {
    const int length = 1 << 22;
    check(is(fl::segment_sum(fl::full<float>(length, 0.1), {0, length}), {0.1f * length}).within(1e-5));
}

TEST_CASE("a sparse product reads its matrix once") {
    const std::vector<int> offsets = ragged_offsets();
    const auto data = scrambled(offsets.back(), 9);
    const auto columns = scrambled(offsets.back(), 50, 2);
    const auto x = scrambled(50, 20, 3);
    const auto products = tabulate<int>(data.shape, [&](const dims& k) { return data[k] * x[columns[k]]; });
    const auto y = fl::csr_matvec(fl::cast<float>(data.upload()), columns.upload(), fl::from_host(offsets),
                                  fl::cast<float>(x.upload()));
    // One launch adds up the blocks of the long rows, and a CPU makes the products first, in vectors.
    CHECK(cost_of([&] {
              check(is(y, reduced_on_host<int64_t>(products, offsets, 0, std::plus())));
          }).launches <= (fl::detail::current_profile().gpu ? 2 : 3));
}

TEST_CASE("segments of each usual length, beside one that spans blocks of blocks") {
    const auto values = scrambled(400'000, 9);
    const fl::array<int> a = values.upload();
    for (const int usual : {3, 40, 700}) {
        std::vector<int> offsets{0, 7, 150'007};
        for (const int length : scrambled(100'000 / usual, 2 * usual).values)
            offsets.push_back(offsets.back() + length);
        check(is(fl::segment_sum(a, fl::from_host(offsets)),
                 reduced_on_host<int64_t>(values, offsets, 0, std::plus())));
    }
}

TEST_CASE("a bad column counts only in a row that a select chooses") {
    const fl::array<float> data = {1, 2, 3}, x = {1, 10};
    const auto y = fl::csr_matvec(data, fl::array<int>{0, 1, 9}, fl::array<int>{0, 2, 3}, x);
    check(is(fl::select(fl::array<bool>{true, false}, y, 0), {21, 0}));
    CHECK_ERROR(fl::index_error, fl::to_vector(fl::select(fl::array<bool>{false, true}, y, 0)), "9");
}

TEST_CASE("bad offsets are refused") {
    const fl::array<int> a = {1, 2, 3};
    for (const std::vector<int>& offsets : {std::vector{0, 2, 1}, {0, 2, 4}})
        CHECK_ERROR(fl::index_error, fl::to_vector(fl::segment_sum(a, fl::from_host(offsets))), "segment 1");
    CHECK_ERROR(fl::index_error, fl::to_vector(fl::segment_sum(a, fl::array<int>{-1, 2, 3})), "segment 0");
    const auto product = [&](const fl::array<int>& columns, const fl::array<int>& offsets) {
        return fl::to_vector(fl::csr_matvec(a, columns, offsets, a));
    };
    CHECK_ERROR(fl::index_error, product({0, 1, 2}, {0, 3, 2}), "segment 1");
    CHECK_ERROR(fl::index_error, product({0, 7, 2}, {0, 1, 3}), "index 7");
    CHECK_ERROR(fl::index_error, product({0, -1, 2}, {0, 1, 3}), "csr_matvec", "index -1");
    CHECK_ERROR(fl::index_error, product({0, 1, INT32_MIN}, {0, 1, 3}), "index -2147483648 is out of range");
    CHECK_ERROR(fl::shape_error, fl::segment_max(a, fl::zeros<int>(0)), "segment_max", "offsets");
    CHECK_ERROR(fl::shape_error, fl::csr_matvec(a, a(inner), a, a), "csr_matvec", "(1,)");
}
