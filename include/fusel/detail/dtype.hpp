// The table of element types, and NumPy's promotion rules over it. Everything is constexpr, so the typed
// front end and the erased graph builder share one set of rules.
#pragma once

#include <fusel/half.hpp>

#include <boost/hana/at.hpp>
#include <boost/hana/tuple.hpp>
#include <boost/hana/type.hpp>
#include <boost/hana/unpack.hpp>

#include <array>
#include <bit>
#include <complex>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace fusel {

namespace detail {

template <class T>
concept plain_number = std::same_as<T, std::remove_cv_t<T>> && std::is_arithmetic_v<T> && sizeof(T) <= 8;

template <class T>
concept complex_number = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

} // namespace detail

/// What an array can hold, and what can stand as a scalar in an expression.
template <class T>
concept element = detail::plain_number<T> || std::same_as<T, half> || detail::complex_number<T>;

namespace detail {

enum class dtype : std::uint8_t { b8, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, f16, c64, c128 };

inline constexpr auto element_types =
    boost::hana::tuple_t<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                         std::uint16_t, std::uint32_t, std::uint64_t, float, double, half,
                         std::complex<float>, std::complex<double>>;

template <dtype D>
using type_of = typename decltype(+boost::hana::at_c<static_cast<std::size_t>(D)>(element_types))::type;

enum class category : std::uint8_t { boolean, signed_integer, unsigned_integer, floating, complex };

struct dtype_traits {
    category kind;
    int bytes;
};

template <element T>
inline constexpr dtype_traits traits_of{std::same_as<T, bool> ? category::boolean
                                        : complex_number<T>   ? category::complex
                                        : !std::integral<T>   ? category::floating
                                        : std::is_signed_v<T> ? category::signed_integer
                                                              : category::unsigned_integer,
                                        sizeof(T)};

inline constexpr auto dtype_table = boost::hana::unpack(
    element_types, [](auto... types) { return std::array{traits_of<typename decltype(types)::type>...}; });

constexpr category kind_of(dtype type) {
    return dtype_table[static_cast<std::size_t>(type)].kind;
}
constexpr int size_of(dtype type) {
    return dtype_table[static_cast<std::size_t>(type)].bytes;
}
constexpr bool is_floating(dtype type) {
    return kind_of(type) == category::floating;
}
constexpr bool is_complex(dtype type) {
    return type >= dtype::c64;
}
constexpr bool is_inexact(dtype type) {
    return is_floating(type) || is_complex(type);
}
constexpr bool is_signed(dtype type) {
    return kind_of(type) == category::signed_integer;
}
constexpr bool is_unsigned(dtype type) {
    return kind_of(type) == category::unsigned_integer;
}
constexpr bool is_integer(dtype type) {
    return is_signed(type) || is_unsigned(type);
}

constexpr dtype make_dtype(dtype_traits wanted) {
    std::size_t i = 0;
    while (dtype_table[i].kind != wanted.kind || dtype_table[i].bytes != wanted.bytes)
        ++i;
    return static_cast<dtype>(i);
}

template <element T>
inline constexpr dtype dtype_of = make_dtype(traits_of<T>);

/// bool < integer < floating < complex: a value converts implicitly within its tier or upward.
constexpr int tier(dtype type) {
    return is_complex(type) ? 3 : is_floating(type) ? 2 : is_integer(type) ? 1 : 0;
}

/// The type of each part of a complex type. Any other type is its own.
constexpr dtype real_type(dtype type) {
    return type == dtype::c64 ? dtype::f32 : type == dtype::c128 ? dtype::f64 : type;
}

/// What arithmetic on `type` is done in: half is only stored.
constexpr dtype computed_type(dtype type) {
    return type == dtype::f16 ? dtype::f32 : type;
}

/// The smallest floating or complex type to compute in that NumPy considers safe for `type`.
constexpr dtype to_floating(dtype type) {
    return size_of(type) <= 2 ? dtype::f32 : is_inexact(type) ? type : dtype::f64;
}

constexpr dtype complex_type(dtype type) {
    return to_floating(real_type(type)) == dtype::f32 ? dtype::c64 : dtype::c128;
}

constexpr dtype promote(dtype a, dtype b) {
    if (a == b || b == dtype::b8)
        return a;
    if (a == dtype::b8)
        return b;
    if (is_complex(a) || is_complex(b))
        return complex_type(a) == complex_type(b) ? complex_type(a) : dtype::c128;
    if (is_floating(a) || is_floating(b))
        return to_floating(a) == to_floating(b) ? to_floating(a) : dtype::f64;
    if (kind_of(a) == kind_of(b))
        return size_of(a) > size_of(b) ? a : b;
    const dtype with_sign = is_signed(a) ? a : b;
    const int needed = 2 * size_of(is_signed(a) ? b : a);
    if (size_of(with_sign) >= needed)
        return with_sign;
    return needed > 8 ? dtype::f64 : make_dtype({category::signed_integer, needed});
}

/// The type of `sum`, `prod` and their running forms.
constexpr dtype sum_type(dtype type) {
    return is_inexact(type) ? computed_type(type) : is_unsigned(type) ? dtype::u64 : dtype::i64;
}

/// The type of `mean` and `true_divide`.
constexpr dtype mean_type(dtype type) {
    return is_inexact(type) ? computed_type(type) : dtype::f64;
}

/// The type of `var`, `std` and `norm`.
constexpr dtype spread_type(dtype type) {
    return real_type(mean_type(type));
}

/// An operand as promotion sees it. C++ scalars are weak: they adopt the type of the array they meet.
struct operand_type {
    dtype type;
    bool weak = false;
};

constexpr operand_type promote(operand_type a, operand_type b) {
    const bool weak = a.weak && b.weak;
    if (!a.weak && !b.weak)
        return {promote(a.type, b.type)};
    if (weak && tier(a.type) == tier(b.type)) {                                     // as in C++
        const bool first = size_of(a.type) == size_of(b.type) ? is_unsigned(a.type) //
                                                              : size_of(a.type) > size_of(b.type);
        return first ? a : b;
    }
    if (weak && (is_complex(a.type) || is_complex(b.type)) && is_inexact(a.type) && is_inexact(b.type))
        return {promote(a.type, b.type), true};
    if (weak)
        return tier(a.type) > tier(b.type) ? a : b;
    const dtype array = a.weak ? b.type : a.type;
    const dtype number = a.weak ? a.type : b.type;
    if (tier(number) <= tier(array))
        return {array};
    if (is_floating(array))
        return {complex_type(array)};
    return {is_inexact(number) ? promote(array, number) : number == dtype::u64 ? number : dtype::i64};
}

/// The type of `fma`.
constexpr dtype fma_type(operand_type a, operand_type b, operand_type c) {
    return computed_type(promote(promote(a, b), c).type);
}

/// One value of any element type: the bytes of a kernel argument.
struct scalar {
    dtype type = dtype::b8;
    /// If it is one of a formula's numbers, twice its place among them; one more for its imaginary part.
    std::uint32_t origin = 0;
    std::uint64_t bits = 0;
    std::uint64_t imaginary_bits = 0;

    constexpr scalar() = default;

    template <element T>
    constexpr scalar(T value) : type(dtype_of<T>) {
        if constexpr (complex_number<T>) {
            bits = scalar(value.real()).bits;
            imaginary_bits = scalar(value.imag()).bits;
        } else {
            bits = std::bit_cast<bits_of<T>>(value);
        }
    }

    /// The value, which must be of type T.
    template <element T>
    [[nodiscard]] constexpr T get() const {
        if constexpr (complex_number<T>)
            return {from_bits<typename T::value_type>(bits),
                    from_bits<typename T::value_type>(imaginary_bits)};
        else
            return from_bits<T>(bits);
    }

private:
    template <class T>
    using bits_of = type_of<make_dtype({category::unsigned_integer, sizeof(T)})>;

    template <class T>
    static constexpr T from_bits(std::uint64_t word) {
        return std::bit_cast<T>(static_cast<bits_of<T>>(word));
    }
};

} // namespace detail
} // namespace fusel
