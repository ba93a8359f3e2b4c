// What a piece of text evaluates to. Reading an object as something that it is not throws a mistake.
#pragma once

#include "mistake.hpp"

#include <fusel/detail/axis_map.hpp>
#include <fusel/detail/build.hpp>

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace fusel::detail::tool {

struct object;
using objects = std::vector<object>;

struct none {};
/// The op of a reduce, a fold or a scan, or the body of a loop. A condition gets None for an element.
using user_op = std::function<object(const object& state, const object& element)>;

struct object {
    /// A number is a weak term. Inputs and their views stay regions, so that they can be assigned to. A
    /// string is quoted text, or the name of a type or an option.
    std::variant<none, term, region, objects, std::string, slice, ellipsis_t, user_op> is;
    std::string_view where{};
    bool is_quoted = false;   ///< of a string
    bool is_tuple = false;    ///< of a list
    bool is_optional = false; ///< of the step of a loop, which a body need not take

    template <class T>
    [[nodiscard]] const T* as() const {
        return std::get_if<T>(&is);
    }
    [[nodiscard]] bool is_none() const { return as<none>() != nullptr; }
    [[nodiscard]] bool is_number() const { return as<term>() != nullptr && as<term>()->is_weak(); }
    [[nodiscard]] bool is_array() const {
        return (as<term>() != nullptr || as<region>() != nullptr) && !is_number();
    }
    /// The items of a list, or else just the object.
    [[nodiscard]] std::span<const object> items() const;

    [[nodiscard]] scalar number() const;
    [[nodiscard]] double real() const;
    [[nodiscard]] bool flag() const;
    [[nodiscard]] std::int64_t integer() const;
    [[nodiscard]] dims integers() const;
    [[nodiscard]] const std::string& text() const;
    [[nodiscard]] std::optional<dtype> named_type() const;
    [[nodiscard]] dtype type() const;
    /// The position of the text among `names`.
    [[nodiscard]] std::size_t choice(const std::vector<std::string>& names) const;

    // These also take None, and C++'s `{}` where no list is meant.
    [[nodiscard]] std::optional<std::int64_t> optional_integer() const;
    [[nodiscard]] std::optional<dims> optional_integers() const;
    [[nodiscard]] dtype type_or(dtype otherwise) const { return is_none() ? otherwise : type(); }

    [[noreturn]] void refuse(std::string_view wanted, std::string hint = {}) const;
};

/// A list of several terms, or the one term itself.
object one_or_list(const std::vector<term>& terms);

/// A region stays one.
object remapped(const object& source, const term& as_term, const axis_map& map);

} // namespace fusel::detail::tool
