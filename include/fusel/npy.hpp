// NumPy's .npy files. <fusel/fusel.hpp> leaves this header out, because <filesystem> is slow to compile.
#pragma once

#include <fusel/array.hpp>

#include <filesystem>
#include <source_location>

namespace fusel {
namespace detail {

/// A new row-major array of the file's own element type.
region load_npy(const std::filesystem::path& path);
region load_npy_as(dtype type, const std::filesystem::path& path);
void save_npy(const std::filesystem::path& path, const term& value, const std::source_location& where = {});

} // namespace detail

/// Reads a .npy file. Another element type converts to T where assignment would convert it, if every value
/// is within T's range. Otherwise, and for any fault in the file, this throws file_error.
template <element T>
[[nodiscard]] array<T> load(const std::filesystem::path& path) {
    return detail::access::make<array<T>>(detail::load_npy_as(detail::dtype_of<T>, path));
}

/// Waits for `e` and writes it as `np.save` would, to exactly `path`. If this throws, the old file is intact.
template <array_like E>
void save(const std::filesystem::path& path, const E& e,
          const std::source_location& where = std::source_location::current()) {
    detail::save_npy(path, detail::handle(e), where);
}

} // namespace fusel
