#pragma once

#include <fusel/expr.hpp>

#include <array>
#include <string_view>
#include <tuple>
#include <utility>

namespace fusel {
namespace detail {

/// The op of the first result. Those of the others follow it.
op define_snippet(std::string_view name, std::span<const dtype> results, std::span<const dtype> types,
                  std::span<const std::string_view> parameters, std::string_view body);

/// For the error of a gradient that meets it.
void note_snippet_call(const std::source_location& where);

template <class R>
struct snippet_results;

template <plain_number R>
struct snippet_results<R> {
    static constexpr std::array types{dtype_of<R>};

    static expr<R> of(op first, std::span<const term> arguments) {
        return typed<R>(call_snippet(first, arguments));
    }
};

template <plain_number... R>
    requires(sizeof...(R) > 1)
struct snippet_results<std::tuple<R...>> {
    static constexpr std::array types{dtype_of<R>...};

    static std::tuple<expr<R>...> of(op first, std::span<const term> arguments) {
        return [&]<std::size_t... I>(std::index_sequence<I...>) {
            return std::tuple{
                typed<R>(call_snippet(static_cast<op>(static_cast<std::size_t>(first) + I), arguments))...};
        }(std::index_sequence_for<R...>{});
    }
};

} // namespace detail

template <class Signature>
class snippet;

/// An elementwise function written in OpenCL C, which fuses like a built-in one:
///
///     const fl::snippet<float(float, float)> smooth("smooth", {"x", "edge"}, "return smoothstep(0, edge,
///     x);"); y = 2 * smooth(a, 0.5);
///
/// The body sees scalars. If it does not compile, forcing throws device_error with the driver's log, in which
/// lines are counted from the start of the body. If R is a std::tuple, the body ends with `return {a, b};`.
template <class R, detail::plain_number... Parameters>
class snippet<R(Parameters...)> {
    static constexpr std::size_t arity = sizeof...(Parameters);
    static_assert(arity > 0, "a snippet needs at least one parameter");

public:
    snippet(std::string_view name, const std::array<std::string_view, arity>& parameters,
            std::string_view body)
        : op_(detail::define_snippet(name, detail::snippet_results<R>::types,
                                     std::array{detail::dtype_of<Parameters>...}, parameters, body)) {}

    /// The arguments broadcast, and convert to the parameters' types.
    auto operator()(const detail::value_assignable_to<Parameters>&... arguments) const {
        detail::note_snippet_call(std::array{arguments.where...}[0]);
        const std::array<detail::term, arity> terms{arguments.value.expanded()...};
        return detail::snippet_results<R>::of(op_, terms);
    }

private:
    detail::op op_;
};

} // namespace fusel
