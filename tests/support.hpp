// What the unit tests share: comparing with host values, measuring a statement, and checking an error.
#pragma once

#include "ir/profile.hpp"

#include <fusel/fusel.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <source_location>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace fl = fusel;

namespace support {

using fl::dims;
using fl::slice;
using std::int64_t;
using location = std::source_location;

inline constexpr float nan32 = std::numeric_limits<float>::quiet_NaN();
inline constexpr float inf32 = std::numeric_limits<float>::infinity();
inline constexpr slice whole;
inline constexpr slice inner(1, -1);
inline constexpr slice reversed({}, {}, -1);

// Host data

/// Calls `visit` with every index of `shape`, in row-major order.
void for_each_index(const dims& shape, const std::function<void(const dims&)>& visit);

/// The row-major position of `index` in `shape`.
int flat(const dims& index, const dims& shape);

/// `index` with another position along one axis.
dims with(dims index, std::size_t axis, int64_t position);

/// Row-major host values with their shape.
template <class T>
struct table {
    dims shape;
    std::vector<T> values;

    T operator[](const dims& index) const { return values[flat(index, shape)]; }
    [[nodiscard]] fl::array<T> upload() const { return fl::from_host(values, shape); }
};

template <class T>
table<T> tabulate(const dims& shape, const std::function<T(const dims&)>& element) {
    table<T> result{shape, {}};
    for_each_index(shape, [&](const dims& index) { result.values.push_back(element(index)); });
    return result;
}

/// Each element is its own row-major position.
template <class T = int>
fl::array<T> counting(const dims& shape) {
    return tabulate<T>(shape, [&](const dims& index) { return static_cast<T>(flat(index, shape)); }).upload();
}

/// Whole numbers in [0, bound) that follow no pattern. Small ones add up exactly in any type and order.
table<int> scrambled(const dims& shape, int bound, unsigned seed = 1);

// Comparing

/// Expected elements. A long double holds every element type exactly.
struct expectation {
    dims shape;
    std::vector<long double> values;
    location where;
    double tolerance = 0; ///< relative

    /// One assertion on the shape and all elements. NaN equals NaN.
    void check(const dims& actual_shape, const std::vector<long double>& actual) const;

    template <fl::array_like E>
    void check(const E& e) const {
        const auto actual = fl::to_vector(e);
        check(e.shape(), {actual.begin(), actual.end()});
    }
};

template <class T>
struct claim {
    fl::expr<T> subject;
    expectation expected;

    [[nodiscard]] claim within(double tolerance) const {
        claim result = *this;
        result.expected.tolerance = tolerance;
        return result;
    }
};

/// Claims the shape and elements of `e`.
template <fl::array_like E, class T>
claim<fl::value_t<E>> is(const E& e, const table<T>& expected, location where = location::current()) {
    return {e, {expected.shape, {expected.values.begin(), expected.values.end()}, where}};
}

template <fl::array_like E>
auto is(const E& e, const dims& shape, const std::vector<fl::value_t<E>>& values,
        location where = location::current()) {
    return is(e, table<fl::value_t<E>>{shape, values}, where);
}

/// The same for rank 1.
template <fl::array_like E>
auto is(const E& e, std::initializer_list<fl::value_t<E>> values, location where = location::current()) {
    return is(e, dims(values.size()), values, where);
}

/// The same for rank 0.
template <fl::array_like E>
auto is(const E& e, fl::value_t<E> value, location where = location::current()) {
    return is(e, dims(), {value}, where);
}

/// Checks claims about expressions in one statement, because each new statement costs a build.
template <class... T>
void check_together(const claim<T>&... claims) {
    std::apply([&](const auto&... results) { (claims.expected.check(results), ...); },
               fl::eval(fl::bundle(claims.subject...)));
}

/// Checks each claim on its own, which builds nothing where the subject is a whole array.
template <class... T>
void check(const claim<T>&... claims) {
    (claims.expected.check(claims.subject), ...);
}

// Measuring

struct cost {
    int64_t launches;
    int64_t programs; ///< built from source or loaded from disk, so a warm cache changes nothing
    int64_t bytes;    ///< the most device memory in use beyond what was live before
};

cost cost_of(const std::function<void()>& work);

inline int count_of(const std::string& text, const std::string& piece) {
    int count = 0;
    for (std::size_t at = text.find(piece); at != std::string::npos; at = text.find(piece, at + 1))
        ++count;
    return count;
}

/// Whether the plan or the source of `e` has `text` in it.
template <class E>
bool dump_mentions(const E& e, std::string_view text) {
    return fl::dump(e).find(text) != std::string::npos;
}

/// Without it, functions such as `exp` throw for double, and its arithmetic is dear enough to change plans.
inline bool has_double() {
    return fl::detail::current_profile().has_double;
}

/// Has the default device plan by another profile until the end of the scope.
class scoped_profile {
public:
    explicit scoped_profile(const fl::detail::device_profile& profile) { use_profile(profile); }
    scoped_profile(const scoped_profile&) = delete;
    scoped_profile& operator=(const scoped_profile&) = delete;
    ~scoped_profile() { use_profile(before_); }

private:
    fl::detail::device_profile before_ = fl::detail::current_profile();
};

/// The default device's profile, with the speed of two cores with AVX2. What is worth storing depends on
/// that.
inline fl::detail::device_profile with_two_cores() {
    fl::detail::device_profile own = fl::detail::current_profile();
    own.vector_bytes = 32;
    own.cache_bytes = 32 << 20;
    return tuned_for(own, own.gpu, 2);
}

// Errors

void check_mentions(const std::string& text, std::initializer_list<std::string_view> pieces,
                    location where = location::current());

template <class Error>
std::string message_of(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        return error.what();
    }
    return "(nothing was thrown)";
}

} // namespace support

/// Checks that `expression` throws `Error`, with each of one or more strings in its message.
#define CHECK_ERROR(Error, expression, ...)                                                                  \
    support::check_mentions(support::message_of<Error>([&] { static_cast<void>(expression); }), {__VA_ARGS__})
