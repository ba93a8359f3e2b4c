// Spelling OpenCL C: types, literals, lanes and indented text.
//
// In registers, integers narrower than 32 bits are widened, and a bool is an int of 0 or all ones. Scalars
// and vectors then follow the same rules, which in OpenCL C they otherwise do not.
#pragma once

#include <fusel/detail/dtype.hpp>

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

namespace fusel::detail {

/// The type that holds a `type` in registers.
dtype register_type(dtype type);
/// The integers that choose among the lanes of a `type` in registers.
dtype mask_type(dtype type);
/// `uchar4`, `double`: as stored. bool is a byte.
std::string stored_name(dtype type, int width = 1);
/// `int4`, `double`: in registers.
std::string register_name(dtype type, int width = 1);

std::string literal_text(scalar value);
/// `text`, a value of the stored type, as a register.
std::string from_stored(const std::string& text, dtype type, int width);
std::string to_stored(const std::string& text, dtype type, int width);
/// A plain conversion to the type named `to`.
std::string converted_text(const std::string& text, std::string_view to, int width);

/// `count` lanes of a vector of `width`, from lane `first` on.
std::string lanes_of(const std::string& vector, int width, int first, int count = 1);
/// The vector of type `name` made of `parts`.
std::string vector_of(std::string_view name, const std::vector<std::string>& parts);

/// `array[at]` for each array.
std::vector<std::string> subscripted(std::vector<std::string> arrays, std::string_view at);

/// An empty `condition` always holds.
std::string guarded(const std::string& condition, const std::string& statement);

std::string replace_all(std::string text, std::string_view what, std::string_view by);

/// `transform(item, index)` of each item.
template <class Transform>
std::vector<std::string> each(const std::vector<std::string>& items, Transform transform) {
    std::vector<std::string> results;
    for (std::size_t i = 0; i < items.size(); ++i)
        results.push_back(transform(items[i], i));
    return results;
}

class code_writer {
public:
    explicit code_writer(int depth = 0) : depth_(depth) {}

    template <class... Arguments>
    void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
        text_.append(std::size_t{4} * depth_, ' ');
        fmt::format_to(std::back_inserter(text_), format, std::forward<Arguments>(arguments)...);
        text_ += '\n';
    }

    /// `head {`, the indented lines that `body` writes, and `}`.
    template <class Body>
    void block(std::string_view head, Body body) {
        line("{}{}{{", head, head.empty() ? "" : " ");
        ++depth_;
        body();
        --depth_;
        line("}}");
    }

    [[nodiscard]] const std::string& text() const { return text_; }

private:
    int depth_;
    std::string text_;
};

} // namespace fusel::detail
