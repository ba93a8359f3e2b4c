// Program binaries kept between runs. The cache is disposable: whatever goes wrong, the answer is just "not
// there".
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace fusel::detail {

class disk_cache {
public:
    /// An empty path, or a directory that others can write to, turns the cache off.
    explicit disk_cache(std::filesystem::path directory,
                        std::uintmax_t most_bytes = std::uintmax_t{256} << 20);

    /// FUSEL_CACHE_DIR, which may be `off`, or else `fusel` in the XDG cache directory.
    static std::filesystem::path default_directory();

    [[nodiscard]] bool is_on() const { return !directory_.empty(); }
    [[nodiscard]] std::optional<std::string> load(const std::string& key) const;
    void store(const std::string& key, const std::string& binary) const;

    struct totals {
        std::uintmax_t entries = 0;
        std::uintmax_t bytes = 0;
    };
    /// Empty if the cache is off.
    [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
    [[nodiscard]] totals usage() const;
    void clear() const { evict(0); }

private:
    [[nodiscard]] std::filesystem::path path_of(const std::string& key) const;
    void evict(std::uintmax_t most_bytes) const;

    std::filesystem::path directory_;
    std::uintmax_t most_bytes_;
};

} // namespace fusel::detail
