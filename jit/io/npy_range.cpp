#include "io/npy_range.hpp"

#include "ir/scalars.hpp"
#include "ir/shapes.hpp"

#include <boost/hana/for_each.hpp>

#include <cmath>
#include <cstring>
#include <limits>

namespace fusel::detail {
namespace {

/// The position of the first number of `bytes` that `fits` refuses.
template <class Number>
std::optional<std::size_t> first_misfit(std::span<const unsigned char> bytes, const auto& fits) {
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(Number)) {
        Number value;
        std::memcpy(&value, &bytes[at], sizeof value);
        if (!fits(value))
            return at;
    }
    return std::nullopt;
}

template <class Number>
std::optional<std::size_t> first_out_of_range(std::span<const unsigned char> bytes, dtype real) {
    if (is_floating(real)) {
        // Halfway from the largest value to the next power of two, from where numbers round to infinity.
        const double overflow = real == dtype::f16 ? 0x1.ffep15 : 0x1.ffffffp127;
        if (real == dtype::f64 || static_cast<double>(std::numeric_limits<Number>::max()) < overflow)
            return std::nullopt;
        return first_misfit<Number>(bytes, [=](Number value) {
            const double size = std::abs(static_cast<double>(value));
            return size < overflow || !std::isfinite(size);
        });
    }
    if constexpr (std::integral<Number>) {
        const wide_integer count = wide_integer{1} << (8 * size_of(real));
        const wide_integer least = is_signed(real) ? -count / 2 : 0;
        return first_misfit<Number>(bytes,
                                    [=](Number value) { return least <= value && value < least + count; });
    }
    return std::nullopt;
}

dims index_in_file(std::int64_t position, const npy_header& header) {
    dims index = header.shape;
    for (std::size_t i = 0; i < index.size(); ++i) {
        const std::size_t axis = header.is_column_major ? i : index.size() - 1 - i;
        index[axis] = position % header.shape[axis];
        position /= header.shape[axis];
    }
    return index;
}

} // namespace

void require_in_range(std::span<const unsigned char> bytes, const npy_header& header, dtype wanted) {
    if (header.type == wanted || header.type == dtype::b8)
        return;
    std::optional<std::size_t> misfit;
    boost::hana::for_each(element_types, [&]<class Type>(Type) {
        using number = typename Type::type;
        if constexpr (!complex_number<number>)
            if (dtype_of<number> == real_type(header.type))
                misfit = first_out_of_range<number>(bytes, real_type(wanted));
    });
    if (!misfit)
        return;
    const auto position = static_cast<std::int64_t>(*misfit / size_of(header.type));
    fail<file_error>("its element {0} at index {1} is out of the range of {2}; load it as {3} and cast it",
                     to_string(read_element(header.type, &bytes[position * size_of(header.type)])),
                     index_in_file(position, header), name_of(wanted), name_of(header.type));
}

} // namespace fusel::detail
