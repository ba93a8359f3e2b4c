// Prints results as aligned text or as one JSON object a line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace bench {

struct column {
    std::string_view key;
    int decimals = 0; ///< in text; JSON keeps every digit
    int width = 8;    ///< in text, unless the key is longer
};

/// It is printed as it stands.
struct json_text {
    std::string text;
};

using cell = std::variant<std::string, double, std::int64_t, json_text>;

class table {
public:
    /// In text, prints the headings. In JSON, each line has `"kind": kind`.
    table(bool json, std::string_view kind, std::vector<column> columns);

    /// One cell for each column. Any further ones are left out.
    void print(const std::vector<cell>& cells) const;
    /// A line that has only its first cell, and an error.
    void print_error(std::string_view first, std::string_view message) const;

private:
    void print(const std::vector<column>& columns, const std::vector<cell>& cells) const;

    bool json_;
    std::string_view kind_;
    std::vector<column> columns_;
};

} // namespace bench
