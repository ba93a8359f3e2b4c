// Zip archives, through libzip. Errors give the cause, but not the name of the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace fusel::detail {

class zip_reader {
public:
    virtual ~zip_reader() = default;

    /// Of the members in order, in UTF-8.
    [[nodiscard]] virtual std::vector<std::string> names() = 0;
    /// Gives `use` a member, which unpacks as it is read, and the size that the archive claims for it. A read
    /// throws file_error at damage; the one that meets the end compares the checksum.
    virtual void read(std::size_t member, const std::function<void(std::istream&, std::int64_t)>& use) = 0;
};

std::unique_ptr<zip_reader> open_zip(const std::filesystem::path& path);

struct zip_member {
    std::string name;
    std::string_view content;
};

/// Renames a new archive to `path`, with the permissions of the file there. There is at least one member.
void write_zip(const std::filesystem::path& path, std::span<const zip_member> members, bool compresses);

} // namespace fusel::detail
