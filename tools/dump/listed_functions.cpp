#include "listed_functions.hpp"

#include "front/functions.hpp"
#include "ir/scalars.hpp"
#include "linalg/host_matrices.hpp"

#include <tuple>

namespace fusel::detail::tool {
namespace {

std::vector<std::string> cut_at(std::string_view text, std::string_view separator) {
    std::vector<std::string> pieces;
    for (std::size_t at = 0; at <= text.size(); at += pieces.back().size() + separator.size())
        pieces.emplace_back(text.substr(at, text.find(separator, at) - at));
    return pieces;
}

struct listed_usage {
    std::string text;                            ///< with only the default of each enum
    std::vector<std::string> names;              ///< of the parameters
    std::vector<std::vector<std::string>> words; ///< for each parameter

    explicit listed_usage(std::string_view given) : text(given.substr(0, given.find('(') + 1)) {
        for (const std::string& each :
             cut_at(given.substr(text.size(), given.size() - text.size() - 1), ", ")) {
            text += (names.empty() ? "" : ", ") + each.substr(0, each.find('|'));
            if (each == "...")
                continue;
            names.push_back(each.substr(0, each.find('=')));
            std::vector<std::string>& own = words.emplace_back();
            const std::vector<std::string> pieces = cut_at(each, "'");
            for (std::size_t i = 1; i < pieces.size(); i += 2) {
                std::erase(own, pieces[i]);
                own.push_back(pieces[i]);
            }
        }
        text += ')';
    }
};

/// The arguments of a call, by position.
struct listed_arguments {
    const call& c;
    const listed_usage& usage;

    [[nodiscard]] const object& at(std::size_t i) const { return c[usage.names.at(i)]; }

    template <class T>
    [[nodiscard]] auto read(std::size_t i) const {
        const object& given = at(i);
        if constexpr (std::same_as<T, term>) {
            return i == 0 && usage.names[0] != "n_or_a" ? c.arrays.array(given) : c.arrays.operand(given);
        } else if constexpr (std::same_as<T, std::span<const term>>) {
            std::vector<term> list;
            for (const object& item : given.items())
                list.push_back(c.arrays.array(item));
            return list;
        } else if constexpr (std::same_as<T, number_list>) {
            std::vector<std::int64_t> list;
            for (const object& item : given.items())
                list.push_back(item.integer());
            return given.is_number() ? T(list[0]) : T(list);
        } else if constexpr (std::same_as<T, dims>) {
            return given.integers();
        } else if constexpr (std::same_as<T, double>) {
            return given.real();
        } else if constexpr (std::same_as<T, bool>) {
            return given.flag();
        } else if constexpr (std::same_as<T, dtype>) {
            return given.type();
        } else if constexpr (std::is_enum_v<T>) {
            return static_cast<T>(given.choice(usage.words.at(i)));
        } else if constexpr (std::same_as<T, std::uint64_t>) {
            return convert(given.number(), dtype::u64).bits;
        } else if constexpr (std::same_as<T, std::int64_t>) {
            return given.integer();
        } else if constexpr (std::same_as<T, optional_axis>) {
            return given.optional_integer();
        } else {
            return given.is_none() ? T() : T(read<typename T::value_type>(i));
        }
    }

    [[nodiscard]] object result(const term& value) const { return {value}; }
    [[nodiscard]] object result(const axis_map& map) const { return remapped(at(0), read<term>(0), map); }
    template <class List>
    [[nodiscard]] object result(const List& list) const {
        objects all;
        for (const auto& item : list)
            all.push_back(result(item));
        return {all};
    }
};

template <class Result, class First, class... Rest>
function listed(std::string_view text, Result (*builder)(First, Rest...), bool waits) {
    const listed_usage usage(text);
    const auto build = [=]<std::size_t... I>(const call& c, std::index_sequence<I...>) {
        const listed_arguments given{c, usage};
        const auto first = [&] {
            if constexpr (gives_views<Result>)
                return dims(given.read<term>(0).shape());
            else
                return given.read<std::remove_cvref_t<First>>(0);
        };
        const std::tuple arguments{first(), given.read<std::remove_cvref_t<Rest>>(I + 1)...};
        if (waits)
            c.arrays.require_data(c.where);
        try {
            return given.result(std::apply(builder, arguments));
        } catch (const algebra::lacks_elements&) {
            c.arrays.require_data(c.where);
            throw;
        }
    };
    return {usage.text, [=](const call& c) { return build(c, std::index_sequence_for<Rest...>{}); }, waits};
}

} // namespace

std::vector<function> listed_functions() {
    return {
#define FUSEL_LAZY(usage, builder) listed(usage, builder, false),
#define FUSEL_WAITING(usage, builder) listed(usage, builder, true),
#include "front/functions.def"
    };
}

} // namespace fusel::detail::tool
