// Random arrays. Each element is computed from its row-major index in the Philox4x32-10 stream of the seed,
// so they are lazy, touch no memory, and have the same bits on every device.
#pragma once

#include <fusel/expr.hpp>

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace fusel {
namespace detail {

term random_permutation(const term& among, std::uint64_t seed);
term random_choice(const term& among, const dims& shape, std::uint64_t seed, bool replace,
                   const std::optional<term>& p);

/// An array, whose slices along the first axis are drawn, or an integer n, which stands for `arange(n)`.
template <class E>
concept drawable = array_like<E> || integer<E>;

template <class E>
using drawn_t = std::conditional_t<array_like<E>, value_t<E>, std::int64_t>;

} // namespace detail

namespace random {

/// In [0, 1).
template <std::floating_point T>
expr<T> uniform(const dims& shape, std::uint64_t seed) {
    return detail::typed<T>(detail::random_uniform(shape, seed, detail::dtype_of<T>));
}

/// With mean 0 and variance 1.
template <std::floating_point T>
expr<T> normal(const dims& shape, std::uint64_t seed) {
    return detail::typed<T>(detail::random_normal(shape, seed, detail::dtype_of<T>));
}

/// In [low, high), all of which must fit T.
template <detail::integer T = std::int64_t, detail::integer Low, detail::integer High>
expr<T> integers(const dims& shape, std::uint64_t seed, Low low, High high) {
    return detail::typed<T>(detail::random_integers(shape, seed, low, high, detail::dtype_of<T>));
}

/// All of `among` in a random order, by a sort.
template <detail::drawable E>
expr<detail::drawn_t<E>> permutation(const E& among, std::uint64_t seed) {
    return detail::typed<detail::drawn_t<E>>(detail::random_permutation(detail::handle(among), seed));
}

/// A sample of `among`. Without `replace` none is drawn twice, which takes a sort.
template <detail::drawable E>
expr<detail::drawn_t<E>> choice(const E& among, const dims& shape, std::uint64_t seed, bool replace = true) {
    return detail::typed<detail::drawn_t<E>>(
        detail::random_choice(detail::handle(among), shape, seed, replace, {}));
}

/// The same, with a probability for each.
template <detail::drawable E, array_like P>
    requires real_valued<P>
expr<detail::drawn_t<E>> choice(const E& among, const dims& shape, std::uint64_t seed, bool replace,
                                const P& p) {
    return detail::typed<detail::drawn_t<E>>(
        detail::random_choice(detail::handle(among), shape, seed, replace, detail::handle(p)));
}

} // namespace random
} // namespace fusel
