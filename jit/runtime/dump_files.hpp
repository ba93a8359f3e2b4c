#pragma once

#include <functional>
#include <string>

namespace fusel::detail {

/// Writes a file in the folder that FUSEL_DUMP names, if it is set.
void write_dump(const std::string& file, const std::function<std::string()>& text);

} // namespace fusel::detail
