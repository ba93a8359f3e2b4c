// A .npz file is a zip archive of .npy files, each named after its array.
#include "calls/zip.hpp"
#include "io/npy_stream.hpp"
#include "io/replace_file.hpp"

#include <fusel/npy.hpp>

#include <algorithm>
#include <set>

namespace fusel {
namespace detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view member_suffix = ".npy";

std::unique_ptr<zip_reader> open_npz(const fs::path& path) {
    if (size_of_file(path) == 0)
        fail<file_error>("it is empty");
    return open_zip(path);
}

std::vector<std::string> array_names(const std::vector<std::string>& members) {
    std::vector<std::string> names;
    std::set<std::string_view> seen;
    for (std::string_view name : members) {
        if (name.ends_with('/')) // a folder
            continue;
        if (name.ends_with(member_suffix))
            name.remove_suffix(member_suffix.size());
        if (seen.insert(name).second)
            names.emplace_back(name);
    }
    return names;
}

/// As in NumPy, a member that was appended replaces an earlier one of its name.
std::size_t member_named(std::string_view name, const std::vector<std::string>& members) {
    for (const std::string& spelling : {fmt::format("{}{}", name, member_suffix), std::string(name)})
        if (const auto found = std::find(members.rbegin(), members.rend(), spelling); found != members.rend())
            return members.rend() - found - 1;
    const std::vector<std::string> names = array_names(members);
    const std::span shown = std::span(names).first(std::min<std::size_t>(names.size(), 20));
    if (names.empty())
        fail<file_error>("it has no array {:?}, nor any other", name);
    fail<file_error>("it has no array {:?}, only {:?}{}", name, fmt::join(shown, ", "),
                     shown.size() < names.size() ? fmt::format(" and {} more", names.size() - shown.size())
                                                 : "");
}

void check_names(const std::vector<named_array>& arrays) {
    constexpr std::size_t longest_name = 0xffff - member_suffix.size();
    if (arrays.empty())
        fail<file_error>("there is no array to save");
    std::set<std::string_view> seen;
    for (const named_array& each : arrays) {
        if (each.name.size() > longest_name)
            fail<file_error>("a name has {} bytes, and the limit is {}", each.name.size(), longest_name);
        if (each.name.find('\0') != std::string::npos)
            fail<file_error>("the name {:?} has a null character", each.name);
        if (!seen.insert(each.name).second)
            fail<file_error>("two arrays are named {:?}", each.name);
    }
}

void save_npz(const fs::path& path, const std::vector<named_array>& arrays, bool compresses,
              const std::source_location& where) {
    const char* const caller = compresses ? "savez_compressed" : "savez";
    naming_file(caller, path, [&] { check_names(arrays); });
    std::vector<npy_bytes> contents;
    std::vector<zip_member> members;
    contents.reserve(arrays.size());
    members.reserve(arrays.size());
    for (const named_array& each : arrays)
        members.push_back({fmt::format("{}{}", each.name, member_suffix),
                           contents.emplace_back(each.value, caller, where).all()});
    naming_file(caller, path, [&] {
        replace_file(path, [&](const fs::path& draft) { write_zip(draft, members, compresses); });
    });
}

} // namespace

region load_npz(std::optional<dtype> type, const fs::path& path, std::string_view name,
                std::int64_t max_unpacked_bytes) {
    region stored;
    naming_file("load", path, [&] {
        const std::unique_ptr<zip_reader> archive = open_npz(path);
        const std::size_t member = member_named(name, archive->names());
        const std::int64_t limit = std::max(max_unpacked_bytes, size_of_file(path));
        naming(fmt::format("array {:?}", name), [&] {
            archive->read(member, [&](std::istream& file, std::int64_t bytes) {
                stored = upload_npy(file, bytes, type, limit);
            });
        });
    });
    return as_array(std::move(stored), type);
}

} // namespace detail

std::vector<std::string> npz_names(const std::filesystem::path& path) {
    return detail::naming_file("npz_names", path,
                               [&] { return detail::array_names(detail::open_npz(path)->names()); });
}

void savez(const std::filesystem::path& path, const std::vector<named_array>& arrays,
           const std::source_location& where) {
    detail::save_npz(path, arrays, false, where);
}

void savez_compressed(const std::filesystem::path& path, const std::vector<named_array>& arrays,
                      const std::source_location& where) {
    detail::save_npz(path, arrays, true, where);
}

} // namespace fusel
