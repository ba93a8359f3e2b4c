// Statements with several results.
#pragma once

#include <fusel/array.hpp>
#include <fusel/expr.hpp>

#include <array>
#include <source_location>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace fusel {

/// Groups operands into a std::tuple of expressions and scalars, without copying any array.
template <operand... E>
[[nodiscard]] auto bundle(const E&... parts) {
    return std::tuple<std::conditional_t<array_like<E>, expr<value_t<E>>, E>...>(parts...);
}

namespace detail {

template <operand... E>
std::vector<term> terms_of(const std::tuple<E...>& parts) {
    return std::apply([](const auto&... part) { return std::vector<term>{term(handle(part))...}; }, parts);
}

template <operand... E>
std::array<term, sizeof...(E)> term_array(const std::tuple<E...>& parts) {
    return std::apply([](const auto&... part) { return std::array{term(handle(part))...}; }, parts);
}

} // namespace detail

/// What `tie` returns. It refers to arrays and holds views.
template <class... Targets>
class tied {
    struct tuple_assignable_to_targets {
        template <class... E>
            requires(sizeof...(E) == sizeof...(Targets)) && (assignable_to<E, value_t<Targets>> && ...)
        tuple_assignable_to_targets(const std::tuple<E...>& parts,
                                    std::source_location line = std::source_location::current())
            : values(detail::term_array(parts)), where(line) {}
        template <class... E>
            requires(sizeof...(E) == sizeof...(Targets)) &&
                    (detail::not_assignable_to<E, value_t<Targets>> || ...)
        tuple_assignable_to_targets(const std::tuple<E...>&) FUSEL_REFUSED("a value needs fl::cast<T>(e)");

        std::array<detail::term, sizeof...(Targets)> values;
        std::source_location where;
    };

public:
    /// One statement: every value is read before any target is written. Targets must not overlap.
    void operator=(tuple_assignable_to_targets given) { // NOLINT(misc-unconventional-assign-operator)
        auto statement = handle(std::move(given.values), std::index_sequence_for<Targets...>{});
        detail::assign(statement, given.where);
    }

    tied(const tied&) = default;
    tied& operator=(const tied&) = delete;
    ~tied() = default;

private:
    friend detail::access;
    tied(detail::access, Targets... targets) : targets_(targets...) {}

    template <std::size_t... I>
    std::array<detail::assignment, sizeof...(I)> handle(std::array<detail::term, sizeof...(I)> values,
                                                        std::index_sequence<I...>) {
        return {detail::assignment{&detail::access::handle(std::get<I>(targets_)), std::move(values[I]),
                                   std::is_reference_v<Targets>}...};
    }
    template <class... E, class Indices>
    auto handle(const std::tuple<E...>& values, Indices indices) {
        return handle(detail::term_array(values), indices);
    }

    std::tuple<Targets...> targets_;
};

/// `tie(u, v) = bundle(f, g)` assigns both at once, in one pass where the shapes agree.
template <target... Targets>
    requires(sizeof...(Targets) > 0)
[[nodiscard]] auto tie(Targets&&... targets) {
    return detail::access::make<tied<std::conditional_t<detail::is_view<std::remove_cvref_t<Targets>>,
                                                        view<value_t<Targets>>, Targets>...>>(targets...);
}

/// Computes a bundle in one statement: `auto [low, high] = eval(bundle(min(a), max(a)));`.
template <array_like... E>
[[nodiscard]] std::tuple<array<value_t<E>>...>
eval(const std::tuple<E...>& values, const std::source_location& where = std::source_location::current()) {
    std::tuple<array<value_t<E>>...> results;
    std::apply([](auto&... result) { return fusel::tie(result...); }, results) = {values, where};
    return results;
}

} // namespace fusel
