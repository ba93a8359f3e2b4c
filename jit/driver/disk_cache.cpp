// An entry is its whole key, the binary, and a checksum of both: a driver may crash on a damaged binary, and
// a hash in the file's name alone could collide. Entries appear by rename, so there are no locks.
#include "driver/disk_cache.hpp"

#include "driver/choose_device.hpp"

#include <boost/crc.hpp>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>
#include <vector>

namespace fusel::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = "fusel-";

std::string checksum_of(std::string_view bytes) {
    boost::crc_32_type crc;
    crc.process_bytes(bytes.data(), bytes.size());
    return fmt::format("{:08x}{:016x}", crc.checksum(), bytes.size());
}

std::string header_of(const std::string& key) {
    return fmt::format("{}\n{}", key.size(), key);
}

/// The driver runs what it finds here, so nobody else may be able to put it there.
bool prepare_private_directory(const fs::path& directory) {
    std::error_code ignored;
    fs::create_directories((directory / "").parent_path().parent_path(), ignored);
    mkdir(directory.c_str(), S_IRWXU);
    struct stat about {};
    return stat(directory.c_str(), &about) == 0 && S_ISDIR(about.st_mode) && about.st_uid == geteuid() &&
           (about.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

struct cache_file {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
};

// Drafts that a killed process left behind age out like entries. Files of other names are not ours.
std::vector<cache_file> files_in(const fs::path& directory) {
    std::vector<cache_file> files;
    std::error_code failure;
    for (fs::directory_iterator entry(directory, failure); !failure && entry != fs::directory_iterator();
         entry.increment(failure)) {
        const fs::path& path = entry->path();
        std::error_code vanished;
        const cache_file found{entry->last_write_time(vanished), entry->file_size(vanished), path};
        if (!vanished && path.filename().string().starts_with(prefix) &&
            (path.extension() == ".bin" || path.extension() == ".tmp"))
            files.push_back(found);
    }
    return files;
}

} // namespace

disk_cache::disk_cache(fs::path directory, std::uintmax_t most_bytes) : most_bytes_(most_bytes) {
    if (!directory.empty() && prepare_private_directory(directory))
        directory_ = std::move(directory);
}

fs::path disk_cache::default_directory() {
    if (const char* chosen = std::getenv("FUSEL_CACHE_DIR"))
        return chosen == std::string_view("off") ? "" : chosen;
    if (const fs::path base = environment("XDG_CACHE_HOME"); base.is_absolute())
        return base / "fusel";
    const fs::path home = environment("HOME");
    return home.empty() ? home : home / ".cache" / "fusel";
}

fs::path disk_cache::path_of(const std::string& key) const {
    return directory_ / fmt::format("{}{:016x}.bin", prefix, std::hash<std::string>{}(key));
}

std::optional<std::string> disk_cache::load(const std::string& key) const {
    if (!is_on())
        return std::nullopt;
    std::ostringstream whole;
    whole << std::ifstream(path_of(key), std::ios::binary).rdbuf();
    const std::string_view entry = whole.view();
    const std::string header = header_of(key);
    const std::size_t checksum_size = checksum_of("").size();
    if (entry.size() <= header.size() + checksum_size || !entry.starts_with(header))
        return std::nullopt;
    const std::string_view content = entry.substr(0, entry.size() - checksum_size);
    if (!entry.ends_with(checksum_of(content)))
        return std::nullopt;
    std::error_code ignored;
    fs::last_write_time(path_of(key), fs::file_time_type::clock::now(), ignored); // eviction goes by age
    return std::string(content.substr(header.size()));
}

void disk_cache::store(const std::string& key, const std::string& binary) const {
    if (!is_on())
        return;
    const std::string content = header_of(key) + binary;
    const fs::path draft = path_of(key).replace_extension(fmt::format("{:08x}.tmp", std::random_device{}()));
    std::ofstream file(draft, std::ios::binary);
    file << content << checksum_of(content);
    file.close();
    std::error_code ignored;
    if (file)
        fs::rename(draft, path_of(key), ignored);
    fs::remove(draft, ignored);
    evict(most_bytes_);
}

disk_cache::totals disk_cache::usage() const {
    totals sum;
    for (const cache_file& file : files_in(directory_)) {
        ++sum.entries;
        sum.bytes += file.bytes;
    }
    return sum;
}

void disk_cache::evict(std::uintmax_t most_bytes) const {
    std::vector<cache_file> files = files_in(directory_);
    std::ranges::sort(files, std::greater{}, &cache_file::used);
    std::uintmax_t kept = 0;
    std::error_code ignored;
    for (const cache_file& file : files) {
        kept += file.bytes;
        if (kept > most_bytes || most_bytes == 0)
            fs::remove(file.path, ignored);
    }
}

} // namespace fusel::detail
