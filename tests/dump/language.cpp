// What text means: the same graph as the C++ that it mirrors, however it is spelled.
#include "functions.hpp"
#include "support.hpp"

#include <fusel/fusel.hpp>

#include <utility>
#include <vector>

namespace {

constexpr const char* operands = "a=f32[4,6] b=f32[6] i=i32[6] j=i32[4,6]";

void check_like_cpp(const std::string& text, const std::string& dumped) {
    INFO(text);
    CHECK(keys_in(tool::execute({text, {operands}}).text) == keys_in(dumped));
}

} // namespace

TEST_CASE("text gives the cache keys of the same statement in C++") {
    using namespace fusel;
    array<float> a = from_host(std::vector<float>(24), {4, 6});
    array<float> b = from_host(std::vector<float>(6));
    const array<int> i = from_host(std::vector<int>(6));
    const array<int> j = from_host(std::vector<int>(24), {4, 6});

#define CHECK_AS_WRITTEN(...) check_like_cpp(#__VA_ARGS__, dump(__VA_ARGS__))
    CHECK_AS_WRITTEN(sum(select(a > 0, a * b, 0), 1));
    CHECK_AS_WRITTEN(-a * (1.0 / 3) - b / 2.5f + i % 3);
    CHECK_AS_WRITTEN(fma(a, b, 1'000) + cast<int>(a) / 2 % 3);
    CHECK_AS_WRITTEN((~i << 2 | (j & 0xff)) != 1 && !(a <= b));
    CHECK_AS_WRITTEN(isclose(clip(arctan2(a, b), 0, 1), cast<double>(j), 1e-3));
    CHECK_AS_WRITTEN(zeros<float>({4, 1}) + ones<int>(6) + full<std::uint8_t>(6, 3) + zeros_like(a) +
                     ones_like(i));
    CHECK_AS_WRITTEN(arange<int>(2, 14, 2) + arange(6) + linspace<float>(0, 1, 6) + indices({4, 6}, 0));
    CHECK_AS_WRITTEN(fusel::random::uniform<float>({4, 6}, 7));
    CHECK_AS_WRITTEN(fusel::random::normal<float>(6, 7) + fusel::random::integers<int>(6, 8, -1, 5));
    CHECK_AS_WRITTEN(angle(conj(make_complex(a, b))) + imag(exp(make_complex(b, 2))) + real(cast<half>(a)));
    using std::complex_literals::operator""i;
    CHECK_AS_WRITTEN(sum(a * (2.0 - 1.5i), 0));
    CHECK_AS_WRITTEN(a(slice(1, -1), slice({}, {}, -2))(ellipsis, newaxis) + b(-1));
    CHECK_AS_WRITTEN(squeeze(expand_dims(flip(transpose(a, {1, 0}), 1), 0)) + diagonal(a, 1));
    CHECK_AS_WRITTEN(ravel(reshape(broadcast_to(b, {4, 6}), {-1, 8})));
    CHECK_AS_WRITTEN(stack(bundle(concatenate(bundle(b, i)), concatenate(bundle(i, b))), 1));
    CHECK_AS_WRITTEN(quantile(sliding_window_view(a, 3, 1), 0.3, -1, quantile_method::lower, keepdims));
    CHECK_AS_WRITTEN(correlate(b, trapezoid(a, 0.5, 1), convolve_mode::same) + random::permutation(6, 1));
    CHECK_AS_WRITTEN(diff(roll(a, 2, 1) + shift(a, -1, 0, 9), 2, 0));
    CHECK_AS_WRITTEN(pad(a, {{1, 1}, {2, 0}}, -1.5) + pad(a, 1, pad_mode::reflect));
    CHECK_AS_WRITTEN(take(a, i, index_mode::wrap, 1) + take_along_axis(a, j, 0, index_mode::clip) +
                     take(b, {3}));
    CHECK_AS_WRITTEN(put(a, i, {1, 2}, repeat_values, unique_indices) + put_along_axis(a, j, 1, 1));
    CHECK_AS_WRITTEN(scatter_max(scatter_min(scatter_add(a, i, b, 1), i, b), i, 0));
    CHECK_AS_WRITTEN(ravel_multi_index(reshape(i, {3, 2}), {4, 6}, index_mode::wrap));
    CHECK_AS_WRITTEN(bundle(var(a, 0, keepdims, ddof(1)), nanargmax(a), norm(a, {0, 1}), cumsum(j, 1)));
    CHECK_AS_WRITTEN(reduce(
        j, 0.5, [](auto s, auto v) { return s * v; }, 1, keepdims));
    CHECK_AS_WRITTEN(fold(j, 0.5f, [](auto s, auto v) { return s * 2 + v; }));
    CHECK_AS_WRITTEN(scan(
        a, 0, [](auto s, auto v) { return maximum(s, v); }, 1, scan_mode::exclusive));
    CHECK_AS_WRITTEN(running_fold(
        j, 0.5f, [](auto s, auto v) { return s * 2 + v; }, 1));
    CHECK_AS_WRITTEN(iterate(a, 9, [](auto s, auto step) { return roll(s, 1) + step; }));
    CHECK_AS_WRITTEN(iterate_while(
        a, 9, [](auto s) { return s < 5; }, [](auto s) { return s * 2; }));
    CHECK_AS_WRITTEN(fold_range(0, j, 0, [](auto s, auto k) { return s + k; }));
#undef CHECK_AS_WRITTEN

    const snippet<float(float, float)> smooth("smooth", {"x", "edge"}, "return smoothstep(0, edge, x);");
    const std::string by_text =
        tool::execute(
            {"snippet('smooth', ['x', 'edge'], 'return smoothstep(0, edge, x);', a, 0.5)", {operands}})
            .text;
    CHECK(keys_in(by_text) == keys_in(dump(smooth(a, 0.5))));

    check_like_cpp(
        "fold((a, b), (0.0, 0), lambda s, v: (s[0] + v[0] * v[1], s[1] + 1), 1)",
        dump(fold(
            bundle(a, b), bundle(0.0, 0),
            [](auto s, auto v) { return bundle(get<0>(s) + get<0>(v) * get<1>(v), get<1>(s) + 1); }, 1)));
    check_like_cpp("b[1:] += b[:-1]", dump(b(slice(1, {})), b(slice(1, {})) + b(slice(-1))));
    check_like_cpp("reshape_view(a, {3, 8})(1) += 1",
                   dump(reshape_view(a, {3, 8})(1), reshape_view(a, {3, 8})(1) + 1));
    check_like_cpp("a = a.T", dump(a, transpose(a)));
    check_like_cpp("b[i] = 0", dump(b, put(b, i, 0, 0)));
    check_like_cpp("tie(b, a(0)) = bundle(a(1), b)", dump(fusel::tie(b, a(0)), bundle(a(1), b)));
}

TEST_CASE("other spellings mean the same") {
    const std::pair<const char*, const char*> pairs[]{
        {"np.where(a > 0, a, np.pi)", "select(a > 0, a, 3.14)"},
        {"-a ** 2 ** b", "negative(pow(a, pow(2, b)))"},
        {"a - b - a // b * a", "subtract(subtract(a, b), multiply(floor_divide(a, b), a))"},
        {"not a > 0 and b < 1 or a == b", "(!(a > 0) && (b < 1)) || (a == b)"},
        {"a.std(axis=(0, 1), ddof=1, keepdims=True)", "std(a, {0, 1}, keepdims, ddof(1))"},
        {"j.astype(np.float32).T.reshape(2, -1)", "reshape(transpose(f32(j)), {2, 12})"},
        {"np.linalg.norm(a[::-1, None, ..., 1])", "norm(a(slice({}, {}, -1), newaxis, ellipsis, 1))"},
        {"np.zeros(a.shape, dtype='int8')[:a.shape[0] - 1, :b.size // 2]", "zeros<int8_t>({4, 6})[:3, :3]"},
        {"np.pad(a, (1, 2), mode='constant', constant_values=3)", "pad(a, {{1, 2}, {1, 2}}, 3)"},
        {"a.clip(None, 1)", "minimum(a, 1)"},
        {"a[:, i]", "take(a, i, 1)"},
        {"a[a > 0] = 0", "a = select(a > 0, 0, a)"},
        {"reduce(a, 0, np.maximum)", "reduce(a, 0, lambda s, v: maximum(s, v))"},
        {"np.array([1, 2], f32)", "f32([1, 2])"},
        {"t = a\r\nt += b # shifted\n\nu, v = t,\n\tb\n(u\n + v);", "a + b + b"},
        {"\u2018a \u2212\u00a0b \u00d7 2 \u2264 1\u2019", "a - b * 2 <= 1"},
        {"take(a, i, mode=\u201cwrap\u201d)", "take(a, i, wrap)"},
    };
    for (const auto& pair : pairs) {
        INFO(std::string(pair.first));
        CHECK(keys_in(planned(pair.first, operands).text) == keys_in(planned(pair.second, operands).text));
    }
}

TEST_CASE("text has the meaning of the language that it shows") {
    const std::pair<const char*, const char*> pairs[]{
        {"np.arange(5) / 2", "true_divide(arange(5), 2)"},
        {"i[1:] / 2, a.T % 2", "true_divide(i(slice(1, {})), 2), mod(transpose(a), 2)"},
        {"i.sum() * (1 / 3)", "sum(i) * 0.3"},
        {"b[:-7 % 4], b[:1 // 0.3]", "b[:1], b[:3]"},
        {"b[:1 // 0.2]", "b[:4]"},
        {"b[1:] %= 2", "b[1:] = mod(b[1:], 2)"},
        {"i % 2;", "fmod(i, 2)"},
        {"u8(i) % 2", "fmod(u8(i), 2)"},
        {"fl::abs(i) / 2", "abs(i) / 2;"},
        {"a.astype(float), a.astype(int), np.zeros(3, float)", "f64(a), i64(a), zeros(3)"},
        {"cast<float>(i[1:]), cast(a, i32)", "f32(i[1:]), i32(a)"},
        {"a.astype('i8'), cast(a, 'u2'), ones(2, 'float')", "i64(a), u16(a), ones(2)"},
        {"a.T / float(3), a * math.sqrt(2)", "a.T / 3.0, a * 1.4"},
        {"a * np.sqrt(2)", "a * sqrt(i64(2))"},
        {"np.where(a > 0, 1, 0), np.full(3, 1)", "select(a > 0, 4000000000, 0), full(3, 1, i64)"},
        {"np.fabs(i)", "abs(f64(i))"},
        {"np.linalg.norm(a, None, 1), np.linalg.norm(b, 2), np.linalg.norm(a, 'fro')",
         "fl::norm(a, 1), norm(b), norm(a)"},
        {"np.histogram(b, 4, (0, 1))", "histogram(b, 4, (0, 1)), histogram_bin_edges(b, 4, (0, 1))"},
        {"a[(0, 1)], a[[0, 1]]", "a(0, 1), take(a, {0, 1}, 0)"},
        {"a[(0, 1),], a[0,]", "a[[0, 1]], a[0]"},
        {"a[(0, 1)] = 2", "a[0, 1] = 2"},
        {"2 * a @ a.T * 3", "matmul(2 * a, transpose(a)) * 3"},
        {"t = a.T\n-t", "-transpose(a)"},
        {"t = a\n  - b\nt", "a - b"},
        {"t = a * 2; t += j; t", "f32(a * 2 + j)"},
        {"t = b[1:]; t += 1", "b[1:] += 1"},
        {"a = a.T * j.T", "transpose(a) * transpose(j)"},
    };
    for (const auto& pair : pairs) {
        INFO(std::string(pair.first));
        CHECK(keys_in(planned(pair.first, operands).text) == keys_in(planned(pair.second, operands).text));
    }
}

TEST_CASE("comments, separators and imports are read") {
    const std::string expected = keys_in(planned("abs(a) + b[:1000]", operands).text);
    for (const char* text :
         {"abs(a) + b // comment", "abs(a) + b // a plus b, which doesn't \u2248 0", "abs(a) + b; // b",
          "// a\nabs(a) // TODO: check\n// b * 2\n + b //", "abs(/* a */ a) + // b\n b /* two\nlines */",
          "abs(a) + b(slice(1'000'000))", "np.abs(a) + b // not Python at all", "abs(a) + b # b // 2",
          "import numpy as np\nnp.abs(a) + b", "import math, jax.numpy as xp; xp.abs(a) + b",
          "from numpy import (fabs as size, add,)\nadd(size(a), b)", "from numpy import *\nabs(a) + b",
          "#include <fusel/fusel.hpp>\nnamespace fl = fusel;\nusing namespace fl;\nfl::abs(a) + b;"}) {
        INFO(std::string(text));
        CHECK(keys_in(planned(text, operands).text) == expected);
    }
    for (const char* text :
         {"a // width", "a // width // a comment", "(a\n// width)",
          "t = a // 2 * scan(a, 0, [](auto s, auto v) { return s + v; }); t", "a // abs(width)"})
        check_says(planned(text, "a=f32[4] width=2"), tool::success, {"floor_divide"});
}

TEST_CASE("text can set the math, for itself alone") {
    const fusel::array<float> b = fusel::from_host(std::vector<float>(6));
    const std::string standard = fusel::dump(b * b + 1);
    fusel::set_fast_math(true);
    const std::string fast = fusel::dump(b * b + 1);
    fusel::set_fast_math(false);
    CHECK(keys_in(fast) != keys_in(standard));
    check_like_cpp("fl::set_fast_math(true); b * b + 1", fast);
    check_like_cpp("b * b + 1", standard);
}

TEST_CASE("an input can be written in many ways") {
    const std::string expected = keys_in(planned("a + 1", "a=f32[1000,8]").text);
    for (const char* definition : {"a = float32[ 1000, 8 ]", "a=np.float32(1e3,8)", "n=8, a=float[1_000,n]",
                                   "a=f32[(1000,1<<3)]", "a=uniform((1000,8),0)*2"}) {
        INFO(std::string(definition));
        CHECK(keys_in(planned("a + 1", definition).text) == expected);
    }
}

TEST_CASE("an input can list its elements") {
    check_says(planned("w", "w=f32([1,2,1])"), tool::success, {"w  f32[3]"});
}

TEST_CASE("every function that needs only arrays can be planned") {
    int count = 0;
    for (const tool::function& f : tool::all_functions()) {
        const std::string name = f.name();
        const bool binary = f.usage.ends_with("(a, b)");
        if (!f.waits && !name.starts_with("linalg.") &&
            (binary || f.usage.ends_with("(a)") || f.usage.starts_with(name + "(a, axis="))) {
            check_says(planned(name + (binary ? "(j, i)" : "(j)"), operands), tool::success, {"kernel void"});
            ++count;
        }
    }
    CHECK(count > 100);
}

TEST_CASE("searches, histograms and segments are planned without a device") {
    for (const char* text :
         {"searchsorted(a, a, \"right\")", "histogram(a, 10, (0, 1), a)", "histogram(a, a, a)",
          "histogram_bin_edges(a, 10, (0, 1))", "segment_min(a, i)", "csr_matvec(a, i, i, a)"})
        check_says(planned(text, "a=f32[3000] i=i32[3000]"), tool::success, {"kernel void"});
}
