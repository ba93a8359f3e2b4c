#include "compare.hpp"

#include "oracle/oracle.hpp"
#include "text.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstddef>
#include <cstring>
#include <vector>

namespace fuzz {
namespace {

using fusel::dims;
using fusel::detail::scalar;
using fusel::detail::term;

static_assert(std::endian::native == std::endian::little,
              "an element is copied as the first bytes of a scalar");

std::vector<std::byte> bytes_of(const oracle::array& contents) {
    const std::size_t width = size_of(contents.type);
    std::vector<std::byte> bytes(contents.cells.size() * width);
    for (std::size_t i = 0; i < contents.cells.size(); ++i) {
        const scalar element = to_scalar(contents.cells[i]);
        std::memcpy(&bytes[i * width], &element.bits, width);
    }
    return bytes;
}

void check_form(std::string_view name, oracle::dtype type, const dims& shape, const oracle::array& expected) {
    if (type != expected.type || shape != expected.shape)
        throw mismatch(fmt::format("{} is {} {}, not {} {}", name, name_of(type), to_string(shape),
                                   name_of(expected.type), to_string(expected.shape)));
}

} // namespace

oracle::array download(const term& source) {
    const std::size_t width = size_of(source.type());
    const std::size_t count = oracle::size_of(source.shape());
    std::vector<std::byte> bytes(count * width);
    fusel::detail::download(source, bytes.data(), count, "download");

    oracle::array result{source.type(), source.shape(), {}};
    for (std::size_t i = 0; i < count; ++i) {
        scalar element;
        element.type = result.type;
        std::memcpy(&element.bits, &bytes[i * width], width);
        if (element.type == oracle::dtype::b8 && element.bits > 1)
            throw mismatch(fmt::format("a bool is stored as {}", element.bits));
        result.cells.push_back(oracle::from_scalar(element));
    }
    return result;
}

void tally::include(const oracle::array& expected) {
    for (const oracle::cell& c : expected.cells)
        ++(c.is_exact() ? exact : c.is_unknown() ? unknown : bounded);
}

fusel::detail::region upload(const oracle::array& contents) {
    return fusel::detail::upload(contents.type, contents.shape, bytes_of(contents).data(),
                                 contents.cells.size());
}

fusel::detail::region upload(const oracle::complex_array& contents) {
    const oracle::array& re = contents.re;
    const dims flat = oracle::size_of(re.shape);
    const oracle::array pairs = oracle::stack({reshape(re, flat), reshape(contents.im, flat)}, 1);
    return fusel::detail::upload(complex_type(re.type), re.shape, bytes_of(pairs).data(), re.cells.size());
}

void check_form(std::string_view name, const term& actual, const oracle::array& expected) {
    check_form(name, actual.type(), actual.shape(), expected);
}

void check_elements(std::string_view name, const oracle::array& actual, const oracle::array& expected) {
    constexpr int most_listed = 8;
    check_form(name, actual.type, actual.shape, expected);
    std::string examples;
    int wrong = 0;
    for (std::size_t i = 0; i < actual.cells.size(); ++i)
        if (!expected.cells[i].admits(actual.cells[i].low) && wrong++ < most_listed)
            examples += fmt::format("\n  {} is {}, not {}",
                                    to_string(oracle::unravel(static_cast<std::int64_t>(i), actual.shape)),
                                    to_string(actual.cells[i]), to_string(expected.cells[i]));
    if (wrong > 0)
        throw mismatch(fmt::format("{} of the {} elements of {} are wrong:{}", wrong, actual.cells.size(),
                                   name, examples));
}

oracle::array checked(std::string_view name, const term& actual, const oracle::array& expected) {
    oracle::array result = download(actual);
    check_elements(name, result, expected);
    return result;
}

} // namespace fuzz
