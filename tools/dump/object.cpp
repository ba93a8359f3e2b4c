#include "object.hpp"

#include "ir/scalars.hpp"
#include "ir/shapes.hpp"
#include "spellings.hpp"

#include <algorithm>
#include <cmath>

namespace fusel::detail::tool {
namespace {

std::string description_of(const object& o) {
    if (o.is_number())
        return "the number " + to_string(o.number());
    constexpr std::array kinds{"None",   "an array", "an array", "a list",
                               "a word", "a slice",  "'...'",    "a function"};
    static_assert(kinds.size() == std::variant_size_v<decltype(object::is)>);
    return kinds[o.is.index()];
}

} // namespace

void object::refuse(std::string_view wanted, std::string hint) const {
    throw mistake(where, fmt::format("expected {}, but this is {}", wanted, description_of(*this)),
                  std::move(hint));
}

std::span<const object> object::items() const {
    return as<objects>() != nullptr ? std::span(*as<objects>()) : std::span(this, 1);
}

scalar object::number() const {
    if (!is_number())
        refuse("a number");
    return as<term>()->weak_value();
}

double object::real() const {
    return to_double(number());
}

bool object::flag() const {
    if (!is_number() || number().type != dtype::b8)
        refuse("True or False");
    return real() != 0;
}

std::int64_t object::integer() const {
    if (is_number() && is_integer(number().type))
        if (const std::optional<scalar> exact = try_convert(number(), dtype::i64))
            return exact->get<std::int64_t>();
    // People write a million as 1e6.
    if (!is_number() || !is_floating(number().type) || real() != std::trunc(real()) ||
        std::abs(real()) > 0x1p53)
        refuse("an integer");
    return static_cast<std::int64_t>(real());
}

dims object::integers() const {
    dims all;
    for (const object& item : items())
        blaming(item.where, [&] { all.push_back(item.integer()); });
    return all;
}

const std::string& object::text() const {
    if (as<std::string>() == nullptr)
        refuse("a word or quoted text");
    return *as<std::string>();
}

std::optional<dtype> object::named_type() const {
    return is_quoted ? find_quoted_type(text()) : find_type(text());
}

dtype object::type() const {
    if (as<std::string>() == nullptr)
        refuse("a type such as f32");
    if (const std::optional<dtype> found = named_type())
        return *found;
    if (text() == "f16")
        throw mistake(where, "NumPy reads this as a float of 16 bytes", "write 'float16'");
    throw mistake(where, "this is not a type", suggestion(text(), type_names()));
}

std::size_t object::choice(const std::vector<std::string>& names) const {
    const auto found = std::ranges::find(names, text());
    if (found == names.end())
        throw mistake(where, fmt::format("expected one of {}", fmt::join(names, ", ")),
                      suggestion(text(), names));
    return found - names.begin();
}

std::optional<std::int64_t> object::optional_integer() const {
    return is_none() || items().empty() ? std::nullopt : std::optional(integer());
}

std::optional<dims> object::optional_integers() const {
    return is_none() ? std::nullopt : std::optional(integers());
}

object one_or_list(const std::vector<term>& terms) {
    objects list;
    for (const term& t : terms)
        list.push_back({t});
    return list.size() == 1 ? list[0] : object{list};
}

object remapped(const object& source, const term& as_term, const axis_map& map) {
    const region* window = source.as<region>();
    return window != nullptr ? object{remap(*window, map)} : object{remap(as_term, map)};
}

} // namespace fusel::detail::tool
