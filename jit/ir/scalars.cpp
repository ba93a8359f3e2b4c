#include "ir/scalars.hpp"

#include "ir/shapes.hpp"

#include <boost/hana/unpack.hpp>
#include <fmt/format.h>

#include <array>
#include <cstring>
#include <limits>
#include <utility>

namespace fusel::detail {
namespace {

template <class T, class Result, class Visitor>
Result visit_as(Visitor visitor) {
    return visitor(T{});
}

/// Calls `visitor` with a zero of the C++ type that `type` names.
template <class Visitor>
auto visit(dtype type, Visitor visitor) {
    using result = decltype(visitor(0));
    static constexpr auto cases = boost::hana::unpack(element_types, [](auto... types) {
        return std::array{&visit_as<typename decltype(types)::type, result, Visitor>...};
    });
    return cases[static_cast<std::size_t>(type)](visitor);
}

template <class Visitor>
auto visit(scalar value, Visitor visitor) {
    return visit(value.type, [&]<class T>(T) { return visitor(value.get<T>()); });
}

} // namespace

std::string name_of(dtype type) {
    if (type == dtype::b8)
        return "bool";
    return fmt::format("{}{}",
                       is_complex(type)    ? "complex"
                       : is_floating(type) ? "float"
                       : is_signed(type)   ? "int"
                                           : "uint",
                       8 * size_of(type));
}

std::string to_string(scalar value) {
    return visit(value, []<class T>(T number) {
        if constexpr (complex_number<T>)
            return fmt::format("({}{:+}j)", number.real(), number.imag());
        else
            return fmt::to_string(static_cast<type_of<computed_type(dtype_of<T>)>>(number));
    });
}

double to_double(scalar value) {
    return visit(value, []<class T>(T number) {
        if constexpr (complex_number<T>)
            return static_cast<double>(number.real());
        else
            return static_cast<double>(number);
    });
}

wide_integer to_wide(scalar value) {
    if (is_signed(value.type))
        return convert(value, dtype::i64).get<std::int64_t>();
    return convert(value, dtype::u64).get<std::uint64_t>();
}

scalar from_wide(wide_integer value) {
    return value < 0 ? scalar(static_cast<std::int64_t>(value)) : scalar(static_cast<std::uint64_t>(value));
}

scalar read_element(dtype type, const void* from) {
    return visit(type, [from](auto number) -> scalar {
        std::memcpy(static_cast<void*>(&number), from, sizeof number);
        return number;
    });
}

void write_element(scalar value, void* to) {
    visit(value, [to](auto number) { return std::memcpy(to, &number, sizeof number); });
}

std::optional<scalar> try_convert(scalar value, dtype type) {
    if (value.type == type)
        return value;
    return visit(value, [type]<class From>(From number) {
        return visit(type, [number]<class To>(To) -> std::optional<scalar> {
            using limits = std::numeric_limits<To>;
            if constexpr (complex_number<From> && !complex_number<To>)
                return std::nullopt;
            else if constexpr (complex_number<To> && !complex_number<From>)
                return To(static_cast<typename To::value_type>(number));
            else if constexpr (!std::integral<To>)
                return static_cast<To>(number);
            else if constexpr (std::integral<From>)
                if (std::cmp_greater_equal(+number, +limits::min()) &&
                    std::cmp_less_equal(+number, +limits::max()))
                    return static_cast<To>(number);
            return std::nullopt;
        });
    });
}

scalar convert(scalar value, dtype type) {
    if (const std::optional<scalar> converted = try_convert(value, type))
        return *converted;
    fail<error>("the {}scalar {} does not fit {}",
                is_complex(value.type)    ? "complex "
                : is_floating(value.type) ? "floating "
                                          : "",
                to_string(value), name_of(type));
}

scalar identity_of(op combine, dtype type) {
    return visit(type, [combine, type]<class T>(T zero) -> scalar {
        if (combine == op::multiply || combine == op::logical_and)
            return convert(true, type);
        if constexpr (plain_number<T>) {
            using limits = std::numeric_limits<T>;
            constexpr bool real = std::floating_point<T>;
            switch (combine) {
            case op::minimum: return real ? limits::infinity() : limits::max();
            case op::maximum: return real ? static_cast<T>(-limits::infinity()) : limits::min();
            case op::fmin: return real ? limits::quiet_NaN() : limits::max();
            case op::fmax: return real ? limits::quiet_NaN() : limits::min();
            default: break;
            }
        }
        return zero;
    });
}

} // namespace fusel::detail
