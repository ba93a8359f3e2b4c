#pragma once

#include <fusel/error.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <utility>

namespace fusel {

inline constexpr int max_rank = 8;

namespace detail {

template <class I>
concept integer = std::integral<I> && !std::same_as<I, bool>;

/// Huge unsigned values saturate, so that they are refused instead of counting from the end.
template <integer I>
constexpr std::int64_t to_int64(I value) {
    if constexpr (std::unsigned_integral<I> && sizeof(I) == sizeof(std::int64_t))
        return value > I{INT64_MAX} ? INT64_MAX : static_cast<std::int64_t>(value);
    else
        return value;
}

[[noreturn]] void throw_rank_limit();

} // namespace detail

/// Up to `max_rank` integers: a shape, or a list of axes. `{2, 3}`, `5` and any range of integers convert.
class dims {
public:
    using value_type = std::int64_t;
    using iterator = std::int64_t*;
    using const_iterator = const std::int64_t*;

    constexpr dims() = default;

    template <detail::integer... I>
    constexpr dims(I... values) {
        (push_back(detail::to_int64(values)), ...);
    }

    template <class Range>
        requires detail::integer<typename Range::value_type> && requires(const Range& r) { r.begin(); }
    constexpr dims(const Range& values) {
        for (const auto value : values)
            push_back(detail::to_int64(value));
    }

    constexpr void push_back(std::int64_t value) {
        if (count_ == max_rank)
            detail::throw_rank_limit();
        values_[count_++] = value;
    }

    [[nodiscard]] constexpr std::size_t size() const { return count_; }
    [[nodiscard]] constexpr bool empty() const { return count_ == 0; }
    [[nodiscard]] constexpr iterator begin() { return values_.data(); }
    [[nodiscard]] constexpr iterator end() { return begin() + count_; }
    [[nodiscard]] constexpr const_iterator begin() const { return values_.data(); }
    [[nodiscard]] constexpr const_iterator end() const { return begin() + count_; }
    /// A negative position counts from the end.
    constexpr std::int64_t& operator[](detail::integer auto i) { return values_[position(i)]; }
    constexpr std::int64_t operator[](detail::integer auto i) const { return values_[position(i)]; }
    [[nodiscard]] constexpr std::int64_t back() const { return values_[count_ - 1]; }

    friend constexpr bool operator==(const dims& a, const dims& b) {
        bool equal = a.count_ == b.count_;
        for (std::size_t i = 0; equal && i < a.count_; ++i)
            equal = a.values_[i] == b.values_[i];
        return equal;
    }

private:
    [[nodiscard]] constexpr std::size_t position(detail::integer auto i) const {
        return static_cast<std::size_t>(i) + (std::cmp_less(+i, 0) ? count_ : 0);
    }

    std::size_t count_ = 0;
    std::array<std::int64_t, max_rank> values_{};
};

/// As NumPy prints a shape: `(3,4)`, `(5,)`, `()`.
std::string to_string(const dims& shape);
std::ostream& operator<<(std::ostream& out, const dims& shape);

/// The strides, in elements, of a packed array whose last axis runs fastest, as in C.
[[nodiscard]] dims row_major(const dims& shape);
/// Likewise with the first axis fastest, as in Fortran.
[[nodiscard]] dims column_major(const dims& shape);

/// Python's `slice`: `slice()` is `:`, `slice(stop)` is `:stop` and `slice({}, {}, -1)` is `::-1`.
struct slice {
    std::optional<std::int64_t> start;
    std::optional<std::int64_t> stop;
    std::int64_t step = 1;

    constexpr slice() = default;
    constexpr explicit slice(std::optional<std::int64_t> to) : stop(to) {}
    constexpr slice(std::optional<std::int64_t> from, std::optional<std::int64_t> to,
                    std::optional<std::int64_t> by = {})
        : start(from), stop(to), step(by.value_or(1)) {}
};

struct ellipsis_t {};
struct newaxis_t {};
inline constexpr ellipsis_t ellipsis;
inline constexpr newaxis_t newaxis;

/// What may stand between the parentheses of `a(...)`.
template <class S>
concept subscript =
    detail::integer<S> || std::same_as<S, slice> || std::same_as<S, ellipsis_t> || std::same_as<S, newaxis_t>;

} // namespace fusel
