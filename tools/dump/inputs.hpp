// The arrays and numbers that the command line defines.
#pragma once

#include "evaluator.hpp"

#include <filesystem>
#include <string>
#include <vector>

namespace fusel::detail::tool {

class input_list {
public:
    /// A shell splits `a=f32[3, 4]` at the space, so the words are joined again. Only `name=file.npy` is
    /// taken as it stands, since a path may hold anything.
    explicit input_list(const std::vector<std::string>& words);

    [[nodiscard]] scope define(array_source& arrays) const;

    /// Every name that the definitions hold, which includes those that they define.
    [[nodiscard]] std::vector<std::string> names() const;

    [[nodiscard]] std::set<std::string> defined_names() const;

    /// What the mistakes of `define` point into.
    [[nodiscard]] const std::string& text() const { return text_; }

private:
    std::string text_;
    std::vector<std::pair<std::string, std::filesystem::path>> files_;
};

/// The smallest extent above 1 among the inputs: an index below it is valid along any of their long axes.
std::int64_t smallest_extent(const scope& inputs);

} // namespace fusel::detail::tool
