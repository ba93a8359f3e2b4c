#include "table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

namespace bench {
namespace {

std::string as_json(const cell& value) {
    if (const auto* integer = std::get_if<std::int64_t>(&value))
        return std::to_string(*integer);
    if (const auto* number = std::get_if<double>(&value))
        return std::isfinite(*number) ? fmt::format("{}", *number) : "null";
    if (const auto* json = std::get_if<json_text>(&value))
        return json->text;
    std::string quoted = "\"";
    for (const char c : std::get<std::string>(value)) {
        const int code = static_cast<unsigned char>(c);
        quoted += c == '"' || c == '\\' || code < ' ' ? fmt::format("\\u{:04x}", code) : std::string(1, c);
    }
    return quoted + '"';
}

std::string as_text(const cell& value, int decimals) {
    if (const auto* number = std::get_if<double>(&value))
        return fmt::format("{:.{}f}", *number, decimals);
    const auto* text = std::get_if<std::string>(&value);
    return text != nullptr ? *text : as_json(value);
}

} // namespace

table::table(bool json, std::string_view kind, std::vector<column> columns)
    : json_(json), kind_(kind), columns_(std::move(columns)) {
    if (json_)
        return;
    std::vector<cell> headings;
    headings.reserve(columns_.size());
    for (const column& each : columns_)
        headings.emplace_back(std::string(each.key));
    fmt::print("\n");
    print(headings);
}

void table::print(const std::vector<cell>& cells) const {
    print(columns_, cells);
}

void table::print_error(std::string_view first, std::string_view message) const {
    print({columns_.front(), {"error"}}, {std::string(first), std::string(message)});
}

void table::print(const std::vector<column>& columns, const std::vector<cell>& cells) const {
    std::string line;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        const auto& [key, decimals, least_width] = columns[i];
        const int width = std::max(least_width, static_cast<int>(key.size()));
        if (json_)
            line += fmt::format(", \"{}\": {}", key, as_json(cells.at(i)));
        else if (i == 0)
            line += fmt::format("{:<{}}", as_text(cells.at(i), decimals), width);
        else
            line += fmt::format("  {:>{}}", as_text(cells.at(i), decimals), width);
    }
    fmt::print("{}\n", json_ ? fmt::format(R"({{"kind": "{}"{}}})", kind_, line) : line);
    // A run that is cut short still shows what it has measured.
    static_cast<void>(std::fflush(stdout));
}

} // namespace bench
