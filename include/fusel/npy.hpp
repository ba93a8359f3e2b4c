// NumPy's .npy and .npz files. <fusel/fusel.hpp> leaves this out, because <filesystem> is slow to compile.
#pragma once

#include <fusel/array.hpp>

#include <filesystem>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace fusel {
namespace detail {

/// A new row-major array of the file's own element type.
region load_npy(const std::filesystem::path& path);
region load_npy_as(dtype type, const std::filesystem::path& path);
region load_npz(std::optional<dtype> type, const std::filesystem::path& path, std::string_view name,
                std::int64_t max_unpacked_bytes);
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

/// Reads one array of a .npz archive, as it would a .npy file. Elements that take more bytes than both
/// `max_unpacked_bytes` and the archive itself are refused before they are unpacked.
template <element T>
[[nodiscard]] array<T> load(const std::filesystem::path& path, std::string_view name,
                            std::int64_t max_unpacked_bytes = 1 << 30) {
    return detail::access::make<array<T>>(
        detail::load_npz(detail::dtype_of<T>, path, name, max_unpacked_bytes));
}

/// The names of the arrays in a .npz archive, in its order.
[[nodiscard]] std::vector<std::string> npz_names(const std::filesystem::path& path);

/// An array, a view or an expression under its name in an archive.
struct named_array {
    template <array_like E>
    named_array(std::string text, const E& e) : name(std::move(text)), value(detail::handle(e)) {}

    std::string name;
    detail::term value;
};

/// Waits for the arrays and writes them as `np.savez` would, to exactly `path`: `savez(path, {{"x", x}})`. If
/// this throws, the old file is intact.
void savez(const std::filesystem::path& path, const std::vector<named_array>& arrays,
           const std::source_location& where = std::source_location::current());
void savez_compressed(const std::filesystem::path& path, const std::vector<named_array>& arrays,
                      const std::source_location& where = std::source_location::current());

} // namespace fusel
