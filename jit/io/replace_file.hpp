#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace fusel::detail {

/// Makes `bytes` the content of the file that `path` leads to, with that file's permissions. After a failure
/// or a crash, it holds all of the old content or all of the new. Throws file_error or std::system_error.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

/// The same for what `write` leaves at the path that it is given, where there is an empty file.
void replace_file(const std::filesystem::path& path,
                  const std::function<void(const std::filesystem::path&)>& write);

} // namespace fusel::detail
