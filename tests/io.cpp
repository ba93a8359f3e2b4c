// The typed face of files and printing. tests/numpy judges the bytes and the text.
#include "support.hpp"

#include <fusel/fmt.hpp>
#include <fusel/npy.hpp>

#include <fmt/format.h>

#include <filesystem>
#include <iomanip>
#include <locale>
#include <sstream>

using namespace support;

namespace {

struct decimal_comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
};

} // namespace

TEST_CASE("save takes an expression, and load checks the element type") {
    const std::filesystem::path path = "io test.npy";
    fl::array<float> a = {{1, 2, 3}, {4, 5, 6}};
    const auto doubled = fl::transpose(a) * 2;
    fl::save(path, doubled);
    CHECK_ERROR(fl::file_error, fl::load<int>(path), "load", "io test.npy", "float32", "int32");

    a = {7};
    CHECK_ERROR(fl::stale_error, fl::save(path, doubled), "eval");
    check(is(fl::load<float>(path), {3, 2}, {2, 8, 4, 10, 6, 12}));
    std::filesystem::remove(path);
}

#if HAS_LIBZIP
TEST_CASE("savez takes arrays, views and expressions, and load takes a name") {
    const std::filesystem::path path = "io test.npz";
    fl::array<float> a = {{1, 2, 3}, {4, 5, 6}};
    const auto doubled = fl::transpose(a) * 2;
    fl::savez_compressed(path, {{"doubled", doubled}, {"a", a}, {"row", a(1)}});

    a = {7};
    CHECK_ERROR(fl::stale_error, fl::savez(path, {{"a", a}, {"doubled", doubled}}), "eval");
    CHECK_ERROR(fl::file_error, fl::savez(path, {{std::string("a\0b", 3), a}}), "savez", "null character");
    CHECK(fl::npz_names(path) == std::vector<std::string>{"doubled", "a", "row"});
    CHECK(fl::to_vector(fl::load<float>(path, "doubled")) == std::vector<float>{2, 8, 4, 10, 6, 12});
    CHECK(fl::to_vector(fl::load<float>(path, "row")) == std::vector<float>{4, 5, 6});
    CHECK_ERROR(fl::file_error, fl::load<int>(path, "a"), "io test.npz", "\"a\"", "float32", "int32");
    std::filesystem::remove(path);
}
#else
TEST_CASE("without libzip, an archive is refused with the package to install") {
    const std::filesystem::path path = "io test.npz";
    const fl::array<float> a = {1, 2};
    fl::save(path, a);
    CHECK_ERROR(fl::file_error, fl::savez(path, {{"a", a}}), "savez", "libzip-dev");
    CHECK_ERROR(fl::file_error, fl::load<float>(path, "a"), "load", "libzip-dev");
    CHECK_ERROR(fl::file_error, fl::npz_names(path), "npz_names", "libzip-dev");
    CHECK(fl::load<float>(path).size() == 2);
    std::filesystem::remove(path);
}
#endif

TEST_CASE("arrays, views and expressions print, and << still shifts") {
    fl::array<int> a = {{1, 2}, {3, 40}};
    std::ostringstream out;
    out << a << ' ' << a(1) << ' ' << (a << 1) << ' ' << a(1, 1);
    CHECK(out.str() == "[[ 1  2]\n [ 3 40]] [ 3 40] [[ 2  4]\n [ 6 80]] 40");
    CHECK(fmt::format("{}, {}", a(0), fl::array<float>()) == "[1 2], []");
    CHECK_THROWS_AS(static_cast<void>(fmt::format(fmt::runtime("{:.3}"), a)), fmt::format_error);
}

TEST_CASE("a summary computes only the edges") {
    std::string text;
    const cost printing = cost_of([&] { text = fl::to_string(fl::arange<int64_t>(1'000'000'000'000) % 10); });
    CHECK(text == "[0 1 2 ... 7 8 9]");
    CHECK(printing.launches == 1);
    CHECK(printing.bytes < 1000);
}

TEST_CASE("neither the locale nor the stream's flags change the text") {
    const fl::array<double> reals = {1234.5, 20};
    const fl::array<int> integers = {1234567};
    const std::locale before = std::locale::global({std::locale(), new decimal_comma});
    std::ostringstream out;
    out << 1234.5 << std::hex << std::setprecision(2) << reals << integers;
    std::locale::global(before);
    CHECK(out.str() == "1.234,5[1234.5   20. ][1234567]");
}
