#include "io/npy_header.hpp"

#include "ir/scalars.hpp"
#include "ir/shapes.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <istream>
#include <set>
#include <string_view>

namespace fusel::detail {
namespace {

constexpr std::string_view npy_signature = "\x93NUMPY";
constexpr std::size_t longest_dictionary = 1 << 20;
constexpr char host_order = std::endian::native == std::endian::little ? '<' : '>';

/// `f4` for float32.
std::string sized_code(dtype type) {
    const char kind = is_complex(type)    ? 'c'
                      : is_floating(type) ? 'f'
                      : is_signed(type)   ? 'i'
                      : is_unsigned(type) ? 'u'
                                          : 'b';
    return fmt::format("{}{}", kind, size_of(type));
}

/// Text from a file, made fit for a message.
std::string excerpt(std::string_view text) {
    return fmt::format("{:?}", text.substr(0, std::min<std::size_t>(text.find('\n'), 24)));
}

[[noreturn]] void refuse_element_type(std::string_view code) {
    const std::string_view holds = code.starts_with('O')                            ? "Python objects"
                                   : code.starts_with('U') || code.starts_with('S') ? "strings"
                                   : code.starts_with('M') || code.starts_with('m') ? "dates or times"
                                                                                    : "elements";
    fail<file_error>(
        "it holds {} of type {}, and an array takes only bool and numbers of up to 64 bits a part", holds,
        excerpt(code));
}

dtype element_type_of(std::string_view code) {
    // In the order of `dtype`. There is no `l`, whose size depends on the machine that wrote it.
    constexpr std::string_view letters = "?bhiqBHIQfdeFD";
    static_assert(letters.size() == dtype_table.size());
    for (std::size_t i = 0; i < letters.size(); ++i) {
        const auto type = static_cast<dtype>(i);
        if (code == sized_code(type) || code == letters.substr(i, 1) || code == name_of(type))
            return type;
    }
    refuse_element_type(code);
}

/// Reads the part of Python's syntax that headers use.
class dictionary_parser {
public:
    explicit dictionary_parser(std::string_view text) : rest_(text) {}

    npy_header parse() {
        std::set<std::string_view> missing{"descr", "fortran_order", "shape"};
        sequence("{", "}", [&] {
            const std::string_view key = string();
            if (missing.erase(key) == 0)
                fail<file_error>("its header has an unknown or repeated key, {}", excerpt(key));
            expect(":");
            if (key == "descr")
                element_type();
            else if (key == "fortran_order")
                header_.is_column_major = boolean();
            else
                sequence("(", ")", [&] { header_.shape.push_back(extent()); });
        });
        skip_padding();
        if (!rest_.empty())
            refuse("padding");
        if (!missing.empty())
            fail<file_error>("its header has no '{}'", *missing.begin());
        return header_;
    }

private:
    [[noreturn]] void refuse(std::string_view expected) const {
        fail<file_error>("its header is malformed: expected {} at {}", expected,
                         rest_.empty() ? "the end" : excerpt(rest_));
    }

    void skip_padding() {
        using namespace std::string_view_literals;
        rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n\0"sv), rest_.size()));
    }

    bool accept(std::string_view token) {
        skip_padding();
        const bool found = rest_.starts_with(token);
        rest_.remove_prefix(found ? token.size() : 0);
        return found;
    }

    void expect(std::string_view token) {
        if (!accept(token))
            refuse(fmt::format("'{}'", token));
    }

    /// Items between brackets, with commas between them and perhaps after the last.
    void sequence(std::string_view open, std::string_view close, const auto& item) {
        expect(open);
        while (!accept(close)) {
            item();
            if (!accept(","))
                return expect(close);
        }
    }

    std::string_view string() {
        accept("u"); // Python 2's unicode
        const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
        const std::size_t length = rest_.find(quote);
        if (quote == '\0' || length == std::string_view::npos)
            refuse("a string");
        const std::string_view text = rest_.substr(0, length);
        rest_.remove_prefix(length + 1);
        return text;
    }

    bool boolean() {
        if (accept("True"))
            return true;
        if (!accept("False"))
            refuse("True or False");
        return false;
    }

    std::int64_t extent() {
        std::int64_t value = 0;
        const auto [end, failure] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
        if (failure != std::errc{})
            refuse("an extent below 2^63");
        rest_.remove_prefix(end - rest_.data());
        accept("L"); // Python 2's long
        return value;
    }

    void element_type() {
        if (accept("[") || accept("(") || accept("{"))
            fail<file_error>("it holds a structured array; save each field to a file of its own");
        std::string_view code = string();
        if (code.find_first_of("<>=|") == 0) {
            header_.is_byte_swapped = code.find_first_of("<>") == 0 && code.front() != host_order;
            code.remove_prefix(1);
        }
        header_.type = element_type_of(code);
    }

    std::string_view rest_;
    npy_header header_;
};

std::string read_up_to(std::istream& file, std::size_t count) {
    std::string bytes(count, '\0');
    bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
    return bytes;
}

std::string read_exactly(std::istream& file, std::size_t count) {
    std::string bytes = read_up_to(file, count);
    if (bytes.size() < count)
        fail<file_error>("it is truncated inside its header");
    return bytes;
}

std::size_t read_little_endian(std::istream& file, std::size_t count) {
    const std::string bytes = read_exactly(file, count);
    std::size_t value = 0;
    while (count-- > 0)
        value = value << 8 | static_cast<unsigned char>(bytes[count]);
    return value;
}

void read_signature(std::istream& file) {
    const std::string start = read_up_to(file, npy_signature.size());
    if (start.empty())
        fail<file_error>("it is empty");
    if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6"))
        fail<file_error>("it is a .npz or other zip archive; load one of its arrays by name, or unzip it");
    if (!npy_signature.starts_with(start)) // a part of it is a truncation, which the next read reports
        fail<file_error>("it is not a .npy file: it starts with {}", excerpt(start));
}

} // namespace

npy_header read_npy_header(std::istream& file) {
    read_signature(file);
    const std::size_t major = read_little_endian(file, 1);
    const std::size_t minor = read_little_endian(file, 1);
    if (major < 1 || major > 3 || minor != 0)
        fail<file_error>("its format version is {}.{}, not 1.0, 2.0 or 3.0", major, minor);
    const std::size_t length = read_little_endian(file, major == 1 ? 2 : 4);
    if (length > longest_dictionary)
        fail<file_error>("its header claims {} bytes, and the limit is {}", length, longest_dictionary);
    return dictionary_parser(read_exactly(file, length)).parse();
}

std::string npy_header_bytes(dtype type, const dims& shape) {
    std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   size_of(type) == 1 ? '|' : host_order, sized_code(type),
                                   fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
    // NumPy leaves room for the first extent to grow, and then aligns the elements with at least one space.
    constexpr std::size_t extent_digits = 21;
    constexpr std::size_t alignment = 64;
    constexpr std::size_t preamble = npy_signature.size() + 4;
    if (!shape.empty())
        text.append(extent_digits - fmt::formatted_size("{}", shape[0]), ' ');
    text.append(alignment - (preamble + text.size() + 1) % alignment, ' ');
    text += '\n';
    const std::string version_and_length{1, 0, static_cast<char>(text.size() & 0xff),
                                         static_cast<char>(text.size() >> 8)};
    return std::string(npy_signature) + version_and_length + text;
}

} // namespace fusel::detail
