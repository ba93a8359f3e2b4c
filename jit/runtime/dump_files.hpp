#pragma once

#include <functional>
#include <string>

namespace fusel::detail {

/// Writes a file in the folder that FUSEL_DUMP names, if it is set.
void write_dump(const std::string& file, const std::function<std::string()>& text);

/// Throws if that folder cannot be written, before there are recorded statements to lose.
void check_dump_folder();

/// Whether FUSEL_DUMP or FUSEL_TRACE is set, which show the source lines of a launch.
bool shows_origins();

} // namespace fusel::detail
