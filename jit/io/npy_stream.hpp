// The content of a .npy file, whether that stands alone or in an archive.
#pragma once

#include "ir/shapes.hpp"

#include <fusel/detail/term.hpp>

#include <filesystem>
#include <iosfwd>
#include <memory>
#include <optional>
#include <system_error>

namespace fusel::detail {

/// Runs `work`, and puts `subject` on whatever is wrong with a file.
auto naming(std::string_view subject, const auto& work) {
    std::string cause;
    try {
        return work();
    } catch (const std::system_error& failure) {
        cause = failure.code().message();
    } catch (const file_error& failure) {
        cause = failure.what();
    } catch (const shape_error& failure) {
        cause = failure.what();
    }
    fail<file_error>("{}: {}", subject, cause);
}

auto naming_file(std::string_view caller, const std::filesystem::path& path, const auto& work) {
    return naming(fmt::format("{}: '{}'", caller, path.string()), work);
}

/// Throws unless it is a regular file.
std::int64_t size_of_file(const std::filesystem::path& path);

/// The elements in the order of the file, under strides that give them their meaning. `file` should hold
/// `file_bytes`, of which the elements may take `most_bytes`.
region upload_npy(std::istream& file, std::int64_t file_bytes, std::optional<dtype> wanted,
                  std::int64_t most_bytes = INT64_MAX);

/// What `upload_npy` gave, as a row-major array of the wanted type.
region as_array(region stored, std::optional<dtype> wanted);

/// What `np.save` writes.
class npy_bytes {
public:
    npy_bytes(const term& value, const char* caller, const std::source_location& where);

    [[nodiscard]] std::string_view all() const { return {bytes_.get(), size_}; }

private:
    std::unique_ptr<char[]> bytes_; // NOLINT(modernize-avoid-c-arrays): a vector would fill them first
    std::size_t size_;
};

} // namespace fusel::detail
