// Loading and saving the elements of a .npy file.
#include "io/npy_header.hpp"
#include "io/npy_range.hpp"
#include "io/npy_stream.hpp"
#include "io/replace_file.hpp"
#include "ir/scalars.hpp"
#include "ir/shapes.hpp"

#include <fusel/device.hpp>
#include <fusel/npy.hpp>

#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <memory>
#include <optional>
#include <span>
#include <system_error>

namespace fusel::detail {
namespace {

namespace fs = std::filesystem;

/// The header is believed only as far as the file bears it out.
std::int64_t checked_byte_count(const npy_header& header, std::int64_t available, std::int64_t most) {
    const std::int64_t needed = element_count(header.shape) * size_of(header.type);
    const std::string what = fmt::format("{} of shape {}", name_of(header.type), header.shape);
    if (available < needed)
        fail<file_error>("it is truncated: {} takes {} bytes, but {} follow the header", what, needed,
                         available);
    if (available > needed)
        fail<file_error>(
            "it is damaged, or holds several arrays: {} takes {} bytes, but {} follow the header", what,
            needed, available);
    if (needed > most)
        fail<file_error>("{} would unpack to {} bytes, and the limit is {}; if you trust the file, give load "
                         "a larger max_unpacked_bytes",
                         what, needed, most);
    if (needed > 0 && needed > device_info().memory_bytes)
        fail<file_error>("it is too large: {} takes {} bytes, and the device has {}", what, needed,
                         device_info().memory_bytes);
    return needed;
}

template <class Word>
void swap_each(std::span<unsigned char> bytes) {
    using boost::endian::order;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(Word))
        boost::endian::endian_store<Word, sizeof(Word), order::little>(
            &bytes[at], boost::endian::endian_load<Word, sizeof(Word), order::big>(&bytes[at]));
}

void make_native(std::span<unsigned char> bytes, const npy_header& header) {
    if (header.type == dtype::b8) // kernels rely on true being 1
        std::ranges::transform(bytes, bytes.begin(), [](unsigned char byte) { return byte != 0; });
    if (header.is_byte_swapped)
        switch (size_of(real_type(header.type))) {
        case 2: return swap_each<std::uint16_t>(bytes);
        case 4: return swap_each<std::uint32_t>(bytes);
        case 8: return swap_each<std::uint64_t>(bytes);
        }
}

region load_array(const fs::path& path, std::optional<dtype> wanted) {
    const auto upload_file = [&] {
        const std::int64_t file_bytes = size_of_file(path);
        std::ifstream file(path, std::ios::binary);
        if (!file)
            throw std::system_error(errno, std::generic_category());
        return upload_npy(file, file_bytes, wanted);
    };
    return as_array(naming_file("load", path, upload_file), wanted);
}

} // namespace

std::int64_t size_of_file(const fs::path& path) {
    if (fs::is_other(path))
        fail<file_error>("it is not a regular file");
    return static_cast<std::int64_t>(fs::file_size(path));
}

region upload_npy(std::istream& file, std::int64_t file_bytes, std::optional<dtype> wanted,
                  std::int64_t most_bytes) {
    const npy_header header = read_npy_header(file);
    if (wanted && tier(header.type) > tier(*wanted))
        fail<file_error>("it holds {0}, which does not convert to {1} implicitly; load it as {0} and cast it",
                         name_of(header.type), name_of(*wanted));
    const std::int64_t size = checked_byte_count(header, file_bytes - file.tellg(), most_bytes);
    const auto bytes = std::make_unique_for_overwrite<unsigned char[]>(size);
    if (!file.read(reinterpret_cast<char*>(bytes.get()), size))
        fail<file_error>("only {} of its {} bytes of elements could be read", file.gcount(), size);
    if (char beyond = 0; file.read(&beyond, 1)) // at the end, an archive compares its checksum
        fail<file_error>("it is damaged: it goes on past its stated {} bytes", file_bytes);
    const std::span contents(bytes.get(), static_cast<std::size_t>(size));
    make_native(contents, header);
    require_in_range(contents, header, wanted.value_or(header.type));

    dims stored = header.shape;
    if (header.is_column_major)
        std::ranges::reverse(stored);
    const region elements = upload(header.type, stored, bytes.get(), element_count(stored));
    return header.is_column_major ? remap(elements, transposing(stored, std::nullopt)) : elements;
}

region as_array(region stored, std::optional<dtype> wanted) {
    const dtype type = wanted.value_or(stored.type);
    if (type != stored.type || !is_contiguous(stored.shape, stored.strides))
        return evaluate(cast(stored, type));
    stored.strides = row_major_strides(stored.shape); // those of axes of extent 1 may differ
    return stored;
}

npy_bytes::npy_bytes(const term& value, const char* caller, const std::source_location& where) {
    const std::string header = npy_header_bytes(value.type(), value.shape());
    const auto count = static_cast<std::size_t>(element_count(value.shape()));
    size_ = header.size() + count * size_of(value.type());
    bytes_ = std::make_unique_for_overwrite<char[]>(size_);
    download(value, std::ranges::copy(header, bytes_.get()).out, count, caller, where);
}

region load_npy(const fs::path& path) {
    return load_array(path, std::nullopt);
}

region load_npy_as(dtype type, const fs::path& path) {
    return load_array(path, type);
}

void save_npy(const fs::path& path, const term& value, const std::source_location& where) {
    const npy_bytes content(value, "save", where);
    naming_file("save", path, [&] { replace_file(path, content.all()); });
}

} // namespace fusel::detail
